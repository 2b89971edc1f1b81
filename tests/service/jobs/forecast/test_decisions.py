"""Thresholds and condition bands."""

import numpy as np
import pytest

from pavecast.errors import InputError
from pavecast.jobs.forecast.job import ForecastJob
from tests.histories import growth_bundle

# The Laos equation then adds exactly 0.259 m/km a year.
UNLOADED = {"surface": "dbst", "annual_esal": 0}


def test_the_three_cases_of_remaining_life_are_told_apart(forecast):
    rows = forecast(*(UNLOADED | {"iri_m_km": iri} for iri in (3.5, 3.4, 2.1, 0.5)), threshold=3.5)
    np.testing.assert_array_equal([row["years_to_threshold"] for row in rows], [0, 1, 6, np.nan])
    statuses = ["already_past", "within_horizon", "within_horizon", "not_within_horizon"]
    assert [row["threshold_status"] for row in rows] == statuses


def test_the_bounds_of_remaining_life_follow_the_band(forecast):
    row = forecast(threshold=3, years=30)
    earliest, year, latest = (int(row[f"years_to_threshold{end}"]) for end in ("_low", "", "_high"))
    assert earliest < year < latest
    assert row["high"][earliest - 1] < 3 <= row["high"][earliest]
    assert row["low"][latest - 1] < 3 <= row["low"][latest]


@pytest.mark.parametrize("bands", ["23cfr490", "23 CFR 490.313", "95,170 in/mi"])
def test_the_federal_limits_are_compared_in_inches_a_mile(forecast, bands):
    rows = forecast(*({"iri_m_km": inches / 63.36} for inches in (94.99, 95, 170, 170.01)), bands=bands)
    assert [row["condition"][0] for row in rows] == ["good", "fair", "fair", "poor"]


def test_bands_apply_only_if_asked_for_or_carried_by_the_model(forecast):
    carrying = ForecastJob(growth_bundle(bands="1,2"))
    assert "condition" not in forecast()
    assert "condition" not in forecast(job=carrying, bands="none")
    assert forecast(job=carrying)["condition"][0] == "poor"
    assert forecast(job=carrying, bands=[2.5, 4])["condition"][0] == "good"


@pytest.mark.parametrize(
    "options",
    [
        *({"bands": text} for text in ("texas", "3,2", "95,170", "2", "1,2,3", "nan,3", "", 7)),
        *({"years": years} for years in (0, 51, 2.5)),
        {"threshold": 170},
        {"treatment_year": 0},
    ],
)
def test_a_bad_option_is_refused_by_name(job, options):
    with pytest.raises(InputError, match=f"^{next(iter(options))}: "):
        job.options.of(options)


def test_options_come_from_plain_text(job):
    texts = {"years": "20", "threshold": "3.5", "start_year": "2026", "bands": "2,3", "treatment_year": "4"}
    typed = job.options(years=20, threshold=3.5, start_year=2026, bands="2,3", treatment_year=4)
    assert {job.options.of(texts)} == {typed}
