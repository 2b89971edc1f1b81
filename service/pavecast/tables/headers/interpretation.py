"""What a table's headers and the user's options decide, before any cell is read."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from pavecast.errors import InputError, quoted
from pavecast.tables.headers.additions import Additions
from pavecast.tables.headers.exports import Export, export_with
from pavecast.tables.headers.layout import Layout, Wanted, find_layout
from pavecast.tables.headers.vocabulary import header_keys, squashed, vocabulary_of
from pavecast.tables.headers.wide import WideReport
from pavecast.tables.options import TableOptions

_MOST_HEADER_TEXT_KEPT = 10_000


class Interpretation(NamedTuple):
    """`options` are the user's, with those of a known export added."""

    export: Export
    additions: Additions
    wide: WideReport | None
    layout: Layout
    options: TableOptions
    given: TableOptions

    def headers_needed(self, headers: Sequence[str]) -> list[str]:
        """Those of the table's own columns that reading looks at."""
        layout = self.layout
        places = (*layout.places.values(), *layout.ends.values(), *layout.likely)
        needed = {layout.group_header, *self.additions.sources, *(place.header for place in places)}
        return [header for header in headers if self.wide or layout.questions or header in needed]


def interpret(headers: tuple[str, ...], wanted: Wanted, options: TableOptions) -> Interpretation:
    """Callers tend to repeat their headers, so a usual table's interpretation is kept."""
    is_usual = sum(map(len, headers)) <= _MOST_HEADER_TEXT_KEPT
    return (_interpret if is_usual else _interpret.__wrapped__)(headers, wanted, options)


@lru_cache(maxsize=64)
def _interpret(headers: tuple[str, ...], wanted: Wanted, given: TableOptions) -> Interpretation:
    known = header_keys(headers)
    # A saved reading may name columns that this year's table lacks.
    saved = given.saved.get("column", ())
    for header in vocabulary_of(wanted.fields, tuple(x for x in given.column if x not in saved)).mappings:
        if squashed(header) not in known:
            raise InputError(f"--column names {quoted(header)}, but the table has no such header")
    vocabulary = vocabulary_of(wanted.fields, given.column)
    export = export_with(headers, vocabulary)
    mappings = export.mappings | vocabulary.mappings
    additions = Additions.of(
        headers, vocabulary_of(wanted.fields, _as_options(mappings)), given.constant, export.item
    )
    options = given.model_copy(update={"column": _as_options(mappings | additions.mappings)})
    headers, vocabulary = (*headers, *additions.headers), vocabulary_of(wanted.fields, options.column)
    wide = WideReport.find(headers, vocabulary, wanted, options)
    layout = find_layout(wide.headers_to_read if wide else headers, vocabulary, wanted, options)
    return Interpretation(export, additions, wide, layout, options, given)


def _as_options(mappings: dict[str, str]) -> tuple[str, ...]:
    return tuple(f"{header}={name}" for header, name in mappings.items())
