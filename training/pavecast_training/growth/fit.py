"""Fits one surface's growth: the filter, then the rate, then the spread about it."""

from dataclasses import dataclass

import numpy as np

from pavecast.columns import Floats, Sections
from pavecast.fuzzy.descriptor import Descriptor
from pavecast.history.state import Past
from pavecast.jobs.forecast.distribution import Z_90
from pavecast.jobs.forecast.drivers import driver_columns
from pavecast.jobs.forecast.growth import GrowthCurve
from pavecast.jobs.forecast.part import Driver, Growth, growth_stem
from pavecast.jobs.forecast.state import State
from pavecast.wear import INDEX_OF_INPUT, Index
from pavecast_training.export.fuzzy_graph import fuzzy_files
from pavecast_training.growth.after_works import wear_after_works
from pavecast_training.growth.learning import learn
from pavecast_training.growth.rate import RateModel
from pavecast_training.growth.series import Pairs, Series
from pavecast_training.growth.spread_fit import (
    shared_error,
    spread_weights,
    trained_horizon_years,
    usual_wear,
)
from pavecast_training.growth.survey_years import without_year_errors
from pavecast_training.growth.variation import fit_variation
from pavecast_training.roughness.folds import fold_numbers

# Learning from a larger sample changes no score, and takes longer.
_MOST_SURVEYS_LEARNED = 20_000
_LONGEST_LEARNED_YEARS, _LONGEST_SHARED_YEARS = 25, 5
_INNER_FOLDS = 3
# With no age and no works in its history, a surface is probably old.
_UNKNOWN_AGE_YEARS = 10.0
# Whatever the fit says of a driver, the rate is this much in doubt without it.
_LEAST_EFFECT, _LEAST_RATE = 0.25, 0.02


@dataclass(frozen=True)
class SurfaceGrowth:
    """`effects` are `RateModel.effects`, and `untrained` is the system before learning."""

    surface: str
    index: Index
    descriptor: Descriptor
    growth: Growth
    effects: dict[str, float]
    untrained: Descriptor

    @property
    def stem(self) -> str:
        return growth_stem(
            self.surface, self.index, informed=not INDEX_OF_INPUT.keys().isdisjoint(self.growth.drivers)
        )

    def files(self) -> dict[str, bytes]:
        return fuzzy_files(self.stem, self.descriptor)

    def as_served(self) -> GrowthCurve:
        return GrowthCurve(self.files(), self.stem, self.growth, self.index)

    def state_at_each_survey(self, series: Series) -> State:
        return state_of(series.with_past(self.growth.variation), self.index, tuple(self.growth.drivers))


def state_of(surveys: Sections, index: Index, drivers: tuple[str, ...]) -> State:
    past = Past.of(surveys, index)
    return State(np.zeros(surveys.size, np.intp), past, driver_columns(surveys, drivers, past.age_years))


def fit_surface(series: Series, surface: str, drivers: tuple[str, ...], seed: int) -> SurfaceGrowth:
    """`drivers` are the load and further columns to learn from. One that does not vary is left out."""
    sample, index = series.sampled(_MOST_SURVEYS_LEARNED, seed), series.index
    drivers = tuple(name for name in drivers if name != index.name)
    corrected = without_year_errors(sample)
    variation = fit_variation(corrected)
    given = state_of(sample.with_past(variation), index, drivers)
    usual = {name: float(np.nanmedian(given.inputs[name])) for name in drivers if _varies(given.inputs[name])}
    was_given_ages = bool(np.isnan(sample.surveys.number("age_years")).mean() <= 0.5)
    usual["age_years"] = float(np.nanmedian(given.past.age_years)) if was_given_ages else _UNKNOWN_AGE_YEARS
    stand_ins = {name: (value, 0.0) for name, value in usual.items()}
    state = given.completed(stand_ins)[0]

    every = sample.pairs_between_works(variation)
    every = every if every.size else sample.scored_pairs
    pairs = _up_to(every, _LONGEST_LEARNED_YEARS)
    corrected_state = state_of(corrected.with_past(variation), index, drivers).completed(stand_ins)[0]
    model = RateModel(corrected_state, pairs, corrected.wear[pairs.later], tuple(usual), index)
    weights = learn(model, corrected, pairs, variation.usual_rate)

    # The spread is of surveys as they come, each year's error included.
    held_out_wear = model.on(state).forecast(weights, every)[0]
    folds = fold_numbers(sample.site, seed, _INNER_FOLDS)
    for fold in range(_INNER_FOLDS):
        seen, unseen = pairs.where(folds[pairs.earlier] != fold), folds[every.earlier] == fold
        if seen.size and unseen.any():
            without = learn(model, corrected, seen, variation.usual_rate)
            held_out_wear[unseen] = model.on(state).forecast(without, every.where(unseen))[0]
    below, above = spread_weights(sample, state, every, held_out_wear)

    # A sample would thin out the neighbours whose errors agree.
    whole_state = state_of(series.with_past(variation), index, tuple(usual)).completed(stand_ins)[0]
    near = _up_to(series.scored_pairs, _LONGEST_SHARED_YEARS)
    forecast_wear = model.on(whole_state).forecast(weights, near)[0]
    effects, rate = model.effects(weights), max(variation.usual_rate, _LEAST_RATE)
    doubts = {name: Z_90 * max(abs(effects[name]), _LEAST_EFFECT) * rate for name in usual}
    doubts["age_years"] *= was_given_ages
    growth = Growth(
        variation=variation,
        drivers={name: Driver(usual=value, doubt_a_year=doubts[name]) for name, value in usual.items()},
        was_given_ages=was_given_ages,
        trained_horizon_years=trained_horizon_years(sample, every),
        below=below,
        above=above,
        shared=shared_error(series, near, whole_state.past.level_wear[near.earlier], forecast_wear),
        unmeasured=usual_wear(series.wear),
        treated=wear_after_works(series, whole_state.past.age_years, series.detected_works(variation)),
    )
    descriptor = _with_trained_ranges(model.descriptor(weights, surface), whole_state, series)
    untrained = model.descriptor(model.prior(variation.usual_rate)[0], surface)
    return SurfaceGrowth(surface, index, descriptor, growth, effects, untrained)


def _with_trained_ranges(descriptor: Descriptor, state: State, series: Series) -> Descriptor:
    """Those of the whole table, though the system may have learned from a sample of it."""
    feeds = []
    for feed in descriptor.feeds:
        if feed.trained:
            values = (
                series.surveys.number(feed.column)
                if feed.column == series.index.name
                else state.inputs[feed.column]
            )
            span = (
                min(float(np.nanmin(values)), feed.trained[0]),
                max(float(np.nanmax(values)), feed.trained[1]),
            )
            feed = feed.model_copy(update={"trained": span})
        feeds.append(feed)
    return descriptor.model_copy(update={"feeds": tuple(feeds)})


def _up_to(pairs: Pairs, years: float) -> Pairs:
    """The pairs up to that far apart, or the closer half of all pairs if those are too few."""
    return pairs.where(pairs.horizon_years <= max(years + 0.01, float(np.median(pairs.horizon_years))))


def _varies(values: Floats) -> bool:
    given = values[~np.isnan(values)]
    return bool(given.size and np.ptp(given) > 1e-3 * np.abs(given).max())
