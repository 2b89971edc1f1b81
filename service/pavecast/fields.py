"""The one table of input fields. It drives pydantic, the column checks, OpenAPI and the docs."""

import re
import unicodedata
from dataclasses import dataclass, replace
from typing import Literal, Self

# No paved road is smoother, and the IRI scale ends about where a track stops being drivable.
IRI_MIN_M_KM = 0.1
IRI_MAX_M_KM = 30.0
IN_MI_PER_M_KM = 63.36
KM_A_MILE = 1.609344
MM_AN_INCH = 25.4
MAX_FORECAST_YEARS = 50
DAYS_A_YEAR = 365.25
LARGEST_NUMBER = 1e15


@dataclass(frozen=True, slots=True)
class Field:
    """A column in its standard unit. Bounds are inclusive; a date is held as days since 1970-01-01."""

    name: str
    kind: Literal["number", "integer", "text", "date"]
    description: str
    unit: str = ""
    low: float = -LARGEST_NUMBER
    high: float = LARGEST_NUMBER
    spellings: tuple[str, ...] = ()
    # For a text field: the only values that a given model takes.
    choices: tuple[str, ...] = ()
    choices_are_format_1: bool = False
    required: bool = False
    # Where a table may lack it, but the user must know: what follows from that, in words after "so".
    expected: str = ""
    # Its values only tell rows apart, so text that names no number gets a number of its own.
    is_key: bool = False

    def as_required(self) -> Self:
        return replace(self, required=True)

    def one_of(self, choices: tuple[str, ...], bundle_format: int = 2) -> Self:
        return replace(self, choices=choices, choices_are_format_1=bundle_format == 1)

    def code_of(self, text: str) -> int:
        """The place of the choice that a text names, however it is spelt; -1 if it names none."""
        if text in self.choices:
            return self.choices.index(text)
        name = format_1_name(text) if self.choices_are_format_1 else standard_choice(text)
        return self.choices.index(name) if name in self.choices else -1

    @property
    def accepted(self) -> str:
        """What the field takes, in words that follow "must be"."""
        if self.choices:
            return "one of " + ", ".join(self.choices)
        if self.kind == "text":
            return "text"
        if self.kind == "date":
            return "a date from 1900 to 2199, as YYYY-MM-DD"
        noun = "a whole number" if self.kind == "integer" else "a number"
        if self.high == LARGEST_NUMBER:
            return noun
        return f"{noun} from {self.low:,.12g} to {self.high:,.12g} {self.unit}".rstrip()


def _iri(name: str, description: str, spellings: tuple[str, ...] = ()) -> Field:
    return Field(name, "number", description, "m/km", IRI_MIN_M_KM, IRI_MAX_M_KM, spellings)


def _percent(name: str, description: str, spellings: tuple[str, ...] = ()) -> Field:
    return Field(name, "number", description, "%", 0, 100, spellings)


_TABLE = (
    Field("id", "text", "Your name for the section; it comes back unchanged", spellings=("section_id",)),
    Field("site", "text", "A group of neighbouring sections, kept together in validation"),
    Field("surface", "text", "The top layer", spellings=("surface_type", "pavement_type")),
    Field("age_years", "number", "Time since the last surfacing", "years", 0, 100, ("age", "pavement_age")),
    Field("cumulative_esal", "number", "Load on the lane since the last surfacing", "ESALs", 0, 1e10),
    Field("annual_esal", "number", "Load on the lane in a year", "ESALs a year", 0, 1e8, ("yearly_esal",)),
    Field("aadt", "number", "Annual average daily traffic, both directions", "vehicles a day", 0, 1e6),
    _percent("truck_percent", "Trucks in `aadt`; required with it", ("trucks", "percent_trucks")),
    Field(
        "esal_per_truck",
        "number",
        "The truck factor; required with `aadt`",
        "ESALs",
        0,
        50,
        ("truck_factor",),
    ),
    _percent("direction_percent", "Share of `aadt` in this direction; 50 if not given"),
    _percent("lane_percent", "Share of this direction's trucks in this lane; 100 if not given"),
    _iri("iri_m_km", "Measured roughness", ("iri", "roughness")),
    Field("survey_date", "date", "The day of the measurement", low=-25567, high=84005),
    Field("length_km", "number", "Length of the section", "km", 0, 10_000, ("length",)),
    Field("traffic_growth_percent", "number", "Growth of the yearly load", "% a year", -50, 50),
    Field("road", "text", "The road's name", spellings=("route", "highway")),
    Field("direction", "integer", "1 with the chainage, -1 against it", low=-1, high=1, spellings=("dir",)),
    Field("chainage_km", "number", "Where the section starts", "km", 0, 20_000, ("chainage",)),
    Field("lane", "integer", "The lane's number", low=0, high=99, spellings=("lane_no", "lane_number")),
    Field("lat", "number", "Latitude", "degrees", -90, 90, ("latitude",)),
    Field("lon", "number", "Longitude", "degrees", -180, 180, ("longitude", "lng")),
    Field("rut_mm", "number", "Rut depth", "mm", 0, 200, ("rut", "rutting", "rut_depth")),
    Field("crack_index", "number", "Crack index; 10 is uncracked", low=0, high=10, spellings=("ci",)),
    _percent("crack_pct", "Cracked area", ("cracking", "crack_area")),
    _percent("ravelling_pct", "Ravelled area", ("ravelling", "raveling")),
    Field("texture_mm", "number", "Texture depth", "mm", 0, 20, ("texture",)),
    Field("psi", "number", "Present serviceability index", low=0, high=5),
    Field("pcr", "number", "Pavement condition rating", low=0, high=100),
)
FIELDS = {field.name: field for field in _TABLE}
NAME_OF_SPELLING = {spelling: field.name for field in _TABLE for spelling in field.spellings}
# With `survey_date`, it stands for `age_years`.
SURFACING_DATE = Field("surfacing_date", "date", "The day of the last surfacing", low=-25567, high=84005)
LANE_INDICES = ("iri_m_km", "rut_mm", "crack_index", "crack_pct", "ravelling_pct", "texture_mm", "psi", "pcr")

_CHOICE_SPELLINGS = {
    "asphalt": "ac",
    "asphalt_concrete": "ac",
    "hma": "ac",
    "chipseal": "chip_seal",
    "double_bituminous_surface_treatment": "dbst",
}


# Inputs of a model's systems that are worked out from other columns.
DERIVED_FIELDS = {
    field.name: field
    for field in (
        Field("trucks_in_aadt", "number", "`aadt` times the share of trucks", "trucks a day"),
        Field("own_trend_percent", "number", "How much faster than usual a section has grown", "% a year"),
    )
}


def field_named(name: str) -> Field:
    """The standard field, or a plain number for a model's own extra input."""
    return (
        FIELDS.get(name) or DERIVED_FIELDS.get(name) or Field(name, "number", "An extra input of this model")
    )


def words_in(text: str) -> list[str]:
    """Runs of letters and digits. Many scripts write vowels as marks, which count as neither."""
    if text.isascii():
        return re.findall(r"[A-Za-z0-9]+", text)
    return "".join(x if x.isalnum() or unicodedata.category(x)[0] == "M" else " " for x in text).split()


def plain_name(text: str) -> str:
    """Lower case with underscores, so that ` Chip Seal` and `chip-seal` are one name."""
    return "_".join(words_in(unicodedata.normalize("NFC", text.casefold())))


def standard_choice(text: str) -> str:
    """The standard spelling of a value such as a surface. A closing sign is part of it, as in `AC+`."""
    name, sign = plain_name(text), re.search(r"[+-]*$", text.rstrip()[-3:])
    return _CHOICE_SPELLINGS.get(name, name) + (sign[0] if sign and name else "")


def format_1_name(text: str) -> str:
    """A name as a bundle of format 1 holds it: without its marks and signs."""
    name = re.sub(r"[\W_]+", "_", text.casefold()).strip("_")
    return _CHOICE_SPELLINGS.get(name, name)
