import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pavecast
from pavecast.errors import InputError
from pavecast.fields import FIELDS
from pavecast.history.places import road_key

NH148N, DEMO = pavecast.load("nh148n"), pavecast.load("demo-highway40")
ENDS = ("_low", "", "_high")


def answer(model=NH148N, options=None, **changes):
    return model.lanes([model.job("lanes").example | changes], **(options or {}))


def numbers(rows):
    return np.array([[value for name, value in row.items() if name.startswith("predicted_")] for row in rows])


def widths(rows, index):
    return np.array([row[f"predicted_{index}_high"] - row[f"predicted_{index}_low"] for row in rows])


def any_section(model):
    job = model.job("lanes")
    condition = {index: st.floats(FIELDS[index].low, FIELDS[index].high) for index in job.indices}
    place = {
        "road": st.sampled_from([job.example["road"], "other", None]),
        "direction": st.sampled_from([1, -1, None]),
        "chainage_km": st.none() | st.floats(240, 290) | st.floats(0, 20_000),
        "lat": st.none() | st.floats(-90, 90),
        "lon": st.floats(-180, 180),
    }
    return st.fixed_dictionaries(place | condition)


@pytest.mark.parametrize("model", [NH148N, DEMO], ids=["default", "paper"])
@given(st.data())
def test_results_are_possible_ordered_and_blind_to_other_rows(model, data):
    sections = data.draw(st.lists(any_section(model), min_size=1, max_size=4))
    together, alone = model.lanes(sections), [row for one in sections for row in model.lanes([one])]
    np.testing.assert_allclose(numbers(together), numbers(alone), rtol=1e-11, atol=1e-11)
    assert [row["flags"] for row in together] == [row["flags"] for row in alone]
    for row in together:
        for index in model.job("lanes").indices:
            low, predicted, high = (row[f"predicted_{index}{end}"] for end in ENDS)
            assert FIELDS[index].low <= low <= predicted <= high <= FIELDS[index].high


def test_a_trained_place_gets_a_row_for_each_lane_and_no_flag():
    rows = answer()
    assert [(row["predicted_lane"], row["basis"], row["flags"]) for row in rows] == [
        (lane, "nearby", []) for lane in (1, 2, 3)
    ]
    assert "needs_survey" not in rows[0]
    np.testing.assert_array_equal(numbers(answer(road=" nh-148 n", lane=None)), numbers(rows))


@pytest.mark.parametrize(
    "change",
    [
        {"road": None},
        {"chainage_km": None},
        {"direction": None},
        {"chainage_km": 400.0},
        {"chainage_km": 0.0},
    ],
    ids=str,
)
def test_an_unknown_place_is_answered_from_condition_alone(change):
    rows = answer(**change)
    np.testing.assert_array_equal(numbers(rows), numbers(answer(road="NH48", direction=-1, lat=0.0)))
    assert {(row["basis"], *row["flags"]) for row in rows} == {("condition", "position_unknown")}


@pytest.mark.parametrize("index", ["iri_m_km", "rut_mm"])
def test_each_lanes_interval_is_wider_on_another_road(index):
    # On average: an interval also grows with the prediction, which a rough trained place raises.
    along = [
        widths(answer(chainage_km=km, direction=way), index) for km in range(248, 275) for way in (1, -1)
    ]
    assert (widths(answer(road="NH48"), index) > 1.1 * np.mean(along, axis=0)).all()


def test_past_the_stretch_the_trend_fades_and_then_the_place_is_dropped():
    near, far, off = (answer(chainage_km=km) for km in (275.5, 300.0, 305.0))
    assert {(row["basis"], *row["flags"]) for row in near + far} == {("direction", "position_unknown")}
    assert {row["basis"] for row in off} == {"condition"}
    # Against the chainage, lane 2 grows smoother along the trained stretch.
    near, far, start = (
        answer(chainage_km=km, direction=-1)[1]["predicted_iri_m_km"] for km in (275.5, 300, 246)
    )
    assert near < far < start


def test_the_papers_networks_take_missing_coordinates_from_the_place_and_keep_their_precision():
    without = answer(DEMO, lat=None, lon=None)
    assert {(row["basis"], *row["flags"]) for row in without} == {("nearby", "synthetic_model")}
    np.testing.assert_allclose(numbers(without), numbers(answer(DEMO)), rtol=1e-3)
    lat = DEMO.job("lanes").example["lat"]
    assert 0 < np.abs(numbers(answer(DEMO, lat=lat + 1e-7)) - numbers(answer(DEMO))).max() < 1e-3
    assert all("synthetic_model" in row["flags"] for row in answer(DEMO))


def test_a_lane_far_rougher_than_any_trained_on_is_flagged_and_never_passed():
    rows = answer(options={"limit_iri_m_km": 6}, iri_m_km=12.0)
    assert all("extrapolated" in row["flags"] and row["verdict"] != "pass" for row in rows)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"lane": 200}, "lane: must be"),
        ({"rut_mm": None}, "rut_mm: is missing"),
        ({"direction": 0}, "1 or -1"),
    ],
)
def test_a_bad_row_fails_alone_and_is_left_to_be_surveyed(change, message):
    good = NH148N.job("lanes").example
    table = NH148N.lanes(pl.DataFrame([good | change, good]), limit_iri_m_km=9, on_error="row")
    assert all(message in error for error in table["error"][:3])
    assert table["predicted_iri_m_km"].is_null().to_list() == [True] * 3 + [False] * 3
    assert table["needs_survey"].to_list() == [True] * 3 + [False] * 3
    assert table["verdict"].to_list() == [None] * 3 + ["pass"] * 3


@pytest.mark.parametrize(("index", "under", "over"), [("iri_m_km", "fail", "pass"), ("psi", "pass", "fail")])
def test_a_limit_is_judged_from_the_bad_side(index, under, over):
    low, predicted, high = (answer(DEMO)[0][f"predicted_{index}{end}"] for end in ENDS)
    for limit, verdict in ((low - 0.01, under), (predicted, "needs_survey"), (high + 0.01, over)):
        row = answer(DEMO, {f"limit_{index}": limit})[0]
        assert row["verdict"] == verdict
        assert row["needs_survey"] == ("needs_survey" in row["flags"]) == (verdict == "needs_survey")


def test_a_limit_that_the_model_cannot_judge_is_refused():
    with pytest.raises(InputError, match="limit_psi: the model has no such index"):
        answer(options={"limit_psi": 3})


def test_results_and_card_name_the_indices_that_are_no_better_than_the_mean():
    weak = answer(road="other")[2]["no_better_than_mean"].split()
    assert "ravelling_pct" in weak
    assert "iri_m_km" not in weak
    assert any(note.startswith("ravelling_pct is predicted no better") for note in NH148N.card.notes)


def test_separators_between_digits_tell_roads_apart():
    assert road_key("R1-11") != road_key("R11-1")
