"""What a programme promises, through Python."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import pavecast
from pavecast.errors import InputError, LimitError, UnknownModelError
from pavecast.jobs.plan.budgets import yearly_amounts
from tests.programmes import TREATMENTS, synthetic_network

MODEL, NETWORK = pavecast.load("mndot"), synthetic_network(60)
OVERLAY = {"treatment": "Overlay", "cost_per_km": 100_000}
ONE = {"id": "A", "surface": "ac", "iri_m_km": 3.0, "aadt": 5000, "truck_percent": 10, "length_km": 2.0}


def plan(network=NETWORK, budget=1e6, treatments=TREATMENTS, **options):
    return MODEL.plan(network, treatments=treatments, budget=budget, **{"years": 5} | options)


def scenario(found, name):
    return found.summary.filter(scenario=name)


@settings(max_examples=12)
@given(st.integers(0, 99), st.lists(st.sampled_from([0, 90_000, 400_000, 3e6]), min_size=4, max_size=4))
def test_no_year_is_overspent_and_each_work_suits_its_road(seed, budgets):
    network = synthetic_network(15, seed)
    works, summary, _ = plan(network, budgets, years=4)
    spent = [works.filter(year=year)["cost"].sum() for year in range(1, 5)]
    assert all(one <= budget for one, budget in zip(spent, budgets, strict=True))
    assert summary["spent"][-4:].to_list() == pytest.approx(spent)
    assert works["benefit"].sum() == pytest.approx(summary["benefit"][-1])
    surfaces = dict(network.select("id", "surface").iter_rows())
    for work in works.iter_rows(named=True):
        rule = next(row for row in TREATMENTS if row["treatment"] == work["treatment"])
        assert work["cost"] == pytest.approx(rule["cost_per_km"] * work["length_km"])
        assert (rule["min_iri_m_km"] or 0) <= work["before_iri_m_km"] <= (rule["max_iri_m_km"] or 30)
        assert work["after_iri_m_km"] <= 0.9 * work["before_iri_m_km"]
        assert rule["surface"] in (None, surfaces[work["id"]])
        surfaces[work["id"]] = rule["treated_surface"] or surfaces[work["id"]]


def test_the_order_of_the_rows_changes_nothing():
    first, shuffled = plan(), plan(NETWORK.sample(fraction=1, shuffle=True, seed=3))
    assert_frame_equal(first.works.drop("row"), shuffled.works.drop("row"))
    assert_frame_equal(first.summary, shuffled.summary)


def test_the_last_year_is_spent_and_a_long_plan_treats_a_section_again():
    assert plan().summary["spent"][-1] > 0.9e6
    works = plan([ONE], 200_000, [OVERLAY], years=25).works
    assert len(works) > 1
    assert min(np.diff([work["year"] for work in works])) >= 3


def test_the_busier_of_two_like_roads_comes_first():
    works = plan([ONE, ONE | {"id": "B", "aadt": 20_000}], 200_000, [OVERLAY], years=2).works
    assert [(work["id"], work["year"]) for work in works] == [("B", 1), ("A", 2)]


def test_doing_nothing_is_the_forecast():
    totals, nothing = (
        MODEL.network_summary(NETWORK, years=5, threshold=2.5),
        scenario(plan(threshold=2.5), "do nothing"),
    )
    for name in ("mean_iri_m_km", "mean_iri_m_km_high", "past_threshold_km", "poor_km_low"):
        assert nothing[name].to_list() == pytest.approx(totals[name].to_list())


@pytest.mark.parametrize("effect", [{}, {"treated_iri_m_km": 1.3}])
@pytest.mark.parametrize("growth", [None, 3])
def test_the_forecast_gives_the_programmes_works_the_same_effect(effect, growth):
    found = plan([ONE], [0, 0, 200_000, 0, 0], [OVERLAY | effect], traffic_growth_percent=growth)
    forecast = MODEL.forecast([ONE | effect], years=5, treatment_year=3, traffic_growth_percent=growth)[0]
    assert found.works[0]["after_iri_m_km"] == pytest.approx(forecast["predicted_iri_m_km"][3])
    assert [row["mean_iri_m_km"] for row in found.summary[6:]] == pytest.approx(forecast["expected_iri_m_km"])


def test_works_leave_a_rougher_road_rougher_and_none_worse_than_it_was():
    rows = [ONE | {"id": str(iri), "iri_m_km": iri} for iri in (0.3, 2, 5)]
    treated, left = (
        [row["predicted_iri_m_km"][1] for row in MODEL.forecast(rows, treatment_year=year)]
        for year in (1, None)
    )
    assert treated[0] <= left[0] < treated[1] < treated[2] < left[1]


def test_the_backlog_is_the_cost_of_mending_what_is_past_the_threshold():
    nothing = scenario(
        plan(treatments=[OVERLAY, OVERLAY | {"cost_per_km": 1, "treated_iri_m_km": 2.9}]), "do nothing"
    )
    assert nothing["backlog_cost"].to_list() == pytest.approx(
        (nothing["past_threshold_km"] * 100_000).to_list()
    )
    assert (
        0 < nothing["backlog_cost_low"][-1] < nothing["backlog_cost"][-1] < nothing["backlog_cost_high"][-1]
    )


def test_more_money_buys_more_and_hold_is_the_least_that_holds():
    found = plan(budget="hold", compare=["300k", "3M"])
    ends = dict(found.summary.filter(year=5).select("scenario", "mean_iri_m_km").iter_rows())
    today, held = found.summary["mean_iri_m_km"][0], scenario(found, "hold")["budget"][-1]
    assert ends["do nothing"] > ends["300k"] > today >= ends["hold"] > ends["3M"]
    assert plan(budget=0.9 * held).summary["mean_iri_m_km"][-1] > today
    with pytest.raises(InputError, match="No budget holds"):
        plan(budget="hold", treatments=[OVERLAY | {"min_iri_m_km": 5}])


def test_committed_works_are_kept_and_paid_first_wherever_they_are_given():
    smooth = ONE | {"id": "C", "iri_m_km": 0.6, "survey_date": "2026-01-01"}
    rough, given = smooth | {"id": "A", "iri_m_km": 3.0}, {"years": 2, "start_year": 2026}
    own = plan([rough, smooth | {"treatment_year": 1, "treatment": " overlay"}], 300_000, [OVERLAY], **given)
    table = [{"id": "C", "works_date": "2027-06-01", "treatment": "Overlay", "surface": "ac"}]
    assert plan([rough, smooth], 300_000, [OVERLAY], works=table, **given).works == own.works
    listed = [(work["id"], work["calendar_year"], work["committed"]) for work in own.works]
    assert listed == [("C", 2027, True), ("A", 2028, False)]
    twice = plan([smooth], 300_000, [OVERLAY], works=[*table, table[0] | {"works_date": "2028"}], **given)
    assert [row["committed"] for row in twice.summary[3:]] == [0, 200_000, 200_000]


@pytest.mark.parametrize(
    ("row", "treatments", "message"),
    [
        (
            {"treatment_year": 2},
            [OVERLAY],
            r"Committed works cost 200,000.00 in year 2, and its budget is 150,000",
        ),
        ({"treatment_year": 2, "treatment": "Seal"}, [OVERLAY], "must name a row of the treatments table"),
        ({"treatment_year": 2, "length_km": None}, [OVERLAY], "costed by length. Its works are committed"),
        ({"length_km": 0}, [OVERLAY], "works are costed by length"),
        ({}, [OVERLAY | {"surface": "ac; gravel"}], "'Overlay', surface: must be one of ac, concrete"),
        ({}, [OVERLAY | {"min_iri_m_km": 3, "max_iri_m_km": 2}], "so it suits nothing"),
        ({}, [OVERLAY, {"treatment": "Seal", "cost_per_km": None}], "'Seal', cost_per_km: is missing"),
    ],
)
def test_what_cannot_be_planned_is_refused_with_its_cause(row, treatments, message):
    with pytest.raises(InputError, match=message):
        plan([ONE | row], 150_000, treatments)


def test_what_a_programme_leaves_undone_is_said():
    grinding = OVERLAY | {"treatment": "Grinding", "surface": "concrete"}
    found = plan([ONE, ONE | {"id": "B", "length_km": None}], 5000, [OVERLAY, grinding])
    assert found.works == []
    said = " ".join(found.notes)
    assert "too small for any new works: the cheapest cost 200,000.00" in said
    assert "'Grinding' suits no section" in said
    assert "Left out 1 of the sections, the first in row 1. length_km" in said


def test_us_units_give_the_same_programme():
    per_mile = [{"Treatment": "Overlay", "Cost per mile": 160_934.4, "Min IRI (in/mi)": 2 * 63.36}]
    metric, us = (
        plan(treatments=[OVERLAY | {"min_iri_m_km": 2}]).works,
        plan(treatments=per_mile, iri_unit="in_mi").works,
    )
    assert us.select("id", "year", "cost").equals(metric.select("id", "year", "cost"))
    assert us["before_iri_in_mi"].to_list() == pytest.approx((metric["before_iri_m_km"] * 63.36).to_list())


@pytest.mark.parametrize(
    ("header", "cost"),
    [
        ("Cost ($/km)", "$100,000.00"),
        ("Unit cost (EUR/km)", "100 000 €"),
        ("Cost per km (USD)", "100000"),
        ("Cost per mile", "$160,934.40"),
    ],
)
def test_costs_are_read_as_estimators_write_them(header, cost, caplog):
    table = [{"Treatment": "Overlay", header: cost, "Applies to": "ac", "Trigger IRI": 2.0, "Life": 12}]
    found, plain = plan(treatments=table), plan(treatments=[OVERLAY | {"surface": "ac", "min_iri_m_km": 2}])
    assert found.works["id"].equals(plain.works["id"])
    assert found.works["cost"].to_list() == pytest.approx(plain.works["cost"].to_list())
    assert "treatments: Columns not read: 'Life'" in caplog.messages


@pytest.mark.parametrize(
    ("header", "offered"), [("Cost", {"cost_per_km", "cost_per_mi"}), ("Cost per m2", set())]
)
def test_a_cost_with_no_length_is_never_taken_as_per_km(header, offered):
    with pytest.raises(InputError) as refusal:
        plan(treatments=[{"Treatment": "Overlay", header: 30}])
    answers = [answer for question in refusal.value.reading["questions"] for answer in question["answers"]]
    assert {answer["values"][0].partition("=")[2] for answer in answers} == offered
    for answer, km_a_unit in zip(answers, (1, 1.609344), strict=False):
        (work, *_) = plan(
            [ONE], treatments=[{"Treatment": "Overlay", header: 30}], column=answer["values"]
        ).works
        assert work["cost"] == pytest.approx(60 / km_a_unit, abs=0.01)


@pytest.mark.parametrize("name", ["ltpp", "laos", "demo-laos"])
def test_every_roughness_model_plans(name):
    model = pavecast.load(name)
    row = model.planner().example | {"iri_m_km": 4.0}
    found = model.plan([row], treatments=[OVERLAY | {"treated_iri_m_km": 2}], budget="1M", years=3)
    assert [work["after_iri_m_km"] for work in found.works] == [2]
    assert ("synthetic" in " ".join(found.notes)) == model.card.synthetic


def test_a_model_or_a_size_that_cannot_plan_says_so():
    laos = pavecast.load("laos")
    with pytest.raises(InputError, match="'Overlay' needs treated_iri_m_km"):
        laos.plan([laos.planner().example], treatments=[OVERLAY], budget=1)
    with pytest.raises(UnknownModelError, match="does not forecast IRI"):
        pavecast.load("nh148n").plan([ONE], treatments=[OVERLAY], budget=1)
    with pytest.raises(LimitError, match="the limit is 2,000,000,000"):
        plan(pl.DataFrame([ONE] * 2000).drop("id"), treatments=[OVERLAY] * 20, years=30)


@pytest.mark.parametrize(
    ("text", "amounts"),
    [
        ("5M", (5e6,) * 3),
        ("5,000,000", (5e6,) * 3),
        ("50,00,000", (5e6,) * 3),
        ("2.5e6", (2.5e6,) * 3),
        ("1k 2k, 3,000", (1e3, 2e3, 3e3)),
        ("1000,0,3000", (1e3, 0, 3e3)),
        ("$5 million", (5e6,) * 3),
        ("₹2.5 crore", (2.5e7,) * 3),
        ("Hold", None),
    ],
)
def test_budgets_are_read_as_people_write_them(text, amounts):
    assert yearly_amounts(text, 3) == amounts


@pytest.mark.parametrize(
    "text", ["100,200,300", "250.000", "5 000 000", "1 2", "-5", "", "nan", "1e99", "1,5M"]
)
def test_a_budget_that_is_unclear_is_refused(text):
    with pytest.raises(InputError, match="budget"):
        plan([ONE], text, years=3)
