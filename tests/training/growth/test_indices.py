"""Growth of other indices than IRI, and next year's comparison of models."""

import json

import numpy as np
import polars as pl
import pytest
from sklearn.ensemble import HistGradientBoostingRegressor
from threadpoolctl import threadpool_limits

import pavecast
from pavecast.bundles.runtime import Graph
from pavecast.tables.table import read_sections
from pavecast.wear import INDICES
from pavecast_training.growth import scores
from pavecast_training.growth.part import fit_growth
from pavecast_training.roughness.surveys import training_fields, training_table
from tests.commands import pavecast as run
from tests.histories import synthetic_network
from tests.training.growth.test_accuracy import Rivals


@pytest.fixture(scope="module")
def falling(tmp_path_factory):
    """Synthetic: PSI falls by 0.1 a year on `ac`, and no row has an IRI. Only `ac` has PCR."""
    folder, random = tmp_path_factory.mktemp("falling"), np.random.default_rng(0)
    section, year = np.divmod(np.arange(600), 6)
    age = year * 2 + section % 5
    table = pl.DataFrame(
        {
            "id": section,
            "surface": np.where(section % 2, "ac", "concrete"),
            "survey_date": 2010 + 2 * year,
            "age_years": age,
        }
        | {
            "psi": 4.5 - 0.1 * age + random.normal(0, 0.03, 600),
            "pcr": np.where(section % 2, 98 - 3.0 * age, np.nan),
        }
    ).fill_nan(None)
    table.with_columns(synthetic=pl.lit("yes")).write_csv(folder / "surveys.csv")
    run("train", "iri", folder / "surveys.csv", "--out", folder / "model")
    return pavecast.load(folder / "model")


def test_an_index_that_falls_is_learned_forecast_and_totalled(falling, caplog):
    sections = [{"surface": x, "age_years": 4, "psi": 4.1, "pcr": 86} for x in ("ac", "concrete")]
    ac, concrete = falling.forecast(sections, limit_psi=3.35, limit_pcr=60)
    assert ac["predicted_psi"] == pytest.approx(4.1 - 0.1 * np.arange(11), abs=0.05)
    assert ac["predicted_pcr"] == pytest.approx(86 - 3.0 * np.arange(11), abs=1.5)
    assert ac["predicted_psi_low"][5] < ac["predicted_psi"][5] < ac["predicted_psi_high"][5]
    assert ac["probability_past_limit_psi"][3] < 0.01 < 0.9 < ac["probability_past_limit_psi"][10]
    assert (ac["first_limit"], ac["years_to_first_limit"]) == ("psi", 8)
    assert (concrete["predicted_pcr"][1], concrete["error"]) == (None, None)
    fifth = falling.network_summary(sections, indices="psi,pcr")[5]
    assert fifth["unweighted_mean_pcr"] == pytest.approx(ac["expected_pcr"][5])
    assert fifth["unweighted_mean_psi_low"] < fifth["unweighted_mean_psi"] < fifth["unweighted_mean_psi_high"]
    assert "Totals of pcr leave out 1 sections" in caplog.text
    assert min(falling.forecast(sections, years=50, indices="pcr")[0]["predicted_pcr_low"]) == 0


def test_the_graph_runs_alone_in_the_indexs_own_unit(falling):
    inputs = {"psi": np.array([4.0]), "age_years": np.array([5.0]), "own_trend_percent": np.zeros(1)}
    [rate] = Graph(falling.bundle.files["ac.psi.growth.onnx"]).run(inputs, ["psi_fall_points_a_year"])
    assert rate == pytest.approx(0.1, abs=0.01)
    assert (falling.job_names, falling.card.survey_dates) == (("forecast",), ("2010-07-01", "2020-07-01"))


def test_models_are_compared_on_the_new_surveys_and_training_rows_are_noticed(tmp_path):
    network = synthetic_network(150, years=10)
    network.write_csv(tmp_path / "all.csv")
    network.filter(pl.col("survey_date") < 2017).write_csv(tmp_path / "early.csv")
    run("train", "iri", "early.csv", "--out", "own", cwd=tmp_path)
    run("calibrate", "./own", "--rate-factor", 3, "--out", "hasty", cwd=tmp_path)
    run("calibrate", "./own", "--rate-factor", 1.0001, "--out", "twin", cwd=tmp_path)

    def compared(other, since=2017):
        done = run(
            "backtest",
            "all.csv",
            "--model",
            other,
            "--model",
            "own",
            "--since",
            since,
            "--json",
            "s.json",
            cwd=tmp_path,
        )
        return done.stderr, json.loads((tmp_path / "s.json").read_text())["comparison"]["rows"]

    said, (best, worse) = compared("hasty")
    assert "own is the better on surveys from 2017 on" in said
    assert 0 < worse["low"] < worse["mae_m_km"] - best["mae_m_km"] < worse["high"]
    assert "own: The model is being scored on its own training rows: 6" in said
    assert "of those from 2017 on" not in said
    said = compared("laos", 2012)[0]
    assert "100% of those from 2012 on" in said
    assert "laos: This model does not say" in said
    best, twin = compared("twin")[1]
    assert twin["low"] <= 0.0001
    synthetic_network(150, seed=1).write_csv(tmp_path / "others.csv")
    assert "training rows" not in run("backtest", "others.csv", "--model", "own", cwd=tmp_path).stderr


@pytest.mark.parametrize("name", ["rut_mm", "crack_pct"])
def test_on_unseen_ltpp_sites_it_matches_the_trees_and_its_counts_and_bands_hold(reference_data, name):
    """`pytest -s` prints the figures of docs/accuracy-forecast.md."""
    index = INDICES[name]
    table = training_table(read_sections(reference_data / "ltpp-distress.csv", training_fields((), [name])))
    with threadpool_limits(1):
        rivals = Rivals(fit_growth(table.sections, table.drivers, 0), table.drivers, 10)
        trees = HistGradientBoostingRegressor(
            loss="absolute_error", max_depth=4, max_iter=150, early_stopping=False
        )
        by_trees = rivals.across_sites(trees, rivals.rise, np.ones(rivals.rise.size, bool))
    forecasts = rivals.forecasts
    maes = {method: scores.mae(forecasts, method) for method in scores.methods(forecasts)}
    maes["trees"] = np.abs(by_trees - rivals.rise).mean() * index.step
    counts = scores.counted(forecasts, *index.usual_limits)
    print(
        name, forecasts.size, maes, scores.coverage_percent(forecasts), scores.bias_of_mean(forecasts), counts
    )
    assert maes.pop(scores.FORECAST) < min(maes.values())
    assert 85 <= scores.coverage_percent(forecasts) <= 95
    assert counts["expected"] == pytest.approx(counts["seen"], rel=0.2)
