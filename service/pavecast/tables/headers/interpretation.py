"""What a table's headers and the user's options decide, before any cell is read."""

from functools import lru_cache
from typing import NamedTuple

from pavecast.errors import InputError, quoted
from pavecast.tables.headers.additions import Additions
from pavecast.tables.headers.exports import export_with
from pavecast.tables.headers.layout import Layout, MatchedHeader, Wanted, find_layout
from pavecast.tables.headers.selection import Selection
from pavecast.tables.headers.vocabulary import header_of, vocabulary_of
from pavecast.tables.headers.wide import WideReport
from pavecast.tables.headers.words import header_keys, squashed
from pavecast.tables.options import TableOptions
from pavecast.tables.sources.source import Chunk

_MOST_HEADER_TEXT_KEPT = 10_000


class Interpretation(NamedTuple):
    """`options` are the `given` ones, with those of a known export added."""

    selection: Selection
    additions: Additions
    wide: WideReport | None
    layout: Layout
    options: TableOptions
    given: TableOptions
    notes: tuple[str, ...]

    @property
    def matches(self) -> list[MatchedHeader]:
        return [*self.layout.matches.values(), *self.layout.ends.values()]

    def lengthened(self, chunk: Chunk) -> Chunk:
        """With the added columns, and a wide report as a row for each lane."""
        chunk = self.additions.added_to(chunk)
        return self.wide.lengthen(chunk) if self.wide else chunk

    def is_read(self, header: str) -> bool:
        """Whether one of the table's own columns goes into the sections."""
        read = (
            *self.selection.texts,
            *self.additions.id_parts,
            *(matched.header for matched in self.matches),
        )
        return self.wide is not None or header in read

    def is_looked_at(self, header: str) -> bool:
        """Whether it is read, or its values are needed for a group or a question."""
        others = (self.layout.group_header, *(matched.header for matched in self.layout.likely))
        return header in others or bool(self.layout.questions) or self.is_read(header)


def interpret(headers: tuple[str, ...], wanted: Wanted, options: TableOptions) -> Interpretation:
    """Callers tend to repeat their headers, so a usual table's interpretation is kept."""
    is_usual = sum(map(len, headers)) <= _MOST_HEADER_TEXT_KEPT
    return (_interpret if is_usual else _interpret.__wrapped__)(headers, wanted, options)


@lru_cache(maxsize=64)
def _interpret(headers: tuple[str, ...], wanted: Wanted, given: TableOptions) -> Interpretation:
    known, vocabulary = header_keys(headers), vocabulary_of(wanted.fields, given.column)
    for mapping in given.column:
        if squashed(header := header_of(mapping)) not in known and given.must_apply("column", mapping):
            raise InputError(f"--column names {quoted(header)}, but the table has no such header")
    export = export_with(headers, vocabulary)
    selection = Selection.of((*export.only, *given.only), headers, vocabulary)
    mappings = export.mappings | vocabulary.mappings
    additions = Additions.of(headers, vocabulary_of(wanted.fields, _as_options(mappings)), given)
    options = given.model_copy(update={"column": _as_options(mappings | additions.mappings)})
    headers, vocabulary = (*headers, *additions.headers), vocabulary_of(wanted.fields, options.column)
    wide = WideReport.find(headers, vocabulary, wanted, options)
    layout = find_layout(wide.headers_to_read if wide else headers, vocabulary, wanted, options)
    notes = (*(wide.notes if wide else ()), *export.notes, *layout.notes)
    return Interpretation(selection, additions, wide, layout, options, given, notes)


def _as_options(mappings: dict[str, str]) -> tuple[str, ...]:
    return tuple(f"{header}={name}" for header, name in mappings.items())
