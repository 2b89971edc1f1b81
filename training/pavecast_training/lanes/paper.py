"""The method of "Intelligent Assessment of Pavement Condition Indices Using Artificial Neural Networks"."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from pavecast.columns import Floats, Mask
from pavecast.fields import FIELDS
from pavecast.jobs.lanes.part import Basis
from pavecast.jobs.lanes.scales import levels_of
from pavecast_training.lanes.folds import FOLDS, shuffled_places
from pavecast_training.lanes.intervals import LaneTrial
from pavecast_training.lanes.pairing import PairedLanes, Target
from pavecast_training.lanes.scores import varies
from pavecast_training.networks.bayesian import MOST_EPOCHS, NetworkFit, fit_network
from pavecast_training.networks.network import Network

NEURON_COUNTS = (4, 6, 7, 8, 9, 10)
USUAL_NEURONS = 8
RESTARTS = 3
_TRAINING_SHARE = 0.7
_TOLERANCE = 1e-6


@dataclass(frozen=True)
class Inputs:
    """The paper's predictors, a column each: those that every row has and that vary."""

    names: list[str]
    values: Floats

    @classmethod
    def of(cls, pairs: PairedLanes) -> Self:
        columns = {
            "direction": pairs.direction,
            "chainage_km": pairs.chainage_km,
            **dict(zip(pairs.indices, pairs.surveyed.T, strict=True)),
            "lat": pairs.lat,
            "lon": pairs.lon,
        }
        names = [name for name, values in columns.items() if varies(values)]
        return cls(names, np.column_stack([columns[name] for name in names]))


@dataclass(frozen=True)
class UnitScale:
    """Equation 7: maps each column's least and greatest value to -1 and 1."""

    middle: Floats
    half_range: Floats

    @classmethod
    def of(cls, values: Floats) -> Self:
        low, high = values.min(axis=0), values.max(axis=0)
        return cls((low + high) / 2, np.where(high > low, (high - low) / 2, 1.0))

    def __call__(self, values: Floats) -> Floats:
        return (values - self.middle) / self.half_range


@dataclass(frozen=True)
class PaperNetwork:
    """A trained network with the scales of its training rows."""

    fit: NetworkFit
    inputs: UnitScale
    output: UnitScale

    @property
    def neurons(self) -> int:
        return len(self.fit.network.output)

    def predict(self, inputs: Floats) -> Floats:
        return self.fit.network.predict(self.inputs(inputs)) * self.output.half_range + self.output.middle


def train_network(
    inputs: Floats, targets: Floats, neurons: int, random: np.random.Generator, epochs: int = MOST_EPOCHS
) -> PaperNetwork:
    scale, output = UnitScale.of(inputs), UnitScale.of(targets)
    start = Network.nguyen_widrow(inputs.shape[1], neurons, random)
    fit = fit_network(scale(inputs), output(targets), start, epochs=epochs, tolerance=_TOLERANCE)
    return PaperNetwork(fit, scale, output)


def possible(values: Floats, index: str) -> Floats:
    return values.clip(FIELDS[index].low, FIELDS[index].high)


def training_rows(pairs: PairedLanes, seed: int) -> Mask:
    """The 70% of a 70/30 split."""
    rank = shuffled_places(pairs, seed)
    return np.asarray(rank < _TRAINING_SHARE * (rank.max() + 1))


@dataclass(frozen=True)
class PaperFit:
    """For each target, the best restart at each neuron count, and the one chosen of those."""

    inputs: Inputs
    training: Mask
    searches: list[list[PaperNetwork]]
    networks: list[PaperNetwork]
    predicted: Floats

    def trial(self, pairs: PairedLanes, seed: int) -> LaneTrial:
        """The test rows, in folds so that coverage is measured away from calibration."""
        levels = np.where(self.training[:, None], np.nan, levels_of(self.predicted, pairs.indices))
        return LaneTrial(shuffled_places(pairs, seed) % FOLDS, np.full(levels.shape, Basis.NEARBY), levels)


def fit_paper(
    pairs: PairedLanes, neurons: Mapping[Target, Sequence[int]], seed: int, step_done: Callable[[], None]
) -> PaperFit:
    """Choose among sizes and restarts by Bayesian evidence, so the test rows take no part."""
    inputs, training = Inputs.of(pairs), training_rows(pairs, seed)
    searches, networks, predicted = [], [], np.empty_like(pairs.measured)
    for column, target in enumerate(pairs.targets):
        rows = training & ~np.isnan(pairs.measured[:, column])
        cases, random = (
            (inputs.values[rows], pairs.measured[rows, column]),
            np.random.default_rng([seed, column]),
        )
        searches.append(
            [
                max((train_network(*cases, count, random) for _ in range(RESTARTS)), key=_evidence)
                for count in neurons[target]
            ]
        )
        networks.append(max(searches[-1], key=_evidence))
        predicted[:, column] = possible(networks[-1].predict(inputs.values), target.name)
        step_done()
    return PaperFit(inputs, training, searches, networks, predicted)


def _evidence(network: PaperNetwork) -> float:
    return network.fit.log_evidence
