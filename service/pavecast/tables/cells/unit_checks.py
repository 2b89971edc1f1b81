"""Holds each column's unit against its values, and against the other columns."""

import numpy as np
import polars as pl

from pavecast.columns import Floats
from pavecast.errors import quoted
from pavecast.fields import Field
from pavecast.tables.cells.text import as_text
from pavecast.tables.headers.layout import MatchedHeader, unit_answers
from pavecast.tables.headers.words import unit_named_in
from pavecast.tables.reading import Answer, Question, QuestionError
from pavecast.tables.sources.source import SAMPLE_ROWS
from pavecast.units import FRACTION, Unit, is_possible, name_in, reading_in_words, units_of

# Chainages are rounded, and a section's true length is seldom just their difference.
_LENGTH_SLACK_SHARE, _LENGTH_SLACK_KM = 0.2, 0.002
# Shares that are never all this small, unless they were saved as fractions of 1.
_LEAST_LIKELY_PERCENT = {
    "truck_percent": 1.0,
    "direction_percent": 1.0,
    "lane_percent": 1.0,
    "traffic_growth_percent": 0.2,
}
# Under a header with no unit, a median outside these is more likely metres, or inches.
_USUAL_MEDIAN = {"length_km": (0.0, 9.99), "rut_mm": (1.0, 200.0)}
# Loads that are all this small, and have decimals, are counted in ten thousands or millions.
_SCALED_LOADS, _LEAST_LIKELY_LOAD = ("cumulative_esal", "annual_esal"), 300
_LONGEST_USUAL_STEP_KM = 9.99
_FEWEST_TO_OVERRULE_A_HEADER = 3


class UnitChecks:
    """Each column is judged once, by the first values that it has."""

    def __init__(self) -> None:
        self._checked: set[str] = set()
        # The unit in which a length agreed with the chainages beside it.
        self.length_unit: Unit | None = None

    def check(self, matched: MatchedHeader, cells: pl.Series, values: Floats) -> None:
        if matched.header in self._checked or matched.meaning.field.kind != "number":
            return
        first = values[:SAMPLE_ROWS]
        if (first := first[first == first]).size or (first := values[values == values]).size:
            if question := _question(matched, cells, first):
                raise QuestionError(question)
            self._checked.add(matched.header)

    def of_length(
        self,
        matched: MatchedHeader,
        lengths: Floats,
        span_km: Floats,
        ends: tuple[MatchedHeader, MatchedHeader],
    ) -> Unit:
        """The unit of a length beside two chainages: the one in which they agree."""
        units, stated = units_of(matched.meaning.field), matched.meaning.unit
        both = np.flatnonzero((lengths > 0) & (span_km > 0))[:SAMPLE_ROWS]
        if self.length_unit or not both.size:
            return self.length_unit or stated or units[0]
        lengths, span_km = lengths[both], span_km[both]
        for unit in [stated] if stated else units:
            if _agree(unit.to_standard(lengths), span_km):
                self.length_unit = unit
                return unit
        chainage, length_km = ends[0].meaning, (stated or units[0]).to_standard(lengths)
        written = span_km / (chainage.unit or units[0]).to_standard(np.ones(1))
        answers = [
            Answer.together(
                f"Read both as {reading_in_words(chainage.field, unit)}",
                [Answer.reading(end.header, chainage.field, unit) for end in ends],
            )
            for unit in units
            if _agree(length_km, unit.to_standard(written))
        ]
        text = (
            f"{quoted(matched.header)} is typically {np.median(length_km):,.6g} km, but from "
            f"{quoted(ends[0].header)} to {quoted(ends[1].header)} it is {np.median(span_km):,.6g} km"
        )
        raise QuestionError(Question(text, (*answers, Answer.mapping(ends[1].header, "")), matched.header))


def hint_for(matched: MatchedHeader, values: Floats) -> Question | None:
    """Offers the units in which an unread column's values could be that field."""
    header, field, named = matched.header, matched.meaning.field, matched.meaning.unit
    fitting = [
        x for x in ([named] if named else units_of(field)) if values.size and _mostly_fit(field, x, values)
    ]
    answers = (*unit_answers(header, field, fitting), Answer.mapping(header, ""))
    return (
        Question(f"{quoted(header)} was not read, and may be {field.name}", answers, header)
        if fitting
        else None
    )


def _agree(length_km: Floats, span_km: Floats) -> bool:
    return bool(np.isclose(length_km, span_km, _LENGTH_SLACK_SHARE, _LENGTH_SLACK_KM).mean() >= 0.5)


def _question(matched: MatchedHeader, cells: pl.Series, values: Floats) -> Question | None:
    header, field, stated = matched.header, matched.meaning.field, matched.meaning.unit
    assumed, is_settled = stated or units_of(field)[0], matched.meaning.mapped and stated is not None
    # A mapping may overrule the unit in a header only where the values speak against that too.
    named = unit_named_in(header, field) if is_settled else None
    if named and named != assumed and named.suffix and not _is_doubtful(field, named, values):
        text = f"The header {quoted(header)} names its unit, and {name_in(field, assumed)} is another"
        return Question(text, unit_answers(header, field, [named]), header)
    if not _is_misread(field, assumed, values):
        if is_settled or not _is_doubtful(field, stated, values):
            return None
        # Cells such as 0.5% and 10+000 carry their own unit.
        if not cells.dtype.is_numeric() and as_text(cells).str.contains(r"%|[0-9] ?\+").any():
            return None
    fitting = sorted(
        (x for x in units_of(field) if _mostly_fit(field, x, values)), key=lambda x: x is assumed
    )
    doubt = (
        f"do not look like {field.unit if assumed is units_of(field)[0] else assumed.suffix}"
        if fitting
        else f"are mostly not {field.name}, which must be {field.accepted}"
    )
    answers = unit_answers(header, field, fitting) + (() if field.required else (Answer.mapping(header, ""),))
    return Question(
        f"The values of {quoted(header)}, typically {np.median(values):,.6g}, {doubt}", answers, header
    )


def _mostly_fit(field: Field, unit: Unit, values: Floats) -> bool:
    return bool(2 * np.count_nonzero(is_possible(field, unit, values)) >= values.size)


def _is_misread(field: Field, unit: Unit, values: Floats) -> bool:
    """Whether a column's finite values are too many out of range to be a few slips."""
    return values.size >= _FEWEST_TO_OVERRULE_A_HEADER and not _mostly_fit(field, unit, values)


def _is_doubtful(field: Field, stated: Unit | None, values: Floats) -> bool:
    """Whether a column's finite values look like another unit than the stated one, or else the standard."""
    standard, *others = units_of(field)
    if not others:
        return False
    if field.name in _LEAST_LIKELY_PERCENT and stated is not FRACTION:
        return bool(0 < np.abs(values).max() <= _LEAST_LIKELY_PERCENT[field.name])
    if (
        field.name in _SCALED_LOADS
        and stated in (None, standard)
        and values.size >= _FEWEST_TO_OVERRULE_A_HEADER
    ):
        return bool(values.max() < _LEAST_LIKELY_LOAD and (values != np.rint(values)).any())
    if stated is not None:
        return _is_misread(field, stated, values)
    if field.name == "chainage_km" and (values == np.rint(values)).all():
        steps = np.diff(np.unique(values))
        if steps.size and np.median(steps) > _LONGEST_USUAL_STEP_KM:
            return True
    low, high = _USUAL_MEDIAN.get(field.name, (field.low, field.high))
    median = np.median(values, keepdims=True)
    return not low <= median[0] <= high and any(is_possible(field, unit, median)[0] for unit in others)
