"""The networks that correct the prior on one index's change, and the intervals around them."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from pavecast.columns import Codes, Floats, Mask
from pavecast.jobs.lanes.change import Prior
from pavecast.jobs.lanes.scales import SCALES
from pavecast_training.networks.bayesian import fit_network
from pavecast_training.networks.median import fit_median_network
from pavecast_training.networks.network import Network, mean_network

_MEMBERS, _NEURONS, _SPREAD_NEURONS = 3, 8, 4
_MOST_CASES, _MOST_SPREAD_CASES = 50_000, 20_000
# Errors are brought to about [-1, 1] for the networks.
_SPREADS_A_UNIT = 8
# Which lane it is should matter only where the data insist, so that input is kept small.
LANE_INPUT = 0.15
LEAST_SIDE_SPREAD = 0.2
# A little under 5%, as the rows of one road err together.
_TAIL = 0.047
_FEWEST_CASES_AN_AGE = 150


class ChangeCases(NamedTuple):
    """One index's rows, in signed levels. `size` turns a small error in level into the index's unit."""

    features: Floats
    years: Floats
    lane: Codes
    level: Floats
    size: Floats
    prior: Prior


@dataclass(frozen=True)
class ChangeInputs:
    """Holds the features, and last the log of the age, within their trained range, and scales them."""

    low: Floats
    high: Floats
    mean: Floats
    scale: Floats
    lanes: int

    @classmethod
    def of(cls, cases: ChangeCases, lanes: int) -> Self:
        raw = np.column_stack([cases.features, np.log(cases.years)])
        # An input that barely varies, such as the age with two surveys, must not be magnified.
        scale = 2 * np.maximum(raw.std(axis=0), np.append(np.full(raw.shape[1] - 1, 1e-4), 0.5))
        return cls(raw.min(axis=0), raw.max(axis=0), raw.mean(axis=0), scale, lanes)

    def __call__(self, cases: ChangeCases) -> Floats:
        """The age's column comes first, then the features', then one for each lane."""
        scaled = (np.column_stack([cases.features, np.log(cases.years)]) - self.mean) / self.scale
        return np.column_stack([np.roll(scaled, 1, axis=1), LANE_INPUT * np.eye(self.lanes)[cases.lane]])


@dataclass(frozen=True)
class Side:
    """One end of the interval: a network's spread, times a multiple that never falls with the age.

    The network does not see the age, so an older survey cannot give a narrower interval.
    """

    network: Network
    ages_years: Floats
    multiples: Floats


@dataclass(frozen=True)
class ChangeFit:
    inputs: ChangeInputs
    shift: Network
    better: Side
    worse: Side


def fit_shift(
    index: str, cases: ChangeCases, inputs: Floats, rows: Mask, random: np.random.Generator
) -> Network:
    """The median's distance from the prior's. Recent surveys are the usual case, so they weigh most."""
    unit, members = _SPREADS_A_UNIT * SCALES[index].spread, []
    years = cases.years.clip(1)
    for _ in range(_MEMBERS):
        drawn = _drawn(rows, years**-2.0, _MOST_CASES, random)
        start = Network.nguyen_widrow(inputs.shape[1], _NEURONS, random)
        targets = (cases.level - cases.prior.median)[drawn] / unit
        members.append(
            fit_median_network(inputs[drawn], targets, start, (cases.size / np.sqrt(years))[drawn])
        )
    return mean_network(members).times(unit)


def fit_sides(
    cases: ChangeCases,
    inputs: Floats,
    median: Floats,
    rows: Mask,
    widening: float,
    random: np.random.Generator,
) -> tuple[Side, Side]:
    """From the errors of a held-out `median` in `rows`."""
    ages_years, age = _ages(cases.years[rows])
    level, sides = cases.level[rows], []
    for sign, reach in ((-1, cases.prior.best[rows]), (1, cases.prior.worst[rows])):
        errors = sign * (level - median[rows])
        typical = np.bincount(age, errors.clip(0)) / np.bincount(age) + 1e-12
        sizes, ageless = errors.clip(0) / typical[age], inputs[rows, 1:]
        drawn = _drawn(np.ones(age.size, np.bool_), 1 / cases.years[rows].clip(1), _MOST_SPREAD_CASES, random)
        start = Network.nguyen_widrow(ageless.shape[1], _SPREAD_NEURONS, random)
        fit = fit_network(ageless[drawn], (sizes[drawn] - 1) / 4, start, epochs=40, tolerance=1e-4)
        network = fit.network.times(4).plus(1)
        # Errors that the allowance for works already covers must not widen the interval again.
        scores = np.where(
            sign * (level - reach) <= 0, 0, errors / network.predict(ageless).clip(LEAST_SIDE_SPREAD)
        )
        multiples = [
            np.quantile(scores[age == one], 1 - _TAIL, method="weibull") for one in range(ages_years.size)
        ]
        sides.append(Side(network, ages_years, widening * np.maximum.accumulate(np.clip(multiples, 0, None))))
    return sides[0], sides[1]


def _drawn(rows: Mask, chances: Floats, most: int, random: np.random.Generator) -> Codes:
    found = np.flatnonzero(rows)
    if found.size <= most:
        return found
    return random.choice(found, most, replace=False, p=chances[found] / chances[found].sum())


def _ages(years: Floats) -> tuple[Floats, Codes]:
    """Groups by whole years, a scarce one joining the nearest common one: their means, and each row's."""
    whole, counts = np.unique(np.rint(years), return_counts=True)
    common = whole[counts >= min(_FEWEST_CASES_AN_AGE, int(counts.max()))]
    age = np.searchsorted((common[1:] + common[:-1]) / 2, np.rint(years))
    return np.bincount(age, years) / np.bincount(age), age
