import pytest

from pavecast.columns import Sections
from pavecast.jobs.forecast.job import ForecastJob
from tests.histories import growth_bundle


@pytest.fixture(scope="session")
def job():
    """`ac` has fitted growth, and `dbst` the shifted Laos equation."""
    return ForecastJob(growth_bundle())


@pytest.fixture(scope="session")
def sections_of():
    """Rows, each given as its differences from an ordinary asphalt section."""

    def make(*changes):
        usual = {"surface": "ac", "age_years": 3.0, "annual_esal": 5e4, "iri_m_km": 2.1}
        rows = [usual | change for change in changes or [{}]]
        return Sections.of({name: [row.get(name) for row in rows] for one in rows for name in one})

    return make


@pytest.fixture(scope="session")
def forecast(job, sections_of):
    """Gives each result row as a dict, with `iri`, `low` and `high` for short."""

    def run(*changes, job=job, **options):
        results = job.run(sections_of(*changes), job.options.of(options))
        columns = {name: column.tolist() for name, column in results.columns.items()}
        columns |= dict(zip(("iri", "low", "high"), results.columns.values(), strict=False))
        columns |= {"flags": results.flags.tolist(), "error": results.errors().tolist()}
        rows = [{name: column[row] for name, column in columns.items()} for row in range(results.size)]
        return rows if len(rows) > 1 else rows[0]

    return run
