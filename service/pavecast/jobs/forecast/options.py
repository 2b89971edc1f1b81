"""The options of a forecast, and the fields that a row adds to those of `iri`."""

from typing import Any

import pydantic
from pydantic_core import PydanticCustomError

from pavecast.errors import InputError
from pavecast.fields import FIELDS, IRI_MAX_M_KM, IRI_MIN_M_KM, MAX_FORECAST_YEARS, Field
from pavecast.jobs.contract import Options
from pavecast.jobs.forecast.conditions import BANDS_ACCEPTED, Bands

TRAFFIC_GROWTH = FIELDS["traffic_growth_percent"]
TREATMENT_YEAR = Field(
    "treatment_year", "integer", "A planned treatment, counted from year 0", "years", 1, MAX_FORECAST_YEARS
)
TRIGGER = Field(
    "trigger_iri_m_km", "number", "Treat whenever roughness reaches this", "m/km", IRI_MIN_M_KM, IRI_MAX_M_KM
)
TREATED_IRI = Field(
    "treated_iri_m_km", "number", "Roughness just after a treatment", "m/km", IRI_MIN_M_KM, IRI_MAX_M_KM
)
TREATED_SURFACE = Field("treated_surface", "text", "The top layer after a treatment; unchanged if not given")


def _default_for(field: Field) -> Any:
    """An option that stands in for the field of the same name."""
    unit = f" ({field.unit})" if field.unit else ""
    description = f"{field.description}{unit}. A row's own value comes first."
    if field.kind == "text":
        return pydantic.Field(None, description=description)
    return pydantic.Field(None, ge=field.low, le=field.high, description=description)


class ForecastOptions(Options):
    years: int = pydantic.Field(10, ge=1, le=MAX_FORECAST_YEARS, description="How many years to forecast.")
    threshold: float | None = pydantic.Field(
        None, ge=IRI_MIN_M_KM, le=IRI_MAX_M_KM, description="Say when each section reaches this IRI, in m/km."
    )
    start_year: int | None = pydantic.Field(
        None,
        ge=1900,
        le=2199,
        description="Make year 0 the first day of this year, for rows with a survey_date. "
        "Without it, year 0 is each row's own survey.",
    )
    bands: str | None = pydantic.Field(
        None, description=f"Condition bands: {BANDS_ACCEPTED}. If not given, the model's own, if it has any."
    )
    by: str | None = pydantic.Field(
        None, min_length=1, description="Give the network summary for each value of this column."
    )
    traffic_growth_percent: float | None = _default_for(TRAFFIC_GROWTH)
    treatment_year: int | None = _default_for(TREATMENT_YEAR)
    trigger_iri_m_km: float | None = _default_for(TRIGGER)
    treated_iri_m_km: float | None = _default_for(TREATED_IRI)
    treated_surface: str | None = _default_for(TREATED_SURFACE)

    @pydantic.field_validator("bands", mode="before")
    @classmethod
    def _bands_are_readable(cls, given: object) -> object:
        if isinstance(given, list | tuple):
            given = ",".join(map(str, given))
        try:
            if isinstance(given, str):
                Bands.of(given)
        except InputError as error:
            raise PydanticCustomError("bands", str(error).removeprefix("bands ")) from None
        return given

    @property
    def group_column(self) -> str | None:
        return self.by

    def bands_or(self, of_the_model: Bands | None) -> Bands | None:
        return of_the_model if self.bands is None else Bands.of(self.bands)
