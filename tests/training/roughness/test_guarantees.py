"""What the default method promises whatever its data, and what it promises on roads that it has not seen."""

from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pavecast.bundles.catalog import find_bundle
from pavecast.results import Flag
from pavecast_training.anfis.memberships import SHAPES
from tests.training.roughness.surveys import convex, iri, network, predict, train

HOSTILE_LAWS = {
    "falling": lambda age, load: 4 - 0.2 * age,
    "wavy": lambda age, load: 3 + np.sin(age) + np.cos(load / 3e4),
    "busy roads start smoother": lambda age, load: 12 - 0.8 * np.log(load) + 0.05 * age,
    "follows cumulative load": lambda age, load: 1 + np.sqrt(age * load / 3e5),
}
MODELS = [*HOSTILE_LAWS, *(shape for shape in SHAPES if shape != "gbellmf"), "ltpp"]
AGES = np.r_[0, 1e-9, 1e-3, 1 / 365, 3e-3, np.linspace(0.01, 100, 500)]


@cache
def bundle_of(name):
    if name == "ltpp":
        return find_bundle(name)
    if name in HOSTILE_LAWS:
        return train(network(HOSTILE_LAWS[name])).bundle
    columns = network(HOSTILE_LAWS["wavy"])
    columns["rain"] = 300 * columns["iri_m_km"] * np.cos(columns["age_years"])
    return train(columns, ["rain"], grid=(4, 3, 2), membership=name, epochs=10).bundle


def ageing(ages, form, load, rain=0.0, surface="ac"):
    traffic = load * ages if form == "cumulative_esal" else np.full(ages.size, load)
    return {
        "surface": [surface] * ages.size,
        "age_years": ages,
        form: traffic,
        "rain": np.full(ages.size, rain),
    }


@pytest.mark.parametrize("name", MODELS)
@given(
    form=st.sampled_from(["annual_esal", "cumulative_esal"]),
    load=st.floats(0, 1e8) | st.floats(0, 5e5),
    rain=st.floats(-1e15, 1e15) | st.floats(-1e3, 1e3),
)
def test_steady_traffic_never_lowers_the_iri(name, form, load, rain):
    bundle = bundle_of(name)
    for surface in bundle.card.parts["iri"]["surfaces"]:
        result, low, high = predict(bundle, ageing(AGES, form, load, rain, surface)).columns.values()
        assert (np.diff(result) >= -1e-13).all()
        assert ((low >= 0.1) & (low <= result) & (result <= high) & (high <= 30)).all()


@pytest.mark.parametrize("name", MODELS)
def test_past_the_data_it_goes_on_rising_gently_and_is_flagged(name):
    results = predict(bundle_of(name), ageing(np.array([5.0, 50, 60, 100]), "annual_esal", 1e5))
    yearly = np.diff(results.columns["predicted_iri_m_km"])[1:] / [10, 40]
    assert ((yearly > 0.005) & (yearly < 0.3)).all()
    assert results.flags.tolist() == [0] + [Flag.EXTRAPOLATED] * 3


@pytest.mark.parametrize("shape", SHAPES)
def test_the_papers_method_is_served_within_physical_bounds(shape):
    bundle = train(network(), paper=True, grid=(5, 5), membership=shape, order="linear", epochs=60).bundle
    for load in (0, 3e4, 3e5, 1e8):
        result = iri(bundle, ageing(AGES, "annual_esal", load))
        assert ((result >= 0.1) & (result <= 30)).all()


@pytest.mark.parametrize(
    ("law", "most_of_the_lines_error"),
    [
        (convex, 0.7),
        (lambda age, load: 2 + 0.2 * age + 4e-6 * load, 1.02),
        (lambda age, load: 2 + 0 * age, 1.02),
    ],
    ids=["curved", "straight", "noise"],
)
def test_on_new_sites_it_is_no_worse_than_a_line_and_its_intervals_cover(law, most_of_the_lines_error):
    seen, unseen = network(law, sites=100), network(law, sites=1000, seed=1)
    results = predict(train(seen).bundle, unseen)
    result, low, high = results.columns.values()

    x, new_x = (
        np.c_[one["age_years"], one["annual_esal"], np.ones(len(one["site"]))] for one in (seen, unseen)
    )
    line = new_x @ np.linalg.lstsq(x, seen["iri_m_km"])[0]
    measured = unseen["iri_m_km"]
    # Past the data a line runs on without limit, and the model by design does not.
    ours, lines = (np.linalg.norm((one - measured)[results.flags == 0]) for one in (result, line))
    assert ours < most_of_the_lines_error * lines
    assert 0.85 <= np.mean((low <= measured) & (measured <= high)) <= 0.95


def test_no_survey_of_a_site_sways_that_sites_recorded_predictions():
    columns = network()
    changed = columns | {"iri_m_km": columns["iri_m_km"] + 5 * (np.arange(160) < 4)}
    before, after = (train(one).surfaces[0].predicted for one in (columns, changed))
    assert before[:4].tolist() == after[:4].tolist()
    assert before[4:].tolist() != after[4:].tolist()


@pytest.mark.parametrize("paper", [False, True])
def test_the_same_seed_gives_the_same_bundle(paper):
    first, again, other = (train(network(), paper=paper, seed=seed).bundle for seed in (1, 1, 2))
    assert first == again
    assert first.files != other.files
