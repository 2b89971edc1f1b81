"""Sugeno fuzzy systems as data."""
