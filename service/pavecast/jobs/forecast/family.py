"""Forecasts from a surface's family curve: the curve itself, or its rise from the section's measurement."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from math import sqrt

import numpy as np

from pavecast.columns import Codes, Floats
from pavecast.fields import IRI_MAX_M_KM, IRI_MIN_M_KM
from pavecast.fuzzy.descriptor import Feed
from pavecast.fuzzy.runner import FuzzyRunner, rule_lines
from pavecast.jobs.forecast.envelope import never_smoother
from pavecast.jobs.forecast.spread import (
    BORROWED_DOUBT_A_YEAR,
    BORROWED_SHARED_ERROR,
    BORROWED_UNMEASURED,
    borrowed_half_widths,
    shared_sd,
)
from pavecast.jobs.forecast.state import BORROWED, Curve, State, rows_of
from pavecast.jobs.traffic import YEARLY_LOADS
from pavecast.results import Flag, FlagBits

_EXTRAPOLATED = np.uint16(Flag.EXTRAPOLATED)
_NO_MEASUREMENT = np.uint16(Flag.NO_MEASUREMENT)
_LOADS = ("cumulative_esal", *YEARLY_LOADS)
# Loads as multiples of the heaviest in the data, and yearly rates of growth or decline.
_LOAD_RUNGS = np.array([0, *2.0 ** np.arange(-12, 3, 0.5), *2.0 ** np.arange(3, 40, 3)])
_GROWTH_RUNGS = np.array([0, 0.015, 0.035, 0.07, 0.15, 0.3, 0.55])
_LOAD_PIECES, _GROWTH_PIECES = 8, 2

# Gives [sections, times].
_Course = Callable[[State, Floats], Floats]


def usual_drivers(feeds: Sequence[Feed]) -> dict[str, tuple[float, float]]:
    """Stand-ins from the trained ranges alone, for a model whose bundle has none."""
    usual = {"age_years": 5.0}
    for feed in feeds:
        low, high = feed.trained or (1.0, 1.0)
        # Most roads are far younger and quieter than the oldest and the busiest.
        share = 0.1 if feed.column in _LOADS else 0.3 if feed.column == "age_years" else 0.5
        usual[feed.column] = low + share * (high - low)
    if (cumulative_esal := usual.pop("cumulative_esal", None)) is not None:
        usual.setdefault("annual_esal", cumulative_esal / max(usual["age_years"], 1.0))
    return {name: (value, BORROWED_DOUBT_A_YEAR) for name, value in usual.items()}


class FamilyCurves:
    """One surface. Neither curve falls with time or with traffic."""

    def __init__(self, system: FuzzyRunner) -> None:
        self.system, feeds = system, system.descriptor.feeds
        self.drivers = usual_drivers(feeds)
        loads = [place for place, feed in enumerate(feeds) if feed.column in _LOADS]
        self._load_columns = [name for name in YEARLY_LOADS if name in self.drivers]
        self._rungs = _LOAD_RUNGS * max([1.0, *((feeds[place].trained or (0, 1))[1] for place in loads)])
        lines = rule_lines(system.descriptor.system)
        self.is_a_rising_line = (
            len(lines) == 1
            and not (system.descriptor.outcome.held or any(feeds[at].held or feeds[at].log for at in loads))
            and bool((lines[0, loads] >= 0).all())
        )

    def typical(self, state: State, elapsed_years: Floats) -> Curve:
        """For a section that was never measured. The band is the family's own, if it has one."""
        state = self._completed(state)[0]
        iri = self._with_traffic_in_order(self._as_fitted, state, elapsed_years)
        np.maximum.accumulate(np.minimum(iri, IRI_MAX_M_KM), axis=1, out=iri)
        flags = self._flags(state, elapsed_years) | _NO_MEASUREMENT
        if interval := self.system.descriptor.outcome.interval:
            low, high = (
                (iri * end.factor + end.offset).clip(IRI_MIN_M_KM, IRI_MAX_M_KM)
                for end in (interval.low, interval.high)
            )
            below, above = np.log(iri / low).clip(0), np.log(high / iri).clip(0)
        else:
            below, above = np.full((2, *iri.shape), BORROWED_UNMEASURED)
            flags |= BORROWED
        # With no measurements, much of the error is common to all sections and does not cancel in totals.
        return Curve(
            iri, below, above, (below + above) / (2 * sqrt(BORROWED_SHARED_ERROR.design_effect)), flags
        )

    def shifted(self, state: State, elapsed_years: Floats) -> Curve:
        """It has no band of its own, as only repeat surveys can show how far such a forecast errs."""
        state, doubt_a_year = self._completed(state)
        with_start = np.concatenate([np.zeros((len(elapsed_years), 1)), elapsed_years], axis=1)
        start = state.past.measured_wear[:, None]
        rise = np.maximum.accumulate(self._with_traffic_in_order(self._rise, state, with_start), axis=1)
        iri = np.minimum(start + rise[:, 1:], IRI_MAX_M_KM)
        below, above = (widths + np.zeros_like(start) for widths in borrowed_half_widths(elapsed_years))
        shared = shared_sd(BORROWED_SHARED_ERROR, elapsed_years, np.log(iri / start))
        flags = self._flags(state, with_start)
        curve = Curve(iri, below, above, shared, flags[:, 1:] | flags[:, :1] | BORROWED)
        return curve.widened(doubt_a_year, elapsed_years)

    def first_inputs(self, state: State) -> dict[str, Floats]:
        return self._columns(self._completed(state)[0], np.zeros((1, 1)))

    def _completed(self, state: State) -> tuple[State, Floats | None]:
        whole, doubt_a_year = state.completed(self.drivers)
        if doubt_a_year is not None and "annual_esal" in self.drivers:
            derived = whole.inputs["annual_esal"] * whole.inputs["age_years"]
            is_derived = np.isnan(state.inputs["cumulative_esal"] + state.inputs["annual_esal"])
            cumulative_esal = np.where(is_derived, derived, state.inputs["cumulative_esal"])
            whole = replace(whole, inputs=whole.inputs | {"cumulative_esal": cumulative_esal})
        return whole, doubt_a_year

    def _with_traffic_in_order(self, course: _Course, state: State, elapsed_years: Floats) -> Floats:
        growth = state.traffic_growth
        if self.is_a_rising_line and (growth is None or (growth >= 0).all()):
            return course(state, elapsed_years)
        if growth is not None and self._load_columns:
            course = _in_order_of_growth(course)
        for column in self._load_columns:
            course = _in_order_of_load(course, column, self._rungs)
        return course(state, elapsed_years)

    def _rise(self, state: State, elapsed_years: Floats) -> Floats:
        family = self._as_fitted(state, elapsed_years)
        return family - family[:, :1]

    def _as_fitted(self, state: State, elapsed_years: Floats) -> Floats:
        columns = self._columns(state, elapsed_years)
        iri = self.system.run(columns)[0]
        impossible = (iri < IRI_MIN_M_KM) | (iri > IRI_MAX_M_KM)
        # The graph stops at the end of the scale. A rise must not, or the heaviest loads would go flat.
        if self.system.descriptor.outcome.bounds and (at_the_end := iri == IRI_MAX_M_KM).any():
            beyond = self.system.unbounded({name: values[at_the_end] for name, values in columns.items()})
            iri[at_the_end] = np.maximum(beyond, IRI_MAX_M_KM)
        iri[impossible] = np.nan
        return iri.reshape(-1, elapsed_years.shape[1])

    def _flags(self, state: State, elapsed_years: Floats) -> FlagBits:
        columns = self._columns(state, elapsed_years)
        # No survey is made on the day of surfacing, but every road in the data started from it.
        is_new = (state.inputs["age_years"][:, None] + elapsed_years).ravel() == 0
        for feed in self.system.descriptor.feeds:
            if feed.trained and feed.column in ("age_years", "cumulative_esal"):
                columns[feed.column] = np.where(is_new, feed.trained[0], columns[feed.column])
        outside = self.system.extrapolated(columns)
        flags: FlagBits = outside.reshape(-1, elapsed_years.shape[1]) * _EXTRAPOLATED
        return flags

    def _columns(self, state: State, elapsed_years: Floats) -> dict[str, Floats]:
        """The system's inputs, with an entry for each section and time."""
        times = elapsed_years.shape[1]
        age_years = state.inputs["age_years"][:, None] + elapsed_years
        moving = {name: state.grown(name, elapsed_years) for name in self._load_columns}
        moving["age_years"] = age_years
        if "annual_esal" in moving:
            added_esal = state.esal_added_after(elapsed_years)
            moving["cumulative_esal"] = state.inputs["cumulative_esal"][:, None] + added_esal
            if state.traffic_growth is not None:
                # A family's yearly load is the mean since surfacing.
                first_esal = state.inputs["annual_esal"][:, None]
                extra_esal = added_esal - first_esal * elapsed_years
                moving["annual_esal"] = first_esal + extra_esal / np.where(age_years > 0, age_years, 1.0)
        return {
            name: moving[name].ravel() if name in moving else state.inputs[name].repeat(times)
            for name in self.system.columns
        }


def _in_order_of_load(course: _Course, column: str, rungs: Floats) -> _Course:
    def ordered(state: State, elapsed_years: Floats) -> Floats:
        def at(rows: Codes, load: Floats) -> Floats:
            other = state.take(rows)
            changed = {column: load}
            if column == "annual_esal":
                annual, loaded_years = other.inputs[column], other.inputs["age_years"].copy()
                np.divide(other.inputs["cumulative_esal"], annual, out=loaded_years, where=annual > 1e-6)
                changed["cumulative_esal"] = load * loaded_years
            return course(replace(other, inputs=other.inputs | changed), rows_of(elapsed_years, rows))

        return never_smoother(
            course(state, elapsed_years), np.nan_to_num(state.inputs[column]), rungs, _LOAD_PIECES, at
        )

    return ordered


def _in_order_of_growth(course: _Course) -> _Course:
    """Declining traffic is the mirror image: the faster it declines, the smoother or the same."""

    def ordered(state: State, elapsed_years: Floats) -> Floats:
        assert state.traffic_growth is not None
        sign = np.where(state.traffic_growth < 0, -1.0, 1.0)

        def at(rows: Codes, pace: Floats) -> Floats:
            other = replace(state.take(rows), traffic_growth=sign[rows] * pace)
            return sign[rows, None] * course(other, rows_of(elapsed_years, rows))

        own = sign[:, None] * course(state, elapsed_years)
        return sign[:, None] * never_smoother(
            own, np.abs(state.traffic_growth), _GROWTH_RUNGS, _GROWTH_PIECES, at
        )

    return ordered
