"""Adapts a model to a few local surveys."""
