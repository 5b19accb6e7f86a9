"""Semantic parsing of questions over tables."""
