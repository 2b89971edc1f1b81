import numpy as np
import polars as pl
import pytest

import pavecast
from pavecast.jobs.lanes.scales import values_of
from pavecast_training.lanes.default import fit_default
from tests.lane_surveys import answers, model_of, trained_on, with_previous
from tests.training.lanes.against_trees import (
    by_others,
    coverage,
    ends,
    error,
    read_pairs,
    served_ends,
    stretches,
)


@pytest.mark.parametrize(("lane", "scheme"), [(4, stretches), *((lane, ends) for lane in (4, 3, 2, 1))])
def test_the_served_graph_on_stretches_kept_from_the_whole_of_training(reference_data, lane, scheme):
    pairs = read_pairs(reference_data / "nh148n.csv", lane)
    predicted, low, high = served_ends(pairs, scheme(pairs))
    others = by_others(pairs, scheme(pairs))
    rmse = error(pairs, predicted)
    assert pairs.indices == ("iri_m_km", "rut_mm", "crack_pct", "ravelling_pct")
    assert (rmse < error(pairs, others["trees"]))[:2].all()
    assert (error(pairs, predicted, 1) < error(pairs, others["line"], 1)).all()
    over_the_line = rmse / error(pairs, others["line"])
    assert (over_the_line[:3] < 1).all()
    # The two known misses, which docs/accuracy-lanes.md reports: ravelling from the inner lanes, and the
    # coverage of rut from lane 1.
    assert over_the_line[3] < (1 if lane == 4 else 1.02)
    assert (coverage(pairs, low, high) >= [0.88, 0.86 if lane == 1 else 0.88, 0.88, 0.88]).all()
    if scheme is stretches:
        card = pavecast.load("nh148n").card.validation["unseen_stretches"]
        assert [row["rmse"] for row in card.rows] == pytest.approx(rmse, abs=0.001)


@pytest.mark.parametrize("overlaid", [False, True])
def test_no_known_failure_passes(reference_data, overlaid):
    table = pl.read_csv(reference_data / "nh148n.csv")
    outer = table.filter(lane=4).with_columns(**({"iri_m_km": 1.3} if overlaid else {}))
    places = outer.select("direction", "chainage_km")[np.arange(outer.height).repeat(3)]
    failing = table.filter(pl.col("iri_m_km") > 2.7).select(*places.columns, predicted_lane="lane")

    def verdicts(job):
        found = answers(job, outer, limit_iri_m_km=2.7).hstack(places)
        return found.join(failing, on=failing.columns)["verdict"]

    shipped = pavecast.load("nh148n")
    own = model_of(trained_on(table.drop("rut_mm", "crack_pct", "ravelling_pct"), 4))
    assert list(shipped.card.files) == ["lanes.onnx"]
    assert (verdicts(shipped.job("lanes")) == "pass").sum() >= (90 if overlaid else 1)
    for job in (with_previous(shipped, table), own.job("lanes")):
        assert verdicts(job).len() == 247
        assert "pass" not in verdicts(job)


def test_a_spike_of_cracking_is_not_magnified(reference_data):
    pairs = read_pairs(reference_data / "nh148n.csv", 3)
    held_out = (pairs.chainage_km > 261) & (pairs.chainage_km < 266.65)
    model, unseen = fit_default(pairs.take(~held_out), 0), pairs.take(held_out)
    crack_pct = values_of(model.levels(unseen, model.basis(unseen)), pairs.indices)[:, 2::4]
    assert crack_pct.max() < 1.5 * unseen.surveyed[:, 2].max()
