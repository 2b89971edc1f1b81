"""Minnesota's real works from 2009 to 2014, replayed on roads that the model has not seen.

`pytest -s` prints the figures of docs/programme.md.
"""

import numpy as np
import polars as pl
import pytest

import pavecast
from pavecast_training.cli.train_iri import train_iri

START_YEAR, YEARS = 2008, 6


@pytest.fixture(scope="module")
def replay(reference_data, tmp_path_factory):
    """A model of the other roads up to 2008, the unseen roads' surveys, and the works that those show."""
    folder, table = tmp_path_factory.mktemp("replay"), pl.read_csv(reference_data / "mndot.csv")
    roads = table["road"].unique().sort()
    is_unseen = pl.col("road").is_in(roads.gather_every(3).to_list())
    table.filter(~is_unseen, pl.col("survey_date") <= START_YEAR).write_csv(folder / "seen.csv")
    train_iri(folder / "seen.csv", out=folder / "model")

    iri, surface = pl.col("iri_m_km"), pl.col("surface")
    surveys = table.filter(is_unseen, iri.is_not_null()).with_columns(pl.col("id").cast(pl.String))
    surveys = surveys.filter((pl.col("survey_date") >= START_YEAR).sum().over("id") == YEARS + 1)
    fall = iri.shift().over("id") - iri
    is_works = ((fall > 0.25) & (fall > 0.2 * (iri + fall))) | (surface != surface.shift().over("id"))
    works = surveys.sort("id", "survey_date").filter(is_works).filter(pl.col("survey_date") > START_YEAR)
    return pavecast.load(folder / "model"), surveys, works


def surveyed_means(surveys):
    mean = (pl.col("iri_m_km") * pl.col("length_km")).sum() / pl.col("length_km").sum()
    return surveys.group_by("survey_date").agg(mean).sort("survey_date")["iri_m_km"].to_numpy()[-YEARS:]


def is_within_five_percent(ratios):
    """Over the six years and at their end. A single year misses: its whole survey can read 6% high."""
    return max(abs(ratios.mean() - 1), abs(ratios[-1] - 1)) < 0.05 and np.abs(ratios - 1).max() < 0.08


def past_of(surveys):
    columns = ("id", "surface", "survey_date", "aadt", "truck_percent", "iri_m_km", "length_km")
    return surveys.filter(pl.col("survey_date") <= START_YEAR).select(columns)


def test_a_plan_of_the_real_works_follows_the_surveys(replay):
    model, surveys, works = replay
    committed = works.select("id", "surface", works_date="survey_date")
    treatments = [{"treatment": "Works", "cost_per_km": 1, "min_iri_m_km": 30}]
    given = {"treatments": treatments, "budget": 1e6, "years": YEARS, "start_year": START_YEAR}
    found = model.plan(past_of(surveys), works=committed, **given)
    assert found.works.height == works.height > 1000
    nothing, planned = found.summary["mean_iri_m_km"].to_numpy().reshape(2, -1)[:, 1:] / surveyed_means(
        surveys
    )
    print(
        f"{works.height} works on {surveys['id'].n_unique()} sections: {planned - 1}; with none {nothing - 1}"
    )
    assert is_within_five_percent(planned)
    assert not is_within_five_percent(nothing)


def test_a_forecast_with_the_real_works_does_too(replay):
    model, surveys, works = replay
    once = surveys.join(works.filter(pl.len().over("id") > 1), on="id", how="anti")
    planned = works.select("id", "surface", works_date="survey_date")
    totals = model.network_summary(past_of(once), works=planned, years=YEARS, start_year=START_YEAR)
    ratios = totals["mean_iri_m_km"].to_numpy()[1:] / surveyed_means(once)
    print(ratios - 1)
    assert is_within_five_percent(ratios)
