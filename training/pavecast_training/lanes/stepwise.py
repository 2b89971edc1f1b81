"""Stepwise regression, linear or quadratic.

Inputs are centred, and every fit is a QR factorisation, so chainage, latitude and longitude can stand side by
side. Raw products of them are what gave the paper intercepts of 10^7.
"""

from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np
from scipy.linalg import solve_triangular
from scipy.special import fdtrc

from pavecast.columns import Floats

# The inputs that a term multiplies: none for the intercept, one twice for a square.
Term = tuple[int, ...]
# The p-values to enter and to leave: the paper's for Minitab, and the defaults of MATLAB's stepwiselm.
LINEAR_THRESHOLDS, QUADRATIC_THRESHOLDS = (0.15, 0.15), (0.05, 0.10)
_LEAST_NEW_SHARE = 1e-7


@dataclass(frozen=True)
class Regression:
    """Each coefficient multiplies a product of inputs less their `means`."""

    means: Floats
    terms: list[Term]
    coefficients: Floats
    p_values: Floats

    def predict(self, inputs: Floats) -> Floats:
        predicted: Floats = term_columns(inputs - self.means, self.terms) @ self.coefficients
        return predicted


def term_columns(centred: Floats, terms: list[Term]) -> Floats:
    return np.column_stack([centred[:, list(term)].prod(axis=1) for term in terms])


def stepwise(inputs: Floats, targets: Floats, *, quadratic: bool) -> Regression:
    """From the intercept alone. A product may be in the model only while its factors are."""
    to_enter, to_leave = QUADRATIC_THRESHOLDS if quadratic else LINEAR_THRESHOLDS
    means, numbers = inputs.mean(axis=0), range(inputs.shape[1])
    terms = [
        term for degree in range(2 + quadratic) for term in combinations_with_replacement(numbers, degree)
    ]
    columns = term_columns(inputs - means, terms)
    norms = np.linalg.norm(columns, axis=0) + 1e-300
    # The triangle has the table's inner products, so each step costs the same for any number of rows.
    triangle = np.linalg.qr(np.column_stack([columns / norms, targets])).R
    chosen, tried = [0], set()
    while True:
        coefficients, p_values, p_to_enter = _tests(triangle, chosen, len(targets))
        factors = {number for term in chosen if len(terms[term]) > 1 for number in terms[term]}
        linear = {terms[term][0] for term in chosen if len(terms[term]) == 1}
        p_to_enter[[len(term) > 1 and not linear.issuperset(term) for term in terms]] = 1
        removable = [len(terms[term]) > 1 or not factors.issuperset(terms[term]) for term in chosen]
        p_to_leave = p_values * removable
        if (model := frozenset(chosen)) in tried:
            break
        tried.add(model)
        if p_to_leave.max() > to_leave:
            del chosen[p_to_leave.argmax()]
        elif p_to_enter.min() < to_enter:
            chosen = sorted([*chosen, int(p_to_enter.argmin())])
    return Regression(means, [terms[term] for term in chosen], coefficients / norms[chosen], p_values)


def _tests(triangle: Floats, chosen: list[int], rows: int) -> tuple[Floats, Floats, Floats]:
    """The chosen terms' coefficients and p-values, and the p-value that each term would enter with."""
    basis, factor = np.linalg.qr(triangle[:, chosen])
    inverse = solve_triangular(factor, np.eye(len(chosen)))
    coefficients = inverse @ (basis.T @ triangle[:, -1])
    remainder = triangle - basis @ (basis.T @ triangle)
    squares, freedom = np.sum(remainder**2, axis=0), rows - len(chosen)
    # An exact fit leaves only rounding, which must not pass for something to explain.
    rounding = 1e-20 * (triangle[:, -1] @ triangle[:, -1]) + 1e-300
    unexplained = squares[-1] + rounding
    p_values = fdtrc(1, max(freedom, 1), coefficients**2 / np.sum(inverse**2, axis=1) * freedom / unexplained)

    new = (squares[:-1] > _LEAST_NEW_SHARE**2) & (freedom > 2)
    gains = (remainder[:, -1] @ remainder[:, :-1][:, new]) ** 2 / squares[:-1][new]
    p_to_enter = np.ones(len(new))
    p_to_enter[new] = fdtrc(1, freedom - 1, gains * (freedom - 1) / np.maximum(unexplained - gains, rounding))
    return coefficients, p_values, p_to_enter
