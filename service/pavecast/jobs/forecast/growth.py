"""The curve that follows from a fitted rate of growth."""

from collections.abc import Mapping

import numpy as np

from pavecast.columns import Floats
from pavecast.fields import IRI_MAX_M_KM, IRI_MIN_M_KM
from pavecast.fuzzy.runner import FuzzyRunner
from pavecast.jobs.forecast.part import Growth, growth_stem
from pavecast.jobs.forecast.state import Curve, State
from pavecast.results import Flag, FlagBits

# The rate changes slowly, so the system is asked only this often, and the rate is a line in between.
STEP_YEARS = 5.0
_EXTRAPOLATED = np.uint16(Flag.EXTRAPOLATED)
_BEYOND_HORIZON = np.uint16(Flag.BEYOND_TRAINED_HORIZON)


def steps_covering(elapsed_years: Floats) -> Floats:
    """[1, steps]: the times at which `rise_after` needs the rate."""
    return np.arange(elapsed_years.max(initial=0.0) // STEP_YEARS + 2)[None] * STEP_YEARS


def rise_after(rates: Floats, elapsed_years: Floats) -> Floats:
    """The integral of `rates` [sections, steps] up to each time. It is linear in the rates."""
    step = (elapsed_years / STEP_YEARS).astype(np.intp)
    into_step = elapsed_years - step * STEP_YEARS
    at_start = rates[:, :-1]
    half_slopes = (rates[:, 1:] - at_start) / (2 * STEP_YEARS)
    whole_steps = (at_start + half_slopes * STEP_YEARS) * STEP_YEARS
    earlier = np.zeros_like(whole_steps)
    whole_steps[:, :-1].cumsum(axis=1, out=earlier[:, 1:])
    step = step + np.arange(0, at_start.size, at_start.shape[1])[:, None]
    rise: Floats = half_slopes.take(step)
    rise *= into_step
    rise += at_start.take(step)
    rise *= into_step
    rise += earlier.take(step)
    return rise


class GrowthCurve:
    """One surface's growth system: m/km a year, from age and yearly load then, and the starting IRI."""

    def __init__(self, files: Mapping[str, bytes], surface: str, growth: Growth) -> None:
        self._system = FuzzyRunner(files, growth_stem(surface))
        self._trained = {feed.column: feed.trained for feed in self._system.descriptor.feeds if feed.trained}
        self._trained_horizon_years = growth.trained_horizon_years
        self._horizons_years = np.array(growth.horizons_years)
        self._low_divisors = np.array(growth.low_divisors)
        self._high_factors = np.array(growth.high_factors)

    def __call__(self, state: State, elapsed_years: Floats) -> Curve:
        steps = steps_covering(elapsed_years)
        inputs = {
            "age_years": (state.inputs["age_years"][:, None] + steps).ravel(),
            "annual_esal": state.grown("annual_esal", steps).ravel(),
            "iri_m_km": state.iri_m_km.repeat(steps.size),
        }
        iri = rise_after(self._system.run(inputs)[0].reshape(-1, steps.size), elapsed_years)
        iri += state.iri_m_km[:, None]
        np.minimum(iri, IRI_MAX_M_KM, out=iri)
        low = iri / np.interp(elapsed_years, self._horizons_years, self._low_divisors, left=1.0)
        high = iri * np.interp(elapsed_years, self._horizons_years, self._high_factors, left=1.0)
        np.maximum(low, IRI_MIN_M_KM, out=low)
        np.minimum(high, IRI_MAX_M_KM, out=high)
        return Curve(iri, low, high, self._flags(state, elapsed_years))

    def _flags(self, state: State, elapsed_years: Floats) -> FlagBits:
        years_inside = self._trained["age_years"][1] - state.inputs["age_years"]
        years_inside[self._system.extrapolated(state.inputs | {"iri_m_km": state.iri_m_km})] = -1.0
        outside = elapsed_years > years_inside[:, None]
        if state.traffic_growth is not None:
            low, high = self._trained["annual_esal"]
            annual_esal = state.grown("annual_esal", elapsed_years)
            outside |= (annual_esal < low) | (annual_esal > high)
        flags: FlagBits = outside * _EXTRAPOLATED
        flags |= (elapsed_years > self._trained_horizon_years) * _BEYOND_HORIZON
        return flags
