"""The growth system: an ANFIS whose output is the logarithm of the yearly rate of wear.

Its inputs are wear, age and the section's own trend, each with two Gaussian memberships, then the load and
any further columns. Each rule is a line that all share, plus its own departure in the first three. The load
has only the shared slope, which cannot be negative, so more traffic never slows growth. A damaged area
grows fastest at middling wear, so it has three memberships on that, and one on the rest.
"""

from copy import copy
from typing import NamedTuple

import numpy as np

from pavecast.columns import Floats
from pavecast.fields import field_named
from pavecast.fuzzy.descriptor import Descriptor, Feed, Outcome
from pavecast.jobs.forecast.growth import (
    LONGEST_STEP_YEARS,
    STEP_STARTS_YEARS,
    STEP_YEARS,
    TREND,
    moving_inputs,
    step_of,
)
from pavecast.jobs.forecast.state import State
from pavecast.jobs.traffic import YEARLY_LOADS
from pavecast.wear import INDEX_OF_INPUT, Index
from pavecast_training.anfis.grid import Grid
from pavecast_training.growth.series import Pairs
from pavecast_training.roughness.feeds import fed

_WEAR = "wear"
_PARTITIONED = (_WEAR, "age_years", TREND)
_AGE_OFFSET_YEARS = 2.0
# Inputs are held inside all but this share of the data, so that no rule rests on a few odd sections.
_TAIL_HELD = 0.002
_RATES_A_YEAR = (1e-4, 5.0)
_LEAST_USUAL_RATE = 0.003
# Under twice the load, wear grows at least 0.7% faster, so that traffic always counts.
_LEAST_LOAD_ELASTICITY = 0.01
_NARROWEST_SHARE = 0.4
# The precision of each weight's prior, on standardised inputs.
_PRIOR, _TREND_PRIOR, _RULE_SLOPE_PRIOR = 4.0, 1.0, 16.0
# Looser ones for an area: on the shared slope of wear, and on each rule's own constant and slope of wear.
_AREA_PRIORS = 0.1, 1.0


class Parts(NamedTuple):
    """A vector of weights by its parts: the memberships, the shared line, and each rule's departure."""

    premises: Floats
    shared: Floats
    departures: Floats


class RateModel:
    """One surface's system, as a function of a vector of weights. `state` has no missing driver."""

    def __init__(
        self, state: State, pairs: Pairs, later_wear: Floats, drivers: tuple[str, ...], index: Index
    ) -> None:
        self._index = index
        self._state, starts = state, np.unique(pairs.earlier)
        columns = {name: values[starts] for name, values in state.inputs.items()}
        columns |= {_WEAR: state.past.level_wear[starts], TREND: state.past.trend_percent[starts]}
        # The system is asked about every condition and age on the way to the later survey.
        reached = columns | {
            _WEAR: np.append(columns[_WEAR], later_wear),
            "age_years": np.append(0.0, state.inputs["age_years"][pairs.earlier] + pairs.horizon_years),
        }
        names = dict.fromkeys((*_PARTITIONED, *drivers))
        self.feeds = tuple(_feed(name, reached[name]) for name in names)
        x = fed(self.feeds, columns | {"age_years": columns["age_years"] + 1})
        self._mean, self._sd = x.mean(axis=1), np.maximum(x.std(axis=1), 1e-9)
        # With one survey a section, or one age, an input still moves as the years pass.
        self._sd[:3] = np.maximum(self._sd[:3], (0.1, 0.2, 0.2))
        self._grid = Grid("gaussmf", [*((3, 1, 1) if index.spreads else (2, 2, 2)), *[1] * (len(names) - 3)])
        self._first_premises = self._grid.premises(
            *self._grid.even_spacing(*np.outer((-1.5, 1.5), self._sd**0))
        )

    def on(self, state: State) -> RateModel:
        """The same system, for the pairs of other surveys."""
        other = copy(self)
        other._state = state
        return other

    def prior(self, usual_rate: float) -> tuple[Floats, Floats, Floats]:
        """Each weight's centre, precision and least value. The centre is growth in proportion to wear."""
        size = self._first_premises.size + len(self.feeds) + 1 + (len(_PARTITIONED) + 1) * self._grid.rules
        centre, precision, least = np.zeros(size), np.full(size, _PRIOR), np.full(size, -np.inf)
        self.parts(centre).premises[:] = self._first_premises
        self.parts(centre).shared[:2] = (
            np.log(max(usual_rate, _LEAST_USUAL_RATE)) + self._mean[0],
            self._sd[0],
        )
        self.parts(precision).shared[[0, 3]] = 0.1, _TREND_PRIOR
        self.parts(precision).departures[1:] = _RULE_SLOPE_PRIOR
        if self._index.spreads:
            self.parts(precision).shared[1], self.parts(precision).departures[:2] = _AREA_PRIORS
        self.parts(least).premises[0] = _NARROWEST_SHARE * self._first_premises[0]
        for place, feed in enumerate(self.feeds):
            if feed.column in YEARLY_LOADS:
                self.parts(least).shared[place + 1] = _LEAST_LOAD_ELASTICITY * self._sd[place]
        return np.maximum(centre, least), precision, least

    def parts(self, weights: Floats) -> Parts:
        """Views of `weights`."""
        premises, shared, departures = np.split(
            weights, np.cumsum([self._first_premises.size, len(self.feeds) + 1])
        )
        return Parts(premises.reshape(2, -1), shared, departures.reshape(-1, self._grid.rules))

    def forecast(self, weights: Floats, pairs: Pairs, with_slopes: bool = False) -> tuple[Floats, Floats]:
        """The later wear of each pair, and if asked its derivatives, [weights, pairs]."""
        starts, start_of = np.unique(pairs.earlier, return_inverse=True)
        state, step = self._state.take(starts), step_of(pairs.horizon_years)
        last_step = np.zeros(starts.size, np.intp)
        np.maximum.at(last_step, start_of, step)
        moving, wear = moving_inputs(state, int(step.max()) + 1), state.past.level_wear.copy()
        count = weights.size if with_slopes else 0
        later, later_slopes = np.empty(pairs.size), np.empty((count, pairs.size))
        rows, slopes = np.arange(starts.size), np.zeros((count, starts.size))
        for at in range(int(step.max()) + 1):
            going_on = last_step[rows] >= at
            rows, wear, slopes = rows[going_on], wear[going_on], slopes[:, going_on]
            columns = {name: values[rows] for name, values in state.inputs.items()}
            columns |= {name: values[at, rows] for name, values in moving.items()} | {_WEAR: wear}
            rate, by_weights, by_wear = self._rate(weights, columns, with_slopes)
            ending = np.flatnonzero(step == at)
            own, years = (
                rows.searchsorted(start_of[ending]),
                pairs.horizon_years[ending] - STEP_STARTS_YEARS[at],
            )
            later[ending] = wear[own] + rate[own] * years
            wear = wear + rate * STEP_YEARS[at]
            if with_slopes:
                by_weights += by_wear * slopes
                later_slopes[:, ending] = slopes[:, own] + by_weights[:, own] * years
                slopes += by_weights * STEP_YEARS[at]
        return later, later_slopes

    def keeps_order(self, weights: Floats) -> bool:
        """Whether, all over the inputs, a rougher section is still the rougher after a step.

        Were it not, a heavier load could lead to a smoother road later on.
        """
        spans = [feed.held or (0.0, 0.0) for feed in self.feeds]
        mesh = np.meshgrid(np.geomspace(*spans[0], 25), *(np.linspace(*span, 5) for span in spans[1:3]))
        columns = {name: values.ravel() for name, values in zip(_PARTITIONED, mesh, strict=True)}
        for feed, span, slope in zip(self.feeds[3:], spans[3:], self.parts(weights).shared[4:], strict=True):
            columns[feed.column] = np.full(mesh[0].size, span[int(slope > 0)])
        return bool((self._rate(weights, columns, True)[2] * LONGEST_STEP_YEARS > -0.8).all())

    def _rate(
        self, weights: Floats, columns: dict[str, Floats], with_slopes: bool
    ) -> tuple[Floats, Floats, Floats]:
        """The rate and, if asked, its derivatives by the weights and by wear."""
        premises, shared, departures = self.parts(weights)
        x = (fed(self.feeds, columns) - self._mean[:, None]) / self._sd[:, None]
        terms, firing = np.vstack([np.ones(x.shape[1]), x]), self._grid.fire(premises, x)
        of_rules = departures.T @ terms[: len(departures)]
        blend = (firing.strengths * of_rules).sum(axis=0)
        free = np.exp(np.minimum(shared @ terms + blend, 10.0))
        rate = free.clip(*_RATES_A_YEAR)
        if not with_slopes:
            return rate, rate[:0], rate[:0]
        by_widths, by_centres = self._grid.premise_slopes(firing, of_rules, blend)
        by_departures = (terms[: len(departures), None] * firing.strengths).reshape(-1, rate.size)
        by_log_wear = (
            shared[1] + departures[1] @ firing.strengths - by_centres[self._grid.spans[0]].sum(axis=0)
        )
        wear, (least, most) = columns[_WEAR], self.feeds[0].held or (0, 0)
        moves = rate * (rate == free)
        by_wear = moves * by_log_wear * ((wear >= least) & (wear <= most)) / (self._sd[0] * wear)
        return rate, np.vstack([by_widths, by_centres, terms, by_departures]) * moves, by_wear

    def effects(self, weights: Floats) -> dict[str, float]:
        """For each input, the change in the rate's logarithm for one standard deviation of it."""
        slopes = self.parts(weights).shared[1:].tolist()
        return {feed.column: slope for feed, slope in zip(self.feeds, slopes, strict=True)}

    def descriptor(self, weights: Floats, surface: str) -> Descriptor:
        """The same system, on inputs that are not standardised."""
        (widths, centres), shared, departures = self.parts(weights)
        lines = shared[:, None] + np.pad(departures, ((0, len(shared) - len(departures)), (0, 0)))
        slopes = lines[1:] / self._sd[:, None]
        mean, sd = self._mean[self._grid.input_of], self._sd[self._grid.input_of]
        ends = fed(self.feeds, {feed.column: np.array(feed.held) for feed in self.feeds}).tolist()
        index, per_wear = self._index, abs(self._index.step)
        stem = index.name.removesuffix(f"_{index.unit_suffix}")
        rate_name = f"{stem}_{'growth' if index.step > 0 else 'fall'}_{index.unit_suffix}_a_year"
        feeds = (_of_the_index(self.feeds[0], index), *self.feeds[1:])
        names = [*("log_" * feed.log + feed.column for feed in feeds), f"log_{rate_name}"]
        ends.append(np.log(_RATES_A_YEAR).tolist())
        system = self._grid.system(
            np.array([widths * sd, centres * sd + mean]),
            np.vstack([slopes, lines[0] - self._mean @ slopes]),
            f"{surface}_growth",
            [(name, low, high) for name, (low, high) in zip(names, ends, strict=True)],
        )
        least, most = (rate * per_wear for rate in _RATES_A_YEAR)
        outcome = Outcome(
            name=rate_name, unit=f"{index.unit} a year", exp=True, scale=per_wear, held=(least, most)
        )
        return Descriptor(system=system, feeds=feeds, outcome=outcome)


def _of_the_index(of_wear: Feed, index: Index) -> Feed:
    """The graph takes the index in its own unit."""
    trained, held = (
        tuple(sorted(map(index.unbounded, span or ()))) for span in (of_wear.trained, of_wear.held)
    )
    return of_wear.model_copy(
        update={"column": index.name, "unit": index.field.unit, "trained": trained, "held": held}
        | _as_wear(index)
    )


def _as_wear(index: Index) -> dict[str, object]:
    return {"log": True, "scale": 1 / index.step, "offset": -index.origin / index.step + 0.0}


def _feed(column: str, values: Floats) -> Feed:
    trained = float(values.min()), float(values.max())
    low, high = np.quantile(values, (_TAIL_HELD, 1 - _TAIL_HELD)).tolist()
    feed = Feed(column=column, unit=field_named(column).unit, trained=trained, held=(low, high))
    changes: dict[str, object] = {}
    if column == TREND:
        changes = {"trained": None, "held": (min(low, -0.2), max(high, 0.2))}
    elif column == _WEAR:
        changes = {"log": True, "held": (low, max(high, 1.1 * low))}
    elif index := INDEX_OF_INPUT.get(column):
        changes = {"unit": index.field.unit} | _as_wear(index)
    elif column == "age_years":
        changes = {"log": True, "offset": _AGE_OFFSET_YEARS, "held": (0.0, high)}
    elif column in YEARLY_LOADS:
        # The offset stops a few near-empty roads from taking up most of the scale.
        light = max(float(np.median(values)) / 10, 1.0)
        changes = {"log": True, "offset": light, "held": (0.0, 2 * trained[1])}
    return feed.model_copy(update=changes)
