"""Predict road roughness, and the condition of unsurveyed lanes."""

from pavecast.errors import BundleError, InputError, LimitError, PavecastError, UnknownModelError
from pavecast.model import Model, load

__all__ = ["BundleError", "InputError", "LimitError", "Model", "PavecastError", "UnknownModelError", "load"]
