"""Forecasts of rut depth and cracking beside IRI."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pavecast
from pavecast.fields import FIELDS

LTPP = pavecast.load("ltpp")
ALL = "iri_m_km,rut_mm,crack_pct"
SECTION = {
    "surface": "ac",
    "age_years": 8,
    "annual_esal": 2e5,
    "iri_m_km": 1.6,
    "rut_mm": 7.0,
    "crack_pct": 8.0,
}


def forecast(*changes, **options):
    return LTPP.forecast([SECTION | change for change in changes or [{}]], **options)


def surveys(*rows):
    """Each is a year, and what was measured then."""
    common = {"id": "a", "surface": "ac", "annual_esal": 2e5}
    return [
        common | {"survey_date": f"{year}-06-01", "age_years": year - 2010} | values for year, values in rows
    ]


@given(rut=st.floats(0, 200), crack=st.floats(0, 100), age=st.floats(0, 60), treated=st.booleans())
def test_results_start_at_the_reading_stay_in_range_and_are_ordered(rut, crack, age, treated):
    more = {"trigger_iri_m_km": 2.2, "treated_iri_m_km": 1.0} if treated else {}
    [row] = forecast(
        {"rut_mm": rut, "crack_pct": crack, "age_years": age},
        years=50,
        indices=ALL,
        limit_rut_mm=10,
        limit_crack_pct=20,
        **more,
    )
    for name, reading in (("rut_mm", rut), ("crack_pct", crack)):
        low, median, high = (np.array(row[f"predicted_{name}{end}"]) for end in ("_low", "", "_high"))
        mean, chance = np.array(row[f"expected_{name}"]), np.array(row[f"probability_past_limit_{name}"])
        assert [low[0], median[0], high[0], mean[0]] == pytest.approx([reading] * 4, abs=1e-6)
        assert (np.diff([np.zeros(51), low, median, high, np.full(51, FIELDS[name].high)], axis=0) >= 0).all()
        assert ((mean >= 0) & (mean <= FIELDS[name].high) & (chance >= 0) & (chance <= 1 + 1e-9)).all()
        assert treated or (np.diff(median) >= 0).all()


def test_cracking_waits_and_then_runs():
    sound, begun = (row["predicted_crack_pct"] for row in forecast({"crack_pct": 0}, {}, indices="crack_pct"))
    assert sound[2] < 1
    assert begun[2] - begun[0] > 4


def test_only_the_indices_asked_for_come_back_and_a_limit_asks_for_its_own():
    def predicted(**options):
        return {name for name in forecast(**options)[0] if name.startswith("expected")}

    assert predicted() == {"expected_iri_m_km"}
    assert predicted(indices=["Rut", "cracking"]) == {"expected_rut_mm", "expected_crack_pct"}
    assert predicted(limit_rut_mm=9) == {"expected_iri_m_km", "expected_rut_mm"}
    with pytest.raises(pavecast.InputError, match="no growth of psi; it has iri_m_km, rut_mm, crack_pct"):
        forecast(limit_psi=2.5)
    with pytest.raises(pavecast.InputError, match="no column for rut_mm"):
        LTPP.forecast([{"surface": "ac", "iri_m_km": 2}], indices=ALL)


def test_a_column_of_an_index_that_is_not_used_stops_nothing():
    assert forecast({"rut_mm": 900})[0]["predicted_iri_m_km"] == forecast()[0]["predicted_iri_m_km"]


def test_cracking_informs_iri_only_where_it_was_measured_lately():
    sound, cracked, unknown = (
        x["predicted_iri_m_km"][10]
        for x in forecast({"crack_pct": 0}, {"crack_pct": 45}, {"crack_pct": None})
    )
    assert sound < unknown < cracked
    without = LTPP.forecast(surveys((2020, {"iri_m_km": 1.6})))[0]["predicted_iri_m_km"]
    for year, informs in ((2019, True), (2012, False)):
        [row] = LTPP.forecast(surveys((year, {"crack_pct": 45}), (2020, {"iri_m_km": 1.6})))
        assert (row["predicted_iri_m_km"] != pytest.approx(without)) == informs
        assert row["flags"] == []


def test_the_first_limit_is_named():
    limits = {"threshold": 2.7, "limit_rut_mm": 10, "limit_crack_pct": 20}
    rows = forecast(
        {},
        {"rut_mm": 10},
        {"rut_mm": 11, "iri_m_km": 3},
        {"rut_mm": 1, "crack_pct": 0, "iri_m_km": 0.7},
        **limits,
    )
    assert [row["first_limit"] for row in rows] == ["crack_pct", "rut_mm", "iri_m_km rut_mm", None]
    year = next(at for at, value in enumerate(rows[0]["predicted_crack_pct"]) if value >= 20)
    assert [row["years_to_first_limit"] for row in rows] == [year, 0, 0, None]


def test_each_index_is_aged_from_its_own_survey():
    [both] = LTPP.forecast(surveys((2018, {"rut_mm": 6}), (2021, {"iri_m_km": 1.6})), indices="iri,rut")
    [rut] = LTPP.forecast(surveys((2018, {"rut_mm": 6})), indices="rut")
    assert both["predicted_iri_m_km"][0] == 1.6
    assert both["predicted_rut_mm"][:7] == pytest.approx(rut["predicted_rut_mm"][3:10], abs=0.002)


@pytest.mark.parametrize("order", [1, -1])
def test_rows_of_one_day_with_different_indices_are_one_survey(order):
    apart = surveys((2021, {"iri_m_km": 1.6}), (2021, {"rut_mm": 6}), (2021, {"crack_pct": 3}))[::order]
    [one] = LTPP.forecast(apart, indices=ALL)
    [together] = LTPP.forecast(surveys((2021, {"iri_m_km": 1.6, "rut_mm": 6, "crack_pct": 3})), indices=ALL)
    assert one["flags"] == []
    for name in ALL.split(","):
        assert one[f"predicted_{name}"] == pytest.approx(together[f"predicted_{name}"])


@pytest.mark.parametrize(
    ("iri_in_mi", "rut_in", "crack_pct", "overall"),
    [
        (94, 0.19, 4.9, "good"),
        (95, 0.19, 4.9, "fair"),
        (94, 0.20, 4.9, "fair"),
        (94, 0.19, 5.0, "fair"),
        (300, 0.40, 20.0, "fair"),
        (171, 0.41, 0.0, "poor"),
        (171, 0.10, 20.1, "poor"),
        (50, 0.41, 20.1, "poor"),
    ],
)
def test_the_us_rules_overall_rating(iri_in_mi, rut_in, crack_pct, overall, caplog):
    section = {
        "surface": "ac",
        "iri_m_km": iri_in_mi / 63.36,
        "rut_mm": rut_in * 25.4,
        "crack_pct": crack_pct,
    }
    assert LTPP.forecast([section], indices=ALL)[0]["condition"][0] == overall
    assert LTPP.network_summary([section], indices=ALL)[0][f"{overall}_sections"] == 1
    assert "the overall rating on asphalt" in caplog.text
    LTPP.network_summary([section], indices="iri,rut")
    assert "only the IRI rating" in caplog.text


@pytest.mark.parametrize("more", [{}, {"trigger_iri_m_km": 1.9, "treatment_year": 7}])
def test_totals_add_up_the_sections(more):
    table = pl.DataFrame(
        [SECTION | {"rut_mm": x, "iri_m_km": 1 + x / 9, "length_km": x} for x in (2.0, 8.0, 12.0)]
    )
    options = {"limit_rut_mm": 10} | more
    rows, totals = LTPP.forecast(table, **options), LTPP.network_summary(table, **options)
    for column, total, divisor in (
        ("expected_rut_mm", "mean_rut_mm", 22),
        ("probability_past_limit_rut_mm", "past_limit_rut_mm_km", 1),
    ):
        by_hand = table["length_km"].to_numpy() @ np.array(rows[column].to_list()) / divisor
        assert totals[total].to_numpy() == pytest.approx(by_hand, abs=1e-5)
        assert (totals[f"{total}_low"] < totals[total])[1:].all() or more


def test_a_treatment_renews_every_index():
    [row] = forecast({"rut_mm": 14, "crack_pct": 40}, indices=ALL, treatment_year=3)
    assert row["treatment_years"] == "3"
    for name, worn, new in (("iri_m_km", 1.6, 1.3), ("rut_mm", 14, 5), ("crack_pct", 40, 1)):
        assert row[f"predicted_{name}"][2] > worn
        # What works leave is itself uncertain.
        assert (
            row[f"predicted_{name}_low"][3] <= row[f"predicted_{name}"][3] < row[f"predicted_{name}_high"][3]
        )
        assert max(row[f"predicted_{name}"][3], row[f"expected_{name}"][3]) < new


def test_http_gives_the_numbers_of_python(service):
    body = {"sections": [SECTION], "indices": ALL.split(","), "summary": True}
    answer = service.client.post("/v1/models/ltpp/forecast?limit_rut_mm=9", json=body).json()
    [row] = forecast(indices=ALL, limit_rut_mm=9)
    for name in ("predicted_crack_pct_high", "probability_past_limit_rut_mm", "condition"):
        assert answer["predictions"][0][name] == row[name]
    assert answer["summary"][0]["unweighted_mean_rut_mm"] == 7
