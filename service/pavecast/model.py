"""A loaded model: the Python interface, and the way to its jobs."""

from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from pavecast.bundles.bundle import Bundle
from pavecast.bundles.catalog import find_bundle
from pavecast.errors import UnknownModelError
from pavecast.jobs.contract import Job

if TYPE_CHECKING:
    from pavecast.jobs.forecast.job import ForecastJob
    from pavecast.jobs.plan.job import PlanJob
    from pavecast.tables.scorer import Scorer


# Named, not imported, so that a command pays only for the job that it runs.
_JOB_CLASSES = {
    "iri": "pavecast.jobs.iri:IriJob",
    "forecast": "pavecast.jobs.forecast.job:ForecastJob",
    "lanes": "pavecast.jobs.lanes:LanesJob",
}
JOB_NAMES = tuple(_JOB_CLASSES)
_JOBS_OF_KIND = {"iri": ("iri", "forecast"), "lanes": ("lanes",)}

# Not among a model's jobs, as those answer each section by itself.
PLAN = "plan"


class Programme[TableT](NamedTuple):
    """The works that the budget buys, the network under each budget year by year, and any cautions."""

    works: TableT
    summary: TableT
    notes: list[str]


class Model:
    """A bundle with its graphs loaded. It holds no state between calls, and threads may share it.

    A table is a pandas or polars DataFrame, an Arrow table or record batch, or a list of dicts.
    """

    def __init__(self, bundle: Bundle) -> None:
        self.bundle = bundle
        self.card = bundle.card
        self.job_names: tuple[str, ...] = _JOBS_OF_KIND[bundle.card.kind]
        if bundle.card.kind == "iri" and "iri" not in bundle.card.parts:
            # With no ages to learn from, there is no family curve.
            self.job_names = ("forecast",)
        self._jobs: dict[str, Job[Any]] = {}

    def __repr__(self) -> str:
        return f"<pavecast.Model {self.card.name} {self.card.version}>"

    def iri[TableT](self, table: TableT, **options: Any) -> TableT:
        """The table with each section's roughness at its age and traffic.

        The options are the command's flags, with underscores. A bad row keeps its place and has `error`;
        with `on_error="raise"` it raises InputError instead.
        """
        return self._score("iri", table, options)

    def forecast[TableT](self, table: TableT, **options: Any) -> TableT:
        """Each section's latest row, with its condition year by year as lists.

        `works` and `traffic` are tables to join by id and date. The other options are as for `iri`.
        """
        return self._score("forecast", table, options)

    def lanes[TableT](self, table: TableT, **options: Any) -> TableT:
        """The table with a row for each section and unsurveyed lane.

        `previous` is a table of earlier surveys of any lanes. The other options are as for `iri`.
        """
        return self._score("lanes", table, options)

    def network_summary[TableT](self, table: TableT, **options: Any) -> TableT:
        """The totals of a `forecast` with these options, a row for each year and `by` group."""
        summary: TableT = self._scorer("forecast", options).summarise(table)
        return summary

    def survey_plan[TableT](self, table: TableT, *, totals: bool = False, **options: Any) -> TableT:
        """The runs that `lanes` with these options leaves to survey, or with `totals` what they add up to."""
        plan: TableT = self._scorer("lanes", options).summarise(table, whole_network=totals)
        return plan

    def plan[TableT](
        self, table: TableT, *, treatments: object, budget: object, **options: Any
    ) -> Programme[TableT]:
        """The works that give the least roughness for a yearly `budget`, from a table of `treatments`.

        The other options are the command's flags, and `works` and `traffic` are as for `forecast`.
        """
        from pavecast.tables.scorer import Scorer

        return Programme(
            *Scorer(self.planner(), options | {"treatments": treatments, "budget": budget}).plan(table)
        )

    def reading(self, table: object, job: str | None = None, **options: Any) -> dict[str, Any]:
        """How a job, by default the model's last, would read the table, with any open questions."""
        return self._scorer(job or self.job_names[-1], options).reading(table)

    def _score[TableT](self, job_name: str, table: TableT, options: dict[str, Any]) -> TableT:
        scored: TableT = self._scorer(job_name, options).score(table)
        return scored

    def _scorer(self, job_name: str, options: dict[str, Any]) -> Scorer:
        # Imported late so that a service that is sent only JSON never loads polars.
        from pavecast.tables.scorer import Scorer

        return Scorer(self.job(job_name), options)

    @property
    def can_plan(self) -> bool:
        """Whether it forecasts IRI."""
        return "iri" in self.card.parts or bool(self.card.parts.get("forecast", {}).get("growth"))

    def planner(self) -> PlanJob:
        from pavecast.jobs.plan.job import PlanJob

        if not self.can_plan:
            raise UnknownModelError(f"The model {self.card.name} does not forecast IRI, which a plan needs")
        return PlanJob(cast("ForecastJob", self.job("forecast")))

    def job(self, name: str) -> Job[Any]:
        if name not in self._jobs:
            if name not in self.job_names:
                answers = " and ".join(self.job_names)
                raise UnknownModelError(f"The model {self.card.name} answers {answers}, not {name}")
            self._jobs[name] = resolve_name(_JOB_CLASSES[name])(self.bundle)
        return self._jobs[name]


def load(name_or_dir: str | Path) -> Model:
    """Open a shipped model by name, or any bundle by its folder."""
    return Model(find_bundle(name_or_dir))
