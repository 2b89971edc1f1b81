"""Thresholds, condition bands and the network summary."""

import numpy as np
import pytest

from pavecast.errors import InputError
from pavecast.jobs.forecast import ForecastJob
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


NETWORK = (
    UNLOADED | {"iri_m_km": 2.0, "length_km": 3.0},
    UNLOADED | {"iri_m_km": 4.0, "length_km": 1.0, "treatment_year": 2, "treated_iri_m_km": 2.9},
    UNLOADED | {"iri_m_km": 6.0},
    UNLOADED | {"age_years": -1, "length_km": 50.0},
)


def summarised(job, batches, **options):
    options = job.options(**options)
    summary = job.summary(options)
    for sections in batches:
        summary.add(sections, job.run(sections, options))
    return summary.rows()


def test_the_summary_weights_by_length_and_counts_what_it_left_out(job, sections_of):
    rows = summarised(job, [sections_of(*NETWORK)], years=4, threshold=3, bands="2.2,3.5")
    assert rows[0] == {
        **{"year": 0, "sections": 3, "failed_sections": 1, "sections_without_length": 1, "length_km": 4},
        **{"mean_iri_m_km": 2.5, "unweighted_mean_iri_m_km": 4, "treated_km": 0, "treated_sections": 0},
        **{"due_km": 1, "due_sections": 2, "past_threshold_km": 1, "past_threshold_sections": 2},
        **{"good_km": 3, "good_sections": 1, "fair_km": 0, "fair_sections": 0},
        **{"poor_km": 1, "poor_sections": 2},
    }
    assert [row["treated_km"] for row in rows] == [0, 0, 1, 0, 0]
    assert [row["due_km"] for row in rows] == [1, 0, 0, 1, 3]
    assert [row["past_threshold_km"] for row in rows] == [1, 1, 0, 1, 4]


def test_the_summary_adds_up_over_batches_and_units(job, sections_of):
    whole = summarised(job, [sections_of(*NETWORK)], threshold=3, bands="2,4")
    parts = summarised(job, map(sections_of, NETWORK), threshold=3, bands="2,4", iri_unit="in_mi")
    for row, in_inches in zip(whole, parts, strict=True):
        for name in ("mean_iri", "unweighted_mean_iri"):
            in_inches[f"{name}_m_km"] = in_inches.pop(f"{name}_in_mi") / 63.36
        assert in_inches == pytest.approx(row)


def test_with_no_lengths_the_summary_gives_counts_and_no_kilometres(job, sections_of):
    first = summarised(job, [sections_of({"survey_date": 18262})], threshold=2, start_year=2020)[0]
    assert (first["mean_iri_m_km"], first["due_km"], first["due_sections"]) == (None, None, 1)
    assert first["calendar_year"] == 2020
