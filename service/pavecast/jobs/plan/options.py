"""The options of a works programme."""

from typing import Annotated, Any

import pydantic

from pavecast.jobs.contract import Options
from pavecast.jobs.forecast.options import ForecastOptions
from pavecast.jobs.measures import IriOption
from pavecast.jobs.plan.budgets import ACCEPTED, budget_text, yearly_amounts

MOST_YEARS, _MOST_COMPARED = 30, 5
_SHARED = ("start_year", "traffic_growth_percent", "threshold", "bands", "iri_unit")

Budget = Annotated[
    str, pydantic.BeforeValidator(budget_text, json_schema_input_type=str | float | list[float])
]


def _as_in_a_forecast(name: str) -> Any:
    return ForecastOptions.model_fields[name]


class PlanOptions(Options):
    years: int = pydantic.Field(10, ge=1, le=MOST_YEARS, description="How many years to plan.")
    budget: Budget = pydantic.Field(description=f"The money for works: {ACCEPTED}.")
    compare: tuple[Budget, ...] = pydantic.Field(
        (), max_length=_MOST_COMPARED, description="Other budgets, to set beside it in the summary."
    )
    discount_percent: float = pydantic.Field(
        4, ge=0, le=30, description="How much less a year's roughness counts than that of the year before."
    )
    threshold: IriOption = pydantic.Field(
        None,
        description="The IRI from which a section is backlog, in m/km or as `170 in/mi`. By default "
        "where poor starts, or 2.683.",
    )
    start_year: int | None = _as_in_a_forecast("start_year")
    bands: str | None = _as_in_a_forecast("bands")
    traffic_growth_percent: float | None = _as_in_a_forecast("traffic_growth_percent")

    @pydantic.field_validator("compare", mode="before")
    @classmethod
    def _as_a_tuple(cls, given: object) -> object:
        return tuple(given) if isinstance(given, list | tuple) else (given,)

    @pydantic.field_validator("budget", "compare")
    @classmethod
    def _are_readable(cls, given: str | tuple[str, ...], known: pydantic.ValidationInfo) -> object:
        for text in [given] if isinstance(given, str) else given:
            if "years" in known.data:
                yearly_amounts(text, known.data["years"])
        return given

    def forecast(self, years: int) -> ForecastOptions:
        return ForecastOptions.of({name: getattr(self, name) for name in _SHARED} | {"years": years})
