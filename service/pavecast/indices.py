"""Condition indices from raw measurements.

These are Equations 1 to 5 of "Intelligent Assessment of Pavement Condition Indices Using Artificial Neural
Networks", in this project's units. Each takes numbers or arrays, and a missing value (NaN) stays missing.
Nothing in Pavecast calls them to fill in an index: agencies define PSI and PCR in different ways, and these
equations do not reproduce even the paper's own Table 1.
"""

import numpy as np
from numpy.typing import ArrayLike

from pavecast.columns import Floats
from pavecast.errors import InputError
from pavecast.fields import FIELDS, IN_MI_PER_M_KM, MM_AN_INCH


def present_serviceability_index(
    slope_variance: ArrayLike, rut_mm: ArrayLike, cracked_and_patched_pct: ArrayLike
) -> Floats:
    """Equation 1, from 0 to 5. `slope_variance` is the AASHO Road Test's: that of the slope, times 10^6."""
    roughness = np.log10(1 + _within("slope_variance", slope_variance, np.inf))
    rut_in = _within("rut_mm", rut_mm, FIELDS["rut_mm"].high) / MM_AN_INCH
    ft2_per_1000_ft2 = 10 * _within("cracked_and_patched_pct", cracked_and_patched_pct, 100)
    return _held(5.03 - 1.91 * roughness - 1.38 * rut_in**2 - 0.01 * np.sqrt(ft2_per_1000_ft2), 5)


def pavement_condition_rating(surface_rating: ArrayLike, roughness_index: ArrayLike) -> Floats:
    """Equation 2, from 0 to 100. The paper counts a section under 60 as failed."""
    surface = _within("surface_rating", surface_rating, 100)
    return _held(0.6 * surface + 0.4 * _within("roughness_index", roughness_index, 100), 100)


def roughness_condition_index(iri_m_km: ArrayLike) -> Floats:
    """Equation 3, whose IRI is in in/mi, from 0 to 100. As printed, it passes 100 below 1.81 m/km."""
    iri_in_mi = _within("iri_m_km", iri_m_km, FIELDS["iri_m_km"].high) * IN_MI_PER_M_KM
    return _held(32 * 5 * np.exp(-0.0041 * iri_in_mi), 100)


def surface_condition_rating(crack_index: ArrayLike, rut_index: ArrayLike) -> Floats:
    """Equation 4, from 0 to 100. A `crack_index` of 10 is uncracked."""
    lost = (100 - 10 * _within("crack_index", crack_index, 10)) + (100 - _within("rut_index", rut_index, 100))
    return _held(100 - lost, 100)


def rut_index(low_pct: ArrayLike, medium_pct: ArrayLike, high_pct: ArrayLike) -> Floats:
    """Equation 5, from the shares of rut readings of 5 to 12 mm, of 12 to 25 mm and of over 25 mm."""
    low, medium = _within("low_pct", low_pct, 100), _within("medium_pct", medium_pct, 100)
    high = _within("high_pct", high_pct, 100)
    _within("The sum of the three shares", np.round(low + medium + high, 6), 100)
    return _held(100 - 40 * (low / 160 + medium / 80 + high / 40), 100)


def _within(name: str, given: ArrayLike, greatest: float) -> Floats:
    values = np.asarray(given, np.float64)
    if np.any((values < 0) | (values > greatest)):
        raise InputError(f"{name} must be from 0 to {greatest:g}")
    return values


def _held(values: Floats, greatest: float) -> Floats:
    return np.clip(values, 0, greatest)
