"""Generated surveys, and short ways to train on them."""

import numpy as np

from pavecast.columns import Sections
from pavecast.model import Model
from pavecast_training.roughness.structure import Pins
from pavecast_training.roughness.surveys import training_table
from pavecast_training.roughness.training import TrainingChoices, train_roughness


def convex(age, load):
    return 1 + 0.012 * age**2 * (load / 1e5) ** 0.4


def network(law=convex, sites=40, seed=0, **changes):
    """Four surveys at each site, with scatter both between sites and within them."""
    random = np.random.default_rng(seed)
    site = np.arange(4 * sites) // 4
    age, load = random.uniform(0, 15, site.size), random.lognormal(11.5, 0.7, sites)[site]
    scatter = random.normal(0, 0.12, sites)[site] + random.normal(0, 0.12, site.size)
    columns = {
        "site": [f"s{number}" for number in site],
        "surface": ["ac"] * site.size,
        "age_years": age,
        "annual_esal": load,
        "iri_m_km": (law(age, load) + scatter).clip(0.3),
    }
    return {name: values for name, values in (columns | changes).items() if values is not None}


def train(columns, extras=(), paper=False, seed=0, **pins):
    table = training_table(Sections.of(columns), extras)
    pinned = Pins(**({"epochs": 3} | pins))
    return train_roughness(
        table,
        {one.surface: pinned for one in table.surfaces},
        TrainingChoices("test", "generated", paper, seed),
    )


def predict(bundle, columns):
    job = Model(bundle).job("iri")
    return job.run(Sections.of(columns), job.options())


def iri(bundle, columns):
    results = predict(bundle, columns)
    results.faults.raise_if_any()
    return results.columns["predicted_iri_m_km"]
