"""The default method: a regression that drifts along the road, and networks for what is not linear.

It works on levels, log(index + shift). The ONNX graph holds the same terms.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from pavecast.columns import Codes, Floats
from pavecast.jobs.lanes.part import Basis
from pavecast.jobs.lanes.scales import levels_of
from pavecast_training.lanes.kriging import Drift, Kriging, lever
from pavecast_training.lanes.pairing import PairedLanes
from pavecast_training.lanes.places import (
    CARRIAGEWAY_STEPS,
    STEPS_A_SECTION,
    carriageway_of,
    places_of,
    step_km,
)
from pavecast_training.networks.bayesian import fit_network
from pavecast_training.networks.network import Network, mean_network

_NETWORKS, _NEURONS, _BLOCK_SECTIONS = 5, 3, 15
# Standardised values are brought to about [-1, 1] for the networks.
_NETWORK_SCALE = 0.5
_LEAST_NETWORK_GAIN = 0.005
_NOISE_GROWTH, _OUTLIER_DEVIATIONS = 0.3, 2.5
# An index is mostly spikes above this kurtosis. A normal distribution has 3.
_SPIKY_KURTOSIS = 13.0
# For such an index: the plain line's share of the prediction, the weight in rows that holds its slopes on
# the other indices at zero, and how far each lane's slopes are drawn to the mean of the lanes'.
_LINE_SHARE, _LINE_RIDGE_ROWS, _LINE_POOLING = 0.8, 30.0, 0.7


@dataclass(frozen=True)
class Scaling:
    """Holds the surveyed lane's levels within their trained range, and standardises them."""

    low: Floats
    high: Floats
    mean: Floats
    deviation: Floats

    @classmethod
    def of(cls, levels: Floats) -> Self:
        varies = np.ptp(levels, axis=0) > 0
        return cls(levels.min(0), levels.max(0), levels.mean(0), np.where(varies, levels.std(0), 1.0))

    def __call__(self, levels: Floats) -> Floats:
        return np.asarray((levels.clip(self.low, self.high) - self.mean) / self.deviation)


@dataclass(frozen=True)
class TargetFit:
    """One lane's one index. `network` is the sum of the networks, and has no neurons if they did not help."""

    own: int
    coefficients: Floats
    intercept: float
    network: Network
    drift: Drift
    deviation: float
    is_spiky: bool

    def place_terms(self, places: Codes, basis: Codes) -> Floats:
        """What each place adds to the level, and to the slope on the surveyed lane's same index."""
        places = self.drift.known.coarsened(places)
        terms: Floats = self.drift.at(places).sum(axis=0) * (basis >= Basis.DIRECTION)
        return terms * self.deviation

    def level(self, inputs: Floats, places: Codes, basis: Codes) -> Floats:
        offset, slope = self.place_terms(places, basis)
        by_condition = inputs @ self.coefficients + self.intercept + self.network.predict(inputs)
        level: Floats = by_condition + offset + slope * lever(inputs[:, self.own])
        return level

    def blended(self, coefficients: Floats, intercept: float, share: float) -> Self:
        """A weighted mean of this fit and a line, which has that share."""
        rest = 1 - share
        return replace(
            self,
            coefficients=rest * self.coefficients + share * coefficients,
            intercept=rest * self.intercept + share * intercept,
            network=self.network.times(rest),
            deviation=rest * self.deviation,
        )


@dataclass(frozen=True)
class LaneModel:
    """A fit for each target, or None for one that had no rows, as can happen in a fold."""

    scaling: Scaling
    fits: list[TargetFit | None]

    def basis(self, pairs: PairedLanes) -> Codes:
        places = places_of(pairs)
        unknown = np.full(pairs.size, Basis.CONDITION)
        return np.column_stack([fit.drift.known.basis(places) if fit else unknown for fit in self.fits])

    def levels(self, pairs: PairedLanes, basis: Codes) -> Floats:
        """The prediction, with a column for each target."""
        surveyed, places = levels_of(pairs.surveyed, pairs.indices), places_of(pairs)
        inputs = self.scaling(surveyed)
        beyond = surveyed - surveyed.clip(self.scaling.low, self.scaling.high)
        levels = np.full(basis.shape, np.nan)
        for target, fit in enumerate(self.fits):
            if fit:
                levels[:, target] = fit.level(inputs, places, basis[:, target])
                levels[:, target] += self.slope_beyond(fit) * beyond[:, fit.own]
        return levels

    def slope_beyond(self, fit: TargetFit) -> float:
        """How closely a lane follows the surveyed one past the trained range. A record spike it may not."""
        slope = float(np.clip(fit.coefficients[fit.own] / self.scaling.deviation[fit.own], 0, 1))
        return slope / 2 if fit.is_spiky else slope


def fit_default(pairs: PairedLanes, seed: int, *, networks: bool = True) -> LaneModel:
    surveyed, places = levels_of(pairs.surveyed, pairs.indices), places_of(pairs)
    scaling = Scaling.of(surveyed)
    inputs, measured = scaling(surveyed), levels_of(pairs.measured, pairs.indices)
    is_spiky = np.mean(inputs**4, axis=0) > _SPIKY_KURTOSIS
    fits: list[TargetFit | None] = []
    for target, levels in enumerate(measured.T):
        rows, own = ~np.isnan(levels), target % len(pairs.indices)
        random = np.random.default_rng([seed, target]) if networks and not is_spiky[own] else None
        fits.append(
            _fit_target(inputs[rows], levels[rows], places[rows], step_km(pairs), own, is_spiky[own], random)
            if rows.any()
            else None
        )
    for own in np.flatnonzero(is_spiky).tolist():
        fitted = {target: fit for target, fit in enumerate(fits) if fit and fit.own == own}
        lines = _pooled_lines(inputs, measured[:, list(fitted)], own) if fitted else []
        for (target, fit), line in zip(fitted.items(), lines, strict=True):
            fits[target] = fit.blended(*line, _LINE_SHARE)
    return LaneModel(scaling, fits)


def _pooled_lines(inputs: Floats, lanes: Floats, own: int) -> list[tuple[Floats, float]]:
    """Each lane's slopes and intercept by least squares.

    A few spikes are all that such an index has to teach, so none is discounted, and the lanes share them.
    """
    ridge = np.diag(np.where(np.arange(inputs.shape[1]) == own, 1.0, _LINE_RIDGE_ROWS))
    slopes, centres = [], []
    for levels in lanes.T:
        known, values = inputs[~np.isnan(levels)], levels[~np.isnan(levels)]
        centred = known - known.mean(axis=0)
        slopes.append(np.linalg.solve(centred.T @ centred + ridge, centred.T @ values))
        centres.append((known.mean(axis=0), values.mean()))
    pooled = (1 - _LINE_POOLING) * np.array(slopes) + _LINE_POOLING * np.mean(slopes, axis=0)
    return [
        (slope, float(level - centre @ slope)) for slope, (centre, level) in zip(pooled, centres, strict=True)
    ]


def _fit_target(
    inputs: Floats,
    levels: Floats,
    places: Codes,
    step: float,
    own: int,
    is_spiky: bool,
    random: np.random.Generator | None,
) -> TargetFit:
    mean, deviation = float(levels.mean()), float(levels.std()) + 1e-12
    targets = (levels - mean) / deviation
    # A slope that drifted would be set by the nearest spike alone.
    weights = _robust_weights(inputs[:, own], targets)
    kriging = Kriging(places, step, inputs, own, weights, slope_drifts=not is_spiky)
    drift = kriging.fit(targets, kriging.most_probable_settings(targets))
    network = Network(np.empty((0, inputs.shape[1] + 1)), np.empty(0), 0.0)
    if random:
        # The local process is left in the residuals: it would hide from the networks what they could learn.
        offset, slope = drift.at(places)[:2].sum(axis=0)
        linear = inputs @ drift.coefficients[:-1] + drift.coefficients[-1]
        helpful = _helpful_networks(
            inputs, targets - linear - offset - slope * lever(inputs[:, own]), places, random
        )
        if helpful:
            network, unseen = helpful
            drift = kriging.fit(targets - unseen, kriging.most_probable_settings(targets - unseen))
    # Half the variance turns the median that a logarithm yields into a mean.
    intercept = mean + deviation * drift.coefficients[-1] + deviation**2 * drift.noise_variance / 2
    network = network.times(deviation)
    return TargetFit(own, drift.coefficients[:-1] * deviation, intercept, network, drift, deviation, is_spiky)


def _robust_weights(own: Floats, targets: Floats) -> Floats:
    """Discount extremes, and rows far off a straight line: one lane's pothole says little of the next."""
    weights = 1 / (1 + _NOISE_GROWTH * own**2)
    line = np.column_stack([own, np.ones_like(own)])
    errors = np.abs(targets - line @ np.linalg.lstsq(line, targets)[0]) * np.sqrt(weights) + 1e-12
    weights *= np.minimum(1, _OUTLIER_DEVIATIONS * np.sqrt(np.mean(errors**2)) / errors)
    return np.asarray(weights / weights.mean())


def _helpful_networks(
    inputs: Floats, residuals: Floats, places: Codes, random: np.random.Generator
) -> tuple[Network, Floats] | None:
    """Fit each network without a share of the road's blocks, and weigh them by how they do on that share.

    Gives their weighted mean as one network, and each row's prediction by the network that never saw it.
    """
    steps = places - carriageway_of(places) * CARRIAGEWAY_STEPS
    blocks = np.unique(steps // (_BLOCK_SECTIONS * STEPS_A_SECTION), return_inverse=True)[1]
    if blocks.max() + 1 < _NETWORKS:
        return None
    share = random.permutation(blocks.max() + 1)[blocks] % _NETWORKS
    scaled, scale = inputs * _NETWORK_SCALE, residuals.std() / _NETWORK_SCALE + 1e-12
    members, unseen = [], np.empty_like(residuals)
    for left_out in (share == number for number in range(_NETWORKS)):
        start = Network.nguyen_widrow(inputs.shape[1], _NEURONS, random)
        fit = fit_network(scaled[~left_out], residuals[~left_out] / scale, start, epochs=60, tolerance=1e-4)
        members.append(fit.network)
        unseen[left_out] = fit.network.predict(scaled[left_out]) * scale
    weight = float(np.clip(unseen @ residuals / (unseen @ unseen + 1e-12), 0, 1))
    # A gain that rests on one share alone is a few outliers, not a relation.
    gains = np.bincount(share, residuals**2 - (residuals - weight * unseen) ** 2)
    if gains.sum() - gains.max() <= _LEAST_NETWORK_GAIN * (residuals @ residuals):
        return None
    mean = mean_network(members).times(weight * scale)
    mean.hidden[:, :-1] *= _NETWORK_SCALE
    return mean, weight * unseen
