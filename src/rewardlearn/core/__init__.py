"""Interfaces and maths, on torch alone."""
