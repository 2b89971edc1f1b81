"""Fits, validates and exports Pavecast models. Needs the `train` extra."""
