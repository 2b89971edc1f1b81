"""Training on repeat surveys."""

import numpy as np
import orjson
import polars as pl
import pytest

import pavecast
from pavecast_training.lanes.card import lanes_bundle
from pavecast_training.networks.median import fit_median_network
from pavecast_training.networks.network import Network
from tests.commands import pavecast as run
from tests.lane_surveys import answers, model_of, paired, resurveyed, survey, trained_on, with_previous
from tests.training.lanes.repeat_surveys import read_carriageways, scored, scores

LANE, DAY = pl.col("lane"), pl.col("survey_date")
YEARS = resurveyed(survey(100).drop("crack_pct"), 4)


@pytest.fixture(scope="module")
def model():
    return model_of(trained_on(YEARS))


def test_a_median_network_ignores_a_heavy_tail():
    random = np.random.default_rng(0)
    inputs = random.uniform(-1, 1, (1500, 1))
    curve = np.sin(2 * inputs[:, 0]) / 2
    targets = curve + random.normal(0, 0.02, 1500) - (random.random(1500) < 0.2)
    network = fit_median_network(inputs, targets, Network.nguyen_widrow(1, 4, random), np.ones(1500))
    assert np.abs(network.predict(inputs) - curve).mean() < 0.04


def test_networks_learn_what_the_prior_does_not_know_and_hold_on_another_road(model):
    other = resurveyed(survey(300, seed=3, road="B2").drop("crack_pct"), 3, seed=1)
    first, third = other.filter(DAY == 0), other.filter(DAY == 730)
    measured = third.filter(lane=1)["iri_m_km"]
    learned, stated = (
        answers(with_previous(one, first), third.filter(lane=3)).filter(predicted_lane=1)
        for one in (model, model_of(trained_on(YEARS.filter(DAY == 0))))
    )
    learned_mae, stated_mae = (
        (one["predicted_iri_m_km"] - measured).abs().mean() for one in (learned, stated)
    )
    assert learned_mae < 0.7 * stated_mae
    assert (
        0.85
        < measured.is_between(learned["predicted_iri_m_km_low"], learned["predicted_iri_m_km_high"]).mean()
        < 0.97
    )
    assert model.card.validation["shares"].rows[0]["networks_percent_of_change"] > 20


def test_learned_intervals_widen_with_age_past_the_trained_years_too(model):
    outer = YEARS.filter(DAY == 1095, lane=3)
    ratios = [
        answers(model.job("lanes"), outer.with_columns(DAY + 365 * years)).select(
            pl.col("predicted_iri_m_km_high") / pl.col("predicted_iri_m_km_low")
        )
        for years in (0, 1, 2, 3, 5, 10)
    ]
    steps = np.diff(np.hstack(ratios), axis=1)
    assert (steps > -1e-9).all()
    assert (steps[:, -2:] > 0).all()


def test_the_bundle_keeps_each_lanes_last_survey_with_the_surveyed_lane_beside_it():
    table = YEARS.filter((LANE != 1) | (DAY < 700))
    kept = pl.DataFrame(paired(table).last_survey)
    assert sorted(kept.group_by("lane", "survey_date").len().rows()) == [
        (1, 365, 200),
        (2, 1095, 200),
        (3, 365, 200),
        (3, 1095, 200),
    ]


def test_a_row_that_is_not_trained_on_still_records_its_failure():
    spoilt = (LANE == 1) & (pl.col("chainage_km") == 11)
    table = survey(40).with_columns(
        crack_pct=pl.when(spoilt).then(-1).otherwise("crack_pct"),
        iri_m_km=pl.when(spoilt).then(9).otherwise("iri_m_km"),
    )
    assert (
        pl.DataFrame(paired(table).last_survey).filter(spoilt)["iri_m_km", "crack_pct"].rows()
        == [(9, None)] * 2
    )


def test_the_survey_can_be_left_out_and_the_card_says_what_that_costs():
    table = survey(40).drop("crack_pct")
    kept, left = (lanes_bundle(trained_on(table, keep_survey=keep)) for keep in (True, False))
    assert len(orjson.loads(kept.files["last-survey.json"])["lane"]) == table.height
    assert list(left.files) == ["lanes.onnx"]
    assert f"{table.filter(LANE < 3, pl.col('iri_m_km') > 2.7).height} failing" in left.card.notes[0]
    assert "stated prior" in left.card.notes[1]


def test_minnesotas_carriageways(reference_data, tmp_path):
    path = reference_data / "mndot-carriageways.csv"
    run("train", "lanes", path, "--surveyed-lane", 1, "--out", tmp_path / "all")
    rows = pavecast.load(tmp_path / "all").card.validation["previous_survey"].rows[:3]
    assert [row["carried_forward_mae"] for row in rows] == [0.183, 0.287, 0.371]
    assert (np.array([row["mae"] for row in rows]) <= [0.128, 0.170, 0.200]).all(), rows
    assert all(88 <= row["coverage_percent"] <= 92 for row in rows)
    assert "From a previous survey" in (tmp_path / "all/report.html").read_text()


def test_the_prior_on_minnesotas_carriageways(reference_data):
    table = read_carriageways(reference_data / "mndot-carriageways.csv")
    found = scores(scored(model_of(trained_on(table.filter(year=2003, fold=0), 1)), table))
    assert (found["mae"] < 0.9 * found["same_change"]).all()
    assert found["coverage"].is_between(0.88, 0.92).all()
    assert found["width"].is_sorted()
    assert found["known_passed"].sum() == 0
    assert (found["missed"] < 0.05 * found["failing"]).all()
    assert (found["saved"] > 0.75).all()
