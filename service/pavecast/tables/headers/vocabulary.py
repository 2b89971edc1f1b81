"""What a header says: a field, a unit, a lane, and the start or end of a section."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

from pavecast.errors import InputError, quoted
from pavecast.fields import FIELDS, LANE_INDICES, SURFACING_DATE, Field, format_1_name
from pavecast.tables.headers.words import Lane, spellings_of, split_lane, squashed, unit_named_in, words_of
from pavecast.units import BUMP_INTEGRATOR, Unit, stem_of, units_of

# Beside each field's own name and spellings.
_STEMS = {
    "id": ("section", "segment id", "segment", "link id", "section no", "section code", "section name"),
    "site": ("site id",),
    "surface": ("surfacing type", "pavement surface"),
    "age_years": ("surface age",),
    "cumulative_esal": (
        "cumulative esals",
        "cum esal",
        "cum esals",
        "total esal",
        "total esals",
        "cesal",
        "traffic to date",
        "esals to date",
    ),
    "annual_esal": ("annual esals", "yearly esals", "esal/year", "esals/year", "esals/yr", "yesal"),
    "truck_percent": ("truck share", "% trucks", "% truck", "heavy vehicles", "hgv"),
    "esal_per_truck": ("esals per truck", "vehicle damage factor", "vdf"),
    "direction_percent": ("direction share", "directional split", "direction factor"),
    "lane_percent": ("lane share", "lane factor"),
    "iri_m_km": (
        "international roughness index",
        "roughness iri",
        "last iri",
        "current iri",
        "mri",
        "mean roughness index",
    ),
    "survey_date": ("date of survey", "date surveyed", "inspection date", "survey year", "visit date"),
    "surfacing_date": (
        *("date of surfacing", "last surfacing", "last surfaced", "resurfacing date", "construction date"),
        *("last overlay", "date of last overlay", "overlay date", "date of last surfacing"),
        *("last surfacing date", "surfacing year", "year surfaced", "construction year", "year built"),
    ),
    "length_km": ("section length", "segment length", "project length"),
    "traffic_growth_percent": ("growth", "growth rate", "traffic growth rate"),
    "road": ("road name", "road no", "road number", "road id", "route id", "nh number", "nh no"),
    "chainage_km": ("ch",),
    "crack_pct": ("cracks", "cracked area"),
    "ravelling_pct": ("ravelling area", "raveling area", "ravelled area"),
}
# These are published in several scales, so the name alone does not say which.
_UNSCALED = {"cesal", "yesal", "cost", "unitcost"}
_BARE_LOADS = {"esal", "esals"}
# Without a unit, these name something else: a share's stem is also a column of its own.
_NEED_A_UNIT = {"direction_percent": "direction", "lane_percent": "lane"}
_ROUGHNESS_METERS = ("bi", "bumpintegrator", "naasra")
_ENDS: dict[str, Literal["start", "end"]] = {
    "start": "start",
    "from": "start",
    "begin": "start",
    "end": "end",
    "to": "end",
}
_HAVE_ENDS = {"chainage_km", "lat", "lon"}

_BRACKET = re.compile(r"[(\[\uff08]")
_YEAR = re.compile(r"(19|20)\d\d\W*")


class Meaning(NamedTuple):
    """`unit` is None where the header names none. An `unclear` one names a unit that cannot be trusted."""

    field: Field
    unit: Unit | None = None
    end: Literal["start", "end"] | None = None
    unclear: bool = False
    mapped: bool = False
    # The header names a year too, as in `IRI 2024`.
    dated: bool = False


def needs_its_unit(field: Field) -> bool:
    return squashed(stem_of(field)) in _UNSCALED


def header_of(mapping: str) -> str:
    return mapping.rpartition("=")[0].strip()


class Vocabulary:
    """Every header that is understood: the standard fields, a job's own, and the user's mappings."""

    def __init__(self, fields: Sequence[Field] = (), mappings: Sequence[str] = ()) -> None:
        self.fields = {**FIELDS, SURFACING_DATE.name: SURFACING_DATE} | {
            field.name: field for field in fields
        }
        self._known: dict[str, Meaning] = {}
        for field in self.fields.values():
            self._learn(field)
        self._known |= {squashed(f.name): Meaning(f, units_of(f)[0]) for f in self.fields.values()}
        self.unit_words = {
            spelling for f in self.fields.values() for unit in units_of(f) for spelling in spellings_of(unit)
        }
        self.mappings = dict(map(self._parse_mapping, mappings))
        self._mapped = {
            squashed(split_lane(header)[1] or header): name for header, name in self.mappings.items()
        }

    def _learn(self, field: Field) -> None:
        units = [(spelling, unit) for unit in units_of(field) for spelling in spellings_of(unit)]
        stems = (stem_of(field), *field.spellings, *_STEMS.get(field.name, ()))
        for stem in map(squashed, stems):
            if stem != _NEED_A_UNIT.get(field.name):
                self._known.setdefault(stem, Meaning(field, unclear=stem in _UNSCALED))
            for spelling, unit in units:
                # IRI in mm/km is a thousand times IRI to some, and a bump integrator's value to others.
                unclear = unit is BUMP_INTEGRATOR and (stem, spelling) == ("iri", "mmkm")
                self._known.setdefault(stem + spelling, Meaning(field, unit, unclear=unclear))
        for spelling in spellings_of(units_of(field)[0]):
            self._known.setdefault(squashed(field.name) + spelling, Meaning(field, units_of(field)[0]))

    def _parse_mapping(self, mapping: str) -> tuple[str, str]:
        header, equals, name = (part.strip() for part in mapping.rpartition("="))
        if not equals or not header:
            raise InputError(
                f"--column takes HEADER=NAME, such as 'Chainage=chainage_m', not {quoted(mapping)}"
            )
        meaning = self._look_up(split_lane(name)[1])
        if name and (meaning is None or meaning.unclear):
            raise InputError(
                f"--column takes HEADER=NAME, and {quoted(name)} does not say what a column holds; "
                f"use one of {', '.join(self.fields)}, or one with another unit, such as iri_in_mi"
            )
        return header, name

    def field_mapped_by(self, mapping: str) -> str | None:
        """None if the mapping's name is blank, or is not one of this vocabulary's."""
        meaning = self._look_up(split_lane(mapping.rpartition("=")[2].strip())[1])
        return meaning and meaning.field.name

    def lane_and_label(self, header: str) -> tuple[Lane | None, str]:
        """The lane in a header, or in the name that it is mapped to, and what is left of it."""
        mapped_lane, label = split_lane(self._mapped.get(squashed(header), ""))
        if mapped_lane:
            return mapped_lane, label
        return (None, header) if squashed(header) in self._known else split_lane(header)

    def is_mapped(self, header: str) -> bool:
        return squashed(header) in self._mapped

    def meaning(self, header: str) -> Meaning | None:
        """Of a header with no lane in it."""
        if not self.is_mapped(header):
            return self._look_up(header)
        meaning = self._look_up(self._mapped[squashed(header)])
        if meaning is None:
            return None
        end = meaning.end or (_end_in(words_of(header)) if meaning.field.name in _HAVE_ENDS else None)
        # A name such as `iri` or `cumulative_esal` states no unit, and so leaves the header's in force.
        stated = meaning.unit if meaning.unit and meaning.unit.suffix else None
        unit = stated or unit_named_in(header, meaning.field) or meaning.unit
        return meaning._replace(unit=unit, end=end, mapped=True)

    def _look_up(self, header: str) -> Meaning | None:
        text = squashed(header)
        if found := self._known.get(text):
            return found
        if text.startswith(_ROUGHNESS_METERS) and (found := self._known.get("roughness" + text)):
            return found
        if text in _BARE_LOADS:
            return Meaning(self.fields["cumulative_esal"], unclear=True)
        words = words_of(header)
        if not text.isascii() and (found := self._known.get(squashed(format_1_name(header)))):
            # A further input of a format-1 bundle, whose name lost its vowels.
            return found
        undated = [word for word in words if not _YEAR.fullmatch(word)]
        # Traffic or age with a year beside it may be a forecast, but a condition was measured then.
        if (found := self._known.get("".join(undated))) and found.field.name in LANE_INDICES:
            return found._replace(dated=True)
        if end := _end_in(words):
            rest = "".join(word for word in words if word not in _ENDS)
            found = self._known.get(rest) or (self._known.get("chainage" + rest) if rest else None)
            if found and found.field.name in _HAVE_ENDS:
                return found._replace(end=end)
        name, *remark = _BRACKET.split(header, maxsplit=1)
        if remark and (found := self._look_up(name)):
            # A year in brackets is a remark. Anything else beside a measure may be its unit.
            has_unit = found.field.kind == "number" and bool(found.field.unit)
            return found._replace(unclear=found.unclear or (has_unit and not _YEAR.fullmatch(remark[0])))
        return None


def _end_in(words: Sequence[str]) -> Literal["start", "end"] | None:
    return next((_ENDS[word] for word in words if word in _ENDS), None)


vocabulary_of = lru_cache(maxsize=32)(Vocabulary)
