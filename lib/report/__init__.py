"""Intervals, tables, plots and the papers' published numbers."""
