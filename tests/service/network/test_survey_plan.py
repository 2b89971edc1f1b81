import numpy as np
import polars as pl
from hypothesis import given
from hypothesis import strategies as st

import pavecast
from pavecast.network.runs import RunRules, merged_runs
from tests.lane_surveys import answers, plan_of, with_previous

MODEL = pavecast.load("nh148n")
JOB = MODEL.job("lanes")
# Off the trained road and at this limit, every lane passes beside SMOOTH and is in doubt beside ROUGH.
LIMIT, SMOOTH, ROUGH = 3.3, 1.3, 4.0
NEAR = "IRI may be past its limit"


def road(*rough, sections=60, **columns):
    """Sections of 100 m from km 10."""
    iri_m_km = [ROUGH if step in rough else SMOOTH for step in range(sections)]
    fixed = {"road": "B7", "direction": 1, "lane": 4, "rut_mm": 4.0, "crack_pct": 0.0, "ravelling_pct": 0.0}
    chainage_km = (10 + np.arange(sections) / 10).round(1)
    return pl.DataFrame({"chainage_km": chainage_km, "iri_m_km": iri_m_km} | fixed | columns)


def plan(*batches, job=JOB, **options):
    return plan_of(job, *batches, limit_iri_m_km=LIMIT, **options)


def spans(found, lane=1):
    return [(row["start_km"], row["end_km"]) for row in found.rows() if row["lane"] == lane]


def test_short_gaps_are_driven_and_short_runs_lengthened():
    found = plan(road(0, 20, 25, 45))
    assert spans(found) == [(10.0, 10.5), (12.0, 12.6), (14.3, 14.8)]
    assert found.rows()[1] == {
        "road": "B7",
        "direction": 1,
        "lane": 1,
        "start_km": 12.0,
        "end_km": 12.6,
        "length_km": 0.6,
        "needs_survey_km": 0.2,
        "reason": NEAR,
    }
    totals = found.rows(whole_network=True)[0]
    assert [totals[name] for name in ("lane_km", "survey_km", "saved_km", "needs_survey_km", "runs")] == [
        18,
        4.8,
        13.2,
        1.2,
        9,
    ]
    assert spans(plan(road(0, 20, 21, 25), least_run_km=0, least_gap_km=0)) == [
        (10.0, 10.1),
        (12.0, 12.2),
        (12.5, 12.6),
    ]
    assert plan(road(0, 20, 25, 45), iri_unit="in_mi").rows() == found.rows()


def test_spellings_repeats_order_batches_and_other_lanes_change_nothing():
    whole = road(3, 30, 31)
    shuffled = whole.sample(fraction=1, shuffle=True, seed=0)
    batches = (shuffled[:25].with_columns(road=pl.lit("b-7")), shuffled[20:], whole.with_columns(lane=2))
    found, expected = plan(*batches), plan(whole)
    assert found.rows() == expected.rows()
    assert found.rows(whole_network=True) == [expected.rows(whole_network=True)[0] | {"repeated_rows": 5}]
    assert "5 rows repeat" in found.notes()[0]


def test_of_a_places_rows_the_latest_survey_counts_and_any_doubt_in_it():
    assert spans(plan(road(3, survey_date=0), road(40, survey_date=365), road(survey_date=366))) == [
        (13.8, 14.3)
    ]


def test_runs_come_by_road_direction_and_lane_and_never_join_across_them():
    ways = [("B10", 1), ("B9", -1), ("B9", 1)]
    rows = plan(*(road(0, 59, road=name, direction=way) for name, way in ways), least_gap_km=1000).rows()
    assert [(row["road"], row["direction"], row["lane"]) for row in rows] == [
        (*way, lane) for way in ways[::-1] for lane in (1, 2, 3)
    ]


def test_a_row_with_an_error_is_surveyed_and_one_with_no_place_is_reported():
    rows = road(50).with_row_index()
    found = plan(
        rows.with_columns(
            rut_mm=pl.when(pl.col("index") != 10).then("rut_mm"),
            chainage_km=pl.when(pl.col("index") != 50).then("chainage_km"),
        )
    )
    assert [row["reason"] for row in found.rows()] == ["the surveyed lane's row has an error"] * 3
    assert found.notes() == ["The plan leaves out 1 sections with no chainage_km, of which 1 need a survey"]
    totals = found.rows(whole_network=True)[0]
    assert (totals["lane_km"], totals["lane_sections"], totals["needs_survey_sections"]) == (17.7, 180, 6)


def test_a_known_failure_is_a_reason_and_a_sure_one_needs_no_van():
    previous = pl.concat([road(), road(10, lane=1), road(10, lane=2).with_columns(pl.col("iri_m_km") ** 1.7)])
    job = with_previous(MODEL, previous)
    assert answers(job, road()[10], limit_iri_m_km=LIMIT)["verdict"].to_list() == [
        "needs_survey",
        "fail",
        "pass",
    ]
    found = plan(road(), job=job)
    assert [(row["lane"], row["reason"]) for row in found.rows()] == [
        (1, f"{NEAR}; last measured past a limit")
    ]
    assert found.rows(whole_network=True)[0]["fail_km"] == 0.1


def test_coordinates_become_a_line_to_the_runs_end():
    rows = road(1, 3, sections=4, lat=26.0, lon=[76.0, 76.001, 76.002, 76.003])
    first, last = plan(rows, least_run_km=0, least_gap_km=0).rows()[:2]
    assert first["geometry"] == "LINESTRING (76.0010000 26.0000000, 76.0020000 26.0000000)"
    assert last["geometry"] == "LINESTRING (76.0030000 26.0000000, 76.0030000 26.0000000)"


def test_no_limit_no_rows_and_no_doubt():
    assert JOB.summary(JOB.options()) is None
    for found in (plan(), plan(road()[:0]), plan(road(3).drop("chainage_km")), plan(road())):
        assert found.rows() == []
        assert found.rows(whole_network=True)[0]["survey_km"] == 0


@given(
    st.lists(
        st.tuples(st.sampled_from([0, 0, 0, 50, 3000]), st.integers(10, 400), st.booleans()), min_size=1
    ),
    st.sampled_from([0, 0.3, 1, 5]),
    st.sampled_from([0, 0.2, 1]),
)
def test_runs_cover_every_need_and_keep_both_rules(sections, least_run_km, least_gap_km):
    holes_m, lengths_m, needed = map(np.array, zip(*sections, strict=True))
    end_m = np.cumsum(holes_m + lengths_m)
    start_m = end_m - lengths_m
    runs = merged_runs(start_m, end_m, needed, RunRules(least_run_km, least_gap_km))
    assert runs.covered(needed.size)[needed].all()
    assert (start_m[runs.first[1:]] - end_m[runs.last[:-1]] >= max(1000 * least_gap_km, 1)).all()
    is_break = np.append(holes_m >= max(1000 * least_gap_km, 1), True)
    is_break[0] = True
    for first, last in zip(*runs, strict=True):
        assert needed[first : last + 1].any()
        assert end_m[last] - start_m[first] >= 1000 * least_run_km or (is_break[first] and is_break[last + 1])
