"""Columns that are added to a table before it is read: constants, and an id joined from several columns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import polars as pl

from pavecast.errors import InputError, quoted
from pavecast.tables.cells.text import as_text
from pavecast.tables.headers.vocabulary import Vocabulary
from pavecast.tables.headers.words import squashed, unique_names
from pavecast.tables.options import TableOptions
from pavecast.tables.sources.source import Chunk


@dataclass(frozen=True)
class Additions:
    """`constants` and `id_header` name the new columns. `id_parts` are the table's own."""

    constants: tuple[tuple[str, str], ...]
    id_header: str
    id_parts: tuple[str, ...]

    @classmethod
    def of(cls, headers: Sequence[str], vocabulary: Vocabulary, options: TableOptions) -> Self:
        spelt = {squashed(header): header for header in headers}
        ids = (squashed(header) for header, name in vocabulary.mappings.items() if name == "id")
        parts = tuple(spelt[key] for key in ids if key in spelt)
        (id_header,) = unique_names(["id"], headers)
        return cls(
            tuple(_constants(options, headers, vocabulary))[::-1], id_header, parts if parts[1:] else ()
        )

    @property
    def mappings(self) -> dict[str, str]:
        return dict.fromkeys(self.id_parts, "") | ({self.id_header: "id"} if self.id_parts else {})

    @property
    def headers(self) -> list[str]:
        return [*(name for name, _ in self.constants), *([self.id_header] if self.id_parts else [])]

    def added_to(self, chunk: Chunk) -> Chunk:
        size = len(chunk.rows)
        columns = [pl.Series(name, [value]).new_from_index(0, size) for name, value in self.constants]
        if self.id_parts:
            parts = (pl.lit(as_text(chunk.cells[header]).str.strip_chars()) for header in self.id_parts)
            columns.append(pl.select(pl.concat_str(parts, separator="-").alias(self.id_header)).to_series())
        return replace(chunk, cells=pl.DataFrame([*chunk.cells, *columns])) if columns else chunk


def _constants(
    options: TableOptions, headers: Sequence[str], vocabulary: Vocabulary
) -> Iterator[tuple[str, str]]:
    """Of two for one field the later stands, so that a flag overrules a saved reading."""
    present = {found.field.name: header for header in headers if (found := vocabulary.meaning(header))}
    for text in reversed(options.constant):
        name, _, value = (part.strip() for part in text.partition("="))
        if not value or (meaning := vocabulary.meaning(name)) is None or meaning.unclear:
            raise InputError(
                f"--constant takes a column's standard NAME=VALUE, such as 'surface=ac', not {quoted(text)}"
            )
        if not (header := present.get(meaning.field.name)) and name not in headers:
            present[meaning.field.name] = name
            yield name, value
        elif options.must_apply("constant", text):
            raise InputError(f"--constant gives {meaning.field.name}, but so does {quoted(header or name)}")
