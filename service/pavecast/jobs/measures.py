"""Options that may be written with their unit, as in `170 in/mi`. A bare number is in the metric unit."""

import re
from typing import Annotated

import pydantic

from pavecast.fields import FIELDS, IN_MI_PER_M_KM, MM_AN_INCH, Field

_NUMBER_AND_UNIT = re.compile(r"(\d{1,9}(?:\.\d{1,20})?) ?([a-z/_ ]{1,20})", re.ASCII)
_SHORT_WORDS = {"inch": "in", "inches": "in", "mile": "mi"}
# By metric unit: the US one, and how many of it make one of the metric.
_US_UNITS = {"m/km": ("in/mi", IN_MI_PER_M_KM), "mm": ("in", 1 / MM_AN_INCH)}


def _standard_spelling(unit: str) -> str:
    """`inches per mile` and `in_mi` are `in/mi`."""
    words = (word for word in re.split("[/_ ]+", unit.strip()) if word != "per")
    return "/".join(_SHORT_WORDS.get(word, word) for word in words)


def _reader(field: Field) -> pydantic.WrapValidator:
    us_unit, per_metric = _US_UNITS[field.unit]
    in_us_units = f"{field.low * per_metric:.4g} to {field.high * per_metric:,.5g} {us_unit}"
    refusal = f"must be {field.accepted}, or {in_us_units} written with that unit"

    def read(given: object, as_number: pydantic.ValidatorFunctionWrapHandler) -> float | None:
        if isinstance(given, str) and (found := _NUMBER_AND_UNIT.fullmatch(given.strip().casefold())):
            divisor = {field.unit: 1.0, us_unit: per_metric}.get(_standard_spelling(found[2]))
            given = float(found[1]) / divisor if divisor else given
        try:
            value: float | None = as_number(given)
        except pydantic.ValidationError:
            raise ValueError(refusal) from None
        if value is not None and not field.low <= value <= field.high:
            raise ValueError(refusal)
        return value

    return pydantic.WrapValidator(read)


def _schema(field: Field) -> pydantic.WithJsonSchema:
    number = {"type": "number", "minimum": field.low, "maximum": field.high}
    text = {"type": "string", "description": f"A number with {field.unit} or {_US_UNITS[field.unit][0]}"}
    return pydantic.WithJsonSchema({"anyOf": [number, text, {"type": "null"}]})


# Each holds its value in the metric unit, within the field's bounds, or None.
IriOption = Annotated[float | None, _reader(FIELDS["iri_m_km"]), _schema(FIELDS["iri_m_km"])]
RutOption = Annotated[float | None, _reader(FIELDS["rut_mm"]), _schema(FIELDS["rut_mm"])]
TextureOption = Annotated[float | None, _reader(FIELDS["texture_mm"]), _schema(FIELDS["texture_mm"])]
