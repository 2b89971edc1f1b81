"""The tables that come beside the sections, such as a previous lane survey."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import orjson

from pavecast.columns import Sections
from pavecast.errors import InputError
from pavecast.fields import plain_name
from pavecast.tables.headers import header_keys, squashed
from pavecast.tables.layout import listed
from pavecast.tables.options import TableLimits, TableOptions
from pavecast.tables.table import Table

# Other constants, like a sheet or a survey date, are true of the sections alone.
_SHARED_CONSTANTS = ("road", "direction")


class SideTable(NamedTuple):
    sections: Sections
    headers: Sequence[str]
    notes: list[str]

    @classmethod
    def read(cls, table: Table, title: str, limits: TableLimits | None = None) -> "SideTable":
        sections = table.surveyed(limits).sections
        notes = table.notes()
        # Its columns reach no result, so nothing else would show that one was passed over.
        if unread := [column.header for column in table.reader.reading().columns if column.why == "unread"]:
            notes.append(f"Columns not read: {listed(unread)}")
        return cls(sections, table.headers, [f"{title}: {note}" for note in notes])


def for_a_side_table(options: TableOptions) -> TableOptions:
    """The user's mappings and codes hold for each table that has those columns."""
    constants = tuple(x for x in options.constant if plain_name(x.partition("=")[0]) in _SHARED_CONSTANTS)
    shared = options.model_copy(update={"constant": constants, "sheet": None, "survey_date": None})
    return with_optional_mappings(shared, options.column)


def beside_side_tables(
    options: TableOptions, tables: Mapping[str, Sequence[SideTable]]
) -> tuple[dict[str, Sections], TableOptions, list[str]]:
    """Each name's tables as one, the options that then read the sections, and what the user should know."""
    every = [table for several in tables.values() for table in several]
    headers = header_keys(header for table in every for header in table.headers)
    theirs = [mapping for mapping in options.column if squashed(mapping.rpartition("=")[0]) in headers]
    return (
        {name: Sections.stacked([one.sections for one in parts]) for name, parts in tables.items()},
        with_optional_mappings(options, theirs) if theirs else options,
        [note for table in every for note in table.notes],
    )


@contextmanager
def errors_named(title: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        error.args = (f"{title}: {error}",)
        raise


def with_optional_mappings(options: TableOptions, mappings: Collection[str]) -> TableOptions:
    """Those of a saved reading may name columns that a table lacks."""
    saved = options.saved | {"column": [*options.saved.get("column", ()), *mappings]}
    return options.model_copy(update={"reading": orjson.dumps({"options": saved}).decode()})
