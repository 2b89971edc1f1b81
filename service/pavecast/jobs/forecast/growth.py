"""The growth model: a Sugeno system gives the rate, and the curve is that rate added up step by step.

    IRI(t + step) = IRI(t) + step * rate(IRI(t), age, own trend, load, further inputs)

Age, the fading trend and the growing load are taken at the middle of each step.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from pavecast.columns import Codes, Floats
from pavecast.fields import IRI_MAX_M_KM
from pavecast.fuzzy.runner import FuzzyRunner
from pavecast.history.state import Past
from pavecast.history.tracking import TREND_MEMORY_YEARS
from pavecast.jobs.forecast.part import Growth, growth_stem
from pavecast.jobs.forecast.spread import half_widths, shared_sd
from pavecast.jobs.forecast.state import Curve, State
from pavecast.jobs.traffic import YEARLY_LOADS
from pavecast.results import Flag, FlagBits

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
    """[steps, sections]: the system's inputs that change with time, but for IRI itself."""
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

    def __init__(self, files: Mapping[str, bytes], surface: str, growth: Growth) -> None:
        self.system, self.growth = FuzzyRunner(files, growth_stem(surface)), growth
        self.drivers = {name: (one.usual, one.doubt_a_year) for name, one in growth.drivers.items()}
        self._trained = {feed.column: feed.trained for feed in self.system.descriptor.feeds if feed.trained}
        self._weights = np.array([growth.below, growth.above])

    def __call__(self, state: State, elapsed_years: Floats) -> Curve:
        state, doubt_a_year = state.completed(self.drivers)
        iri = self._median(state, elapsed_years)
        rise = np.log(iri / state.past.level_m_km[:, None])
        below, above = half_widths(self._weights, state.past, state.inputs["age_years"], elapsed_years, rise)
        shared = shared_sd(self.growth.shared, elapsed_years, rise)
        flags = outside_the_data(self._trained, self.growth.trained_horizon_years, state, elapsed_years, iri)
        return Curve(iri, below, above, shared, flags).widened(doubt_a_year, elapsed_years)

    def unmeasured(self, state: State, elapsed_years: Floats) -> Curve:
        """For a model with no family curve: the usual section, as uncertain as any on the network."""
        usual, curve = self.growth.unmeasured, self(self._at_the_usual_level(state), elapsed_years)
        below, above = np.hypot(curve.below, usual.below), np.hypot(curve.above, usual.above)
        return curve._replace(below=below, above=above, flags=curve.flags | _NO_MEASUREMENT)

    def first_inputs(self, state: State) -> dict[str, Floats]:
        """What the system is asked for one section's rate in its first year."""
        state = state.completed(self.drivers)[0]
        if np.isnan(state.past.level_m_km[0]):
            state = self._at_the_usual_level(state)
        moving = {name: values[0] for name, values in moving_inputs(state, 1).items()}
        return state.inputs | moving | {"iri_m_km": state.past.level_m_km}

    def _at_the_usual_level(self, state: State) -> State:
        iri_m_km = np.full(state.surface_codes.size, self.growth.unmeasured.iri_m_km)
        return replace(state, past=Past.of_single_surveys(iri_m_km, state.inputs["age_years"]))

    def _median(self, state: State, elapsed_years: Floats) -> Floats:
        step = step_of(elapsed_years)
        steps, size = int(step.max(initial=0)) + 1, state.surface_codes.size
        moving, inputs = moving_inputs(state, steps), dict(state.inputs)
        levels, rates = np.empty((steps + 1, size)), np.empty((steps, size))
        levels[0] = state.past.level_m_km
        for at in range(steps):
            inputs["iri_m_km"] = levels[at]
            for name, values in moving.items():
                inputs[name] = values[at]
            rates[at] = self.system.run(inputs)[0]
            levels[at + 1] = levels[at] + rates[at] * STEP_YEARS[at]
        places = step * size + np.arange(size)[:, None]
        iri: Floats = rates.take(places) * (elapsed_years - STEP_STARTS_YEARS[step])
        iri += levels.take(places)
        return np.minimum(iri, IRI_MAX_M_KM, out=iri)


def outside_the_data(
    trained: Mapping[str, tuple[float, float]],
    trained_horizon_years: float,
    state: State,
    elapsed_years: Floats,
    iri_m_km: Floats,
) -> FlagBits:
    """The flags of each time. `iri_m_km` is what the system was asked about."""
    outside = np.zeros((state.surface_codes.size, elapsed_years.shape[1]), np.bool_)
    for name, (low, high) in trained.items():
        values = iri_m_km if name == "iri_m_km" else state.inputs[name][:, None]
        if name == "age_years":
            values = values + elapsed_years
        elif name in YEARLY_LOADS and state.traffic_growth is not None:
            values = state.grown(name, elapsed_years)
        outside |= (values < low) | (values > high)
    flags: FlagBits = outside * _EXTRAPOLATED
    flags |= (elapsed_years > trained_horizon_years) * _BEYOND_HORIZON
    return flags
