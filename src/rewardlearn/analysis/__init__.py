"""Measure and describe a run: its results, summary, probes and exports."""
