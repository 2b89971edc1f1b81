"""The tables that come beside the sections, such as a previous lane survey."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import orjson

from pavecast.columns import Sections
from pavecast.errors import InputError
from pavecast.fields import Field, plain_name
from pavecast.tables.headers.layout import listed
from pavecast.tables.headers.vocabulary import header_keys, squashed, vocabulary_of
from pavecast.tables.options import TableLimits, TableOptions
from pavecast.tables.table import Table

# Other constants, like a sheet or a survey date, are true of the sections alone.
_SHARED_CONSTANTS = ("road", "direction")
_SIDE_CONSTANTS = ("works_date", "year", "cost_per_km")


class SideTable(NamedTuple):
    sections: Sections
    headers: Sequence[str]
    mappings: Sequence[str]
    notes: list[str]

    @classmethod
    def read(cls, table: Table, title: str, limits: TableLimits | None = None) -> "SideTable":
        sections = table.surveyed(limits).sections
        notes = table.notes()
        # Its columns reach no result, so nothing else would show that one was passed over.
        if unread := [column.header for column in table.reader.reading().columns if column.why == "unread"]:
            notes.append(f"Columns not read: {listed(unread)}")
        return cls(sections, table.headers, table.options.column, [f"{title}: {note}" for note in notes])


def for_a_side_table(options: TableOptions, fields: tuple[Field, ...]) -> TableOptions:
    """The user's mappings and codes hold for each table that has those columns."""
    vocabulary, own_names = vocabulary_of(fields), {field.name for field in fields}
    taken = {*_SHARED_CONSTANTS, *own_names.intersection(_SIDE_CONSTANTS)}
    constants = tuple(constant for constant in options.constant if _name_of(constant) in taken)
    # Only those to its own fields: the surveys' `Date` may be survey_date, and this table's works_date.
    named = {mapping: vocabulary.field_mapped_by(mapping) for mapping in options.column}
    mappings = tuple(
        x for x, field in named.items() if _leaves_unread(x) or (field and field.name in own_names)
    )
    changed = {"column": mappings, "constant": constants, "sheet": None, "survey_date": None}
    return with_optional_mappings(options.model_copy(update=changed), mappings)


def beside_side_tables(
    options: TableOptions, tables: Mapping[str, Sequence[SideTable]], fields: Sequence[Field]
) -> tuple[dict[str, Sections], TableOptions, list[str]]:
    """Each name's tables as one, the options that then read the sections' `fields`, and any notes."""
    every = [table for several in tables.values() for table in several]
    if every:
        theirs = {mapping for table in every for mapping in table.mappings}
        vocabulary = vocabulary_of(tuple(fields))
        theirs_alone = {x for x in theirs if not (_leaves_unread(x) or vocabulary.field_mapped_by(x))}
        ours = tuple(mapping for mapping in options.column if mapping not in theirs_alone)
        headers = header_keys(header for table in every for header in table.headers)
        shared = [mapping for mapping in ours if squashed(mapping.rpartition("=")[0]) in headers]
        constants = tuple(x for x in options.constant if _name_of(x) not in _SIDE_CONSTANTS)
        options = options.model_copy(update={"column": ours, "constant": constants})
        options = with_optional_mappings(options, shared) if shared else options
    return (
        {name: Sections.stacked([one.sections for one in parts]) for name, parts in tables.items()},
        options,
        [note for table in every for note in table.notes],
    )


@contextmanager
def errors_named(title: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        error.args = (f"{title}: {error}",)
        error.reading = error.reading and error.reading | {"table": title}
        raise


def _name_of(constant: str) -> str:
    return plain_name(constant.partition("=")[0])


def _leaves_unread(mapping: str) -> bool:
    return mapping.rstrip().endswith("=")


def with_optional_mappings(options: TableOptions, mappings: Collection[str]) -> TableOptions:
    """Those of a saved reading may name columns that a table lacks."""
    saved = options.saved | {"column": [*options.saved.get("column", ()), *mappings]}
    return options.model_copy(update={"reading": orjson.dumps({"options": saved}).decode()})
