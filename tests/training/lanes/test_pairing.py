import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pavecast.errors import InputError
from pavecast_training.lanes.folds import random_folds, stretch_folds
from tests.lane_surveys import paired, survey

TABLE = survey(40)
CLEAN = paired(TABLE)
LANE, CHAINAGE = pl.col("lane"), pl.col("chainage_km")


@settings(max_examples=15)
@given(st.integers(0, 99))
def test_order_and_a_few_metres_do_not_matter(seed):
    metres = np.random.default_rng(seed).uniform(-9, 9, TABLE.height)
    pairs = paired(TABLE.with_columns(CHAINAGE + metres / 1000).sample(fraction=1, shuffle=True, seed=seed))
    assert sorted(map(tuple, np.hstack([pairs.surveyed, pairs.measured]))) == sorted(
        map(tuple, np.hstack([CLEAN.surveyed, CLEAN.measured]))
    )
    assert pairs.notes[0].endswith(": 0.")


def test_every_row_left_out_is_counted():
    table = TABLE.with_columns(
        pl.when((LANE == 1) & (CHAINAGE < 10.25)).then(CHAINAGE + 0.05).otherwise(CHAINAGE),
        iri_m_km=pl.when((LANE == 2) & (CHAINAGE == 11)).then(99.0).otherwise("iri_m_km"),
        crack_pct=pl.when((LANE != 3) | (CHAINAGE != 12)).then("crack_pct"),
    )
    pairs = paired(table)
    assert pairs.notes == (
        "Rows left out (iri_m_km: must be a number from 0.1 to 30 m/km): 2.",
        "Rows that did not pair with another lane's within 30 m: 6.",
        "Sections left out as lane 3 lacks an index: 2.",
    )
    assert pairs.size == 78
    assert np.isnan(pairs.measured).sum(axis=0).tolist() == [6, 6, 2, 2]


def test_roads_with_the_same_chainages_stay_apart():
    other = survey(40, seed=1, road="B2")
    pairs = paired(
        pl.concat([other, TABLE.with_columns(road=pl.when(LANE == 1).then(pl.lit("a-1")).otherwise("road"))])
    )
    assert len(pairs.roads) == 2
    np.testing.assert_array_equal(pairs.measured[pairs.road == 0], CLEAN.measured)


def test_repeat_surveys_pair_within_themselves_and_share_folds():
    later = survey(40, seed=1)
    tables = [
        table.with_columns(survey_date=day + 3 * LANE) for table, day in ((TABLE, 19000), (later, 19365))
    ]
    pairs = paired(pl.concat(tables))
    np.testing.assert_array_equal(pairs.measured[::2], CLEAN.measured)
    np.testing.assert_array_equal(pairs.measured[1::2], paired(later).measured)
    assert (random_folds(pairs, 0)[::2] == random_folds(pairs, 0)[1::2]).all()
    folds = stretch_folds(pairs)
    assert (np.diff(folds) >= 0).all()
    assert (np.ptp(folds.reshape(-1, 4), axis=1) == 0).all()


def test_repeat_runs_are_averaged_and_reported():
    pairs = paired(pl.concat([TABLE, TABLE.with_columns(pl.col("iri_m_km") + 1)]))
    np.testing.assert_allclose(pairs.surveyed[:, 0], CLEAN.surveyed[:, 0] + 0.5)
    assert "averaged with another of the same place and lane: 240." in pairs.notes[0]


def test_scant_lanes_and_indices_are_left_out_by_name():
    table = TABLE.filter((LANE != 1) | (CHAINAGE < 11)).with_columns(rut_mm=pl.when(CHAINAGE < 11).then(4.0))
    pairs = paired(table)
    assert (pairs.lanes, pairs.indices) == ((2,), ("iri_m_km", "crack_pct"))
    assert {note.partition(" is left out")[0] for note in pairs.notes} >= {"rut_mm", "Lane 1"}
    assert paired(TABLE, 1, indices=["crack_pct"]).targets == [(2, "crack_pct"), (3, "crack_pct")]


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (TABLE, {"surveyed_lane": 7}, "the table's lanes are: 1, 2, 3"),
        (TABLE.filter(LANE == 3), {}, "at least one other"),
        (TABLE.filter(CHAINAGE < 11), {}, "at least 30 sections"),
        (TABLE.with_columns(CHAINAGE + 50 * LANE), {}, "did not pair .*: 240"),
        (TABLE.drop("iri_m_km", "crack_pct"), {}, "at least one of iri_m_km"),
        (TABLE.drop("chainage_km"), {}, "chainage_km: is missing"),
        (TABLE.with_columns(iri_m_km=2.0, crack_pct=0.0), {}, "the same in every section"),
        (TABLE, {"indices": ["psi"]}, "no index 'psi'; it has iri_m_km, crack_pct"),
    ],
)
def test_an_unusable_table_is_refused_with_its_cause(table, options, message):
    with pytest.raises(InputError, match=message):
        paired(table, **options)
