"""Columns that are added to a table before it is read: constants, and an id joined from several columns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import polars as pl

from pavecast.errors import InputError, quoted
from pavecast.tables.cells.text import as_text
from pavecast.tables.headers.vocabulary import Vocabulary, squashed, unique_names
from pavecast.tables.sources.source import Chunk, Damage


@dataclass(frozen=True)
class Additions:
    """`constants` and `id_header` are the new columns' headers. `id_parts` and `item` are the table's own."""

    constants: tuple[tuple[str, str], ...]
    id_header: str
    id_parts: tuple[str, ...]
    item: str | None

    @classmethod
    def of(
        cls, headers: Sequence[str], vocabulary: Vocabulary, constants: Sequence[str], item: str | None
    ) -> Self:
        spelt = {squashed(header): header for header in headers}
        ids = (squashed(header) for header, name in vocabulary.mappings.items() if name == "id")
        parts = tuple(spelt[key] for key in ids if key in spelt)
        (id_header,) = unique_names(["id"], headers)
        return cls(_constants(constants, headers, vocabulary), id_header, parts * (len(parts) > 1), item)

    @property
    def mappings(self) -> dict[str, str]:
        return dict.fromkeys(self.id_parts, "") | ({self.id_header: "id"} if self.id_parts else {})

    @property
    def headers(self) -> list[str]:
        return [*(name for name, _ in self.constants), *([self.id_header] if self.id_parts else [])]

    @property
    def sources(self) -> list[str]:
        return [*self.id_parts, *([self.item] if self.item else [])]

    def added_to(self, chunk: Chunk) -> Chunk:
        size = len(chunk.rows)
        columns = [pl.Series(name, [value]).new_from_index(0, size) for name, value in self.constants]
        if self.id_parts:
            parts = (pl.lit(as_text(chunk.cells[header]).str.strip_chars()) for header in self.id_parts)
            columns.append(pl.select(pl.concat_str(parts, separator="-").alias(self.id_header)).to_series())
        if self.item:
            is_iri = as_text(chunk.cells[self.item]).str.strip_chars().str.to_uppercase() == "IRI"
            chunk = chunk.marked(~is_iri.fill_null(False).to_numpy(), Damage.OTHER_ITEM)
        return replace(chunk, cells=pl.DataFrame([*chunk.cells, *columns])) if columns else chunk


def _constants(
    given: Sequence[str], headers: Sequence[str], vocabulary: Vocabulary
) -> tuple[tuple[str, str], ...]:
    present = {found.field.name: header for header in headers if (found := vocabulary.meaning(header))}
    constants = []
    for text in given:
        name, _, value = (part.strip() for part in text.partition("="))
        if not value or (meaning := vocabulary.meaning(name)) is None or meaning.unclear:
            raise InputError(
                f"--constant takes a column's standard NAME=VALUE, such as 'surface=ac', not {quoted(text)}"
            )
        if (header := present.get(meaning.field.name)) or name in headers:
            raise InputError(f"--constant gives {meaning.field.name}, but so does {quoted(header or name)}")
        present[meaning.field.name] = name
        constants.append((name, value))
    return tuple(constants)
