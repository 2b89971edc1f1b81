"""Synthetic repeat surveys with a known rate of growth, and a model fitted to them."""

from functools import cache

import numpy as np
import polars as pl

from pavecast.bundles.bundle import Bundle
from pavecast.bundles.catalog import find_bundle
from pavecast.columns import Sections
from pavecast_training.growth.part import fit_growth


def true_rate(age_years, annual_esal):
    """In m/km a year. It is nothing like the growth in proportion to IRI that a fit starts from."""
    return 0.02 + 0.008 * age_years + 1e-6 * annual_esal


def history(sections=80, surveys=6, surface="ac", seed=0, noise=0.03):
    """Columns of sections surveyed about every two years, two sections to a site."""
    random = np.random.default_rng(seed)
    section = np.arange(sections).repeat(surveys)
    annual_esal = random.uniform(5e3, 1.5e5, sections)[section]
    age_years = (random.uniform(1.2, 2.6, (sections, surveys)).cumsum(axis=1) - 1).ravel()
    pace = random.lognormal(0, 5 * noise, sections)[section]
    iri = random.uniform(1, 3, sections)[section] + pace * age_years * true_rate(age_years / 2, annual_esal)
    return {
        "id": [f"s{number}" for number in section],
        "site": [f"site{number // 2}" for number in section],
        "surface": [surface] * section.size,
        "survey_date": np.rint(random.uniform(9_000, 13_000, sections)[section] + age_years * 365.25),
        "age_years": age_years,
        "cumulative_esal": annual_esal * age_years,
        "iri_m_km": iri * random.lognormal(0, noise, section.size),
    }


def synthetic_network(sections, years=8, seed=0, noise=0.04, year_error=0.0):
    """Yearly surveys in a random order, with no ages or ESALs, and with works that nothing records."""
    random = np.random.default_rng(seed)
    rate = random.lognormal(np.log(0.05), 0.4, (sections, 1))
    age = (np.arange(years) + random.integers(0, 15, (sections, 1))) % 15
    iri = random.uniform(0.8, 1.3, (sections, 1)) * np.exp(rate * age + 0.3 * (age > np.arange(years)))
    iri *= random.lognormal(0, noise, iri.shape) * random.lognormal(0, year_error, years)
    section = np.arange(sections).repeat(years)
    table = pl.DataFrame(
        {
            "id": [f"s{number:05}" for number in section],
            "site": [f"road {number // 5}" for number in section],
            "district": section % 3 + 9,
            "surface": "ac",
            "survey_date": np.tile(np.arange(2010, 2010 + years), sections),
            "aadt": random.integers(300, 30_000, sections)[section],
            "truck_percent": random.integers(3, 20, sections)[section],
            "length_km": random.uniform(0.5, 2, sections).round(3)[section],
            "iri_m_km": iri.ravel().round(3),
            "synthetic": "yes",
        }
    )
    return table[random.permutation(table.height)]


def fitted(columns, seed=0, drivers=("annual_esal",), **more):
    return fit_growth(Sections.of(columns), drivers, seed, **more)


@cache
def growth_bundle(bands=None):
    """The Laos equations, with growth fitted for `ac` alone, so that one model has every kind of curve."""
    laos, growth = find_bundle("laos"), fitted(history(), bands=bands)
    card = laos.card.model_copy(update={"parts": {**laos.card.parts, "forecast": growth.part}})
    return Bundle.sealed(card, {**laos.files, **growth.files})
