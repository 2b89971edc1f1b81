"""The options of a forecast, and the fields that a row adds to those of `iri`."""

from functools import cached_property, lru_cache
from typing import Any

import pydantic
from pydantic_core import PydanticCustomError

from pavecast.errors import InputError, Problem
from pavecast.fields import FIELDS, IRI_MAX_M_KM, IRI_MIN_M_KM, MAX_FORECAST_YEARS, Field, plain_name
from pavecast.jobs.contract import Options
from pavecast.jobs.forecast.conditions import BANDS_ACCEPTED, Bands
from pavecast.jobs.measures import IriOption, RutOption
from pavecast.wear import INDICES, IRI, Index

TRAFFIC_GROWTH = FIELDS["traffic_growth_percent"]
TREATMENT_YEAR = Field(
    "treatment_year", "integer", "A planned treatment, counted from year 0", "years", 1, MAX_FORECAST_YEARS
)
TRIGGER = Field(
    "trigger_iri_m_km", "number", "Treat whenever roughness reaches this", "m/km", IRI_MIN_M_KM, IRI_MAX_M_KM
)
TREATED_IRI = Field(
    "treated_iri_m_km",
    "number",
    "Roughness just after a treatment; else the model's usual",
    "m/km",
    IRI_MIN_M_KM,
    IRI_MAX_M_KM,
)
TREATED_SURFACE = Field("treated_surface", "text", "The top layer after a treatment; unchanged if not given")


def _default_for(field: Field) -> Any:
    """An option that stands in for the field of the same name."""
    unit = f" ({field.unit})" if field.unit else ""
    description = f"{field.description}{unit}. A row's own value comes first."
    if field.kind == "text":
        return pydantic.Field(None, description=description)
    return pydantic.Field(None, ge=field.low, le=field.high, description=description)


def _iri_default_for(field: Field) -> Any:
    description = f"{field.description}, in m/km or as `170 in/mi`. A row's own value comes first."
    return pydantic.Field(None, description=description)


def _limit(index: Index) -> Any:
    side = "at or above" if index.step > 0 else "at or below"
    description = f"Say when {index.title} is {side} this, in {index.unit}."
    return pydantic.Field(None, ge=index.field.low, le=index.field.high, description=description)


@lru_cache(256)
def _indices_among(options: ForecastOptions, known: tuple[str, ...]) -> tuple[str, ...]:
    of_iri = [IRI.name] * (options.trigger_iri_m_km is not None)
    asked = {*(options.indices or known[:1]), *options.limits_wear, *of_iri}
    if unknown := asked.difference(known):
        message = f"the model has no growth of {min(unknown)}; it has {', '.join(known)}"
        raise InputError.of([Problem(None, "indices", message)])
    return tuple(name for name in known if name in asked)


class ForecastOptions(Options):
    years: int = pydantic.Field(10, ge=1, le=MAX_FORECAST_YEARS, description="How many years to forecast.")
    threshold: IriOption = pydantic.Field(
        None, description="Say when each section reaches this IRI, in m/km or as `170 in/mi`."
    )
    indices: tuple[str, ...] = pydantic.Field(
        (), description="What to forecast, such as iri_m_km,rut_mm. By default IRI, and any that has a limit."
    )
    limit_rut_mm: RutOption = pydantic.Field(
        None, description="Say when rut depth is at or above this, in mm or as `0.4 in`."
    )
    limit_crack_pct: float | None = _limit(INDICES["crack_pct"])
    limit_crack_index: float | None = _limit(INDICES["crack_index"])
    limit_ravelling_pct: float | None = _limit(INDICES["ravelling_pct"])
    limit_psi: float | None = _limit(INDICES["psi"])
    limit_pcr: float | None = _limit(INDICES["pcr"])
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
    trigger_iri_m_km: IriOption = _iri_default_for(TRIGGER)
    treated_iri_m_km: IriOption = _iri_default_for(TREATED_IRI)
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

    @pydantic.field_validator("indices", mode="before")
    @classmethod
    def _standard_names(cls, given: object) -> object:
        texts = [given] if isinstance(given, str) else given
        if not (isinstance(texts, list | tuple) and all(isinstance(text, str) for text in texts)):
            return given
        spelt = {x: name for name, index in INDICES.items() for x in (name, *index.field.spellings)}
        names = [plain_name(name) for text in texts for name in text.split(",") if name.strip()]
        if not spelt.keys() >= set(names):
            raise PydanticCustomError("indices", f"must be among {', '.join(INDICES)}")
        return tuple(spelt[name] for name in names)

    @cached_property
    def limits_wear(self) -> dict[str, float]:
        """By index; IRI's is the threshold."""
        given = {name: getattr(self, f"limit_{name}", self.threshold) for name in INDICES}
        return {name: INDICES[name].wear(limit) for name, limit in given.items() if limit is not None}

    def indices_among(self, known: tuple[str, ...]) -> tuple[str, ...]:
        """Those to forecast, in the model's order. One that the model lacks is refused."""
        return _indices_among(self, known)

    @property
    def group_column(self) -> str | None:
        return self.by

    def bands_or(self, of_the_model: Bands | None) -> Bands | None:
        return of_the_model if self.bands is None else Bands.of(self.bands)
