"""Seeded synthetic sections."""

import numpy as np
import polars as pl

from benchmarks.peers.graph import SURFACES

MODEL_OF_JOB = {"iri": "ltpp", "forecast": "ltpp", "lanes": "nh148n"}


def as_numbers(table: pl.DataFrame) -> pl.DataFrame:
    """The peers are spared the text: they get a surface as its number."""
    return table.with_columns(pl.col("surface").replace_strict(SURFACES, range(len(SURFACES))).cast(float))


def sections(job: str, size: int) -> pl.DataFrame:
    """For `MODEL_OF_JOB[job]`: mixed surfaces or directions, with some rows outside the trained range."""
    random = np.random.default_rng(size)

    def between(low: float, high: float, digits: int = 2) -> pl.Series:
        return pl.Series(random.uniform(low, high, size).round(digits))

    if job == "lanes":
        return pl.select(
            road=pl.lit("NH148N"),
            direction=pl.Series(random.choice([1, -1], size)),
            chainage_km=between(245, 277, 1),
            iri_m_km=between(1, 4),
            rut_mm=between(2, 9, 1),
            crack_pct=between(0, 1, 3),
            ravelling_pct=between(0, 1, 3),
        )
    table = pl.select(
        surface=pl.Series(["ac", "ac", "chip_seal"]).gather(random.integers(0, 3, size)),
        age_years=between(0, 22),
        annual_esal=between(1e3, 9e5, 0),
    )
    return (
        table if job == "iri" else table.with_columns(iri_m_km=between(0.8, 3.5), length_km=between(0.1, 2))
    )


def surveys(rows: int, each: int) -> pl.DataFrame:
    """For `mndot`: sections with `each` yearly surveys, in a random order."""
    random = np.random.default_rng(rows)
    section, year = np.divmod(random.permutation(rows), each)
    first_m_km, aadt = random.uniform(0.7, 2, rows // each), random.integers(200, 40_000, rows // each)
    return pl.select(
        id=pl.lit("S") + pl.Series(section).cast(pl.String),
        surface=pl.Series(["ac", "ac", "concrete"]).gather(section % 3),
        survey_date=pl.date(pl.lit(pl.Series(2025 - each + year)), 7, 1),
        aadt=pl.Series(aadt[section]),
        truck_percent=9,
        length_km=1.6,
        iri_m_km=pl.Series(first_m_km[section] * random.lognormal(0.05 * year, 0.05)).round(3),
    )
