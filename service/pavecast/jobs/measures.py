"""Options that may be written with their unit, as in `170 in/mi`. A bare number is in the metric unit."""

import re
from typing import Annotated

import pydantic

from pavecast.fields import FIELDS, Field
from pavecast.units import in_unit, units_of, us_unit_for

_NUMBER_AND_UNIT = re.compile(r"(\d{1,9}(?:\.\d{1,20})?) ?([a-z/_ ]{1,20})", re.ASCII)


def _letters(unit: str) -> str:
    """`in per mile` and `in/mile` are spelt alike."""
    return "".join(word for word in re.split("[/_ ]+", unit) if word != "per")


def _reader(field: Field) -> pydantic.WrapValidator:
    us = in_unit(field, us_unit_for(field.unit))
    refusal = f"must be {field.accepted}, or {us.low:g} to {us.high:,g} {us.unit} written with that unit"
    per_metric = {
        _letters(spelling): unit.per_standard
        for unit in units_of(field)
        if unit.formula is None
        for spelling in (unit.suffix, *unit.spellings)
    }

    def read(given: object, as_number: pydantic.ValidatorFunctionWrapHandler) -> float | None:
        if isinstance(given, str) and (found := _NUMBER_AND_UNIT.fullmatch(given.strip().casefold())):
            divisor = per_metric.get(_letters(found[2]))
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
    us = in_unit(field, us_unit_for(field.unit))
    text = {"type": "string", "description": f"A number with {field.unit} or {us.unit}"}
    return pydantic.WithJsonSchema({"anyOf": [number, text, {"type": "null"}]})


# Each holds its value in the metric unit, within the field's bounds, or None.
IriOption = Annotated[float | None, _reader(FIELDS["iri_m_km"]), _schema(FIELDS["iri_m_km"])]
RutOption = Annotated[float | None, _reader(FIELDS["rut_mm"]), _schema(FIELDS["rut_mm"])]
TextureOption = Annotated[float | None, _reader(FIELDS["texture_mm"]), _schema(FIELDS["texture_mm"])]
