"""The units that a header, an option or a result can be in."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from pavecast.columns import Floats, Mask
from pavecast.fields import DAYS_A_YEAR, IN_MI_PER_M_KM, KM_A_MILE, MM_AN_INCH, Field
from pavecast.words import column_in_words


@dataclass(frozen=True, slots=True)
class Unit:
    """`suffix` ends a column's name, as in `chainage_m`; `spellings` are what else a header may say."""

    suffix: str
    spellings: tuple[str, ...] = ()
    # Kept apart so that 247310 m is exactly 247.31 km.
    times: float = 1
    per: float = 1
    formula: Callable[[Floats], Floats] | None = None
    is_us: bool = False

    def to_standard(self, values: Floats) -> Floats:
        if self.formula is None and self.times == self.per:
            return values
        with np.errstate(over="ignore"):
            return self.formula(values) if self.formula else values * self.times / self.per

    @property
    def per_standard(self) -> float:
        """How many of it make one of the standard unit. It must have no formula."""
        return self.per / self.times


def iri_from_bump_integrator(mm_km: Floats) -> Floats:
    """BI = 630 IRI^1.12. A negative value stays negative, and so fails its row."""
    iri_m_km: Floats = np.sign(mm_km) * (np.abs(mm_km) / 630) ** (1 / 1.12)
    return iri_m_km


def iri_from_naasra(counts_km: Floats) -> Floats:
    return (counts_km + 1.27) / 26.49


BUMP_INTEGRATOR = Unit(
    "bi_mm_km", ("mm/km", "bi", "bump integrator", "bump integrator mm/km"), formula=iri_from_bump_integrator
)
METRES = Unit("m", ("metres", "meters", "metre", "meter"), per=1000)
FRACTION = Unit("fraction", ("ratio", "proportion"), times=100)
_PERCENT = ("%", "pct", "percentage")
_CURRENCIES = ("usd", "eur", "gbp", "inr", "aud", "cad", "nzd", "zar", "rs")
_LOADS = (
    Unit("", ("esal", "esals", "axles", "esal/year", "esals/year", "esals/yr", "/year", "/yr")),
    Unit("1e3", ("thousands", "thousand", "10^3", "x10^3", "x1000", "1000s"), times=1e3),
    Unit("1e4", ("10^4", "x10^4", "10^4 axles", "10^4 axles/lane", "10^4 esal", "10^4 esals"), times=1e4),
    Unit("1e6", ("millions", "million", "10^6", "x10^6", "msa", "million esals"), times=1e6),
)


def _priced(*lengths: str) -> tuple[str, ...]:
    """As in `USD/km` or `per km (USD)`. A plan has one currency, so its name changes nothing."""
    pairs = [(length, money) for length in lengths for money in _CURRENCIES]
    return (*lengths, *(f"{a} {b}" for pair in pairs for a, b in (pair, pair[::-1])))


# By the field's standard unit, which comes first.
_UNITS = {
    "m/km": (
        Unit("m_km", ("mm/m",)),
        Unit(
            "in_mi",
            ("in/mile", "inches/mile", "inch/mile", "inches/mi", "inch/mi"),
            per=IN_MI_PER_M_KM,
            is_us=True,
        ),
        BUMP_INTEGRATOR,
        Unit("naasra", ("naasra counts", "naasra counts/km", "counts/km"), formula=iri_from_naasra),
    ),
    "years": (
        Unit("years", ("year", "yrs", "yr", "y")),
        Unit("months", ("month", "mo"), per=12),
        Unit("days", per=DAYS_A_YEAR),
    ),
    "km": (
        Unit("km", ("kms", "kilometres", "kilometers", "km+m")),
        METRES,
        Unit("mi", ("mile", "miles"), times=KM_A_MILE, is_us=True),
        Unit("ft", ("feet",), times=KM_A_MILE, per=5280, is_us=True),
        Unit("10m", ("decametres",), per=100),
    ),
    "mm": (
        Unit("mm", ("millimetres", "millimeters")),
        Unit("in", ("inch", "inches"), times=MM_AN_INCH, is_us=True),
        Unit("cm", times=10),
    ),
    "%": (Unit("percent", (*_PERCENT, "% area", "area %", "% aadt")), FRACTION),
    "% a year": (Unit("percent", (*_PERCENT, "%/year", "%/yr", "% a year", "% pa")), FRACTION),
    "a km": (
        Unit("km", _priced("km", "kilometre", "kilometer")),
        Unit("mi", _priced("mi", "mile"), per=KM_A_MILE, is_us=True),
    ),
    "ESALs": _LOADS,
    "ESALs a year": _LOADS,
    "vehicles a day": (Unit("", ("vpd", "veh/day", "vehicles/day", "vehicles", "vehicles a day")),),
    "degrees": (Unit("", ("deg", "degrees", "dd", "decimal degrees", "wgs84")),),
}
_NO_UNIT = (Unit(""),)
# Years and chances are named after an index, but are not in its unit.
_METRIC_COLUMN = re.compile(r"(?!years_to_|probability_)(.+?)_(m_km|per_km|km|mm)((?:_low|_high)?(?:_y\d+)?)")
_UNIT_OF_ENDING = {"m_km": "m/km", "per_km": "a km", "km": "km", "mm": "mm"}
# A programme's benefit is an IRI times a length.
_BENEFITS = ("benefit", "benefit_per_million")


def units_of(field: Field) -> tuple[Unit, ...]:
    return _UNITS.get(field.unit, _NO_UNIT) if field.kind == "number" else _NO_UNIT


def us_unit_for(metric: str) -> Unit:
    """The usual one in place of a field's standard unit."""
    return next(unit for unit in _UNITS[metric] if unit.is_us)


def us_column(name: str) -> tuple[str, float]:
    """A result column's name in US units, and what its values are multiplied by."""
    if name in _BENEFITS:
        return f"us_{name}", us_unit_for("m/km").per_standard * us_unit_for("km").per_standard
    if not (found := _METRIC_COLUMN.fullmatch(name)):
        return name, 1.0
    stem, ending, rest = found.groups()
    unit = us_unit_for(_UNIT_OF_ENDING[ending])
    return f"{stem}_{'per_' * (ending == 'per_km')}{unit.suffix}{rest}", unit.per_standard


def stem_of(field: Field) -> str:
    """The field's name without its unit."""
    if not (suffix := units_of(field)[0].suffix):
        return field.name
    return field.name.removesuffix(f"_{suffix}").removesuffix("_pct")


def name_in(field: Field, unit: Unit) -> str:
    """The column name that says both the field and the unit."""
    return field.name if unit == units_of(field)[0] else f"{stem_of(field)}_{unit.suffix}"


def unit_in_words(field: Field, unit: Unit) -> str:
    if unit is units_of(field)[0]:
        return field.unit
    if field.unit == "a km":
        return "a mile"
    return {"in_mi": "in/mi", "bi_mm_km": "BI mm/km"}.get(unit.suffix) or (
        f"{unit.suffix} {field.unit}" if unit in _LOADS else unit.suffix
    )


def reading_in_words(field: Field, unit: Unit | None) -> str:
    """Such as "chainage (m)"."""
    noun = column_in_words(field.name, stem_of(field).removesuffix("_per"))
    return f"{noun} ({unit_in_words(field, unit)})" if unit and field.unit else noun


def in_unit(field: Field, unit: Unit) -> Field:
    """The field with its bounds as the user would write them, for a message."""
    bounds = np.array([field.low, field.high])
    if unit.formula is None:
        bounds = bounds * unit.per_standard
    else:
        written = np.geomspace(0.01, 1e6, 2000)
        bounds = np.interp(bounds, unit.formula(written), written)
    low, high = (float(f"{bound:.5g}") for bound in bounds)
    return replace(field, low=low, high=high, unit=unit_in_words(field, unit))


def is_possible(field: Field, unit: Unit, values: Floats) -> Mask:
    standard = unit.to_standard(values)
    return (standard >= field.low) & (standard <= field.high)
