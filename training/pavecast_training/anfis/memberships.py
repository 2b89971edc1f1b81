"""The eight membership shapes: where each starts, its degrees, and their derivatives.

`evaluate(x, *parameters)` broadcasts. It gives the degrees and, for each parameter, the derivative of their
logarithm, which is what a product of degrees needs. Where a degree is 0 that derivative is finite.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from pavecast.columns import Floats
from pavecast.fuzzy.system import Shape

Evaluated = tuple[Floats, Sequence[Floats]]

_TINY = 1e-100
# A Gaussian falls to a half this many standard deviations from its centre.
_HALF_HEIGHT = float(np.sqrt(2 * np.log(2)))
_LARGEST_EXPONENT = 300.0


class MembershipFamily(NamedTuple):
    """`start(c, a)` gives the parameters of a set that falls to a half at `a` from its centre `c`."""

    start: Callable[[Floats, Floats], Sequence[Floats]]
    evaluate: Callable[..., Evaluated]
    # Its parameters are corners, which must stay in order, and outside them it is 0.
    has_corners: bool = False


def _ramp(x: Floats, foot: Floats, width: Floats) -> tuple[Floats, Floats]:
    """The height of a straight edge, and the derivative of its logarithm with respect to x."""
    height = np.minimum(np.maximum((x - foot) / width, 0.0), 1.0)
    return height, ((height > 0) & (height < 1)) / (np.maximum(height, _TINY) * width)


def _spline(x: Floats, foot: Floats, width: Floats) -> tuple[Floats, Floats, Floats]:
    """As `_ramp` for an S-shaped edge, led by how far along it x lies."""
    along, slope = _ramp(x, foot, width)
    nearest = np.minimum(along, 1 - along)
    bend = 2 * nearest * nearest
    height = np.where(along < 0.5, bend, 1 - bend)
    return along, height, slope * along * 4 * nearest / np.maximum(height, _TINY)


def _corner_slopes(up: Floats, up_slope: Floats, down: Floats, down_slope: Floats) -> list[Floats]:
    """An edge moves with each of its two corners, in proportion to how near it is."""
    by_b, by_c = -up_slope * up, -down_slope * down
    return [-up_slope - by_b, by_b, by_c, -down_slope - by_c]


def _trapezoid(x: Floats, a: Floats, b: Floats, c: Floats, d: Floats) -> Evaluated:
    (up, up_slope), (down, down_slope) = _ramp(x, a, b - a + _TINY), _ramp(x, d, c - d - _TINY)
    return up * down, _corner_slopes(up, up_slope, down, down_slope)


def _triangle(x: Floats, a: Floats, b: Floats, c: Floats) -> Evaluated:
    degrees, (by_a, from_left, from_right, by_c) = _trapezoid(x, a, b, b, c)
    return degrees, [by_a, from_left + from_right, by_c]


def _pi(x: Floats, a: Floats, b: Floats, c: Floats, d: Floats) -> Evaluated:
    up, rising, up_slope = _spline(x, a, b - a + _TINY)
    down, falling, down_slope = _spline(x, d, c - d - _TINY)
    return rising * falling, _corner_slopes(up, up_slope, down, down_slope)


def _bell(x: Floats, a: Floats, b: Floats, c: Floats) -> Evaluated:
    z = (x - c) / a
    squared = np.maximum(z * z, _TINY)
    log_squared = np.log(squared)
    degrees = 1 / (1 + np.exp(np.minimum(b * log_squared, _LARGEST_EXPONENT)))
    shortfall = degrees - 1
    by_a = shortfall * (-2 * b / a)
    return degrees, [by_a, shortfall * log_squared, by_a * z / squared]


def _gauss(x: Floats, sigma: Floats, c: Floats) -> Evaluated:
    z = (x - c) / sigma
    by_c = z / sigma
    return np.exp(-0.5 * z * z), [by_c * z, by_c]


def _two_gauss(x: Floats, sigma1: Floats, c1: Floats, sigma2: Floats, c2: Floats) -> Evaluated:
    left, left_slopes = _gauss(np.minimum(x, c1), sigma1, c1)
    right, right_slopes = _gauss(np.maximum(x, c2), sigma2, c2)
    return left * right, [*left_slopes, *right_slopes]


def _sigmoid(x: Floats, a: Floats, c: Floats) -> Evaluated:
    behind = c - x
    height = 1 / (1 + np.exp(np.minimum(a * behind, _LARGEST_EXPONENT)))
    shortfall = height - 1
    return height, [shortfall * behind, shortfall * a]


def _sigmoid_product(x: Floats, a1: Floats, c1: Floats, a2: Floats, c2: Floats) -> Evaluated:
    (first, first_slopes), (second, second_slopes) = _sigmoid(x, a1, c1), _sigmoid(x, a2, c2)
    return first * second, [*first_slopes, *second_slopes]


def _sigmoid_difference(x: Floats, a1: Floats, c1: Floats, a2: Floats, c2: Floats) -> Evaluated:
    (first, first_slopes), (second, second_slopes) = _sigmoid(x, a1, c1), _sigmoid(x, a2, c2)
    difference = first - second
    divisor = np.where(difference == 0, np.inf, difference)
    first_share, second_share = first / divisor, second / -divisor
    slopes = [one * first_share for one in first_slopes] + [one * second_share for one in second_slopes]
    return np.abs(difference), slopes


def _four_corners(c: Floats, a: Floats) -> Sequence[Floats]:
    return c - 1.4 * a, c - 0.6 * a, c + 0.6 * a, c + 1.4 * a


def _two_gauss_start(c: Floats, a: Floats) -> Sequence[Floats]:
    sigma = 0.4 * a / _HALF_HEIGHT
    return sigma, c - 0.6 * a, sigma, c + 0.6 * a


SHAPES: dict[Shape, MembershipFamily] = {
    "trimf": MembershipFamily(lambda c, a: (c - 2 * a, c, c + 2 * a), _triangle, has_corners=True),
    "trapmf": MembershipFamily(_four_corners, _trapezoid, has_corners=True),
    "gbellmf": MembershipFamily(lambda c, a: (a, np.full_like(a, 2), c), _bell),
    "gaussmf": MembershipFamily(lambda c, a: (a / _HALF_HEIGHT, c), _gauss),
    "gauss2mf": MembershipFamily(_two_gauss_start, _two_gauss),
    "pimf": MembershipFamily(_four_corners, _pi, has_corners=True),
    "dsigmf": MembershipFamily(lambda c, a: (4 / a, c - a, 4 / a, c + a), _sigmoid_difference),
    "psigmf": MembershipFamily(lambda c, a: (4 / a, c - a, -4 / a, c + a), _sigmoid_product),
}
