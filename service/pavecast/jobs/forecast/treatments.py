"""What-if: planned treatments, and the rule "treat on reaching X"."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pavecast.checks import must_be
from pavecast.columns import Codes, Floats, Labels, Mask, Sections
from pavecast.errors import InputError, Problem
from pavecast.fields import Field
from pavecast.history.state import Past
from pavecast.jobs.forecast.curves import Curves
from pavecast.jobs.forecast.options import (
    TREATED_IRI,
    TREATED_SURFACE,
    TREATMENT_YEAR,
    TRIGGER,
    ForecastOptions,
)
from pavecast.jobs.forecast.state import Curve, State, rows_of
from pavecast.jobs.traffic import YEARLY_LOADS
from pavecast.wear import INDEX_OF_INPUT, IRI


class TreatmentPlan(NamedTuple):
    """For each section. `year` and `trigger_iri_m_km` are NaN where it has no treatment of that kind.

    `treated_wear` is [sections, years]: what a treatment in that year leaves. It `is_usual` if not given.
    """

    year: Floats
    trigger_iri_m_km: Floats
    treated_wear: Floats
    surface_codes: Codes
    is_usual: Mask

    @property
    def arrays(self) -> tuple[NDArray[Any], ...]:
        return self


def own_or_default(sections: Sections, options: ForecastOptions, field: Field) -> Floats | None:
    """Each row's own value, else the option of the same name. None if neither is there at all."""
    own, default = sections.numbers.get(field.name), getattr(options, field.name)
    if default is None:
        return own
    return np.full(sections.size, float(default)) if own is None else np.where(np.isnan(own), default, own)


def treatment_plan(
    sections: Sections,
    options: ForecastOptions,
    treated_surface: Field,
    curves: Curves,
    untreated_wear: Floats,
) -> TreatmentPlan | None:
    """From checked columns. A row whose treatment cannot be carried out is recorded as a fault."""
    surface_codes = _treated_surface_codes(sections, options.treated_surface, treated_surface)
    given = [own_or_default(sections, options, field) for field in (TREATMENT_YEAR, TRIGGER, TREATED_IRI)]
    if given[0] is None and given[1] is None:
        return None
    year, trigger, treated = (np.full(sections.size, np.nan) if x is None else x for x in given)
    own_trigger = trigger if curves.index is IRI else np.full(sections.size, np.nan)
    usual = curves.after_works(surface_codes[:, None], _wear_before(untreated_wear, year, own_trigger))
    if curves.index is not IRI:
        return TreatmentPlan(year, trigger, usual, surface_codes, np.ones(sections.size, np.bool_))
    lacking = np.isnan(treated) & np.isnan(usual[:, 0]) & ~(np.isnan(year) & np.isnan(trigger))
    message = f"is needed with a treatment; it must be {TREATED_IRI.accepted}"
    sections.faults.add(lacking, TREATED_IRI.name, message)
    treated_wear = np.where(np.isnan(treated)[:, None], usual, treated[:, None])
    sections.faults.add(trigger <= treated_wear[:, 0], TRIGGER.name, f"must be above {TREATED_IRI.name}")
    return TreatmentPlan(year, trigger, treated_wear, surface_codes, np.isnan(treated))


def _wear_before(untreated_wear: Floats, planned_year: Floats, trigger_wear: Floats) -> Floats:
    """[sections, years]. Works find a road at its trigger, unless they are planned or it starts past that."""
    before = trigger_wear[:, None].repeat(untreated_wear.shape[1], axis=1)
    is_planned = np.arange(before.shape[1]) == planned_year[:, None]
    before = np.where(is_planned, np.fmin(untreated_wear, before), before)
    before[:, 1] = np.where(
        is_planned[:, 1], untreated_wear[:, 1], np.maximum(untreated_wear[:, 1], trigger_wear)
    )
    return before


def _treated_surface_codes(sections: Sections, default: str | None, treated_surface: Field) -> Codes:
    codes = sections.label("surface").codes
    if default is not None and default.strip():
        if (code := treated_surface.code_of(default)) < 0:
            raise InputError.of([Problem(None, treated_surface.name, must_be(treated_surface))])
        codes = np.full(sections.size, code)
    own = sections.labels.get(TREATED_SURFACE.name)
    return codes if own is None else np.where(own.codes >= 0, own.codes, codes)


def treat(
    curve: Curve,
    plan: TreatmentPlan,
    curves: Curves,
    surveyed: State,
    elapsed_years: Floats,
    good: Mask,
    lead_bits: Codes | None,
) -> Codes:
    """Redraw the typical `curve` in place from each treatment on, and give the years of treatment as bits.

    `lead_bits` are the years in which another index has had the section treated.
    A treatment's year shows the treated road. Year 0 is never treated: it is where the section stands.
    """
    years = np.arange(curve.wear.shape[1])
    treated_in = np.zeros(good.size, np.int64)
    rows = np.flatnonzero(good)
    last_year = np.zeros(rows.size, np.intp)
    while rows.size:
        due = (
            years == plan.year[rows, None] if lead_bits is None else (lead_bits[rows, None] >> years & 1) > 0
        )
        if curves.index is IRI:
            due |= curve.wear[rows] >= plan.trigger_iri_m_km[rows, None]
        due &= years > last_year[:, None]
        found = due.any(axis=1)
        rows, last_year = rows[found], due.argmax(axis=1)[found]
        if not rows.size:
            break
        treated_in[rows] |= 1 << last_year
        since_survey = np.take_along_axis(rows_of(elapsed_years, rows), last_year[:, None], axis=1)
        first = last_year.min()
        since_treatment = years[first:] - last_year[:, None]
        laid = plan.treated_wear[rows, last_year], plan.surface_codes[rows]
        fresh = curves.after(
            treated_state(surveyed.take(rows), *laid, since_survey), np.maximum(since_treatment, 0.0)
        )
        fresh = curves.unsure_of_works(fresh, laid[1], plan.is_usual[rows])
        for column, values in zip(curve.arrays, fresh.arrays, strict=True):
            column[rows, first:] = np.where(since_treatment >= 0, values, column[rows, first:])
    return treated_in


def treated_state(before: State, wear: Floats, surface_codes: Codes, since_survey_years: Floats) -> State:
    """Age and load start again from nothing, under the traffic of that year."""
    inputs = {name: values for name, values in before.inputs.items() if name not in INDEX_OF_INPUT}
    for name in inputs.keys() & {"age_years", "cumulative_esal"}:
        inputs[name] = np.zeros(wear.size)
    for name in inputs.keys() & set(YEARLY_LOADS):
        inputs[name] = before.grown(name, since_survey_years)[:, 0]
    past = Past.of_single_surveys(wear, inputs["age_years"])
    return State(surface_codes, past, inputs, before.traffic_growth)


def years_text(year_bits: Codes | None, size: int, year_count: int) -> Labels:
    if year_bits is None:
        return Labels(np.full(size, -1, np.intp), ())
    patterns, codes = np.unique(year_bits, return_inverse=True)
    names = [" ".join(str(y) for y in range(year_count) if bits >> y & 1) for bits in patterns.tolist()]
    return Labels(np.where(year_bits > 0, codes, -1), names)
