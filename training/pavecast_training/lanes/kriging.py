"""Linear regression whose level and slope drift along the road.

Each is a sum of three Gauss-Markov processes: one constant over a carriageway, a trend over tens of
kilometres, and a local one over a few sections. Their precision matrix is banded, so time is linear in the
rows. Their variances are those of greatest evidence, under weak priors.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import fmin_l_bfgs_b

from pavecast.columns import Codes, Floats
from pavecast_training.lanes.places import STEPS_A_SECTION, Known

# The processes, in order: level and slope of the carriageway, of the trend, and of the local departure.
_PROCESSES = 6
_CARRIAGEWAY_KM, _TREND_KM, _LEAST_TREND_SECTIONS = 1e5, 60.0, 20
# Prior medians: each process's variance and that of the other indices' coefficients, as multiples of the
# noise's variance; then the local length in sections.
_PRIOR = np.log([2.0, 0.1, 1.0, 0.3, 0.6, 0.05, 0.02, 4.0])
_PRIOR_DEVIATION = np.array([1.5, 1.0, 1.0, 0.7, 1.5, 0.7, 1.5, 0.5])
_MOST_DEVIATIONS = 4.0
_FREE_VARIANCE = 100.0
LONGEST_LEVER = 4.0


def lever(own: Floats) -> Floats:
    """The input that a drifting slope multiplies, clipped so that a spike cannot magnify that slope."""
    return own.clip(-LONGEST_LEVER, LONGEST_LEVER)


@dataclass(frozen=True)
class Drift:
    """`coefficients` ends with the intercept; `values` holds each process at each known place."""

    coefficients: Floats
    known: Known
    values: Floats
    lengths_in_steps: Floats
    noise_variance: float

    def at(self, places: Codes) -> Floats:
        """Shape [3, 2, places]: the level and slope of the carriageway, the trend and the local departure."""
        before, after, behind, ahead = self.known.neighbours(places)
        back, forth = (np.exp(-steps[:, None] / self.lengths_in_steps) for steps in (behind, ahead))
        weighted = back * (1 - forth**2) * self.values[before] + forth * (1 - back**2) * self.values[after]
        processes: Floats = (weighted / (1 - (back * forth) ** 2)).T.reshape(3, 2, -1)
        processes[0] = self.values[np.where(behind <= ahead, before, after), :2].T
        return processes


class Kriging:
    """The sums that stay the same while the variances are searched for."""

    def __init__(
        self, places: Codes, step_km: float, inputs: Floats, own: int, weights: Floats, *, slope_drifts: bool
    ) -> None:
        """`inputs` are standardised, and the slope that drifts is that of their column `own`."""
        known, self._knot = np.unique(places, return_inverse=True)
        self._known, self._own = Known(known, step_km), own
        self._roots = np.sqrt(weights)
        self._design = np.column_stack([inputs, np.ones(len(places))]) * self._roots[:, None]
        level_and_slope = np.column_stack([self._roots, self._roots * lever(inputs[:, own]) * slope_drifts])
        self._loadings = np.tile(level_and_slope, _PROCESSES // 2)
        self._band = np.zeros((len(known), _PROCESSES, _PROCESSES + 1))
        for offset in range(_PROCESSES):
            products = self._loadings[:, offset:] * self._loadings[:, : _PROCESSES - offset]
            np.add.at(self._band[:, : _PROCESSES - offset, offset], self._knot, products)

    def most_probable_settings(self, targets: Floats) -> Floats:
        """The variances and the local length, in deviations from their priors."""
        sums = self._sums(targets)

        def cost(settings: Floats) -> float:
            return self._solve(settings, *sums)[0] + float(settings @ settings) / 2

        start, bounds = np.zeros(len(_PRIOR)), [(-_MOST_DEVIATIONS, _MOST_DEVIATIONS)] * len(_PRIOR)
        return fmin_l_bfgs_b(
            cost, start, approx_grad=True, bounds=bounds, epsilon=1e-3, pgtol=0.5, maxiter=12
        )[0]

    def fit(self, targets: Floats, settings: Floats) -> Drift:
        _, factor, whitened, coefficients, noise = self._solve(settings, *self._sums(targets))
        remainder = whitened @ np.append(-coefficients, 1)
        values = lapack.dtbtrs(factor, remainder[:, None], uplo="L", trans="T")[0].reshape(-1, _PROCESSES)
        return Drift(coefficients, self._known, values, self._lengths_in_steps(settings), noise)

    def _sums(self, targets: Floats) -> tuple[Floats, Floats]:
        columns = np.column_stack([self._design, targets * self._roots])
        projected = np.zeros((len(self._known.places), _PROCESSES, columns.shape[1]))
        np.add.at(projected, self._knot, self._loadings[:, :, None] * columns[:, None, :])
        return columns.T @ columns, np.asfortranarray(projected.reshape(-1, columns.shape[1]))

    def _lengths_in_steps(self, settings: Floats) -> Floats:
        trend = max(_TREND_KM / self._known.step_km, _LEAST_TREND_SECTIONS * STEPS_A_SECTION)
        local = np.exp(_PRIOR[-1] + _PRIOR_DEVIATION[-1] * settings[-1]) * STEPS_A_SECTION
        return np.repeat([_CARRIAGEWAY_KM / self._known.step_km, trend, local], 2)

    def _solve(
        self, settings: Floats, gram: Floats, projected: Floats
    ) -> tuple[float, Floats, Floats, Floats, float]:
        """Minus the log evidence, the banded factor, the whitened sums, the coefficients, the noise."""
        variances = np.exp(_PRIOR + _PRIOR_DEVIATION * settings)
        carried = np.exp(-np.diff(self._known.places)[:, None] / self._lengths_in_steps(settings))
        precision = 1 / (variances[:_PROCESSES] * np.vstack([np.ones(_PROCESSES), 1 - carried**2]))
        band = self._band.copy()
        band[:, :, 0] += precision
        band[:-1, :, 0] += carried**2 * precision[1:]
        band[:-1, :, _PROCESSES] = -carried * precision[1:]
        factor = lapack.dpbtrf(band.reshape(-1, _PROCESSES + 1).T, lower=True, overwrite_ab=True)[0]
        whitened = lapack.dtbtrs(factor, projected, uplo="L")[0]

        priors = np.full(len(gram) - 1, variances[_PROCESSES])
        priors[[self._own, -1]] = _FREE_VARIANCE
        reduced = gram - whitened.T @ whitened
        normal = reduced[:-1, :-1] + np.diag(1 / priors)
        coefficients = np.linalg.solve(normal, reduced[:-1, -1])
        noise = max(reduced[-1, -1] - coefficients @ reduced[:-1, -1], 1e-9) / len(self._knot)
        cost = len(self._knot) * np.log(noise) + 2 * np.log(factor[0]).sum() - np.log(precision).sum()
        cost += np.linalg.slogdet(normal)[1] + np.log(priors).sum()
        return cost / 2, factor, whitened, coefficients, noise
