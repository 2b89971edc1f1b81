"""Reads sections from JSON, as rows or as columns.

Rows are turned into columns first, so that pydantic checks each field's type in one call. Bounds are left to
the column checks that every transport shares.
"""

import struct
from collections.abc import Iterable, Sequence
from contextlib import suppress
from difflib import get_close_matches
from typing import Annotated, Any

import numpy as np
import pydantic
import pydantic_core

from pavecast.checks import age_from_dates, check, must_be
from pavecast.columns import Faults, Floats, Labels, Sections
from pavecast.dates import UnknownOrderError, days_of
from pavecast.errors import InputError, LimitError, Problem, quoted
from pavecast.fields import FIELDS, SURFACING_DATE, Field
from pavecast.jobs.contract import GROUP
from pavecast.json_tables.results import Ids

# A list of rows or an object of columns, as parsed and not yet checked. A binary tensor is already an
# array or `Labels`.
Given = list[Any] | dict[str, Any]

_MOST_UNKNOWN_NAMES = 20
_SHAPE = "must be a list of objects, or an object of equally long lists"


class _CellType:
    def __init__(self, kind: Any) -> None:
        config = pydantic.ConfigDict(strict=True, allow_inf_nan=False)
        column = Annotated[list[kind | None], pydantic.Field(fail_fast=True)]
        self.fits = pydantic.TypeAdapter(kind | None, config=config).validator.isinstance_python
        self.all_fit = pydantic.TypeAdapter(column, config=config).validator.isinstance_python


# An id comes back as it was sent, and the answer's encoder stops at 64 bits.
_ID = _CellType(str | Annotated[int, pydantic.Field(ge=-(2**63), lt=2**63)])
_TEXT, _NUMBER = _CellType(str), _CellType(float)


def take_table(body: Any, key: str, max_rows: int) -> tuple[Given, int]:
    """Take a table out of a parsed body, and count its rows. What stays in the end is the options."""
    if not isinstance(body, dict) or key not in body:
        raise InputError.of([Problem(None, key, 'is missing; send {"sections": [{...}]}')])
    given = body.pop(key)
    columns = given if isinstance(given, dict) else {key: given}
    if not all(isinstance(cells, list) for cells in columns.values()):
        raise InputError.of([Problem(None, key, _SHAPE)])
    names = {len(cells): name for name, cells in columns.items()}
    if len(names) > 1:
        told = " and ".join(f"{names[size][:40]} has {size:,}" for size in (min(names), max(names)))
        raise InputError.of([Problem(None, key, f"{_SHAPE}, but {told}")])
    return given, checked_size(max(names, default=0), max_rows)


def checked_size(rows: int, max_rows: int) -> int:
    if rows > max_rows:
        raise LimitError(f"A request may hold {max_rows:,} sections; split it, or use the command line")
    return rows


class JsonReader:
    """For one job's fields."""

    def __init__(self, job_fields: Sequence[Field], takes_later_works: bool = False) -> None:
        self._takes_later_works = takes_later_works
        self.fields = {field.name: field for field in (FIELDS["id"], *job_fields)}
        if "age_years" in self.fields:
            self.fields |= {field.name: field for field in (SURFACING_DATE, FIELDS["survey_date"])}
        self._reads_ids = any(field.name == "id" for field in job_fields)

    def sections(self, given: Given, size: int, group_column: str | None = None) -> tuple[Sections, Ids]:
        """The columns, with a fault for each cell of the wrong type, and the ids if there are any."""
        sections, ids = Sections(size, {}, {}), None
        if group_column is not None and size:
            sections.labels[GROUP] = self._groups(given, group_column)
        faults = sections.faults
        columns = self._columns_of(given, faults) if isinstance(given, list) else given
        self.refuse_unknown(columns)
        for name, cells in columns.items():
            field = self.fields[name]
            if isinstance(cells, np.ndarray):
                sections.numbers[name] = cells
            elif field.kind in ("number", "integer"):
                sections.numbers[name] = _floats(_checked(cells, _NUMBER, field, faults))
            elif name == "id":
                ids = cells.tolist() if isinstance(cells, Labels) else _checked(cells, _ID, field, faults)
                if self._reads_ids:
                    sections.labels[name] = Labels.of(_whole_as_text(ids)).tidied()
            elif field.kind == "date":
                sections.numbers[name] = _days(_labels(_whole_as_text(cells), field, faults).tidied())
            else:
                sections.labels[name] = _labels(cells, field, faults).tidied()
        if SURFACING_DATE.name in columns:
            check(sections, (SURFACING_DATE, FIELDS["survey_date"]))
            age_from_dates(sections, takes_later_works=self._takes_later_works)
        return sections, ids

    def _groups(self, given: Given, name: str) -> Labels:
        """The column may be any of the user's own. If it is no field, it is taken out of `given`."""
        holders = [row for row in given if isinstance(row, dict)] if isinstance(given, list) else [given]
        if not any(name in holder for holder in holders):
            raise InputError.of([Problem(None, "by", f"{quoted(name)} is no column of the sections")])
        if isinstance(given, list):
            take = dict.get if name in self.fields else dict.pop
            cells = [take(row, name, None) if isinstance(row, dict) else None for row in given]
        else:
            cells = given[name] if name in self.fields else given.pop(name)
        return Labels.of([None if cell is None else _as_text(cell) for cell in cells]).tidied()

    def refuse_unknown(self, names: Iterable[str]) -> None:
        for name in names:
            if name not in self.fields:
                raise InputError.of([Problem(None, name[:40], self._is_unknown(name))])

    def _columns_of(self, rows: list[Any], faults: Faults) -> dict[str, list[Any]]:
        if set(map(type, rows)) - {dict}:
            faults.add(np.array([not isinstance(row, dict) for row in rows]), "sections", _SHAPE)
            rows = [row if isinstance(row, dict) else {} for row in rows]
        names = set().union(*rows)
        if unknown := names - self.fields.keys():
            if len(unknown) > _MOST_UNKNOWN_NAMES:
                self.refuse_unknown([min(unknown)])
            for name in sorted(unknown):
                faults.add(np.array([name in row for row in rows]), name[:40], self._is_unknown(name))
        return {name: [row.get(name) for row in rows] for name in self.fields if name in names}

    def _is_unknown(self, name: str) -> str:
        guesses = get_close_matches(name[:40].lower(), self.fields, n=1, cutoff=0.4)
        hint = f"; did you mean {guesses[0]}?" if guesses else "."
        return f"is not a field{hint} This model takes {', '.join(self.fields)}"


def _checked(cells: list[Any], cell_type: _CellType, field: Field, faults: Faults) -> list[Any]:
    if cell_type.all_fit(cells):
        return cells
    fitting = list(map(cell_type.fits, cells))
    faults.add(~np.array(fitting), field.name, must_be(field))
    return [cell if fits else None for cell, fits in zip(cells, fitting, strict=True)]


def _labels(cells: list[Any] | Labels, field: Field, faults: Faults) -> Labels:
    """Only the distinct values need checking, unless one is wrong."""
    if isinstance(cells, Labels):
        return cells
    with suppress(TypeError):
        if _TEXT.all_fit((labels := Labels.of(cells)).names):
            return labels
    return Labels.of(_checked(cells, _TEXT, field, faults))


def _whole_as_text(cells: Any) -> Any:
    """A whole number serves as an id or a year, as it does in a file."""
    if isinstance(cells, Labels) or int not in map(type, cells):
        return cells
    return [str(cell) if type(cell) is int else cell for cell in cells]


def _as_text(cell: Any) -> str:
    return cell if isinstance(cell, str) else pydantic_core.to_json(cell).decode().removesuffix(".0")


def _floats(cells: list[float | None]) -> Floats:
    try:
        # Three times as fast as NumPy's own way, but it cannot take a null.
        return np.frombuffer(struct.pack(f"{len(cells)}d", *cells))
    except struct.error:
        return np.array(cells, np.float64)


def _days(texts: Labels) -> Floats:
    return np.array([*map(_day, texts.names), np.nan])[texts.codes]


def _day(text: str) -> float:
    """Infinity stands for text that is no sure date: the column checks then fail its row."""
    try:
        days = days_of(text)
    except UnknownOrderError:
        return np.inf
    return np.inf if np.isnan(days) else days
