"""What a user can say about a table that the table does not say itself, and how large a table may be."""

import codecs
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from typing import Any, Literal, Self

import orjson
import pydantic

from pavecast.errors import LimitError
from pavecast.options import parse_options

BYTES_A_CELL = 16
_REPEATED = ("column", "value", "constant", "only")
# Python has other codecs, for host names and for bytes, that no table is saved in.
_FILE_ENCODINGS = ("utf", "ascii", "cp", "iso", "mac", "gb", "big5", "euc", "shift_jis", "koi8", "tis")

UnitSystem = Literal["metric", "us"]


class TableOptions(pydantic.BaseModel):
    """They are the same in a command, a query and a Python call, so each can come from plain text."""

    model_config = pydantic.ConfigDict(extra="forbid", frozen=True, defer_build=True)

    column: tuple[str, ...] = pydantic.Field(
        (),
        description="What a column holds, as HEADER=NAME, such as 'Chainage=chainage_m'. "
        "'HEADER=' leaves a column unread. Repeat it for each column. Several mapped to id are joined.",
    )
    value: tuple[str, ...] = pydantic.Field(
        (),
        description="What a code means, as FIELD:CODE=VALUE, such as 'surface:65=ac'. It may be repeated.",
    )
    constant: tuple[str, ...] = pydantic.Field(
        (), description="A column that the table lacks, as NAME=VALUE, such as 'surface=ac'."
    )
    only: tuple[str, ...] = pydantic.Field(
        (), description="The rows to read, as HEADER=VALUE, such as 'District=4'. It may be repeated."
    )
    sheet: str | None = pydantic.Field(None, description="The sheet to read, if several hold a table.")
    decimal: Literal["point", "comma"] | None = pydantic.Field(
        None, description="The decimal mark, if the numbers do not show it."
    )
    date_order: Literal["dmy", "mdy"] | None = pydantic.Field(
        None, description="Day or month first, if the dates do not show it."
    )
    survey_date: date | None = pydantic.Field(
        None, description="The survey date, as YYYY-MM-DD, of a table with no such column."
    )
    with_chainage: Literal["left", "right"] = pydantic.Field(
        "left", description="The side whose lanes (L1 or R1, LHS or RHS) run with the chainage."
    )
    encoding: str = pydantic.Field("utf-8", description="The encoding of CSV or TSV, such as cp1252.")
    csv_formulas: Literal["escape", "keep"] = pydantic.Field(
        "escape", description="Whether CSV text that a spreadsheet would run gets an apostrophe before it."
    )
    written_units: UnitSystem = pydantic.Field(
        "metric", description="With us, results written as a table are in in/mi, inches and miles."
    )
    reading: str | None = pydantic.Field(
        None, description="A saved reading, as JSON. Other options come before its own."
    )

    # The mappings, codes and constants that were also given for other tables.
    _shared: frozenset[str] = frozenset()

    def must_apply(self, option: str, text: str) -> bool:
        """A mapping, code or constant that finds no use is a slip, unless it was given for another table."""
        saved = orjson.loads(self.reading)["options"] if self.reading else {}
        return text not in self._shared and text not in saved.get(option, ())

    def sharing(self, texts: Iterable[str], **changes: Any) -> Self:
        """A copy, in which those mappings, codes and constants may be meant for another table."""
        copy = self.model_copy(update=changes)
        copy._shared = self._shared.union(texts)
        return copy

    def as_saved(self) -> dict[str, Any]:
        """Those that hold for the next table of this kind. Its survey date will be another."""
        return self.model_dump(
            mode="json", exclude_defaults=True, exclude={"reading", "survey_date", "written_units"}
        )

    @pydantic.model_validator(mode="before")
    @classmethod
    def _with_the_saved_options(cls, given: Any) -> Any:
        if not isinstance(given, Mapping) or (reading := given.get("reading")) is None:
            return given
        try:
            saved = dict(cls._loaded(reading)["options"])
            merged = saved | {name: value for name, value in given.items() if value is not None}
            for name in saved.keys() & given.keys() & set(_REPEATED):
                merged[name] = (*saved[name], *_as_several(given[name]))
            return merged | {"reading": orjson.dumps({"options": saved}).decode()}
        except ValueError, KeyError, TypeError:
            raise ValueError("reading must be one that was saved, with its `options`") from None

    @classmethod
    def _loaded(cls, reading: Any) -> Any:
        return reading if isinstance(reading, Mapping) else orjson.loads(reading)

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Self:
        return parse_options(cls, given)

    @pydantic.field_validator(*_REPEATED, mode="before")
    @classmethod
    def _several(cls, given: Any) -> Any:
        return _as_several(given)

    @pydantic.field_validator("survey_date", mode="before")
    @classmethod
    def _not_a_timestamp(cls, given: Any) -> Any:
        if given is None or isinstance(given, date) or re.fullmatch(r"\d{4}-\d\d-\d\d", str(given)):
            return given
        raise ValueError("must be a date, as YYYY-MM-DD")

    @pydantic.field_validator("encoding")
    @classmethod
    def _known(cls, name: str) -> str:
        with suppress(LookupError):
            if codecs.lookup(name).name.startswith(_FILE_ENCODINGS):
                return name
        raise ValueError("is not an encoding of text files; try cp1252 or utf-16")


def _as_several(given: Any) -> Any:
    if isinstance(given, Mapping):
        return tuple(f"{header}={'' if name is None else name}" for header, name in given.items())
    return (given,) if isinstance(given, str) else tuple(given) if isinstance(given, list) else given


@dataclass(frozen=True, slots=True)
class TableLimits:
    """How much of a table may be held in memory. The defaults only keep a file from exhausting it."""

    rows: int = 2**62
    unpacked_bytes: int = 4 * 2**30

    def check_rows(self, rows: int) -> None:
        if rows > self.rows:
            raise LimitError(f"The table has more than {self.rows:,} rows; send it in parts")

    def check_bytes(self, unpacked_bytes: int, advice: str = "split it") -> None:
        if unpacked_bytes > self.unpacked_bytes:
            raise LimitError(f"The table unpacks to more than {self.unpacked_bytes:,} bytes; {advice}")

    def check_cells(self, cells: int, advice: str = "split it") -> None:
        self.check_bytes(cells * BYTES_A_CELL, advice)
