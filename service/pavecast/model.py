"""A loaded model: the Python interface, and the way to its jobs."""

from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from pavecast.bundles.bundle import Bundle
from pavecast.bundles.catalog import find_bundle
from pavecast.errors import UnknownModelError
from pavecast.jobs.contract import Job

# Named, not imported, so that a command pays only for the job that it runs.
_JOB_CLASSES = {
    "iri": "pavecast.jobs.iri:IriJob",
    "forecast": "pavecast.jobs.forecast:ForecastJob",
    "lanes": "pavecast.jobs.lanes:LanesJob",
}
JOB_NAMES = tuple(_JOB_CLASSES)
_JOBS_OF_KIND = {"iri": ("iri", "forecast"), "lanes": ("lanes",)}


class Model:
    """A bundle with its graphs loaded. It holds no state between calls, and threads may share it."""

    def __init__(self, bundle: Bundle) -> None:
        self.bundle = bundle
        self.card = bundle.card
        self.job_names = _JOBS_OF_KIND[bundle.card.kind]
        self._jobs: dict[str, Job[Any]] = {}

    def __repr__(self) -> str:
        return f"<pavecast.Model {self.card.name} {self.card.version}>"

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
