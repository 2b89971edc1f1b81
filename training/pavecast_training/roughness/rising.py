"""An ANFIS whose output cannot fall with age.

The inputs are age, load and then any extras. Three things make the guarantee, whatever the data:

1. An input's memberships are copies of one log-concave shape, so as age rises, weight only ever passes
   from a younger set to an older one.
2. Of two rules that differ only in their age set, the older has the greater constant, and all rules share
   one positive slope on age.
3. At age 0, more load never gives a lower IRI. A cumulative load of 0 says nothing of the yearly load, and
   would otherwise let a busy road start rougher than it is a year later.
"""

from collections.abc import Iterator
from itertools import pairwise
from math import prod
from statistics import fmean
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag
from scipy.linalg.blas import dtrsv
from scipy.optimize import nnls

from pavecast.columns import Floats
from pavecast_training.anfis.grid import Grid
from pavecast_training.anfis.learning import Rows, StepSize

_FIRST_STEP = 0.02
# Keeps the equations solvable where columns are constant or collinear.
_RIDGE = 1e-6
_NUDGE = 1e-6


class Epoch(NamedTuple):
    """`output` is for the training rows, and then for the others."""

    premises: Floats
    consequents: Floats
    output: Floats


def rising_epochs(
    grid: Grid, training: Rows, others: Floats, ends: Floats, least_age_slope: float, shrinkage: float
) -> Iterator[Epoch]:
    """Hybrid learning within the constraints, for as long as it is asked for.

    `ends` holds each input's least and greatest value.
    `shrinkage`, in rows' worth of evidence, draws the rules towards a straight line.
    """
    size, inputs = training.y.size, len(training.x)
    x = np.hstack([training.x, others])
    low, span = ends[:, 0], ends[:, 1] - ends[:, 0]
    span[span == 0] = 1
    # Learning runs on [0, 1], where one step size suits every input.
    unit = (x - low[:, None]) / span[:, None]
    # The last column is a new road, for the solver.
    probed = np.hstack([unit, np.zeros((inputs, 1))])
    solver = _RisingSolver(grid, shrinkage)
    least_slopes = np.eye(inputs)[0] * least_age_slope * span[0]
    target = training.y - least_slopes @ unit[:, :size]
    centres, half_widths = grid.even_spacing(np.zeros(inputs), np.ones(inputs))
    step_size, pull = StepSize(_FIRST_STEP), np.zeros(probed.shape[1])

    while True:
        premises = grid.premises(centres, half_widths)
        firing = grid.fire(premises, probed)
        design = np.vstack([firing.strengths[:, :size], unit[:, :size]])
        constants, slopes = solver.solve(design, target, firing.shares[grid.spans[0], -1])
        slopes += least_slopes
        blended = constants @ firing.strengths
        output = blended + slopes @ probed
        own_slopes = slopes / span
        yield Epoch(
            grid.premises(
                low[grid.input_of] + centres * span[grid.input_of], half_widths * span[grid.input_of]
            ),
            np.vstack([np.tile(own_slopes[:, None], grid.rules), constants - own_slopes @ low]),
            output[:-1],
        )

        pull[:size] = output[:size] - training.y
        gradient = grid.premise_gradient(firing, constants[:, None], blended, pull)
        by_centre = (gradient * (grid.premises(centres + _NUDGE, half_widths) - premises)).sum(axis=0)
        by_width = (gradient * (grid.premises(centres, half_widths + _NUDGE) - premises)).sum(axis=0)
        if (move := step_size.step(np.array([by_centre, by_width]), float(pull @ pull))) is not None:
            centres, half_widths = _ordered(grid, centres + move[0], half_widths + move[1])


def _ordered(grid: Grid, centres: Floats, half_widths: Floats) -> tuple[Floats, Floats]:
    """Put each input's centres in order, and give its sets one width that leaves no gap."""
    for span in grid.spans:
        if span.stop > span.start:
            own = sorted(min(max(centre, 0), 1) for centre in centres[span].tolist())
            half_gaps = (own[0], *((b - a) / 2 for a, b in pairwise(own)), 1 - own[-1])
            centres[span], half_widths[span] = own, max(fmean(half_widths[span]), *half_gaps)
    return centres, half_widths


class _RisingSolver:
    """Least squares for the rules' constants and shared slopes, as sums of steps that are not negative.

    The unknowns, in order: free of sign, a base for each combination of the extras' sets and a slope on each
    extra; then not negative, the slopes on age and load, the steps up in load, and the steps up in age.
    """

    def __init__(self, grid: Grid, shrinkage: float) -> None:
        ages, loads, *extras = grid.counts
        self._rules, cells = grid.rules, prod(extras)
        self._free = cells + len(extras)
        levels = np.tile(np.kron(np.tri(loads), np.eye(cells)), (ages, 1))
        slopes = np.roll(np.eye(len(grid.counts)), -2, axis=1)
        age_steps = np.kron(np.tri(ages)[:, 1:], np.eye(loads * cells))
        steps = np.pad(np.hstack([levels[:, cells:], age_steps]), ((0, len(slopes)), (0, 0)))
        # Takes the unknowns to the constants and then the slopes.
        self._basis = np.hstack([block_diag(levels[:, :cells], slopes), steps])
        self._steps_by_age = age_steps.reshape(ages, loads * cells, age_steps.shape[1])
        penalty = block_diag(
            _spread(cells), np.zeros_like(slopes), np.eye((loads - 1) * cells), _spread(age_steps.shape[1])
        )
        self._penalty = shrinkage * penalty + _RIDGE * np.eye(len(penalty))

    def solve(self, design: Floats, y: Floats, age_shares_when_new: Floats) -> tuple[Floats, Floats]:
        basis, steps, free = self._basis, self._steps_by_age, self._free
        if count := steps.shape[2]:
            # Less what a new road already takes of each step in age, so that none adds anything at age 0.
            basis[: self._rules, -count:] = (steps - (steps.T @ age_shares_when_new).T).reshape(-1, count)
        root = np.linalg.cholesky(basis.T @ (design @ design.T) @ basis + self._penalty, upper=True)
        rotated = dtrsv(root, basis.T @ (design @ y), trans=1)
        # The root is triangular, so the free unknowns can meet their equations whatever the rest are.
        bounded = nnls(root[free:, free:], rotated[free:], maxiter=100 * len(root))[0]
        unbounded = dtrsv(root[:free, :free], rotated[:free] - root[:free, free:] @ bounded)
        solution = basis @ np.concatenate([unbounded, bounded])
        return solution[: self._rules], solution[self._rules :]


def _spread(size: int) -> Floats:
    """The quadratic form of the squared differences from the mean."""
    return np.eye(size) - 1 / max(size, 1)
