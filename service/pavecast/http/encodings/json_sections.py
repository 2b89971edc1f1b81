"""Reads sections from JSON, as rows or as columns.

pydantic checks names and types on the raw bytes. Bounds are left to the column checks that every
transport shares.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from difflib import get_close_matches
from typing import Annotated, Any

import numpy as np
import pydantic
import pydantic_core
from typing_extensions import TypedDict

from pavecast.checks import must_be
from pavecast.columns import Floats, Labels, Sections
from pavecast.errors import InputError, Problem
from pavecast.fields import FIELDS, Field
from pavecast.http.replies import HttpError

Row = dict[str, Any]
BadCells = dict[tuple[str, str], list[int]]

_STRICT = pydantic.ConfigDict(strict=True, allow_inf_nan=False)
_EPOCH = date(1970, 1, 1).toordinal()
_MOST_UNKNOWN_NAMES = 20
_SHAPE = "must be a list of objects, or an object of equally long lists"


@dataclass(slots=True)
class JsonBody:
    sections: list[Row] | dict[str, list[Any]]
    options: dict[str, Any]
    # Row numbers by field and message. The cells themselves have been emptied.
    bad_cells: BadCells


class JsonReader:
    """For one job's fields."""

    def __init__(self, job_fields: Sequence[Field]) -> None:
        self.fields = {field.name: field for field in (FIELDS["id"], *job_fields)}
        cells: dict[str, Any] = {
            name: (str if field.kind in ("text", "date") else float) | None
            for name, field in self.fields.items()
        }
        rows = _list_of(_object("Row", cells, extra="forbid"))
        columns = _object("Columns", {name: _list_of(cell) for name, cell in cells.items()}, extra="forbid")
        either = Annotated[rows | columns, pydantic.Field(union_mode="left_to_right")]  # type: ignore[valid-type]
        body = _object("Body", {"sections": either}, extra="allow", total=True)
        self._validate = pydantic.TypeAdapter(body).validator.validate_json
        is_valid = {
            kind: pydantic.TypeAdapter(kind, config=_STRICT).validator for kind in set(cells.values())
        }
        self._is_valid = {name: is_valid[cell].isinstance_python for name, cell in cells.items()}

    def read(self, content: bytes) -> JsonBody | None:
        """The body, or None if anything in it needs explaining."""
        try:
            body = self._validate(content)
        except pydantic.ValidationError:
            return None
        return JsonBody(body.pop("sections"), body, {})

    def read_cell_by_cell(self, content: bytes) -> JsonBody:
        """The slow way, which finds every bad cell and keeps the good rows."""
        body = parse_json(content)
        if not isinstance(body, dict) or "sections" not in body:
            raise InputError.of([Problem(None, "sections", 'is missing; send {"sections": [{...}]}')])
        sections = body.pop("sections")
        bad_cells: BadCells = defaultdict(list)
        if isinstance(sections, list):
            return JsonBody(self._good_rows(sections, bad_cells), body, bad_cells)
        if not isinstance(sections, dict) or not all(
            isinstance(column, list) for column in sections.values()
        ):
            raise InputError.of([Problem(None, "sections", _SHAPE)])
        self.refuse_unknown(sections)
        columns = {name: self.good_cells(name, column, bad_cells) for name, column in sections.items()}
        return JsonBody(columns, body, bad_cells)

    def refuse_unknown(self, names: Any) -> None:
        for name in names:
            if name not in self.fields:
                raise InputError.of([Problem(None, name[:40], self._is_unknown(name))])

    def good_cells(self, name: str, cells: list[Any], bad_cells: BadCells) -> list[Any]:
        is_valid = self._is_valid[name]
        for number, cell in enumerate(cells):
            if not is_valid(cell):
                bad_cells[name, must_be(self.fields[name])].append(number)
                cells[number] = None
        return cells

    def _good_rows(self, rows: list[Any], bad_cells: BadCells) -> list[Row]:
        unknown: dict[str, list[int]] = defaultdict(list)
        for number, row in enumerate(rows):
            if not isinstance(row, dict):
                bad_cells["sections", _SHAPE].append(number)
                rows[number] = {}
                continue
            for name, cell in list(row.items()):
                if name not in self.fields:
                    unknown[name].append(number)
                    del row[name]
                elif not self._is_valid[name](cell):
                    bad_cells[name, must_be(self.fields[name])].append(number)
                    del row[name]
            if len(unknown) > _MOST_UNKNOWN_NAMES:
                self.refuse_unknown(unknown)
        for name, numbers in unknown.items():
            bad_cells[name[:40], self._is_unknown(name)] += numbers
        return rows

    def _is_unknown(self, name: str) -> str:
        guesses = get_close_matches(name[:40].lower(), self.fields, n=1, cutoff=0.4)
        hint = f"; did you mean {guesses[0]}?" if guesses else "."
        return f"is not a field{hint} This model takes {', '.join(self.fields)}"

    def sections(self, given: list[Row] | dict[str, Any], bad_cells: BadCells) -> tuple[Sections, Any]:
        """The columns, and the ids if there are any."""
        if isinstance(given, list):
            size = len(given)
            columns = {name: [row.get(name) for row in given] for name in set().union(*given)}
        else:
            size, columns = _common_length(given), given
        sections = Sections(size, {}, {})
        for name, cells in columns.items():
            kind = self.fields[name].kind
            if kind == "date":
                sections.numbers[name] = _days(Labels.of(cells))
            elif kind != "text":
                sections.numbers[name] = np.asarray(cells, np.float64)
            elif name != "id":
                sections.labels[name] = Labels.of(cells)
        for reason, numbers in bad_cells.items():
            sections.faults.add_at(np.array(numbers), *reason)
        return sections, columns.get("id")


def parse_json(content: bytes) -> Any:
    """NaN and Infinity are let in, so that the error can name their row."""
    try:
        return pydantic_core.from_json(content.removeprefix(b"\xef\xbb\xbf"), allow_inf_nan=True)
    except ValueError as error:
        raise HttpError(400, f"The body is not JSON ({error}). For a file, set its Content-Type") from None


def _object(name: str, entries: dict[str, Any], extra: Any, total: bool = False) -> Any:
    shape = TypedDict(name, entries, total=total)  # type: ignore[misc]
    return pydantic.with_config(_STRICT | {"extra": extra})(shape)


def _list_of(entry: Any) -> Any:
    return Annotated[list[entry], pydantic.Field(fail_fast=True)]


def _common_length(columns: dict[str, Any]) -> int:
    lengths = {len(cells) for cells in columns.values()}
    if len(lengths) > 1:
        told = ", ".join(f"{name} has {len(cells):,}" for name, cells in columns.items())
        raise InputError.of([Problem(None, "sections", f"{_SHAPE}, but {told}")])
    return lengths.pop() if lengths else 0


def _days(texts: Labels) -> Floats:
    return np.array([*map(_day, texts.names), np.nan])[texts.codes]


def _day(text: str) -> float:
    """Infinity stands for text that is no date: the column checks then fail its row."""
    try:
        return date.fromisoformat(text).toordinal() - _EPOCH
    except ValueError:
        return np.inf
