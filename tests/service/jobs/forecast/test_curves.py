from datetime import date

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import pavecast
from pavecast.bundles.catalog import find_bundle
from pavecast.columns import Sections
from pavecast.jobs.forecast.job import ForecastJob
from pavecast.results import Flag


def day(text):
    return (date.fromisoformat(text) - date(1970, 1, 1)).days


UNMEASURED = {"iri_m_km": None}
untreated = st.fixed_dictionaries(
    {
        "surface": st.sampled_from(["ac", "dbst"]),
        "age_years": st.floats(0, 100),
        "annual_esal": st.floats(0, 2e5) | st.floats(0, 1e8),
        "iri_m_km": st.none() | st.floats(0.1, 30),
        "traffic_growth_percent": st.none() | st.floats(-50, 50),
    }
)
any_row = st.builds(
    dict.__or__,
    untreated,
    st.fixed_dictionaries(
        {
            "survey_date": st.integers(day("2010-01-01"), day("2027-01-01")),
            "treatment_year": st.none() | st.integers(1, 50),
            "trigger_iri_m_km": st.none() | st.floats(1, 6),
            "treated_iri_m_km": st.floats(0.5, 2),
            "treated_surface": st.sampled_from([None, "ac", "dbst"]),
        }
    ),
)


@given(untreated)
def test_every_accepted_section_gets_a_possible_curve_that_never_falls(forecast, section):
    row = forecast(section, years=50)
    assert row["error"] is None
    assert (np.diff(row["iri"]) >= 0).all()
    assert 0.1 <= row["iri"][0] <= row["iri"][-1] <= 30
    if section["iri_m_km"] is not None:
        assert row["iri"][0] == section["iri_m_km"]
    assert not ((row["low"] > row["iri"]) | (row["high"] < row["iri"])).any()


@given(st.lists(any_row, min_size=2, max_size=5), st.sampled_from([None, 2025]))
def test_a_row_depends_on_no_other_row_and_no_later_year(forecast, sections, start_year):
    together = forecast(*sections, years=30, start_year=start_year)
    for section, in_batch in zip(sections, together, strict=True):
        given_only = {
            name: value for name, value in section.items() if value is not None or name == "iri_m_km"
        }
        alone = forecast(given_only, years=30, start_year=start_year)
        shorter = forecast(given_only, years=7, start_year=start_year)
        for name in ("error", "flags", "treatment_years"):
            assert alone[name] == in_batch[name]
        for name in ("iri", "low", "high", "expected_iri_m_km"):
            assert_allclose(alone[name], in_batch[name], rtol=1e-12)
            assert_allclose(shorter[name], alone[name][:8], rtol=1e-12)


def test_a_large_batch_equals_its_rows(forecast):
    sections = [{"iri_m_km": 1 + number / 1000} for number in range(2000)]
    together = forecast(*sections, years=50)
    for number in (0, 1000, 1999):
        assert_allclose(together[number]["high"], forecast(sections[number], years=50)["high"], rtol=1e-12)


@given(st.floats(0, 30), st.floats(0, 2e5), st.floats(0.5, 6))
def test_more_traffic_or_a_rougher_start_never_lowers_a_forecast(forecast, age_years, annual_esal, iri):
    section = {"age_years": age_years, "annual_esal": annual_esal, "iri_m_km": iri}
    changes = ({}, {"annual_esal": 2 * annual_esal}, {"traffic_growth_percent": 5}, {"iri_m_km": iri + 0.01})
    usual, *worse = forecast(*(section | change for change in changes), years=30)
    assert all((row["iri"] >= usual["iri"] - 1e-12).all() for row in worse)


def test_the_band_starts_closed_and_widens(forecast):
    row = forecast(years=50)
    assert row["low"][0] == row["high"][0] == 2.1
    assert (np.diff(row["high"] - row["low"]) > 0).all()


def test_the_curve_is_the_graphs_rate_added_up_as_the_road_roughens(forecast, job):
    system, iri, by_hand = job.curves["iri_m_km"].measured[1].system, 2.1, [2.1]
    for start, years in ((0, 1), (1, 1), (2, 2), (4, 2)):
        middle = start + years / 2
        inputs = {"iri_m_km": iri, "age_years": 3 + middle, "own_trend_percent": 0.0}
        inputs["annual_esal"] = 5e4 * 1.04**middle
        (rate,) = system.run({name: np.array([value]) for name, value in inputs.items()})[0]
        by_hand += [iri + rate * year for year in range(1, years + 1)]
        iri = by_hand[-1]
    assert_allclose(forecast(years=6, traffic_growth_percent=4)["iri"], by_hand)


@pytest.mark.parametrize(
    "lacking",
    [
        {"age_years": None},
        {"annual_esal": None},
        {"annual_esal": None, "aadt": 900, "truck_percent": 10},
        {"age_years": 0, "annual_esal": None, "cumulative_esal": 0},
    ],
)
def test_a_missing_driver_is_flagged_and_widens_the_band(forecast, job, lacking):
    usual = {name: driver.usual for name, driver in job.part.growth["ac"].drivers.items()}
    filled = {
        name: usual[name] if value is None else value for name, value in lacking.items() if name in usual
    }
    without, given = forecast(lacking, filled, years=5)
    assert (without["flags"], given["flags"]) == (Flag.MISSING_DRIVER, 0)
    assert_allclose(without["iri"], given["iri"])
    assert (without["high"][1:] > given["high"][1:]).all()
    assert (without["low"][1:] < given["low"][1:]).all()


@pytest.mark.parametrize("model", ["ltpp", "mndot", "laos", "demo-laos"])
def test_a_measurement_and_a_surface_are_enough(model):
    (row,) = pavecast.load(model).forecast([{"surface": "ac", "iri_m_km": 2.0}], years=5)
    assert row["predicted_iri_m_km"][0] == 2.0 < row["predicted_iri_m_km"][5] < 4
    assert "missing_driver" in row["flags"]


def test_a_model_with_no_growth_shifts_its_equation_through_the_measurement(forecast):
    laos, years = ForecastJob(find_bundle("laos")), np.arange(11)
    dbst, ac = forecast({"surface": "dbst"}, {}, job=laos, traffic_growth_percent=4)
    added_1e4 = 5 * np.append(0, np.cumsum(1.04 ** years[:-1]))
    assert_allclose(dbst["iri"], 2.1 + 0.259 * years + 0.038 * added_1e4)
    assert_allclose(ac["iri"], 2.1 + 0.203 * years + 0.123 * ((15 + added_1e4) / (3 + years) - 5))
    assert np.isnan([dbst["low"], dbst["high"]]).all()


def test_a_section_with_no_measurement_gets_the_family_curve_and_a_flag(forecast):
    unmeasured, measured = forecast({"iri_m_km": None}, {}, years=5)
    assert_allclose(unmeasured["iri"], 1.782 + 0.203 * np.arange(3, 9) + 0.123 * 5)
    assert (unmeasured["flags"], measured["flags"]) == (Flag.NO_MEASUREMENT, 0)


def test_the_three_forms_of_traffic_agree(forecast):
    aadt = {"aadt": 5e4 / 365 / 0.5 / 0.2 / 2, "truck_percent": 20, "esal_per_truck": 2}
    rows = forecast({}, {"annual_esal": None, "cumulative_esal": 15e4}, {"annual_esal": None, **aadt})
    assert_allclose([row["iri"] for row in rows[1:]], [rows[0]["iri"]] * 2)


def test_years_past_the_data_are_flagged(forecast, job):
    horizon = job.part.growth["ac"].trained_horizon_years
    inside, beyond = (forecast({"age_years": 0}, years=int(horizon) + more) for more in (0, 1))
    assert (inside["flags"], np.isnan(inside["extrapolated_from_year"])) == (0, True)
    assert beyond["flags"] == Flag.BEYOND_TRAINED_HORIZON
    assert beyond["extrapolated_from_year"] == int(horizon) + 1


@pytest.mark.parametrize(
    ("change", "year"),
    [({"iri_m_km": 20}, 0), ({"traffic_growth_percent": 50}, 3), ({"surface": "dbst", "age_years": 10}, 5)],
)
def test_inputs_past_the_data_are_flagged_from_the_year_they_leave_it(forecast, change, year):
    row = forecast(change, years=6)
    assert (row["flags"], row["extrapolated_from_year"]) == (Flag.EXTRAPOLATED, year)


@pytest.mark.parametrize("surface", ["ac", "dbst"])
def test_a_start_year_brings_surveys_to_one_calendar(forecast, surface):
    dates = ("2020-01-01", "2023-07-02", "2024-01-01", "2024-10-01")
    own = forecast({"surface": surface}, years=14)["iri"]
    rows = forecast(*({"surface": surface, "survey_date": day(text)} for text in dates), start_year=2024)
    assert_allclose(rows[0]["iri"], own[4:])
    assert_allclose(rows[1]["iri"], (own[:11] + own[1:12]) / 2, atol=2e-3)
    assert_allclose(rows[2]["iri"], own[:11], rtol=1e-12)
    assert rows[3]["iri"][0] == 2.1
    assert rows[3]["iri"][1] == pytest.approx(np.interp(0.25, (0, 1), own[:2]), abs=2e-3)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"survey_date": None}, "survey_date: is needed with start_year"),
        ({"survey_date": day("2025-01-01")}, "survey_date: is in a later year"),
        ({"survey_date": day("1924-01-01")}, "survey_date: must be at most 50 years"),
        (UNMEASURED | {"age_years": 0, "annual_esal": None, "cumulative_esal": 0}, "cumulative_esal: says"),
        (UNMEASURED | {"annual_esal": None, "aadt": 900, "truck_percent": 10}, "esal_per_truck: is needed"),
        (UNMEASURED | {"age_years": None}, "age_years: is missing, and so is iri_m_km"),
        ({"cumulative_esal": 9}, "annual_esal: conflicts"),
        ({"surface": "gravel"}, "surface: must be one of"),
        ({"iri_m_km": 130}, "iri_m_km: must be a number from 0.1 to 30"),
    ],
)
def test_a_bad_row_says_why_and_holds_no_number(forecast, change, cause):
    dated = {"survey_date": day("2024-01-01")}
    bad, good = forecast(dated | change, dated, start_year=2024, threshold=1, bands="2,3")
    assert bad["error"].startswith(cause)
    assert np.isnan([*bad["iri"], bad["years_to_threshold"]]).all()
    assert {bad["threshold_status"], *bad["condition"]} == {None}
    assert good["error"] is None


def test_no_sections_give_no_rows(job):
    options = job.options(threshold=3, bands="2,3", start_year=2020, treatment_year=2, treated_iri_m_km=1)
    assert job.run(Sections(0, {}, {}), options).columns["predicted_iri_m_km"].shape == (0, 11)


def test_the_example_is_answered_with_described_columns(job):
    sections = Sections.of({name: [value] for name, value in job.example.items()})
    results = job.run(sections, job.options(threshold=3, bands="2,3"))
    assert results.faults.count == 0
    assert list(results.columns) == [output.name for output in job.outputs]
