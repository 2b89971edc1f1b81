import numpy as np
import polars as pl
import pytest

import pavecast
from pavecast.jobs.lanes.scales import levels_of, values_of
from pavecast_training.lanes.card import lanes_bundle
from pavecast_training.lanes.default import fit_default
from pavecast_training.lanes.pairing import Target
from pavecast_training.lanes.paper import fit_paper, training_rows
from pavecast_training.lanes.scores import score
from pavecast_training.lanes.screening import NO_MERGING, screen
from pavecast_training.lanes.sensitivity import measure_sensitivity, ranks
from pavecast_training.lanes.validation import CONDITION_ALONE, HeldOut
from pavecast_training.reports.lanes import lanes_report
from tests.commands import pavecast as run
from tests.lane_surveys import model_of, paired, survey, trained_on

LANE, CHAINAGE = pl.col("lane"), pl.col("chainage_km")
WHOLE = survey(400)
# Trained on: km 10 to 45, less a short gap, a long gap, every seventh section, and lane 2's first 5 km.
SEEN = (CHAINAGE < 45) & ~CHAINAGE.is_between(16, 19) & ~CHAINAGE.is_between(25, 35)
SEEN &= ((CHAINAGE * 10).round() % 7 != 3) & ((LANE != 2) | (CHAINAGE >= 15))


@pytest.fixture(scope="module")
def trained():
    return trained_on(WHOLE.filter(SEEN), keep_survey=False)


@pytest.fixture(scope="module")
def model(trained):
    return model_of(trained)


def served(model, table):
    """Each predicted row, beside the lane's measured IRI."""
    measured = table.select(
        "direction", "chainage_km", predicted_lane=LANE.cast(pl.Int64), measured="iri_m_km"
    )
    return model.lanes(table.filter(LANE == 3)).join(measured, on=measured.columns[:3], maintain_order="left")


def columns_of(results, pairs, end=""):
    results = results.sort("chainage_km", "direction", "predicted_lane")
    return (
        results.select(f"predicted_{index}{end}" for index in pairs.indices)
        .to_numpy()
        .reshape(pairs.size, -1)
    )


def test_the_graph_gives_the_trainers_numbers(trained, model):
    pairs, results = paired(WHOLE), served(model, WHOLE)
    basis = trained.model.basis(pairs)
    levels = trained.model.levels(pairs, basis)
    np.testing.assert_allclose(
        columns_of(results, pairs), values_of(levels, pairs.indices), rtol=1e-6, atol=1e-6
    )
    surveyed, scaling = levels_of(pairs.surveyed, pairs.indices), trained.model.scaling
    inside = (surveyed == surveyed.clip(scaling.low, scaling.high)).all(axis=1)
    for end, expected in zip(
        ("_low", "_high"), trained.validation.intervals.ends(levels, basis), strict=True
    ):
        found = columns_of(results, pairs, end)
        np.testing.assert_allclose(
            found[inside], values_of(expected, pairs.indices)[inside], rtol=1e-5, atol=1e-5
        )


@pytest.mark.parametrize(
    ("chainage_km", "bases"),
    [
        (12.0, ["nearby", "direction"]),
        (17.5, ["trend", "trend"]),
        (22.0, ["nearby", "nearby"]),
        (30.0, ["direction", "direction"]),
        (46.0, ["direction", "direction"]),
        (90.0, ["condition", "condition"]),
    ],
)
def test_position_is_used_only_where_each_lane_learned_it(model, chainage_km, bases):
    rows = model.lanes([model.job("lanes").example | {"chainage_km": chainage_km}])
    assert [row["basis"] for row in rows] == bases
    assert [row["flags"] == ["position_unknown"] for row in rows] == [
        one in ("direction", "condition") for one in bases
    ]


def test_served_intervals_hold_on_rows_never_seen_and_narrow_with_knowledge(model):
    unseen = served(model, WHOLE.filter(~SEEN.any().over("chainage_km")))
    results = pl.concat([unseen, served(model, survey(400, seed=5, road="B2"))])
    low, high = pl.col("predicted_iri_m_km_low"), pl.col("predicted_iri_m_km_high")
    by_basis = results.group_by("basis").agg(
        held=pl.col("measured").is_between(low, high).mean(), ratio=(high / low).mean()
    )
    assert by_basis.sort("ratio")["basis"].to_list() == ["nearby", "trend", "direction", "condition"]
    assert by_basis["held"].is_between(0.85, 0.97).all(), by_basis


def test_noise_is_named_as_no_better_than_its_mean(model):
    assert set(served(model, WHOLE)["no_better_than_mean"]) == {"crack_pct"}
    assert len(model.job("lanes").part.stretches) == 4


def test_networks_are_kept_for_a_curved_relation():
    table = survey(200).drop("crack_pct")
    outer = pl.col("iri_m_km").filter(LANE == 3).first().over("direction", "chainage_km")
    bent = (2 + (3 * outer.log()).cos()) * (pl.col("iri_m_km") / outer**0.7)
    table = table.with_columns(iri_m_km=pl.when(LANE == 1).then(bent).when(LANE > 1).then("iri_m_km"))
    bent_trained, pairs = trained_on(table, keep_survey=False), paired(table)
    assert [bool(fit.network.output.size) for fit in bent_trained.model.fits] == [True, False]
    shares = lanes_bundle(bent_trained).card.validation["shares"].rows
    assert [(row["networks_percent"] > 25, row["regression_percent"] == 100) for row in shares] == [
        (True, False),
        (False, True),
    ]
    levels = bent_trained.model.levels(pairs, bent_trained.model.basis(pairs))
    results = served(model_of(bent_trained), table)
    np.testing.assert_allclose(columns_of(results, pairs), values_of(levels, pairs.indices), rtol=1e-6)

    seen, unseen = pairs.take(pairs.chainage_km < 24), pairs.take(pairs.chainage_km >= 24)
    fits = [fit_default(seen, 0, networks=networks) for networks in (True, False)]
    curved, straight = (
        score(unseen.measured[:, 0], np.exp(fit.levels(unseen, fit.basis(unseen))[:, 0])) for fit in fits
    )
    truth = (2 + np.cos(3 * np.log(unseen.surveyed[:, 0]))) * np.exp(0.1 * unseen.direction)
    noise = score(unseen.measured[:, 0], truth).rmse ** 2
    assert curved.rmse**2 - noise < (straight.rmse**2 - noise) / 2, "they remove most of the avoidable error"


def test_several_roads_are_held_out_whole_for_the_condition_interval():
    roads = [
        survey(40, seed, f"R{seed}").with_columns(
            pl.col("iri_m_km") * pl.when(LANE < 3).then(1.4**seed).otherwise(1)
        )
        for seed in range(3)
    ]
    trained = trained_on(pl.concat(roads).drop("crack_pct"), keep_survey=False)
    np.testing.assert_array_equal(trained.validation.settings[CONDITION_ALONE].folds, trained.pairs.road)
    model = model_of(trained)
    low, high, other = (
        model.lanes([model.job("lanes").example | {"road": road}])[0] for road in ("R0", "R2", "R9")
    )
    assert other["predicted_iri_m_km_low"] < low["predicted_iri_m_km"] < 0.7 * high["predicted_iri_m_km"]
    assert high["predicted_iri_m_km"] < other["predicted_iri_m_km_high"]


@pytest.mark.parametrize("paper", [False, True])
def test_the_barest_table_trains_repeatably(paper):
    table = survey(30).filter(direction=1).drop("road", "direction").with_columns(crack_pct=0.0)
    settings = {
        "paper": paper,
        "keep_survey": False,
        "neurons": dict.fromkeys(paired(table, 1).targets, (2,)),
    }
    trained = trained_on(table, 1, **settings)
    model = model_of(trained)
    assert model.card.version == lanes_bundle(trained_on(table, 1, **settings)).card.version
    assert b"the unnamed road" in lanes_report(trained, model.card)["report.html"]
    example = model.job("lanes").example
    for change, basis in (({}, "nearby"), ({"road": "B2"}, "condition"), ({"lat": 40.0}, "condition")):
        row = model.lanes([example | change])[0]
        assert (row["predicted_lane"], row["basis"]) == (2, basis)
        assert row["predicted_crack_pct_high"] == pytest.approx(0, abs=1e-6)


def test_the_papers_test_rows_take_no_part_in_its_choices():
    pairs, spoilt = paired(survey(40).drop("crack_pct")), paired(survey(40).drop("crack_pct"))
    spoilt.measured[~training_rows(pairs, 0)] = 9.0
    sizes = dict.fromkeys(pairs.targets, (1, 3))
    first, second = (fit_paper(one, sizes, 0, lambda: None) for one in (pairs, spoilt))
    np.testing.assert_array_equal(first.predicted, second.predicted)
    assert first.training.mean() == pytest.approx(0.7)


def test_sensitivity_ranks_the_true_cause_first():
    found = measure_sensitivity(paired(survey(60).filter(LANE > 1)), [2, 2], 0, lambda: None)
    order = dict(zip(ranks(found.influence)[0], found.inputs, strict=True))
    assert [order[1], order[2]] == ["iri_m_km", "direction"]
    assert found.rmse_change_percent[0, found.inputs.index("iri_m_km")] > 50


def test_screening_counts_by_hand():
    pairs = paired(survey(30).filter(LANE > 1, direction=1).drop("crack_pct")).take(np.arange(5))
    pairs.measured[:, 0] = [2.0, 3.0, 3.0, 2.0, np.nan]
    low = np.array([[1.0], [1.0], [2.0], [3.0], [1.0]])
    held_out, limits = HeldOut(np.zeros(5), low, low, low + 1), {"iri_m_km": 2.7}
    assert pairs.targets == [Target(2, "iri_m_km")]
    assert screen(pairs, held_out, limits, NO_MERGING) == pytest.approx((0.4, 75, 1, 2, 1, 1))
    assert screen(pairs, held_out, limits) == pytest.approx((0.4, 0, 1, 2, 0, 0))


def test_the_command_trains_the_paper_on_the_example_and_serves_its_networks(tmp_path):
    run("example", "highway40", "--out", tmp_path / "whole.csv")
    table = pl.read_csv(tmp_path / "whole.csv").filter(CHAINAGE <= 40).with_columns(road=pl.lit("<b>40</b>"))
    table.write_csv(tmp_path / "part.csv")
    command = ("train", "lanes", tmp_path / "part.csv", "--surveyed-lane", 3, "--out", tmp_path / "m")
    options = ("--paper", "--neurons", 2, 3, "--indices", "psi,iri_m_km", "--sensitivity", "--limit-psi", 3.5)
    assert "did not pair" in run(*command, *options, "--name", "trial", "--leave-out-survey").stderr
    assert "--overwrite" in run(*command, status=2).stderr

    model = pavecast.load(tmp_path / "m")
    assert (model.card.name, model.card.synthetic) == ("trial", True)
    page = (tmp_path / "m/report.html").read_text()
    assert "<b>40" not in page
    for words in (
        "PSI below 3.5",
        "Effective parameters",
        "Linear p-values",
        "Ranking of",
        "Welch",
    ):
        assert words in page
    reported = pl.read_csv(next(tmp_path.glob("m/report-tables/*network-errors.csv")))
    lane_1 = served(model, table).filter(predicted_lane=1)
    found = score(lane_1["measured"].to_numpy(), lane_1["predicted_iri_m_km"].to_numpy())
    assert (found.rmse, found.r2, found.r) == pytest.approx(
        reported.select("All RMSE", "All R²", "All R").row(0), rel=1e-3
    )
