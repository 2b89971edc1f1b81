"""A loaded model: the Python interface, and the way to its jobs."""

from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, TypeVar

from pavecast.bundles.bundle import Bundle
from pavecast.bundles.catalog import find_bundle
from pavecast.errors import UnknownModelError
from pavecast.jobs.contract import Job

if TYPE_CHECKING:
    from pavecast.tables.frames import Scorer

# A pandas or polars DataFrame, an Arrow table or record batch, or a list of dicts.
TableT = TypeVar("TableT")

# Named, not imported, so that a command pays only for the job that it runs.
_JOB_CLASSES = {
    "iri": "pavecast.jobs.iri:IriJob",
    "forecast": "pavecast.jobs.forecast.job:ForecastJob",
    "lanes": "pavecast.jobs.lanes:LanesJob",
}
JOB_NAMES = tuple(_JOB_CLASSES)
_JOBS_OF_KIND = {"iri": ("iri", "forecast"), "lanes": ("lanes",)}


class Model:
    """A bundle with its graphs loaded. It holds no state between calls, and threads may share it."""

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

    def iri(self, table: TableT, **options: Any) -> TableT:
        """The table with each section's roughness at its age and traffic.

        The options are the command's flags, with underscores. A bad row keeps its place and has `error`;
        with `on_error="raise"` it raises InputError instead.
        """
        return self._score("iri", table, options)

    def forecast(self, table: TableT, **options: Any) -> TableT:
        """Each section's latest row, with its condition year by year as lists.

        `works` and `traffic` are tables to join by id and date. The other options are as for `iri`.
        """
        return self._score("forecast", table, options)

    def lanes(self, table: TableT, **options: Any) -> TableT:
        """The table with a row for each section and unsurveyed lane.

        `previous` is a table of earlier surveys of any lanes. The other options are as for `iri`.
        """
        return self._score("lanes", table, options)

    def network_summary(self, table: TableT, **options: Any) -> TableT:
        """The totals of a `forecast` with these options, a row for each year and `by` group."""
        summary: TableT = self._scorer("forecast", options).summarise(table)
        return summary

    def survey_plan(self, table: TableT, *, totals: bool = False, **options: Any) -> TableT:
        """The runs that `lanes` with these options leaves to survey, or with `totals` what they add up to."""
        plan: TableT = self._scorer("lanes", options).summarise(table, whole_network=totals)
        return plan

    def reading(self, table: object, job: str | None = None, **options: Any) -> dict[str, Any]:
        """How a job, by default the model's last, would read the table, with any open questions."""
        return self._scorer(job or self.job_names[-1], options).reading(table)

    def _score(self, job_name: str, table: TableT, options: dict[str, Any]) -> TableT:
        scored: TableT = self._scorer(job_name, options).score(table)
        return scored

    def _scorer(self, job_name: str, options: dict[str, Any]) -> "Scorer":
        # Imported late so that a service that is sent only JSON never loads polars.
        from pavecast.tables.frames import Scorer

        return Scorer(self.job(job_name), options)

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
