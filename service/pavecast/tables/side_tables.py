"""The tables that come beside the sections, such as works or a previous lane survey."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import NamedTuple

from pavecast.columns import Sections
from pavecast.errors import InputError
from pavecast.fields import Field
from pavecast.tables.headers.layout import Wanted, headers_in_words
from pavecast.tables.headers.vocabulary import header_of, vocabulary_of
from pavecast.tables.headers.words import header_keys, squashed
from pavecast.tables.options import TableLimits, TableOptions
from pavecast.tables.table import Table

# Tables are joined on these, so their constants hold for all.
_OF_EVERY_TABLE = ("road", "direction")


class SideTable(NamedTuple):
    """`name` is the job's for it, and `title` is put before each of its notes and errors."""

    name: str
    title: str
    open: Callable[[Wanted, TableOptions], AbstractContextManager[Table]]


class Beside(NamedTuple):
    """Each name's tables as one, and the options that are left to read the sections."""

    tables: dict[str, Sections]
    options: TableOptions
    notes: list[str]


def read_side_tables(
    given: Iterable[SideTable],
    fields_by_name: Mapping[str, tuple[Field, ...]],
    section_fields: Sequence[Field],
    options: TableOptions,
    limits: TableLimits | None = None,
) -> Beside:
    """A mapping or a code holds for each table that has its field. A constant goes to the sections first."""
    parts: dict[str, list[Sections]] = {}
    notes, shared, theirs = list[str](), set[str](), set[str]()
    for name, title, open_table in given:
        own = _options_for(fields_by_name[name], section_fields, options)
        wanted = Wanted(fields_by_name[name], suspects_every_column=True)
        with errors_named(title), open_table(wanted, own) as table:
            parts.setdefault(name, []).append(table.surveyed(limits).sections)
            notes += [f"{title}: {note}" for note in (*table.notes(), *_unread_in(table))]
        headers, matches = header_keys(table.headers), table.reader.layout.matches
        shared |= {mapping for mapping in own.column if squashed(header_of(mapping)) in headers}
        shared |= {code for code in own.value if code.partition(":")[0].strip() in matches}
        theirs |= {*own.column, *own.constant}
    if not parts:
        return Beside({}, options, [])
    known, taken = vocabulary_of(tuple(section_fields)), {field.name for field in section_fields}
    options = options.sharing(
        shared,
        column=tuple(x for x in options.column if x not in theirs or _unmaps(x) or known.field_mapped_by(x)),
        constant=tuple(
            x for x in options.constant if x not in theirs or _field_of(x, section_fields) in taken
        ),
    )
    return Beside({name: Sections.stacked(several) for name, several in parts.items()}, options, notes)


@contextmanager
def errors_named(title: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        error.args = (f"{title}: {error}",)
        error.reading = error.reading and error.reading | {"table": title}
        raise


def _options_for(
    fields: tuple[Field, ...], section_fields: Sequence[Field], given: TableOptions
) -> TableOptions:
    """Only mappings to its own fields: the surveys' `Date` may be survey_date, and its own works_date."""
    vocabulary, own = vocabulary_of(fields), {field.name for field in fields}
    mappings = tuple(x for x in given.column if _unmaps(x) or vocabulary.field_mapped_by(x) in own)
    takes = own - {field.name for field in section_fields if field.name not in _OF_EVERY_TABLE}
    constants = tuple(constant for constant in given.constant if _field_of(constant, fields) in takes)
    changes = {"column": mappings, "constant": constants, "only": (), "sheet": None, "survey_date": None}
    return given.sharing([*mappings, *constants, *given.value], **changes)


def _unread_in(table: Table) -> list[str]:
    """Its columns reach no result, so nothing else would show that one was passed over."""
    unread = [column.header for column in table.reader.reading().columns if column.why == "unread"]
    return [f"Columns not read: {headers_in_words(unread)}"] if unread else []


def _field_of(constant: str, fields: Sequence[Field]) -> str | None:
    meaning = vocabulary_of(tuple(fields)).meaning(constant.partition("=")[0])
    return meaning and meaning.field.name


def _unmaps(mapping: str) -> bool:
    return mapping.rstrip().endswith("=")
