"""Sections and results as JSON, tensors and tables."""
