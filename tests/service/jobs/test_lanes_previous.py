"""The lanes job with previous surveys. `nh148n` has seen one survey, so the stated prior answers."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pavecast
from pavecast.errors import InputError, LimitError
from pavecast.fields import FIELDS
from tests.lane_surveys import answers, model_of, survey, trained_on, with_previous

MODEL = pavecast.load("nh148n")
YEAR, TODAY = 365.25, 20_000
PLACE = {"road": "B7", "direction": 1, "chainage_km": 5.0, "length_km": 0.1}
OTHER_INDICES = {"rut_mm": 4.0, "crack_pct": 0.0, "ravelling_pct": 0.0}
ENDS = ("predicted_iri_m_km_low", "predicted_iri_m_km", "predicted_iri_m_km_high")


def table(*rows):
    return pl.DataFrame(rows, infer_schema_length=None, strict=False)


def measured(lane, iri_m_km, years_ago=1, **more):
    day = None if years_ago is None else round(TODAY - YEAR * years_ago)
    return PLACE | OTHER_INDICES | {"lane": lane, "iri_m_km": iri_m_km, "survey_date": day} | more


def works(lane, years_ago, **more):
    return PLACE | {"lane": lane, "works_date": round(TODAY - YEAR * years_ago)} | more


def lane_1(previous, now=1.5, options=None, model=MODEL, **section):
    job = with_previous(model, table(*previous))
    rows = table(measured(model.job("lanes").surveyed_lane, now, 0) | section)
    return answers(job, rows, **{"limit_iri_m_km": 2.7} | (options or {})).row(0, named=True)


def test_a_lane_follows_its_own_value_and_half_of_the_surveyed_lanes_change():
    row = lane_1([measured(1, 2.0), measured(4, 1.5)], now=1.8)
    assert row["predicted_iri_m_km"] == pytest.approx(2.0 * (1.2 * np.exp(0.03)) ** 0.5, rel=1e-4)
    assert (row["basis"], row["flags"], row["works"], row["previous_iri_m_km"]) == ("previous", [], None, 2.0)
    assert (row["no_better_than_mean"], round(row["years_since_previous"], 2)) == (None, 1)


def test_other_lanes_and_the_original_job_are_unchanged():
    section = table(measured(4, 1.5, 0))
    before = answers(MODEL.job("lanes"), section)
    after = answers(with_previous(MODEL, table(measured(1, 2.0))), section)
    assert after.select(before.columns)[1:].rows() == before[1:].rows()
    assert answers(MODEL.job("lanes"), section).equals(before)


def test_intervals_widen_with_age_and_without_the_surveyed_lanes_past():
    def width(*previous):
        low, _, high = map(lane_1(previous).get, ENDS)
        return high - low

    widths = [width(measured(1, 2.0, years), measured(4, 1.5, years)) for years in (0, 1, 2, 3, 6, 12)]
    assert (np.diff(widths) > 0).all()
    assert width(measured(1, 2.0)) > widths[1]


def test_works_in_the_surveyed_lane_allow_for_works_and_for_none():
    row = lane_1([measured(1, 5.41), measured(4, 4.0)], now=1.0)
    assert row["predicted_iri_m_km_low"] < 1.0 < 5.41 * 1.1 < row["predicted_iri_m_km_high"]
    assert (row["works"], row["verdict"]) == ("in_surveyed_lane", "needs_survey")
    assert row["predicted_rut_mm_high"] > 4.0


@given(
    st.floats(2.71, 30), st.floats(0.1, 30), st.floats(0.1, 30), st.none() | st.floats(0, 40), st.booleans()
)
def test_a_known_failure_never_passes(last, then, now, years, has_surveyed):
    row = lane_1([measured(1, last, years), *[measured(4, then, years)] * has_surveyed], now)
    assert row["verdict"] != "pass"
    assert "failed_before" in row["flags"]
    assert 0.1 <= row[ENDS[0]] <= row[ENDS[1]] <= row[ENDS[2]] <= 30


@pytest.mark.parametrize(
    ("previous", "section"),
    [
        ([measured(1, 3.0, road="b-7")], {}),
        ([measured(1, 3.0, road="Route 07, to the coast"), measured(1, 1.0, road="A7")], {}),
        ([measured(1, 3.0, chainage_km=40.0)], {"chainage_km": None}),
        ([measured(1, 3.0, direction=None)], {}),
        ([measured(1, 3.0)], {"direction": None}),
        ([measured(1, 3.0)], {"road": None}),
        ([measured(1, 3.0, rut_mm=-1.0)], {}),
        ([measured(1, 3.0), measured(1, 1.0)], {}),
        ([measured(1, 3.0, None), measured(1, 1.0)], {}),
        ([measured(1, 3.0, 2), measured(1, None)], {}),
        ([measured(1, 3.0, -0.05)], {}),
        ([measured(1, 3.0, chainage_km=5.07), measured(1, 1.0, chainage_km=4.97)], {}),
        (
            [measured(1, 1.0 + 2 * (step == 7), chainage_km=5 + step / 10) for step in range(10)],
            {"length_km": 1.0},
        ),
        ([measured(1, 3.0), works(1, 2)], {}),
        ([measured(1, 3.0), works(1, -0.1)], {}),
        ([measured(1, 3.0), works(2, 0.5), works(4, 0.5)], {}),
        ([measured(1, 3.0), works(1, 0.5, length_km=0.05)], {}),
        ([measured(1, 3.0, None, works_date=TODAY - 100)], {}),
        ([measured(1, 3.0, None), works(1, 10)], {}),
    ],
    ids=[
        "another spelling",
        "another name with its number",
        "no chainage now",
        "no direction then",
        "no direction now",
        "no road now",
        "a bad cell beside it",
        "a better run on the same day",
        "undated",
        "a later survey without IRI",
        "driven days later",
        "other section starts",
        "part of a longer section",
        "works before it",
        "works still to come",
        "works on other lanes",
        "works on half",
        "works of unknown order",
        "works long before an undated one",
    ],
)
def test_a_failure_is_not_lost(previous, section):
    assert lane_1([measured(2, 1.0)], now=1.3, **section)["verdict"] == "pass"
    row = lane_1(previous, now=1.3, **section)
    assert row["verdict"] != "pass"
    assert "failed_before" in row["flags"]


@pytest.mark.parametrize(
    "previous",
    [
        [measured(1, 3.0), works(1, 0.5)],
        [measured(1, 3.0), works(1, 0.5, chainage_km=2.0, length_km=8.0)],
        [measured(1, 3.0, works_date=TODAY - 100)],
        [measured(1, 3.0, None), works(1, 0.5)],
    ],
)
def test_recorded_works_let_a_lane_pass_and_allow_for_a_new_surface(previous):
    row = lane_1(previous, now=1.3)
    assert (row["verdict"], row["works"], row["basis"]) == ("pass", "recorded", "condition")
    assert lane_1(previous, now=9.0)["predicted_iri_m_km_low"] <= 0.8


@pytest.mark.parametrize(
    "change",
    [{"road": "B8"}, {"direction": -1}, {"chainage_km": 5.1}, {"chainage_km": 4.905}, {"years_ago": -1}],
)
def test_another_place_or_a_later_survey_is_not_used(change):
    row = lane_1([measured(1, 3.0, **change)], now=1.3)
    assert (row["verdict"], row["basis"]) == ("pass", "condition")


@pytest.mark.parametrize(
    ("then", "now", "verdict"),
    [
        ("Coast Road", "B7", "needs_survey"),
        ("B7", "Coast Road", "needs_survey"),
        ("Coast Road", "Mill Lane", "pass"),
        ("B8", "B7", "pass"),
    ],
)
def test_a_failure_counts_where_a_road_has_a_name_in_one_table_and_a_number_in_the_other(then, now, verdict):
    assert lane_1([measured(1, 3.0, road=then)], now=1.3, road=now)["verdict"] == verdict


@pytest.mark.parametrize("chainage_km", [5.0, None])
@pytest.mark.parametrize("failing", [0, 7, 8, 19, None])
def test_a_failure_counts_however_many_roads_share_the_number(failing, chainage_km):
    parts = [measured(1, 3.0 if part == failing else 1.0, road=f"B7 part {part}") for part in range(20)]
    row = lane_1(parts, now=1.3, chainage_km=chainage_km)
    assert row["verdict"] == ("pass" if failing is None else "needs_survey")


def test_a_section_with_no_chainage_passes_where_only_other_roads_failed():
    previous = [measured(1, 3.0, road="B8"), measured(1, 1.0)]
    assert lane_1(previous, now=1.3, chainage_km=None)["verdict"] == "pass"
    assert lane_1(previous, now=1.3, chainage_km=None, road=None)["verdict"] == "needs_survey"


def test_an_unread_column_that_may_hold_a_limited_index_stops_the_run():
    section = table(PLACE | OTHER_INDICES | {"iri_m_km": 1.3})
    previous = table(PLACE | OTHER_INDICES | {"lane": 1, "Ride": 3.0, "Crew": "A"})

    def verdict(**options):
        return MODEL.lanes(section, previous=previous, **options)["verdict"][0]

    with pytest.raises(InputError, match="'Ride' was not read, and may be iri_m_km"):
        verdict(limit_iri_m_km=2.7)
    assert verdict(limit_iri_m_km=2.7, column="Ride=iri_m_km") == "needs_survey"
    assert verdict(limit_iri_m_km=2.7, column="Ride=") == verdict(limit_rut_mm=30) == "pass"


def test_the_latest_survey_counts_with_the_surveyed_lane_of_its_own_time():
    second = [measured(1, 2.0, 2), measured(4, 1.4, 2)]
    assert lane_1([measured(4, 1.5, 1), *second, measured(1, 3.5, 4), measured(4, 3.0, 4)]) == lane_1(second)


def test_shorter_sections_are_averaged_and_missing_lengths_follow_the_starts():
    fifths = [measured(1, 1.0 + step / 10, chainage_km=5 + step / 50, length_km=None) for step in range(5)]
    assert lane_1(fifths)["previous_iri_m_km"] == pytest.approx(1.2)
    assert lane_1(fifths, length_km=None)["previous_iri_m_km"] == 1.0


def test_without_a_date_the_age_is_assumed_and_flagged():
    dated = lane_1([measured(1, 2.0, 4), measured(4, 1.5, 4)])
    for row in (
        lane_1([measured(1, 2.0, None), measured(4, 1.5, None)], options={"assumed_years_since": 4}),
        lane_1([measured(1, 2.0), measured(4, 1.5)], options={"assumed_years_since": 4}, survey_date=None),
    ):
        assert [row[end] for end in ENDS] == pytest.approx([dated[end] for end in ENDS])
        assert "undated_previous" in row["flags"]
    assert "undated_previous" not in dated["flags"]


def test_an_index_that_fails_low_is_judged_from_its_own_side():
    demo = pavecast.load("demo-highway40")
    section = table(demo.job("lanes").example | {"psi": 4.2})
    previous = pl.concat(
        [section.with_columns(lane=lane, psi=psi) for lane, psi in ((1, 2.0), (2, 4.1), (3, 2.2))]
    )
    rows = answers(with_previous(demo, previous), section, limit_psi=2.5)
    assert rows["verdict"].to_list() == ["needs_survey", "pass"]
    assert rows["predicted_psi_low"][0] < 2.0 < 4.2 < rows["predicted_psi_high"][0]


def test_a_models_own_survey_is_the_default_and_a_later_one_replaces_it():
    day = round(TODAY - 2 * YEAR)
    first = survey(40, road="B7", start_km=4.0).drop("crack_pct").with_columns(survey_date=day)
    model = model_of(trained_on(first.with_columns(iri_m_km=pl.col("iri_m_km") + 3 * (pl.col("lane") == 1))))
    own = answers(model.job("lanes"), table(measured(3, 1.0, 0)), limit_iri_m_km=2.7).row(0, named=True)
    assert (own["basis"], own["verdict"], own["years_since_previous"]) == (
        "previous",
        "needs_survey",
        pytest.approx(2, abs=0.01),
    )
    assert lane_1([measured(1, 1.0, 3)], 1.0, model=model) == own
    assert lane_1([measured(1, 1.0, 1)], 1.0, model=model)["verdict"] == "pass"
    undated = lane_1([measured(1, 1.0, None)], 1.0, model=model)
    assert (undated["previous_iri_m_km"], undated["verdict"]) == (1.0, "needs_survey")
    assert lane_1([works(1, 1)], 1.0, model=model)["works"] == "recorded"
    elsewhere = answers(model.job("lanes"), table(measured(3, 1.0, 0, road="Mill Lane")), limit_iri_m_km=2.7)
    assert "failed_before" in own["flags"]
    assert "failed_before" not in elsewhere["flags"][0]


def test_a_format_1_bundle_takes_previous_surveys():
    old = pavecast.load(Path(__file__).parents[1] / "format1/lanes")
    section = table(old.job("lanes").example)
    previous = section.with_columns(lane=old.job("lanes").part.predicted_lanes[0], iri_m_km=9.0)
    assert answers(with_previous(old, previous), section, limit_iri_m_km=8)["verdict"][0] != "pass"


def test_notes_count_the_rows_that_were_not_used():
    rows = [
        measured(1, 2.0),
        measured(1, 2.0, road="B8"),
        measured(7, 2.0),
        measured(1, 2.0, chainage_km=None),
    ]
    job = with_previous(MODEL, table(*rows, PLACE | {"lane": 2}, measured(2, 2.0, None)))
    answers(job, table(measured(4, 1.5, 0)))
    notes = job.notes()
    for words in (
        "cannot be used (chainage_km",
        "want of",
        "no such lane",
        "no index",
        "no survey_date",
        "beside no",
    ):
        assert [": 1" in note for note in notes if words in note] == [True]
    assert MODEL.job("lanes").notes() == []


def test_a_useless_or_hopelessly_overlapping_table_is_refused():
    with pytest.raises(InputError, match="needs lane, chainage_km"):
        with_previous(MODEL, table(measured(1, 2.0)).drop("lane"))
    with pytest.raises(LimitError, match="overlap"):
        with_previous(
            MODEL, table(*(measured(1, 2.0, chainage_km=km / 10, length_km=900.0) for km in range(2000)))
        )


def any_row(lanes):
    return st.builds(
        measured,
        st.sampled_from(lanes),
        st.none() | st.floats(0.1, 30),
        st.sampled_from([None, 0, 1, 3]),
        road=st.sampled_from(["B7", "b 7", "C1", None]),
        direction=st.sampled_from([1, 1, -1, None]),
        chainage_km=st.sampled_from([0.0, 0.05, 0.1, 0.13, 20_000.0]),
        length_km=st.sampled_from([None, 0.0, 0.02, 0.1, 1.0, FIELDS["length_km"].high]),
        works_date=st.sampled_from([None, None, None, TODAY - 200]),
    )


@given(st.lists(any_row([1, 2, 4]), min_size=1, max_size=12), st.lists(any_row([4]), min_size=1, max_size=4))
def test_a_result_depends_on_neither_other_sections_nor_the_order_of_previous_rows(previous, sections):
    job, backwards = (with_previous(MODEL, table(*rows)) for rows in (previous, previous[::-1]))
    together = answers(job, table(*sections), limit_iri_m_km=2.7).rows()
    alone = [row for one in sections for row in answers(backwards, table(one), limit_iri_m_km=2.7).rows()]
    for row, expected in zip(together, alone, strict=True):
        assert row[:-1] == pytest.approx(expected[:-1])
        assert row[-1] == expected[-1]
