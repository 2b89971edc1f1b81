"""From checked rows to the network that a programme is chosen for."""

from collections.abc import Mapping
from copy import copy
from dataclasses import replace
from typing import Self

from pavecast.columns import Sections
from pavecast.errors import InputError, Problem
from pavecast.fields import FIELDS, Field
from pavecast.history.side_records import SIDE_TABLES
from pavecast.jobs.contract import Job
from pavecast.jobs.forecast.job import ForecastJob
from pavecast.jobs.forecast.options import TRIGGER
from pavecast.jobs.forecast.state import BORROWED
from pavecast.jobs.plan.options import PlanOptions
from pavecast.jobs.plan.treatments import NAME, TREATMENT_FIELDS, Treatment, read_treatments
from pavecast.results import Results

# Roughness is counted for this long after the last year, so that late works have time to show their worth.
YEARS_AFTER = 10
_LENGTH = FIELDS["length_km"]
_OWN_FIELDS = (
    replace(
        NAME, description="With treatment_year: the committed treatment, as the treatments table names it"
    ),
    FIELDS["aadt"],
    FIELDS["annual_esal"],
)


class PlanJob(Job[PlanOptions]):
    """Its results hold each section's outlook alone. `network.programme` chooses among all of them."""

    name = "plan"
    options = PlanOptions
    side_tables = {"treatments": TREATMENT_FIELDS, **SIDE_TABLES}  # noqa: RUF012
    takes_later_works = True
    outputs = ()

    def __init__(self, forecast: ForecastJob) -> None:
        self.forecast = forecast
        self.synthetic, self.histories = forecast.synthetic, forecast.histories
        self.fields, self.alternatives = self._adapted(forecast.fields), forecast.alternatives
        self.example = forecast.example | {_LENGTH.name: 1.6}
        self._treatments: list[Treatment] = []

    @property
    def treatments(self) -> list[Treatment]:
        if not self._treatments:
            message = "is missing; give a table with treatment and cost_per_km"
            raise InputError.of([Problem(None, "treatments", message)])
        return self._treatments

    def with_tables(self, tables: Mapping[str, Sections]) -> Self:
        job = copy(self)
        if records := {name: table for name, table in tables.items() if name in SIDE_TABLES}:
            job.forecast = self.forecast.with_tables(records)
            job.histories = job.forecast.histories
        if "treatments" in tables:
            job._treatments = read_treatments(tables["treatments"], self.forecast.treated_surface)
        return job

    def notes(self) -> list[str]:
        return self.forecast.notes()

    def columns_read(self, options: PlanOptions) -> tuple[tuple[Field, ...], tuple[tuple[str, ...], ...]]:
        fields, alternatives = self.forecast.columns_read(options.forecast(options.years))
        return self._adapted(fields), (*alternatives, (_LENGTH.name,))

    def prepare(self, sections: Sections, options: PlanOptions) -> None:
        self.forecast.prepare(sections, options.forecast(options.years))

    def predict(self, sections: Sections, options: PlanOptions) -> Results:
        message = "is missing or 0; works are costed by length"
        sections.faults.add(~(sections.number(_LENGTH.name) > 0), _LENGTH.name, message)
        outlook = self.forecast.if_nothing_is_done(sections, options.forecast(options.years + YEARS_AFTER))
        flags = outlook.untreated.flags[:, 0]
        return Results({}, flags & ~BORROWED, sections.faults, outlook=outlook)

    def _adapted(self, of_the_forecast: tuple[Field, ...]) -> tuple[Field, ...]:
        """The programme decides when to treat, so it takes no trigger."""
        kept = {field.name: field for field in of_the_forecast if field is not TRIGGER}
        return (*kept.values(), *(field for field in _OWN_FIELDS if field.name not in kept))
