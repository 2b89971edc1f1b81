import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.serving import running

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail a test that would be skipped")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    return _failed_if_skipped((yield), item.config)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return _failed_if_skipped((yield), collector.config)


def _failed_if_skipped(report, config):
    if report.skipped and config.getoption("--no-skips"):
        report.outcome, report.longrepr = "failed", f"Would be skipped: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def reference_data():
    folder = os.environ.get("PAVECAST_REFERENCE_DATA")
    if not folder:
        pytest.skip("set PAVECAST_REFERENCE_DATA to the folder of reference surveys and MATLAB runs")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def service():
    """The shipped models, served with the default settings."""
    with running() as started:
        yield started
