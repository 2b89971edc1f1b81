"""Works that are already decided: a row's own `treatment_year`, and the works table's later rows."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from pavecast.columns import Codes, Floats, Labels, Sections
from pavecast.fields import DAYS_A_YEAR, Field, plain_name
from pavecast.history.side_records import SideRecords
from pavecast.history.state import calendar_year
from pavecast.jobs.forecast.options import TREATED_IRI, TREATED_SURFACE, TREATMENT_YEAR
from pavecast.jobs.forecast.restarts import last_day_done
from pavecast.jobs.plan.treatments import NAME, Treatment


class Commitments(NamedTuple):
    """Each is [years, sections], from year 0. `treatments` is -1 where nothing is committed.

    `surfaces` is what the works lay, and `treated_iri_m_km` NaN unless the row gives its own.
    """

    treatments: Codes
    surfaces: Codes
    treated_iri_m_km: Floats

    def take(self, rows: slice | Codes) -> Commitments:
        return Commitments(self.treatments[:, rows], self.surfaces[:, rows], self.treated_iri_m_km[:, rows])


class Decided(NamedTuple):
    """At most one piece of work for each section. `year` is NaN where there is none."""

    year: Floats
    treatment: Labels
    surface: Labels
    treated_iri_m_km: Floats


def decided_works(
    sections: Sections, records: SideRecords | None, start_year: int | None
) -> Iterator[Decided]:
    """A row's own works come last, so that they stand where the works table has others in that year."""
    day = np.full(sections.size, last_day_done(start_year))
    while records and records.has_works and start_year:
        following = records.surfacings(sections, day)[1]
        if np.isnan(day := following.day).all():
            break
        year = calendar_year(np.nan_to_num(day) / DAYS_A_YEAR) - start_year + 0 * day
        yield Decided(year, following.treatment, following.surface, day * np.nan)
    yield Decided(
        sections.number(TREATMENT_YEAR.name),
        sections.label(NAME.name),
        sections.label(TREATED_SURFACE.name),
        sections.number(TREATED_IRI.name),
    )


def commitments(
    sections: Sections,
    decided: Iterator[Decided],
    treatments: Sequence[Treatment],
    surface_codes: Codes,
    surfaces: Field,
    years: int,
) -> tuple[Commitments, Codes]:
    """With the rows that have any. A row whose works cannot be costed is recorded as a fault."""
    shape = (years + 1, sections.size)
    found = Commitments(np.full(shape, -1), np.full(shape, -1), np.full(shape, np.nan))
    has_any = np.zeros(sections.size, np.bool_)
    laid_by = np.array([*(one.treated_surface for one in treatments), -1])
    for works in decided:
        has_any |= (is_due := works.year <= years)
        chosen = _named(works.treatment, treatments, surface_codes)
        message = "must name a row of the treatments table, which gives the cost of committed works"
        sections.faults.add(is_due & (chosen < 0), NAME.name, message)
        laid = np.array([*map(surfaces.code_of, works.surface.names), -1])[works.surface.codes]
        message = f"of committed works must be {surfaces.accepted}"
        sections.faults.add(is_due & (laid < 0) & (works.surface.codes >= 0), "surface", message)
        rows = np.flatnonzero(is_due)
        at = works.year[rows].astype(np.intp), rows
        found.treatments[at], found.treated_iri_m_km[at] = chosen[rows], works.treated_iri_m_km[rows]
        found.surfaces[at] = np.where(laid < 0, laid_by[chosen], laid)[rows]
    for laid in found.surfaces:
        laid[:] = surface_codes = np.where(laid < 0, surface_codes, laid)
    return found, np.flatnonzero(has_any)


def _named(names: Labels, treatments: Sequence[Treatment], surface_codes: Codes) -> Codes:
    """Of several rows with one name, the first that suits the surface. A lone treatment needs no naming."""
    keys = np.array([*map(plain_name, names.names), ""], object)[names.codes]
    chosen = np.full(keys.size, -1)
    for must_suit in (True, False):
        for place, one in enumerate(treatments):
            is_named = (keys == plain_name(one.name)) | ((keys == "") & (len(treatments) == 1))
            suits = np.isin(surface_codes, one.surfaces) | (not must_suit)
            chosen[is_named & suits & (chosen < 0)] = place
    return chosen
