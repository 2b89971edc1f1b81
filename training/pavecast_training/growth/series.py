"""A training table as histories: each section's surveys in order, and the pairs of them to forecast."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pavecast.columns import Codes, Floats, Mask, Sections
from pavecast.dates import span_of_dates
from pavecast.fields import DAYS_A_YEAR, MAX_FORECAST_YEARS
from pavecast.history.identity import differs_from_previous, section_numbers, survey_records
from pavecast.history.periods import Periods, latest_marked, recorded_periods
from pavecast.history.state import calendar_year, past_at_each_survey, past_columns, tracked_surveys
from pavecast.history.tracking import Variation, is_steep_fall, track
from pavecast.wear import INDICES, IRI, Index
from pavecast_training.roughness.folds import groups_of

# Closer surveys differ by noise and season alone.
SHORTEST_HORIZON_YEARS = 0.5


class Pairs(NamedTuple):
    """The rows of two surveys of one period, and the time between them."""

    earlier: Codes
    later: Codes
    horizon_years: Floats

    @property
    def size(self) -> int:
        return self.earlier.size

    def where(self, chosen: Mask) -> Pairs:
        return Pairs(self.earlier[chosen], self.later[chosen], self.horizon_years[chosen])


@dataclass(frozen=True)
class Series:
    """Measured rows in order of section and time. `section` and `site` are codes.

    The clock counts from 1970, or from the surfacing for a section that is not `dated`.
    """

    index: Index
    surveys: Sections
    section: Codes
    site: Codes
    clock_years: Floats
    dated: Mask
    periods: Periods

    @classmethod
    def of(cls, sections: Sections, index: Index = IRI) -> Series:
        """From checked rows. Those that failed, or have no id, no measurement or no time, are unused."""
        measured = [name for name in INDICES if name in sections or name == index.name]
        records = survey_records(sections, measured)
        by_index = np.array([records[name] for name in measured])
        records = records[~records["failed"] & ~np.isnan(by_index).all(axis=0)]
        section, unplaced = section_numbers(records)
        has_date, age_years = ~np.isnan(records["survey_date"]), records["age_years"]
        dated = (np.bincount(section, ~has_date & ~np.isnan(age_years)) == 0)[section]
        clock_years = np.where(dated, records["survey_date"] / DAYS_A_YEAR, age_years)
        # Ages alone cannot say which surface came first, so undated surveys are kept apart by surface.
        surface = sections.label("surface").codes[records["row"]]
        ids = sections.label("id")
        id_ranks = np.argsort(np.argsort(np.array(ids.names, object)))[ids.codes[records["row"]]]
        # A blank sorts first, so a reading comes after the other indices of its day.
        readings = (np.nan_to_num(records[x], nan=-np.inf) for x in sorted(measured, key=index.name.__eq__))
        keys = (*readings, clock_years, surface * ~dated, section, id_ranks)
        order = np.lexsort(keys)
        order = order[(~np.isnan(clock_years) & ~unplaced)[order]]
        order = order[differs_from_previous(*(key[order] for key in keys))]

        surveys, firsts = sections.take(records["row"][order]), differs_from_previous(section[order])
        clock_years, dated, surface = clock_years[order], dated[order], surface[order]
        periods = recorded_periods(firsts, clock_years, age_years[order], surface, surface >= 0)
        # A section stays in one site, whatever its later rows say.
        site = groups_of(sections).codes[records["row"][order]][latest_marked(firsts)]
        for other in (INDICES[name] for name in measured if index is IRI and name != index.name):
            wear = other.wear(surveys.number(other.name))
            past = past_at_each_survey(periods, clock_years, wear, Variation().as_array()[:, None])
            surveys.numbers |= dict(zip(past_columns(other.name), past, strict=True))
        series = cls(index, surveys, firsts.cumsum() - 1, site, clock_years, dated, periods)
        # Without dates, a load that falls as age rises is the only sign of two periods mixed.
        falls = (np.diff(surveys.number("cumulative_esal"), prepend=np.nan) < 0) & ~periods.starts & ~dated
        return series.take(~np.isin(series.period, series.period[falls]) & ~np.isnan(series.wear))

    @cached_property
    def wear(self) -> Floats:
        return self.index.wear(self.surveys.number(self.index.name))

    @cached_property
    def period(self) -> Codes:
        return self.periods.starts.cumsum()

    @cached_property
    def year(self) -> Floats:
        """The calendar year of each survey; NaN if it has no date."""
        return np.where(self.dated, calendar_year(self.clock_years), np.nan)

    def take(self, rows: Mask) -> Series:
        """Whole periods, or the earlier surveys of each."""
        periods = Periods(differs_from_previous(self.period[rows]), self.periods.laid_years[rows])
        section, site, clock_years = self.section[rows], self.site[rows], self.clock_years[rows]
        return Series(
            self.index, self.surveys.take(rows), section, site, clock_years, self.dated[rows], periods
        )

    def with_past(self, variation: Variation) -> Sections:
        """Each survey as a forecast would have met it, had it been the section's latest."""
        past = past_at_each_survey(self.periods, self.clock_years, self.wear, variation.as_array()[:, None])
        numbers = self.surveys.numbers | dict(zip(past_columns(self.index.name), past, strict=True))
        return replace(self.surveys, numbers=numbers, labels=dict(self.surveys.labels))

    @cached_property
    def scored_pairs(self) -> Pairs:
        """Those that a back-test scores, by a rule that no model has a part in.

        Where there are ages, they say when a period ends. Elsewhere, any steep fall does.
        """
        falls = is_steep_fall(np.roll(self.wear, 1), self.wear)
        return self._pairs(falls & np.isnan(self.surveys.number("age_years")))

    def pairs_between_works(self, variation: Variation) -> Pairs:
        """Those to learn from. They span no works, recorded or detected, but may span a bad reading."""
        return self._pairs(self.detected_works(variation))

    def detected_works(self, variation: Variation) -> Mask:
        rows, works = self._tracked, np.zeros(self.section.size, np.bool_)
        starts = differs_from_previous(self.period[rows])
        known = track(starts, self.clock_years[rows], self.wear[rows], variation.as_array()[:, None])
        works[rows] = known.confirmed_works
        return works

    @cached_property
    def _tracked(self) -> Codes:
        return np.flatnonzero(tracked_surveys(self.period, self.wear))

    def _pairs(self, breaks: Mask) -> Pairs:
        rows = self._tracked
        stretch = (self.periods.starts | breaks).cumsum()[rows]
        followers = np.searchsorted(stretch, stretch, "right") - np.arange(rows.size) - 1
        earlier = np.arange(rows.size).repeat(followers)
        later = earlier + 1 + np.arange(earlier.size) - (followers.cumsum() - followers).repeat(followers)
        horizon_years = self.clock_years[rows[later]] - self.clock_years[rows[earlier]]
        usable = (horizon_years >= SHORTEST_HORIZON_YEARS) & (horizon_years <= MAX_FORECAST_YEARS)
        return Pairs(rows[earlier], rows[later], horizon_years).where(usable)

    def sampled(self, most_surveys: int, seed: int) -> Series:
        """Whole sections, drawn at random until they hold about that many surveys."""
        if self.section.size <= most_surveys:
            return self
        draws = np.random.default_rng(seed).random(self.section.max() + 1)
        return self.take(draws[self.section] < most_surveys / self.section.size)

    def pair_weights(self, pairs: Pairs) -> Floats:
        """They add up to 1. A site's pairs repeat each other in part, so it counts as the root of them."""
        sites = self.site[pairs.earlier]
        weights = np.bincount(sites)[sites] ** -0.5
        return np.asarray(weights / weights.sum(), np.float64)

    def site_count(self, pairs: Pairs) -> int:
        return int(np.count_nonzero(np.bincount(self.site[pairs.earlier])))

    def section_count(self, pairs: Pairs) -> int:
        return int(np.count_nonzero(np.bincount(self.section[pairs.earlier])))

    def evidence(self, pairs: Pairs) -> float:
        """How many independent sections they are worth: the geometric mean of the sections and the sites."""
        return float((self.section_count(pairs) * self.site_count(pairs)) ** 0.5)


def survey_dates(every: Sequence[Series]) -> tuple[str, str] | None:
    return span_of_dates(np.concatenate([[], *(series.surveys.number("survey_date") for series in every)]))
