"""Calibration, on synthetic networks whose rate is known and on Minnesota's."""

import numpy as np
import polars as pl
import pytest

import pavecast
from pavecast.bundles.catalog import find_bundle
from pavecast.checks import check
from pavecast.columns import Sections
from pavecast.jobs.forecast.job import ForecastJob
from pavecast.model import Model
from pavecast.tables.table import read_sections
from pavecast.wear import IRI
from pavecast_training.calibration.bundle import CalibrationSettings, calibrated_bundle
from pavecast_training.cli.surveys import fields_to_test
from pavecast_training.growth import scores
from pavecast_training.growth.backtest import forecast_pairs
from pavecast_training.growth.part import as_it_stands
from pavecast_training.growth.series import Series
from tests.commands import ROOT
from tests.commands import pavecast as run

LTPP = find_bundle("ltpp")
SECTION = {"surface": "ac", "age_years": 4, "annual_esal": 1e5, "iri_m_km": 1.5}


def network(sections, surveys, rate=0.15, noise=0.03, seed=0):
    """Synthetic: from 1 m/km when new, each section grows steadily at about that rate."""
    random, section = np.random.default_rng(seed), np.arange(sections).repeat(surveys)
    year = np.tile(np.arange(surveys), sections)
    age = random.uniform(0.5, 8, sections)[section] + year
    iri = (1 + rate * random.lognormal(0, 0.2, sections)[section] * age) * random.lognormal(
        0, noise, age.size
    )
    return {
        "id": [f"s{number}" for number in section],
        "surface": ["ac"] * age.size,
        "survey_date": np.rint(15_000 + 365.25 * year),
        "age_years": age,
        "annual_esal": np.full(age.size, 1e5),
        "iri_m_km": iri,
    }


def calibrated(columns, parent=LTPP, **known):
    sections = None if columns is None else Sections.of(columns)
    return calibrated_bundle(parent, sections, CalibrationSettings("local", "Synthetic.", **known))


def yearly_rise(bundle, surface="ac"):
    curve = Model(bundle).forecast([SECTION | {"surface": surface}])[0]["predicted_iri_m_km"]
    return (curve[5] - curve[0]) / 5


def backtest(bundle, series):
    forecaster = as_it_stands(ForecastJob(bundle), IRI, ForecastJob(bundle).surfaces.index("ac"))
    return forecast_pairs(forecaster, series, series.scored_pairs, series).within(1, 5)


@pytest.mark.parametrize("noise", [0.03, 0.2])
@pytest.mark.parametrize(
    "parent", ["ltpp", "laos", ROOT / "tests/service/format1/ltpp"], ids=["ltpp", "laos", "format 1"]
)
def test_the_local_rate_is_found_and_the_band_holds_however_noisy_the_surveys(parent, noise):
    bundle = calibrated(network(40, 7, noise=noise), find_bundle(parent))
    assert yearly_rise(bundle) == pytest.approx(0.15, rel=0.3)
    others = Sections.of(network(500, 6, noise=noise, seed=1))
    check(others, ForecastJob(bundle).fields)
    assert 85 <= scores.coverage_percent(backtest(bundle, Series.of(others))) <= 98


def test_a_few_surveys_move_the_rate_less_than_many():
    few, many = (yearly_rise(calibrated(network(*size))) for size in ((2, 2), (60, 7)))
    assert yearly_rise(LTPP) < few < 0.8 * many


def test_single_surveys_with_ages_set_the_rate():
    singles = {name: values for name, values in network(60, 1).items() if name not in ("id", "survey_date")}
    bundle = calibrated(singles)
    assert yearly_rise(bundle) > 3 * yearly_rise(LTPP)
    before, after = bundle.card.validation["singles_iri_m_km"].rows
    assert after["mae_m_km"] < before["mae_m_km"] / 2


def test_a_known_rate_needs_no_surveys_and_a_second_calibration_replaces_the_first():
    twice = calibrated(None, rate_factor=2)
    assert yearly_rise(twice) == pytest.approx(2 * yearly_rise(LTPP))
    again = calibrated(None, twice, rate_factor=3)
    assert yearly_rise(again, "chip_seal") == pytest.approx(3 * yearly_rise(LTPP, "chip_seal"))
    assert again.card.parent.version == twice.card.version
    example = Model(calibrated(None, rate=0.1)).forecast([ForecastJob(LTPP).example])[0]["predicted_iri_m_km"]
    assert example[5] - example[0] == pytest.approx(0.5)
    with pytest.raises(pavecast.InputError, match="m/km a year"):
        calibrated(None, rate=6.3)
    with pytest.raises(pavecast.InputError, match="nothing to calibrate on"):
        calibrated(None)


def test_the_command_writes_a_model_that_names_its_parent_with_its_report(tmp_path):
    table = pl.DataFrame(network(30, 5)).with_columns(pl.col("survey_date").cast(pl.Int32).cast(pl.Date))
    table.with_columns(synthetic=pl.lit("yes")).write_csv(tmp_path / "local.csv")
    run("calibrate", "ltpp", tmp_path / "local.csv", "--out", tmp_path / "county")
    card = pavecast.load(tmp_path / "county").card
    assert (card.name, card.parent.name, card.parent.version) == ("county", "ltpp", LTPP.card.version)
    assert (card.synthetic, card.survey_dates) == (True, ("2011-01-26", "2015-01-26"))
    before, after = card.validation["repeats_iri_m_km"].rows
    assert abs(after["bias_m_km"]) < abs(before["bias_m_km"]) / 5
    assert (
        f"from {before['mae_m_km']:.3f} to {after['mae_m_km']:.3f}"
        in (tmp_path / "county/report.html").read_text()
    )
    assert "Not calibrated, for want of local surveys: iri_m_km on chip_seal" in " ".join(card.notes)
    assert "training rows" in run("backtest", tmp_path / "local.csv", "--model", tmp_path / "county").stderr


def test_thirty_minnesota_sections_remove_most_of_ltpps_bias_on_other_roads(reference_data):
    """`pytest -s` prints the figures of docs/calibration.md."""
    job, random = ForecastJob(LTPP), np.random.default_rng(1)
    table = read_sections(reference_data / "mndot.csv", fields_to_test(job))
    check(table, job.fields)
    table = table.take(~table.faults.failed)
    ids, roads = table.label("id").codes, table.label("site").codes
    is_local = (random.random(roads.max() + 1) < 0.5)[roads]
    others = Series.of(table.take(~is_local)).sampled(15_000, 0)

    def figures(bundle):
        own = backtest(bundle, others)
        return [
            scores.mae(own),
            scores.errors(own)["bias_m_km"],
            *scores.bias_of_mean(own).values(),
            scores.coverage_percent(own),
        ]

    print("parent", parent := figures(LTPP))
    for count in (10, 30, 100, 300):
        draws = (
            np.isin(ids, random.choice(np.unique(ids[is_local]), count, replace=False)) for _ in range(20)
        )
        found = np.array(
            [
                figures(calibrated_bundle(LTPP, table.take(rows), CalibrationSettings("x", "")))
                for rows in draws
            ]
        )
        removed = 1 - np.abs(found[:, 1]) / abs(parent[1])
        print(
            count,
            found.mean(axis=0).round(3),
            removed.mean().round(2),
            sum(removed >= 0.8),
            found[:, 3].min(),
            found[:, 3].max(),
        )
        assert found[:, 0].mean() < parent[0]
        assert count != 30 or removed.mean() >= 0.8
        assert count < 30 or 85 <= found[:, 3].min() <= found[:, 3].max() <= 95
