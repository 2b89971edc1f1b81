"""A synthetic survey table that follows the Laos paper's Table 2 and its regressions."""

from datetime import date

import numpy as np
import polars as pl

from pavecast.columns import Floats
from pavecast.fields import DAYS_A_YEAR
from pavecast_training.roughness.laos import ESALS_A_PAPER_UNIT, FAMILIES, PublishedSurface, Statistics

# Of the scatter about the equation, this share of the variance stays with a section from survey to survey.
_SECTION_SHARE = 0.6
_FIRST_SURFACING = np.datetime64(date(2001, 1, 1))


def laos_table(seed: int) -> pl.DataFrame:
    """269 DBST and 122 AC surveys, of 83 and 29 sections. No row describes a real road."""
    random = np.random.default_rng(seed)
    return pl.concat(_surveys(surface, family, random) for surface, family in FAMILIES.items())


def _surveys(surface: str, family: PublishedSurface, random: np.random.Generator) -> pl.DataFrame:
    section = np.sort(np.arange(family.surveys) % family.sections)
    first_age = random.uniform(0, 9, family.sections)[section]
    visit = np.arange(section.size) - np.searchsorted(section, section)
    age = _matched(first_age + 2 * visit + random.uniform(0, 1, section.size), family.age).round(2)
    is_cumulative = family.load_column == "cumulative_esal"
    # Table 2's spread of asphalt IRI fits Equation 2 only if the older roads are the busier.
    yearly = random.gamma(2, size=family.sections)[section] * (1 if is_cumulative else 1 + first_age)
    load = _matched(yearly * age if is_cumulative else yearly, family.load)

    on_age, on_load, intercept = family.equation
    typical = intercept + on_age * age + on_load * load
    scatter = np.sqrt(_SECTION_SHARE) * random.normal(size=family.sections)[section]
    scatter += np.sqrt(1 - _SECTION_SHARE) * random.normal(size=section.size)
    scatter_sd = family.iri.sd * np.sqrt(1 - family.regression_scores["r2"])
    iri = typical + (scatter - scatter.mean()) * scatter_sd / scatter.std()
    surfaced = _FIRST_SURFACING + random.integers(0, 300, family.sections)[section].astype("timedelta64[D]")
    return pl.DataFrame(
        {
            "id": [f"synthetic-{surface}-{number + 1:02}" for number in section],
            "surface": surface,
            "survey_date": surfaced + np.rint(age * DAYS_A_YEAR).astype("timedelta64[D]"),
            "age_years": age,
            "cumulative_esal": np.rint(load * (1 if is_cumulative else age) * ESALS_A_PAPER_UNIT).astype(
                np.int64
            ),
            "iri_m_km": iri.clip(family.iri.low, family.iri.high).round(2),
        }
    )


def _matched(draws: Floats, wanted: Statistics) -> Floats:
    """Bring positive draws to the wanted mean, SD and range, by a power and a factor."""
    for _ in range(50):
        draws = draws ** (wanted.sd / wanted.mean * draws.mean() / draws.std())
        draws = (draws * wanted.mean / draws.mean()).clip(wanted.low, wanted.high)
    return draws
