"""The growth model in a bundle of format 1: a rate from age, yearly load and the IRI last measured."""

from collections.abc import Mapping

import numpy as np

from pavecast.columns import Floats
from pavecast.fields import IRI_MAX_M_KM
from pavecast.fuzzy.runner import FuzzyRunner
from pavecast.jobs.forecast.family import usual_drivers
from pavecast.jobs.forecast.growth import outside_the_data
from pavecast.jobs.forecast.part import Format1Growth, growth_stem
from pavecast.jobs.forecast.spread import BORROWED_SHARED_ERROR, shared_sd
from pavecast.jobs.forecast.state import Curve, State

# The system is asked only this often, and the rate is a line in between.
_STEP_YEARS = 5.0


class Format1GrowthCurve:
    def __init__(self, files: Mapping[str, bytes], surface: str, growth: Format1Growth) -> None:
        self.system, self._growth = FuzzyRunner(files, growth_stem(surface)), growth
        feeds = self.system.descriptor.feeds
        self.drivers = usual_drivers([feed for feed in feeds if feed.column != "iri_m_km"])
        self._trained = {feed.column: feed.trained for feed in feeds if feed.trained}

    def __call__(self, state: State, elapsed_years: Floats) -> Curve:
        state, doubt_a_year = state.completed(self.drivers)
        growth, start = self._growth, state.past.measured_wear[:, None]
        steps = np.arange(elapsed_years.max(initial=0.0) // _STEP_YEARS + 2)[None] * _STEP_YEARS
        inputs = {
            "age_years": (state.inputs["age_years"][:, None] + steps).ravel(),
            "annual_esal": state.grown("annual_esal", steps).ravel(),
            "iri_m_km": start.repeat(steps.size),
        }
        iri = _rise_after(self.system.run(inputs)[0].reshape(-1, steps.size), elapsed_years)
        iri += start
        np.minimum(iri, IRI_MAX_M_KM, out=iri)
        below, above = (
            np.log(np.interp(elapsed_years, growth.horizons_years, factors, left=1.0)) + np.zeros_like(start)
            for factors in (growth.low_divisors, growth.high_factors)
        )
        shared = shared_sd(BORROWED_SHARED_ERROR, elapsed_years, np.log(iri / start))
        flags = outside_the_data(
            self._trained, growth.trained_horizon_years, state, elapsed_years, {"iri_m_km": start}
        )
        return Curve(iri, below, above, shared, flags).widened(doubt_a_year, elapsed_years)

    def first_inputs(self, state: State) -> dict[str, Floats]:
        return state.completed(self.drivers)[0].inputs | {"iri_m_km": state.past.measured_wear}


def _rise_after(rates: Floats, elapsed_years: Floats) -> Floats:
    """The integral of `rates` [sections, steps] up to each time."""
    step = (elapsed_years / _STEP_YEARS).astype(np.intp)
    into_step = elapsed_years - step * _STEP_YEARS
    at_start = rates[:, :-1]
    half_slopes = (rates[:, 1:] - at_start) / (2 * _STEP_YEARS)
    whole_steps = (at_start + half_slopes * _STEP_YEARS) * _STEP_YEARS
    earlier = np.zeros_like(whole_steps)
    whole_steps[:, :-1].cumsum(axis=1, out=earlier[:, 1:])
    step = step + np.arange(0, at_start.size, at_start.shape[1])[:, None]
    rise: Floats = (half_slopes.take(step) * into_step + at_start.take(step)) * into_step + earlier.take(step)
    return rise
