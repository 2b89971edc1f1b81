"""Works since a section's last survey: those that are done restart it, and those to come are planned."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import date

import numpy as np

from pavecast.checks import RESURFACED_DAY, check
from pavecast.columns import Floats, Labels, Mask, Sections
from pavecast.dates import EPOCH
from pavecast.fields import DAYS_A_YEAR, MAX_FORECAST_YEARS, Field
from pavecast.history.side_records import SideRecords, Surfacing
from pavecast.history.state import Past, calendar_year
from pavecast.jobs.forecast.curves import Curves
from pavecast.jobs.forecast.options import TREATED_IRI, TREATED_SURFACE, TREATMENT_YEAR, ForecastOptions
from pavecast.jobs.forecast.treatments import own_or_default
from pavecast.jobs.traffic import lane_traffic
from pavecast.wear import IRI

_NO_END_DAY = 100_000.0


def last_day_done(start_year: int | None) -> float:
    """With no start year, all recorded works are done. With one, those of a later year are still to come."""
    return _NO_END_DAY if start_year is None else float((date(start_year, 12, 31) - EPOCH).days)


def fill_surfaces_laid_since(
    sections: Sections, records: SideRecords, surface: Field, start_year: int | None
) -> None:
    """A section that has been resurfaced since its survey needs no known surface from before the works."""
    own = sections.label("surface")
    is_known = np.array([*(surface.code_of(name) >= 0 for name in own.names), False])[own.codes]
    if is_known.all():
        return
    done = records.surfacings(sections, np.full(sections.size, last_day_done(start_year)))[0]
    if (rows := (done.day > sections.number("survey_date")) & ~is_known).any():
        sections.labels["surface"] = Labels(np.where(rows, -1, own.codes), own.names).filled(
            Labels(np.where(rows, done.surface.codes, -1), done.surface.names)
        )


def with_later_works(
    sections: Sections,
    records: SideRecords | None,
    curves: Mapping[str, Curves],
    options: ForecastOptions,
    treated_surface: Field,
) -> tuple[Sections, Mask | None]:
    """Checked sections as their latest works left them, and the rows that this restarts."""
    if RESURFACED_DAY not in sections and not (records and records.has_works):
        return sections, None
    last_day = last_day_done(options.start_year)
    own_day, none = sections.number(RESURFACED_DAY), Labels(np.full(sections.size, -1), ())
    done, planned = (
        Surfacing(np.where(rows, own_day, np.nan), none, none)
        for rows in (own_day <= last_day, own_day > last_day)
    )
    if records and records.has_works:
        last, following = records.surfacings(sections, np.full(sections.size, last_day))
        done = last._replace(day=np.fmax(done.day, last.day))
        planned = following._replace(day=np.fmin(planned.day, following.day))

    changed = replace(sections, numbers=dict(sections.numbers), labels=dict(sections.labels))
    changed.faults = sections.faults
    year = calendar_year(np.nan_to_num(planned.day) / DAYS_A_YEAR) - (options.start_year or 0)
    is_planned = (
        ~np.isnan(planned.day) & (year <= MAX_FORECAST_YEARS) & np.isnan(sections.number(TREATMENT_YEAR.name))
    )
    if is_planned.any():
        _put(changed, TREATMENT_YEAR.name, is_planned, year)
        _put_surface(changed, TREATED_SURFACE.name, is_planned, planned.surface, treated_surface)

    restarts = done.day > sections.number("survey_date")
    _put_surface(changed, "surface", restarts, done.surface, treated_surface)
    _put(
        changed,
        "annual_esal",
        restarts & np.isnan(sections.number("aadt")),
        lane_traffic(sections).annual_esal,
    )
    for name, value in (("cumulative_esal", np.nan), ("age_years", 0.0), ("survey_date", done.day)):
        _put(changed, name, restarts, value)
    befores = {name: Past.of(sections, own.index).level_wear for name, own in curves.items()}
    for name in (name for name in sections.numbers if name.startswith("past.")):
        _put(changed, name, restarts, np.nan)
    for name, own in curves.items():
        treated = own.index.value(own.after_works(changed.label("surface").codes, befores[name]))
        if own.index is IRI and (given := own_or_default(sections, options, TREATED_IRI)) is not None:
            treated = np.where(np.isnan(given), treated, given)
        _put(changed, name, restarts, treated)
    return changed, restarts


def _put(sections: Sections, name: str, rows: Mask, values: Floats | float) -> None:
    sections.numbers[name] = np.where(rows, values, sections.number(name))


def _put_surface(sections: Sections, name: str, rows: Mask, surfaces: Labels, choices: Field) -> None:
    """A surface that the model does not know fails its row."""
    works = Sections(
        sections.size, {}, {"works.surface": Labels(np.where(rows, surfaces.codes, -1), surfaces.names)}
    )
    works.faults = sections.faults
    check(works, [replace(choices, name="works.surface")])
    codes = works.label("works.surface").codes
    sections.labels[name] = Labels(np.where(codes < 0, sections.label(name).codes, codes), choices.choices)
