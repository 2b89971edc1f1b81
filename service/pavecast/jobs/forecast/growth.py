"""The growth model: a Sugeno system gives the rate, and the curve is that rate added up step by step.

    wear(t + step) = wear(t) + step * rate(wear(t), age, own trend, load, further inputs)

Age, the fading trend and the growing load are taken at the middle of each step.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from pavecast.columns import Codes, Floats
from pavecast.fuzzy.runner import FuzzyRunner
from pavecast.history.state import Past
from pavecast.history.tracking import TREND_MEMORY_YEARS
from pavecast.jobs.forecast.part import Growth
from pavecast.jobs.forecast.spread import half_widths, shared_sd
from pavecast.jobs.forecast.state import Curve, State
from pavecast.jobs.traffic import YEARLY_LOADS
from pavecast.results import Flag, FlagBits
from pavecast.wear import MOST_WEAR, Index

TREND = "own_trend_percent"
LONGEST_STEP_YEARS = 2.0
MOST_YEARS_AHEAD = 150
STEP_STARTS_YEARS = np.array([0.0, 1.0, *np.arange(2, MOST_YEARS_AHEAD + 1, LONGEST_STEP_YEARS)])
STEP_YEARS = np.diff(STEP_STARTS_YEARS)
_STEP_MIDDLES_YEARS = (STEP_STARTS_YEARS[:-1] + STEP_YEARS / 2)[:, None]
_TREND_KEPT = np.exp(-_STEP_MIDDLES_YEARS / TREND_MEMORY_YEARS)
_EXTRAPOLATED = np.uint16(Flag.EXTRAPOLATED)
_BEYOND_HORIZON = np.uint16(Flag.BEYOND_TRAINED_HORIZON)
_NO_MEASUREMENT = np.uint16(Flag.NO_MEASUREMENT)


def step_of(elapsed_years: Floats) -> Codes:
    """The step in which each time falls. A step owns its end, so no more are taken than are needed."""
    return STEP_STARTS_YEARS[1:].searchsorted(elapsed_years)


def moving_inputs(state: State, steps: int) -> dict[str, Floats]:
    """[steps, sections]: the system's inputs that change with time, but for the index itself."""
    middles = _STEP_MIDDLES_YEARS[:steps]
    moving = {
        "age_years": state.inputs["age_years"] + middles,
        TREND: state.past.trend_percent * _TREND_KEPT[:steps],
    }
    if state.traffic_growth is not None:
        factors = np.exp(np.log1p(state.traffic_growth) * middles)
        moving |= {name: state.inputs[name] * factors for name in YEARLY_LOADS if name in state.inputs}
    return moving


class GrowthCurve:
    """One surface's growth system, with its spread."""

    def __init__(self, files: Mapping[str, bytes], stem: str, growth: Growth, index: Index) -> None:
        self.system, self.growth, self._index = FuzzyRunner(files, stem), growth, index
        self.drivers = {name: (one.usual, one.doubt_a_year) for name, one in growth.drivers.items()}
        self._trained = {feed.column: feed.trained for feed in self.system.descriptor.feeds if feed.trained}
        self._weights = np.array([growth.below, growth.above])

    def __call__(self, state: State, elapsed_years: Floats) -> Curve:
        state, doubt_a_year = state.completed(self.drivers)
        wear = self._median(state, elapsed_years)
        rise = np.log(wear / state.past.level_wear[:, None])
        below, above = half_widths(
            self._index, self._weights, state.past, state.inputs["age_years"], elapsed_years, rise
        )
        shared = shared_sd(self.growth.shared, elapsed_years, rise)
        asked = {self._index.name: self._index.value(wear)}
        flags = outside_the_data(
            self._trained, self.growth.trained_horizon_years, state, elapsed_years, asked
        )
        return Curve(wear, below, above, shared, flags).widened(doubt_a_year, elapsed_years)

    def unmeasured(self, state: State, elapsed_years: Floats) -> Curve:
        """For a model with no family curve: the usual section, as uncertain as any on the network."""
        usual, curve = self.growth.unmeasured, self(self._at_the_usual_level(state), elapsed_years)
        below, above = np.hypot(curve.below, usual.below), np.hypot(curve.above, usual.above)
        return curve._replace(below=below, above=above, flags=curve.flags | _NO_MEASUREMENT)

    def first_inputs(self, state: State) -> dict[str, Floats]:
        """What the system is asked for one section's rate in its first year."""
        state = state.completed(self.drivers)[0]
        if np.isnan(state.past.level_wear[0]):
            state = self._at_the_usual_level(state)
        moving = {name: values[0] for name, values in moving_inputs(state, 1).items()}
        return state.inputs | moving | {self._index.name: self._index.unbounded(state.past.level_wear)}

    def _at_the_usual_level(self, state: State) -> State:
        wear = np.full(state.surface_codes.size, self.growth.unmeasured.wear)
        return replace(state, past=Past.of_single_surveys(wear, state.inputs["age_years"]))

    def _median(self, state: State, elapsed_years: Floats) -> Floats:
        step = step_of(elapsed_years)
        steps, size = int(step.max(initial=0)) + 1, state.surface_codes.size
        moving, inputs = moving_inputs(state, steps), dict(state.inputs)
        levels, rates = np.empty((steps + 1, size)), np.empty((steps, size))
        levels[0] = state.past.level_wear
        for at in range(steps):
            inputs[self._index.name] = self._index.unbounded(levels[at])
            for name, values in moving.items():
                inputs[name] = values[at]
            rates[at] = self.system.run(inputs)[0] / abs(self._index.step)
            levels[at + 1] = levels[at] + rates[at] * STEP_YEARS[at]
        places = step * size + np.arange(size)[:, None]
        wear: Floats = rates.take(places) * (elapsed_years - STEP_STARTS_YEARS[step])
        wear += levels.take(places)
        return np.minimum(wear, MOST_WEAR, out=wear)


def outside_the_data(
    trained: Mapping[str, tuple[float, float]],
    trained_horizon_years: float,
    state: State,
    elapsed_years: Floats,
    asked: Mapping[str, Floats],
) -> FlagBits:
    """The flags of each time. `asked` has the values of the index that the system was asked about."""
    outside = np.zeros((state.surface_codes.size, elapsed_years.shape[1]), np.bool_)
    for name, (low, high) in trained.items():
        values = asked[name] if name in asked else state.inputs[name][:, None]
        if name == "age_years":
            values = values + elapsed_years
        elif name in YEARLY_LOADS and state.traffic_growth is not None:
            values = state.grown(name, elapsed_years)
        outside |= (values < low) | (values > high)
    flags: FlagBits = outside * _EXTRAPOLATED
    flags |= (elapsed_years > trained_horizon_years) * _BEYOND_HORIZON
    return flags
