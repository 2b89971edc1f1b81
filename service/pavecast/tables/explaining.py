"""Says how a table was read, and asks the questions that stop nothing."""

from collections.abc import Sequence

import polars as pl

from pavecast.fields import Field
from pavecast.tables.cells.text import as_text
from pavecast.tables.cells.unit_checks import hint_for
from pavecast.tables.headers.layout import MatchedHeader, which_column
from pavecast.tables.reading import Answer, ColumnReading, Question, Why
from pavecast.units import Unit, stem_of, unit_in_words, units_of

ROWS_SAMPLED = 20
_SAMPLES_SHOWN, _LONGEST_SAMPLE = 3, 40


def column_reading(
    cells: pl.Series, matched: MatchedHeader | None, is_id: bool, length_unit: Unit | None
) -> ColumnReading:
    """`length_unit` is the one that the chainages showed the lengths to be in."""
    texts = dict.fromkeys(text[:_LONGEST_SAMPLE] for text in as_text(cells).to_list() if text is not None)
    samples = list(texts)[:_SAMPLES_SHOWN]
    if matched is None:
        return ColumnReading(
            cells.name, "id" if is_id else None, None, "named" if is_id else "unread", samples
        )
    field, unit = matched.meaning.field, matched.meaning.unit
    is_assumed = unit is None and len(units_of(field)) > 1
    unit = (length_unit if field.name == "length_km" else None) or unit or units_of(field)[0]
    why: Why = "assumed" if is_assumed else "mapped" if matched.meaning.mapped else "named"
    return ColumnReading(cells.name, field.name, unit_in_words(field, unit) or None, why, samples)


def hints(likely: Sequence[MatchedHeader], sample: pl.DataFrame) -> dict[str, list[Question]]:
    """For each measurement that no column gives: the unread columns whose values could be it."""
    found: dict[str, list[Question]] = {}
    for matched in likely:
        numbers = as_text(sample[matched.header]).str.replace(",", ".").cast(pl.Float64, strict=False)
        if hint := hint_for(matched, numbers.drop_nulls().drop_nans().to_numpy()):
            found.setdefault(matched.meaning.field.name, []).append(hint)
    return found


def which_is(expected: Field, unread: Sequence[str]) -> Question:
    return Question(
        f"The table has no column for {expected.name}, so {expected.expected}",
        tuple(which_column(expected, unread)),
        advice=f". If it has one, add {Answer.mapping('Its header', stem_of(expected))}",
    )
