"""Checks columns against their fields. Every transport, and training, goes through here."""

from collections.abc import Iterable

import numpy as np

from pavecast.columns import Labels, Sections
from pavecast.fields import DAYS_A_YEAR, SURFACING_DATE, Field

# The day of a resurfacing that came after the row's survey.
RESURFACED_DAY = "works.resurfaced_day"


def check(sections: Sections, fields: Iterable[Field]) -> None:
    """Record each bad row in `sections.faults`.

    Afterwards a bad number reads as missing, so later arithmetic cannot overflow, and the codes of a
    field with choices index those choices.
    """
    for field in fields:
        if field.name not in sections:
            if field.required:
                sections.faults.add(np.ones(sections.size, np.bool_), field.name, _is_missing(field))
        elif field.kind == "text":
            _check_text(sections, field)
        else:
            _check_number(sections, field)


def age_from_dates(sections: Sections, *, takes_later_works: bool) -> None:
    """Turn `surfacing_date` into the age at `survey_date`, for each row that gives no age of its own."""
    laid_day = sections.numbers.pop(SURFACING_DATE.name)
    days = sections.number("survey_date") - laid_day
    if takes_later_works:
        sections.numbers[RESURFACED_DAY] = np.where(days < 0, laid_day, np.nan)
        days = np.where(days < 0, np.nan, days)
    sections.faults.add(days < 0, SURFACING_DATE.name, "is later than the survey date")
    given = sections.number("age_years")
    sections.numbers["age_years"] = np.where(np.isnan(given), days / DAYS_A_YEAR, given)


def must_be(field: Field) -> str:
    return f"must be {field.accepted}"


def _is_missing(field: Field) -> str:
    return f"is missing; it {must_be(field)}"


def _check_number(sections: Sections, field: Field) -> None:
    values = sections.number(field.name)
    good = (values >= field.low) & (values <= field.high)
    if field.kind == "integer":
        good &= values == np.rint(values)
    # On short columns, counting is three times as fast as `all`.
    if np.count_nonzero(good) == good.size:
        return
    missing = np.isnan(values)
    if field.required:
        sections.faults.add(missing, field.name, _is_missing(field))
    sections.faults.add(~(good | missing), field.name, must_be(field))
    sections.numbers[field.name] = np.where(good, values, np.nan)


def _check_text(sections: Sections, field: Field) -> None:
    given = sections.label(field.name)
    if field.required:
        sections.faults.add(given.codes < 0, field.name, _is_missing(field))
    if not field.choices:
        return
    recoded = list(map(field.code_of, given.names))
    codes = np.array([*recoded, -1], np.intp)[given.codes]
    if -1 in recoded:
        sections.faults.add((codes < 0) & (given.codes >= 0), field.name, must_be(field))
    sections.labels[field.name] = Labels(codes, field.choices)
