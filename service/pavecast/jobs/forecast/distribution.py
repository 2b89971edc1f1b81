"""The distribution of a later survey about its forecast: probabilities and means from a `Curve`.

In logarithms it is two halves that meet at the median, each scaled to end the 90% band where the curve
says. At z half-widths from the median, the tail beyond holds exp(-(a z + b z^2)) / 2. The upper tail is
nearly exponential, as some roads fail fast. The lower is survey error, and thinner.
"""

from functools import cache
from math import factorial, log

import numpy as np

from pavecast.columns import Floats
from pavecast.fields import IRI_MAX_M_KM
from pavecast.jobs.forecast.state import Curve

# Standard deviations from the middle of a normal 90% interval to its end.
Z_90 = 1.6449
_AT_THE_BANDS_END = log(10)
# The share of that exponent which is b's.
_CURVATURE_BELOW, _CURVATURE_ABOVE = 0.3, 0.1
# Where the band has no width, a reading of exactly the limit is past it.
_NO_WIDTH, _JUST_UNDER = 1e-30, 1 - 1e-14
# Terms of the series for the mean. It stays finite however wide the band.
_TERMS = 4
_SLICES = 4096


def probability_from(curve: Curve, limit_m_km: float | Floats) -> Floats:
    """Of a survey at or over the limit."""
    distance = np.log(limit_m_km * _JUST_UNDER / curve.iri)
    is_under = distance > 0
    z = distance / (np.where(is_under, curve.above, -curve.below) + np.copysign(_NO_WIDTH, distance))
    curvature = np.where(is_under, _CURVATURE_ABOVE, _CURVATURE_BELOW)
    # Past this the tail is nothing, and exp is slow to say so.
    np.minimum(z, 12.0, out=z)
    tail = np.exp(z * (1 + curvature * (z - 1)) * -_AT_THE_BANDS_END) / 2
    tail[z == 12.0] = 0.0
    probability: Floats = np.where(is_under, tail, 1 - tail)
    return probability


def mean_m_km(curve: Curve, smoothest_share: Floats | None = None) -> Floats:
    """The mean; or with a share, what that smoothest share of the outcomes contributes to it."""
    moments = _running_moments()
    whole: float | Floats
    if smoothest_share is None:
        whole, below, above = 1.0, moments[0, :, -1], moments[1, :, -1]
    else:
        place = smoothest_share * _SLICES
        at = np.minimum(place.astype(np.intp), _SLICES - 1)
        before = moments[:, :, at]
        whole, (below, above) = smoothest_share, before + (moments[:, :, at + 1] - before) * (place - at)
    factor = whole + _series(below, curve.below) + _series(above, curve.above)
    mean: Floats = np.minimum(curve.iri * factor, IRI_MAX_M_KM)
    return mean


def _series(moments: Floats, half_width: Floats) -> Floats:
    total: Floats = moments[-1] * half_width
    for moment in moments[-2::-1]:
        total += moment
        total *= half_width
    return total


@cache
def _running_moments() -> Floats:
    """[side, n, quantile]: the integral of z^n / n! up to each quantile, with z negative below the median."""
    quantiles = (np.arange(_SLICES) + 0.5) / _SLICES
    exponent = -np.log(2 * np.minimum(quantiles, 1 - quantiles)) / _AT_THE_BANDS_END
    is_above = quantiles > 0.5
    b = np.where(is_above, _CURVATURE_ABOVE, _CURVATURE_BELOW)
    z = (np.sqrt((1 - b) ** 2 + 4 * b * exponent) - (1 - b)) / (2 * b)
    terms = [
        [side**n / factorial(n) for n in range(1, _TERMS + 1)] for side in (-z * ~is_above, z * is_above)
    ]
    return np.pad(np.cumsum(terms, axis=2) / _SLICES, ((0, 0), (0, 0), (1, 0)))
