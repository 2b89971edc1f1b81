"""A synthetic survey with a known truth, and ways to train on it and to score it."""

import numpy as np
import polars as pl
from scipy.ndimage import gaussian_filter1d

from pavecast.columns import Sections
from pavecast.model import Model
from pavecast.results import FLAG_NAMES
from pavecast_training.lanes.card import lanes_bundle
from pavecast_training.lanes.pairing import pair_lanes
from pavecast_training.lanes.training import LaneSettings, train


def survey(sections=150, seed=0, road="A1", start_km=10.0):
    """Lanes 1 and 2 follow lane 3's IRI, by direction and by place. Cracking is mostly-zero noise."""
    random = np.random.default_rng(seed)
    chainage_km = (start_km + 0.1 * np.arange(sections)).round(3)
    tables = []
    for direction in (1, -1):
        outer = random.normal(0.8, 0.3, sections)
        for lane in (1, 2, 3):
            wave = 0.3 * gaussian_filter1d(random.normal(size=sections), 2)
            inner = 0.7 * outer + 0.1 * direction + wave + random.normal(0, 0.06, sections)
            columns = {
                "road": road,
                "direction": direction,
                "chainage_km": chainage_km,
                "lane": lane,
                "lat": 26 + chainage_km / 130,
                "lon": 76 + chainage_km / 200 + 0.002 * np.sin(chainage_km),
                "iri_m_km": np.exp(outer if lane == 3 else inner),
                "crack_pct": random.exponential(2, sections) * (random.random(sections) < 0.25),
            }
            tables.append(pl.DataFrame(columns))
    return pl.concat(tables)


def resurveyed(table, years, seed=0):
    """The survey again each year from day 0. Lane 1's IRI grows twice as fast as lane 3's, in proportion."""
    random, tables = np.random.default_rng(seed), []
    place = table.select(pl.struct("road", "direction", "chainage_km").rank("dense") - 1).to_series()
    rate = random.uniform(0, 0.1, place.max() + 1)[place] * np.where(table["lane"] == 1, 2, 1)
    for year in range(years):
        growth = np.exp(rate * year + random.normal(0, 0.02, table.height))
        tables.append(table.with_columns(pl.col("iri_m_km") * growth, survey_date=365 * year))
    return pl.concat(tables)


def sections_of(table):
    return Sections.of(table.to_dict(as_series=False))


def paired(table, surveyed_lane=3, **options):
    return pair_lanes(sections_of(table), surveyed_lane, **options)


def trained_on(table, surveyed_lane=3, **settings):
    return train(paired(table, surveyed_lane), LaneSettings("trial", "Synthetic", **settings))


def model_of(trained):
    return Model(lanes_bundle(trained))


def with_previous(model, previous):
    return model.job("lanes").with_tables({"previous": sections_of(previous)})


def answers(job, table, **options):
    """The job's result columns as a table, with a row for each section and predicted lane."""
    results = job.run(sections_of(table), job.options(**options))
    columns = {name: column.tolist() for name, column in results.columns.items()}
    flags = pl.Series([FLAG_NAMES[bits] for bits in results.flags], dtype=pl.List(pl.String))
    return pl.DataFrame(columns).fill_nan(None).with_columns(flags=flags)


def plan_of(job, *batches, **options):
    plan = job.summary(chosen := job.options(**options))
    for batch in map(sections_of, batches):
        plan.add(batch, job.run(batch, chosen))
    return plan
