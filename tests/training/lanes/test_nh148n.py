import numpy as np
import polars as pl
import pytest

import pavecast
from pavecast.jobs.lanes.scales import values_of
from pavecast_training.lanes.default import fit_default
from pavecast_training.lanes.folds import random_folds, stretch_folds
from tests.lane_surveys import model_of, trained_on
from tests.training.lanes.against_trees import FREE, SERVED, TREES, r2_by_method, read_pairs


def test_iri_and_rut_against_extra_trees(reference_data):
    pairs = read_pairs(reference_data / "nh148n.csv", 4)
    stretches, random = (
        r2_by_method(pairs, folds) for folds in (stretch_folds(pairs), random_folds(pairs, 0))
    )
    assert (random[SERVED][:2] > random[TREES][:2]).all()
    assert (stretches[FREE][:2] > stretches[TREES][:2]).all()
    assert stretches[SERVED][0] > stretches[TREES][0]
    assert stretches[SERVED][1] > 0.33
    card = pavecast.load("nh148n").card
    assert [row["r2"] for row in card.validation["unseen_stretches"].rows[:2]] == pytest.approx(
        stretches[SERVED][:2], abs=0.003
    )


def test_intervals_hold_on_stretches_kept_from_the_whole_of_training(reference_data):
    table = pl.read_csv(reference_data / "nh148n.csv").drop("crack_pct", "ravelling_pct")
    stretch = ((pl.col("chainage_km") - 247.3) / 5.54).floor()
    measured = table.select("direction", "chainage_km", predicted_lane="lane", iri="iri_m_km", rut="rut_mm")
    results = pl.concat(
        model_of(trained_on(table.filter(stretch != fold), 4)).lanes(table.filter(stretch == fold, lane=4))
        for fold in range(5)
    ).join(measured, on=measured.columns[:3])
    held = [
        results[name].is_between(results[f"predicted_{index}_low"], results[f"predicted_{index}_high"]).mean()
        for name, index in (("iri", "iri_m_km"), ("rut", "rut_mm"))
    ]
    np.testing.assert_allclose(held, 0.9, atol=0.05)


def test_a_spike_of_cracking_is_not_magnified(reference_data):
    pairs = read_pairs(reference_data / "nh148n.csv", 3)
    held_out = (pairs.chainage_km > 261) & (pairs.chainage_km < 266.65)
    model, unseen = fit_default(pairs.take(~held_out), 0), pairs.take(held_out)
    crack_pct = values_of(model.levels(unseen, model.basis(unseen)), pairs.indices)[:, 2::4]
    assert crack_pct.max() < 1.5 * unseen.surveyed[:, 2].max()
