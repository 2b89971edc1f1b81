"""What the Laos paper publishes: its two regressions, the statistics of its data, and its best structures."""

from dataclasses import dataclass
from typing import NamedTuple

from pavecast.bundles.bundle import Bundle
from pavecast.bundles.card import Card, ScoreTable
from pavecast.fields import FIELDS, IRI_MAX_M_KM, IRI_MIN_M_KM
from pavecast.fuzzy.descriptor import Descriptor, Feed, Outcome
from pavecast.fuzzy.system import Consequent, Rule, SugenoSystem, Variable
from pavecast.jobs.iri import IriPart
from pavecast_training.export.fuzzy_graph import fuzzy_files

TITLE = "Application of Adaptive Neuro-Fuzzy Inference System for Forecasting Pavement Roughness in Laos"
ESALS_A_PAPER_UNIT = 1e4


class Statistics(NamedTuple):
    low: float
    high: float
    mean: float
    sd: float


@dataclass(frozen=True)
class PublishedSurface:
    """One surface in the paper's units. `equation` holds the slopes on age and load, then the intercept."""

    load_column: str
    load_name: str
    equation: tuple[float, float, float]
    sections: int
    surveys: int
    age: Statistics
    load: Statistics
    iri: Statistics
    regression_scores: dict[str, float]


# Equations 1 and 2, Table 2 ("All Data"), and the regressions' columns of Table 6.
FAMILIES = {
    "dbst": PublishedSurface(
        load_column="cumulative_esal",
        load_name="CESAL",
        equation=(0.259, 0.038, 3.006),
        sections=83,
        surveys=269,
        age=Statistics(0.10, 14.10, 6.03, 3.73),
        load=Statistics(0.02, 99.26, 13.28, 16.55),
        iri=Statistics(2.20, 8.91, 5.09, 1.44),
        regression_scores={"rows": 215, "r2": 0.892, "mae": 0.336, "rmspe_percent": 9.626},
    ),
    "ac": PublishedSurface(
        load_column="annual_esal",
        load_name="YESAL",
        equation=(0.203, 0.123, 1.782),
        sections=29,
        surveys=122,
        age=Statistics(0.09, 13.08, 5.95, 3.44),
        load=Statistics(0.03, 20.53, 4.42, 3.34),
        iri=Statistics(1.47, 5.46, 3.54, 1.02),
        regression_scores={"rows": 98, "r2": 0.847, "mae": 0.314, "rmspe_percent": 12.186},
    ),
}


def equations_bundle() -> Bundle:
    """Equations 1 and 2 as one-rule systems."""
    descriptors = {surface: _equation(surface, family) for surface, family in FAMILIES.items()}
    published = ScoreTable(
        title="Fit as published",
        protocol="Table 6 of the paper: on the rows that the equations were fitted to, not on unseen roads.",
        rows=[{"surface": surface, **family.regression_scores} for surface, family in FAMILIES.items()],
    )
    card = Card(
        name="laos",
        kind="iri",
        description="The two published regressions for the national roads of Laos",
        method="Linear regression on age and load, exactly as published",
        data_credit=f'Equations 1 and 2 of "{TITLE}"',
        inputs=[span for surface, one in descriptors.items() for span in one.trained_ranges(surface)],
        validation={"published": published},
        notes=[
            "It has no intervals, as the paper's surveys are not public.",
            "The paper kept 27% of its DBST surveys and 66% of its AC surveys; expect larger errors in use.",
            "A forecast shifts the equation's curve through the section's measurement.",
            f"Far outside the paper's data, results stop at {IRI_MAX_M_KM:g} m/km.",
        ],
        parts={"iri": IriPart(surfaces=tuple(descriptors)).model_dump(mode="json")},
    )
    files = {name: data for stem, one in descriptors.items() for name, data in fuzzy_files(stem, one).items()}
    return Bundle.sealed(card, files)


def _equation(surface: str, family: PublishedSurface) -> Descriptor:
    age, load = family.age, family.load
    system = SugenoSystem(
        name=surface,
        inputs=(
            Variable(name="age", low=age.low, high=age.high, memberships=()),
            Variable(name=family.load_name, low=load.low, high=load.high, memberships=()),
        ),
        output_name="IRI",
        output_low=family.iri.low,
        output_high=family.iri.high,
        consequents=(Consequent(name="equation", coefficients=family.equation),),
        rules=(Rule(terms=(0, 0), consequent=1),),
    )
    feeds = (
        Feed(column="age_years", unit="years", trained=(age.low, age.high)),
        Feed(
            column=family.load_column,
            unit=FIELDS[family.load_column].unit,
            trained=(round(load.low * ESALS_A_PAPER_UNIT), round(load.high * ESALS_A_PAPER_UNIT)),
            scale=1 / ESALS_A_PAPER_UNIT,
        ),
    )
    return Descriptor(system=system, feeds=feeds, outcome=Outcome(bounds=(IRI_MIN_M_KM, IRI_MAX_M_KM)))
