"""An agency's own codes for surfaces, directions and the like."""

from collections.abc import Iterator

import polars as pl

from pavecast.columns import Labels
from pavecast.errors import InputError, quoted
from pavecast.tables.cells.text import read_labels
from pavecast.tables.headers.layout import Layout, MatchedHeader
from pavecast.tables.options import TableOptions
from pavecast.tables.reading import Answer, Question

_MOST_CODES_NAMED = 10


class Codebook:
    """From the `value` option. Case and the spaces around a code do not matter."""

    def __init__(self, options: TableOptions, layout: Layout) -> None:
        self._by_header: dict[str, dict[str, str | None]] = {}
        self._unknown: dict[MatchedHeader, dict[str, None]] = {}
        matches = layout.matches
        for text in options.value:
            name, colon, rest = text.partition(":")
            code, equals, value = rest.rpartition("=")
            if not (colon and equals and code.strip()):
                raise InputError(
                    f"--value takes FIELD:CODE=VALUE, such as 'surface:65=ac', not {quoted(text)}"
                )
            if (matched := matches.get(name.strip())) is None:
                if layout.questions or not options.must_apply("value", text):
                    continue
                raise InputError(
                    f"--value names {quoted(name)}, but the fields read are {', '.join(matches)}"
                )
            self._by_header.setdefault(matched.header, {})[code.strip().casefold()] = value.strip() or None

    def decoded(self, cells: pl.DataFrame) -> pl.DataFrame:
        for header, values in self._by_header.items():
            labels = read_labels(cells[header])
            names = [values.get(name.casefold(), name) for name in labels.names]
            cells = cells.with_columns(pl.Series(header, [None, *names], pl.String)[labels.codes + 1])
        return cells

    def note_unknown(self, matched: MatchedHeader, labels: Labels) -> None:
        field = matched.meaning.field
        if field.choices and len(self._unknown.get(matched, ())) <= _MOST_CODES_NAMED:
            for name in (name for name in labels.names if field.code_of(name) < 0):
                self._unknown.setdefault(matched, {})[name] = None

    def questions(self) -> Iterator[Question]:
        for (header, meaning), codes in self._unknown.items():
            name, choices = meaning.field.name, meaning.field.choices
            for code in list(codes)[:_MOST_CODES_NAMED]:
                answers = (
                    Answer(f"Read “{code[:40]}” as {x}", "value", (f"{name}:{code}={x}",)) for x in choices
                )
                yield Question(
                    f"{quoted(header)} has {quoted(code)}, which the model does not know",
                    tuple(answers),
                    header,
                )
