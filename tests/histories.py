"""Synthetic repeat surveys with a known rate of growth, and a model fitted to them."""

from functools import cache

import numpy as np

from pavecast.bundles.bundle import Bundle
from pavecast.bundles.catalog import find_bundle
from pavecast.columns import Sections
from pavecast_training.growth.part import fit_growth


def true_rate(age_years, annual_esal):
    """In m/km a year. It is nothing like the plain model that the fit is drawn towards."""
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
        "survey_date": np.rint(11_000 + age_years * 365.25),
        "age_years": age_years,
        "cumulative_esal": annual_esal * age_years,
        "iri_m_km": iri * random.lognormal(0, noise, section.size),
    }


@cache
def growth_bundle(bands=None):
    """The Laos equations, with growth fitted for `ac` alone, so that one model has every kind of curve."""
    laos, growth = find_bundle("laos"), fit_growth(Sections.of(history()), 0, bands=bands)
    card = laos.card.model_copy(update={"parts": {**laos.card.parts, "forecast": growth.part}})
    return Bundle.sealed(card, {**laos.files, **growth.files})
