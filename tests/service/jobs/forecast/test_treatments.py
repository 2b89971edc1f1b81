import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from pavecast.errors import InputError
from pavecast.results import Flag


@pytest.mark.parametrize("before", ["ac", "dbst"])
@pytest.mark.parametrize("after", ["ac", "dbst"])
def test_a_treatment_starts_a_new_road_under_that_years_traffic(forecast, before, after):
    plan = {"treatment_year": 4, "treated_iri_m_km": 1.2, "treated_surface": after}
    treated, left = forecast({"surface": before} | plan, {"surface": before}, traffic_growth_percent=3)
    new_road = {"surface": after, "age_years": 0, "annual_esal": 5e4 * 1.03**4, "iri_m_km": 1.2}
    new = forecast(new_road, traffic_growth_percent=3, years=6)
    for name in ("iri", "low", "high"):
        assert_allclose(treated[name], [*left[name][:4], *new[name]])
    assert (treated["treatment_years"], left["treatment_years"]) == ("4", None)


def test_a_rule_treats_each_time_the_trigger_is_reached(forecast):
    row = forecast({"surface": "dbst", "annual_esal": 0}, trigger_iri_m_km=3, treated_iri_m_km=1.5, years=17)
    # The equation adds 0.259 a year: 2.1 reaches 3 in the 4th year, and 1.5 in the 6th.
    assert row["treatment_years"] == "4 10 16"
    assert_array_equal(row["iri"][[4, 10, 16]], 1.5)
    assert row["iri"].max() < 3


def test_a_section_already_past_the_trigger_is_treated_in_year_1(forecast):
    row = forecast({"iri_m_km": 5}, trigger_iri_m_km=4, treated_iri_m_km=1, threshold=4)
    assert (*row["iri"][:2], row["treatment_years"], row["threshold_status"]) == (5, 1, "1", "already_past")


def test_a_plan_and_a_rule_both_apply(forecast):
    section = {"surface": "dbst", "annual_esal": 0, "treatment_year": 6}
    assert (
        forecast(section, trigger_iri_m_km=3, treated_iri_m_km=1.5, years=12)["treatment_years"] == "4 6 12"
    )


def test_a_road_can_be_treated_in_each_of_50_years(forecast):
    row = forecast(trigger_iri_m_km=1.001, treated_iri_m_km=1, years=50)
    assert row["treatment_years"].split() == [str(year) for year in range(1, 51)]


def test_a_rows_own_values_come_before_the_requests(forecast):
    own = {"treatment_year": 2, "treated_iri_m_km": 1.4, "treated_surface": "ac"}
    first, second = forecast(own, {}, treatment_year=5, treated_iri_m_km=1.1, treated_surface=" DBST")
    assert (first["iri"][2], second["iri"][5]) == (1.4, 1.1)
    assert (np.isnan(first["low"][-1]), np.isnan(second["low"][-1])) == (False, True)


def test_treatments_keep_a_long_forecast_within_the_trained_horizon(forecast):
    assert forecast(years=12)["flags"] & Flag.BEYOND_TRAINED_HORIZON
    assert forecast(years=12, treatment_year=6, treated_iri_m_km=1.5)["flags"] == 0


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"treatment_year": 3, "surface": "dbst"}, "treated_iri_m_km: is needed with a treatment"),
        ({"trigger_iri_m_km": 2, "treated_iri_m_km": 2}, "trigger_iri_m_km: must be above"),
        ({"treatment_year": 2030, "treated_iri_m_km": 1}, "treatment_year: must be a whole number from 1"),
        ({"treatment_year": 3, "treated_iri_m_km": 1, "treated_surface": "tar"}, "treated_surface: must be"),
    ],
)
def test_a_treatment_that_cannot_be_carried_out_fails_its_row(forecast, change, cause):
    bad, good = forecast(change, {})
    assert bad["error"].startswith(cause)
    assert (bad["treatment_years"], good["error"]) == (None, None)


def test_an_unknown_surface_for_the_whole_request_is_refused(forecast):
    with pytest.raises(InputError, match="treated_surface: must be one of dbst, ac"):
        forecast(treated_surface="tar")
