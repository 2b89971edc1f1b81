"""The US Federal Highway Administration's exports. Each is a reading that ships, found by its headers."""

from collections.abc import Sequence
from typing import NamedTuple

from pavecast.errors import quoted
from pavecast.tables.headers.vocabulary import Vocabulary


class Export(NamedTuple):
    """A table with all the `signs` among its headers is read with these options, as if a user gave them."""

    title: str
    signs: tuple[str, ...]
    mappings: dict[str, str]
    only: tuple[str, ...] = ()

    @property
    def notes(self) -> list[str]:
        read = ", ".join(f"{quoted(header)} as {name.split()[-1]}" for header, name in self.mappings.items())
        return [f"Read as {self.title}: {read}"] if read else []


_HPMS_PLACE = {
    "RouteID": "road",
    "BeginPoint": "start chainage_mi",
    "Begin_Poin": "start chainage_mi",
    "EndPoint": "end chainage_mi",
    "SectionLength": "length_mi",
}
_EXPORTS = (
    Export("an InfoPave export", ("STATE_CODE", "SHRP_ID"), {"STATE_CODE": "id", "SHRP_ID": "id"}),
    Export(
        "an HPMS submittal",
        ("RouteID", "EndPoint", "DataItem", "ValueNumeric"),
        _HPMS_PLACE | {"ValueNumeric": "iri_in_mi", "ValueDate": "survey_date"},
        only=("DataItem=IRI",),
    ),
    Export(
        "an HPMS extract",
        ("RouteID", "EndPoint", "IRI_VN"),
        _HPMS_PLACE | {"IRI_VN": "iri_in_mi", "AADT_VN": "aadt"},
    ),
    # Without its year column, these headers could be any agency's, in any units.
    Export(
        "an HPMS extract",
        ("YearRecord", "RouteID", "BeginPoint", "EndPoint", "IRI"),
        _HPMS_PLACE | {"IRI": "iri_in_mi"},
    ),
    Export("any other table", (), {}),
)


def export_with(headers: Sequence[str], vocabulary: Vocabulary) -> Export:
    """In the table's own spelling, less what the user has mapped or the table has under a usual name."""
    spelt = {_code(header): header for header in headers}
    export = next(one for one in _EXPORTS if all(_code(sign) in spelt for sign in one.signs))
    others = (spelt[code] for code in spelt.keys() - set(map(_code, export.mappings)))
    taken = {meaning.field.name for meaning in map(vocabulary.meaning, others) if meaning}
    mappings = {
        header: name
        for usual, name in export.mappings.items()
        if (header := spelt.get(_code(usual))) and not vocabulary.is_mapped(header)
        if (meaning := vocabulary.meaning(name)) and meaning.field.name not in taken
    }
    only = (choice.partition("=") for choice in export.only)
    return export._replace(mappings=mappings, only=tuple(f"{spelt[_code(x)]}={text}" for x, _, text in only))


def _code(header: str) -> str:
    """Editions of an export differ in case and underscores."""
    return "".join(filter(str.isalnum, header)).lower()
