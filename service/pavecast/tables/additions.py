"""Columns that are added to a table before it is read: constants, and an id joined from several columns.

The exports of the US Federal Highway Administration are known by their headers, and need no options.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import polars as pl

from pavecast.errors import InputError, quoted
from pavecast.tables.cells.text import as_text
from pavecast.tables.headers import Vocabulary, squashed, unique_names, vocabulary_of
from pavecast.tables.layout import Wanted
from pavecast.tables.options import TableOptions
from pavecast.tables.sources.source import Chunk, Damage


class _Export(NamedTuple):
    """A table with all the `signs` has some of these `columns`. `item` names what a row holds."""

    title: str
    signs: tuple[str, ...]
    columns: dict[str, str]
    item: str | None = None


_HPMS_PLACE = {
    "RouteID": "road",
    "BeginPoint": "start chainage_mi",
    "Begin_Poin": "start chainage_mi",
    "EndPoint": "end chainage_mi",
    "SectionLength": "length_mi",
}
_EXPORTS = (
    _Export("an InfoPave export", ("STATE_CODE", "SHRP_ID"), {"STATE_CODE": "id", "SHRP_ID": "id"}),
    _Export(
        "an HPMS submittal",
        ("RouteID", "EndPoint", "DataItem", "ValueNumeric"),
        _HPMS_PLACE | {"ValueNumeric": "iri_in_mi", "ValueDate": "survey_date"},
        item="DataItem",
    ),
    _Export(
        "an HPMS extract",
        ("RouteID", "EndPoint", "IRI_VN"),
        _HPMS_PLACE | {"IRI_VN": "iri_in_mi", "AADT_VN": "aadt"},
    ),
    # Without its year column, these headers could be any agency's, in any units.
    _Export(
        "an HPMS extract",
        ("YearRecord", "RouteID", "BeginPoint", "EndPoint", "IRI"),
        _HPMS_PLACE | {"IRI": "iri_in_mi"},
    ),
)


@dataclass(frozen=True)
class Additions:
    """`constants` and `id_header` are the new columns' headers. `id_parts` and `item` are the table's own."""

    constants: tuple[tuple[str, str], ...] = ()
    id_header: str = ""
    id_parts: tuple[str, ...] = ()
    item: str | None = None
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, headers: Sequence[str], wanted: Wanted, options: TableOptions) -> tuple[Self, TableOptions]:
        """With the options that read the table, once it has these columns."""
        vocabulary = vocabulary_of(wanted.fields, options.column)
        by_key = {squashed(header): header for header in headers}
        by_code = {_code(header): header for header in headers}
        export = next((one for one in _EXPORTS if all(_code(sign) in by_code for sign in one.signs)), None)
        known = _export_mappings(export, by_code, vocabulary) if export else {}
        mappings = known | vocabulary.mappings
        additions = cls(constants=_constants(options.constant, headers, vocabulary))
        if export and known:
            read = ", ".join(f"{quoted(header)} as {name.split()[-1]}" for header, name in known.items())
            item = by_code[_code(export.item)] if export.item else None
            additions = replace(additions, item=item, notes=(f"Read as {export.title}: {read}",))
        parts = [header for header, name in mappings.items() if name == "id" and squashed(header) in by_key]
        if len(parts) > 1:
            (id_header,) = unique_names(["id"], headers)
            additions = replace(
                additions, id_header=id_header, id_parts=tuple(by_key[squashed(x)] for x in parts)
            )
            mappings |= dict.fromkeys(parts, "") | {id_header: "id"}
        column = tuple(f"{header}={name}" for header, name in mappings.items())
        return additions, options.model_copy(
            update={"column": column}
        ) if known or additions.id_parts else options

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


def _code(header: str) -> str:
    """Editions of an export differ in case and underscores."""
    return "".join(filter(str.isalnum, header)).lower()


def _export_mappings(export: _Export, by_code: dict[str, str], vocabulary: Vocabulary) -> dict[str, str]:
    """Less those that the user has settled, and those whose field the table has under a usual name."""
    own = {_code(header) for header in export.columns}
    others = (vocabulary.meaning(header) for key, header in by_code.items() if key not in own)
    taken = {meaning.field.name for meaning in others if meaning}
    return {
        header: name
        for spelt, name in export.columns.items()
        if (header := by_code.get(_code(spelt))) and not vocabulary.is_mapped(header)
        if (meaning := vocabulary.meaning(name)) and meaning.field.name not in taken
    }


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
