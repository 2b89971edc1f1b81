"""Decides which rows a programme is chosen for, and how much each one's roughness counts."""

import numpy as np

from pavecast.columns import Codes, Floats, Mask, Sections
from pavecast.errors import InputError, LimitError, Problem, quoted
from pavecast.history.gathering import EXTRA_ROW
from pavecast.jobs.forecast.state import BORROWED
from pavecast.jobs.plan.commitments import commitments, decided_works
from pavecast.jobs.plan.job import PlanJob
from pavecast.jobs.plan.options import PlanOptions
from pavecast.jobs.traffic import lane_traffic
from pavecast.network.programme.network import RoadNetwork, kinds_of_work
from pavecast.results import FLAG_MEANINGS, Flag, Results

# A smaller plan costs about as much to set up as one of this size.
_LEAST_SECTIONS_COUNTED, _LEAST_KINDS_COUNTED = 500, 4


def refuse_if_too_large(sections: int, years: int, kinds: int, largest: float) -> None:
    size = max(sections, _LEAST_SECTIONS_COUNTED) * (max(years, 10) * max(kinds, _LEAST_KINDS_COUNTED)) ** 2
    if size > largest:
        raise LimitError(
            f"This plan's size is {size:,}, and the limit is {largest:,.0f}. The size is the sections times "
            "the squares of the years and of the kinds of work; plan fewer of one, or use the command line"
        )


def admitted(
    job: PlanJob,
    sections: Sections,
    results: Results,
    row_numbers: Codes,
    options: PlanOptions,
    largest: float,
) -> tuple[RoadNetwork, Codes, list[str]]:
    """The network, its rows among the sections, and notes. Its order does not depend on that of the rows."""
    outlook, forecast = results.outlook, job.forecast
    assert outlook is not None
    decided = decided_works(sections, forecast.records, options.start_year)
    surface_codes = outlook.surveyed.surface_codes
    committed, with_works = commitments(
        sections, decided, job.treatments, surface_codes, forecast.treated_surface, options.years
    )
    failed, is_extra = sections.faults.failed, sections.number(EXTRA_ROW) == 1
    if (lost := with_works[failed[with_works]]).size:
        reason = sections.faults.messages()[lost[:1]].tolist()[0]
        problem = Problem(int(row_numbers[lost[0]]), *f"{reason}. Its works are committed".split(": ", 1))
        raise InputError.of([problem], lost.size)
    is_planned = ~failed & ~is_extra
    if not is_planned.any():
        sections.faults.raise_if_any(row_numbers)
        raise InputError("There are no sections to plan")

    traffic, notes = _relative_traffic(sections, is_planned)
    length_km, ids = sections.number("length_km"), sections.label("id")
    id_ranks = np.append(np.argsort(np.argsort(np.array(ids.names, object))), -1)[ids.codes]
    places = (np.nan_to_num(sections.number(name)) for name in ("lane", "direction"))
    rows = np.lexsort((*places, length_km, outlook.untreated.wear[:, 0], id_ranks))
    rows = rows[is_planned[rows]]
    committed = committed.take(rows)
    kinds = kinds_of_work(job.treatments, committed)
    refuse_if_too_large(rows.size, options.years, len(kinds), largest)
    for kind in kinds:
        if np.isnan(kind.treatment.treated_iri_m_km) and np.isnan(
            outlook.curves.after_works(np.array(kind.surface))
        ):
            raise InputError(
                f"Treatment {quoted(kind.treatment.name)} needs treated_iri_m_km, as this model has not "
                f"learned what works leave on {forecast.surfaces[kind.surface]}"
            )

    if repeats := np.count_nonzero(is_extra & ~failed):
        notes.append(f"Rows left out, as no survey_date tells them from another with their id: {repeats:,}")
    if borrowing := np.count_nonzero(outlook.untreated.flags[rows, -1] >= BORROWED):
        notes.append(
            f"The model has no band for {borrowing:,} sections, so they use one borrowed from US roads"
        )
    for flag in (Flag.SYNTHETIC_MODEL, Flag.NO_MEASUREMENT, Flag.EXTRAPOLATED):
        if count := np.count_nonzero(results.flags[rows] & int(flag)):
            notes.append(f"{flag.name.lower()} ({count:,}): {FLAG_MEANINGS[flag]}")
    parts = outlook.take(rows), length_km[rows], traffic[rows], committed, kinds
    return RoadNetwork(*parts, options.years, options.discount_percent), rows, notes


def _relative_traffic(sections: Sections, is_planned: Mask) -> tuple[Floats, list[str]]:
    """Vehicles where a row has them, and else ESALs, each over the median of its kind."""
    traffic = np.full(sections.size, np.nan)
    for values in (sections.number("aadt"), lane_traffic(sections).annual_esal):
        if (counted := values[is_planned & (values > 0)]).size:
            traffic = np.where(np.isnan(traffic), values / np.median(counted), traffic)
    lacking = np.count_nonzero(np.isnan(traffic) & is_planned)
    notes = [f"Sections with no traffic, which count as the usual one: {lacking:,}"] if lacking else []
    return np.nan_to_num(traffic, nan=1.0), notes
