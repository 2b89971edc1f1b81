"""The tables that come beside the sections, such as a previous lane survey."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import orjson

from pavecast.columns import Sections
from pavecast.errors import InputError
from pavecast.fields import plain_name
from pavecast.jobs.contract import Job
from pavecast.tables.headers import header_keys, squashed
from pavecast.tables.options import TableOptions
from pavecast.tables.table import Table

# Other constants, like a sheet or a survey date, are true of the sections alone.
_SHARED_CONSTANTS = ("road", "direction")


class SideTable(NamedTuple):
    sections: Sections
    headers: Sequence[str]
    notes: list[str]

    @classmethod
    def read(cls, table: Table, title: str) -> "SideTable":
        sections = table.surveyed().sections
        return cls(sections, table.headers, [f"{title}: {note}" for note in table.notes()])


def for_a_side_table(options: TableOptions) -> TableOptions:
    """The user's mappings and codes hold for each table that has those columns."""
    constants = tuple(x for x in options.constant if plain_name(x.partition("=")[0]) in _SHARED_CONSTANTS)
    shared = options.model_copy(update={"constant": constants, "sheet": None, "survey_date": None})
    return _with_optional_mappings(shared, options.column)


def joined_to(
    job: Job[Any], options: TableOptions, tables: Mapping[str, Sequence[SideTable]]
) -> tuple[Job[Any], TableOptions, list[str]]:
    """The job with these tables, the options that then read the sections, and what the user should know."""
    if not (every := [table for several in tables.values() for table in several]):
        return job, options, []
    job = job.with_tables(
        {name: Sections.stacked([x.sections for x in parts]) for name, parts in tables.items() if parts}
    )
    headers = header_keys(header for table in every for header in table.headers)
    theirs = [mapping for mapping in options.column if squashed(mapping.rpartition("=")[0]) in headers]
    return job, _with_optional_mappings(options, theirs), [note for table in every for note in table.notes]


@contextmanager
def errors_named(title: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        error.args = (f"{title}: {error}",)
        raise


def _with_optional_mappings(options: TableOptions, mappings: Collection[str]) -> TableOptions:
    """Those of a saved reading may name columns that a table lacks."""
    saved = options.saved | {"column": [*options.saved.get("column", ()), *mappings]}
    return options.model_copy(update={"reading": orjson.dumps({"options": saved}).decode()})
