"""The distribution of a later survey about its forecast: probabilities and means from a `Curve`.

In logarithms it is two halves that meet at the median, each scaled to end the 90% band where the curve
says. At z half-widths from the median, the tail beyond holds exp(-(a z + b z^2)) / 2. The upper tail is
nearly exponential, as some roads fail fast. The lower is survey error, and thinner. A damaged area soon
meets its ceiling, so its upper tail is short.
"""

from functools import cache
from math import factorial, log

import numpy as np

from pavecast.columns import Floats
from pavecast.jobs.forecast.state import Curve
from pavecast.wear import IRI, MOST_WEAR, Index

# Standard deviations from the middle of a normal 90% interval to its end.
Z_90 = 1.6449
_AT_THE_BANDS_END = log(10)
# The share of each tail's exponent that comes from its z^2 term.
_CURVATURE_BELOW, _CURVATURE_ABOVE, _CURVATURE_OF_AN_AREA = 0.3, 0.1, 0.8
# Where the band has no width, a reading of exactly the limit is past it.
_NO_WIDTH, _JUST_UNDER = 1e-30, 1 - 1e-14
# Terms of the series for the mean. It stays finite however wide the band.
_TERMS = 4
_SLICES, _SLICES_OF_A_BOUNDED_MEAN = 4096, 32


def probability_from(curve: Curve, limit_wear: float | Floats, index: Index = IRI) -> Floats:
    """The probability that a survey is at or over the limit."""
    distance = np.log(limit_wear * _JUST_UNDER / curve.wear)
    is_under = distance > 0
    z = distance / (np.where(is_under, curve.above, -curve.below) + np.copysign(_NO_WIDTH, distance))
    curvature = np.where(is_under, _curvature_above(index), _CURVATURE_BELOW)
    # Past this exponent the tail is 0 in effect, and exp is slow near underflow.
    np.minimum(z, 12.0, out=z)
    tail = np.exp(z * (1 + curvature * (z - 1)) * -_AT_THE_BANDS_END) / 2
    tail[z == 12.0] = 0.0
    probability: Floats = np.where(is_under, tail, 1 - tail)
    return probability


def mean_wear(curve: Curve, index: Index = IRI, smoothest_share: Floats | None = None) -> Floats:
    """The mean; or with a share, what that smoothest share of the outcomes contributes to it."""
    if index is not IRI:
        return _bounded_mean(curve, index)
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
    mean: Floats = np.minimum(curve.wear * factor, MOST_WEAR)
    return mean


def _bounded_mean(curve: Curve, index: Index) -> Floats:
    """Much of such an index's distribution can lie past the end of its range, and counts as at the end."""
    total = np.zeros_like(curve.wear)
    for z in _half_widths_at(_SLICES_OF_A_BOUNDED_MEAN, _curvature_above(index)):
        total += index.bounded(curve.wear * np.exp(z * (curve.above if z > 0 else curve.below)))
    return total / _SLICES_OF_A_BOUNDED_MEAN


def _curvature_above(index: Index) -> float:
    return _CURVATURE_OF_AN_AREA if index.spreads else _CURVATURE_ABOVE


@cache
def _half_widths_at(slices: int, curvature_above: float) -> Floats:
    """z in the middle of each equal slice of probability; negative below the median."""
    quantiles = (np.arange(slices) + 0.5) / slices
    exponent = -np.log(2 * np.minimum(quantiles, 1 - quantiles)) / _AT_THE_BANDS_END
    b = np.where(quantiles > 0.5, curvature_above, _CURVATURE_BELOW)
    z: Floats = np.sign(quantiles - 0.5) * (np.sqrt((1 - b) ** 2 + 4 * b * exponent) - (1 - b)) / (2 * b)
    return z


def _series(moments: Floats, half_width: Floats) -> Floats:
    total: Floats = moments[-1] * half_width
    for moment in moments[-2::-1]:
        total += moment
        total *= half_width
    return total


@cache
def _running_moments() -> Floats:
    """[side, n, quantile]: the integral of z^n / n! up to each quantile, with z negative below the median."""
    z = _half_widths_at(_SLICES, _CURVATURE_ABOVE)
    terms = [
        [side**n / factorial(n) for n in range(1, _TERMS + 1)] for side in (z.clip(max=0), z.clip(min=0))
    ]
    return np.pad(np.cumsum(terms, axis=2) / _SLICES, ((0, 0), (0, 0), (1, 0)))
