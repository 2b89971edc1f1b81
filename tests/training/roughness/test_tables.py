"""Awkward training tables give a usable model, or a message that says what to change."""

import numpy as np
import pytest

from pavecast.errors import InputError
from pavecast_training.reports.roughness import roughness_report
from pavecast_training.roughness.structure import Pins, pins_by_surface
from pavecast_training.roughness.surveys import extra_inputs
from tests.training.roughness.surveys import iri, network, predict, train

ROWS = np.arange(160)
AGES = network()["age_years"]
USABLE = {
    "no site or id": network(site=None),
    "one site": network(site=["a"] * 160),
    "three uneven sites": network(site=["a", "b"] + ["c"] * 158),
    "some sites blank": network(site=[None if row % 3 else f"s{row % 7}" for row in ROWS]),
    "twelve rows": network(sites=3),
    "constant load": network(annual_esal=None, cumulative_esal=np.rint(AGES * 1e5)),
    "no load": network(annual_esal=np.zeros(160)),
    "one older road": network(age_years=5.0 + 5 * (ROWS == 0)),
    "one busy road": network(annual_esal=1e5 + 1e7 * (ROWS == 0)),
    "new roads": network(age_years=AGES * (ROWS % 2)),
    "constant extra": network(extra=np.full(160, 7.0)),
    "collinear extra": network(extra=2 * AGES),
    "huge extra": network(extra=1e14 * np.cos(ROWS)),
}


@pytest.mark.parametrize("paper", [False, True])
@pytest.mark.parametrize("name", USABLE)
def test_it_gives_a_usable_model(name, paper):
    columns = USABLE[name]
    trained = train(columns, ["extra"] * ("extra" in columns), paper)
    measured = columns["iri_m_km"]
    assert np.median(np.abs(iri(trained.bundle, columns) - measured)) < measured.std()


@pytest.mark.parametrize("paper", [False, True])
@pytest.mark.parametrize("name", ["twelve rows", "no load", "constant extra"])
def test_its_report_can_be_drawn(name, paper):
    trained = train(USABLE[name], ["extra"] * ("extra" in USABLE[name]), paper)
    assert b"Rules for ac" in roughness_report(trained)["report.html"]


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        (network(sites=2), {}, "8 usable rows and needs 12"),
        (network(age_years=np.full(160, 4.0)), {}, "same age"),
        (network(iri_m_km=np.full(160, 2.0)), {}, "same IRI"),
        (network(annual_esal=None), {"paper": True}, "needs each survey's age and load"),
        (network(), {"grid": (40, 40)}, "1,600 rules.*smaller --grid"),
        (network(), {"grid": (9, 9), "paper": True, "order": "linear"}, "81 rules.*at most 37"),
        (network(), {"grid": (2, 2, 2)}, "has 2 inputs"),
        (network(), {"membership": "gbellmf"}, "add --paper"),
        (network(), {"extras": ["rain"]}, "no numbers in such a column"),
    ],
)
def test_it_says_what_to_change(columns, options, message):
    with pytest.raises(InputError, match=message):
        train(columns, **options)


@pytest.mark.parametrize(
    ("name", "words"), [("one site", "single rows"), ("three uneven sites", "only 3 sites")]
)
def test_weak_validation_is_admitted(name, words):
    assert words in train(USABLE[name]).bundle.card.notes[0]


def test_a_pinned_line_rises_even_where_busy_roads_are_smoother():
    bundle = train(network(lambda age, load: 3 + 0.1 * age - 2e-6 * load), grid=(1, 1)).bundle
    young, old = iri(bundle, {"surface": ["ac"] * 2, "age_years": [0, 10], "cumulative_esal": [0, 1e7]})
    assert old - young == pytest.approx(1, abs=0.2)


def test_bad_rows_and_rare_surfaces_are_left_out_and_counted():
    card = train(
        network(surface=["concrete"] * 4 + [" AC", "Asphalt"] * 78, age_years=np.r_[AGES[:-2], -1, -2])
    ).bundle.card
    assert card.parts["iri"]["surfaces"] == ["ac"]
    assert "2 of 160 rows were left out (age_years" in card.notes[0]
    assert "concrete has no family curve: it has 4 usable rows" in card.notes[1]
    assert "154 surveys" in card.description


def test_surface_names_are_safe_as_file_names():
    surfaces = ["../Otta seal", "enrobé", "NUL", "?"]
    bundle = train(network(surface=np.repeat(surfaces, 40).tolist())).bundle
    assert sorted(bundle.files) == ["enrobé.fis.json", "enrobé.onnx", "otta_seal.fis.json", "otta_seal.onnx"]
    assert iri(bundle, {"surface": surfaces[:2], "age_years": [1, 1], "annual_esal": [1e5] * 2}).size == 2


@pytest.mark.parametrize("paper", [False, True])
def test_an_extra_input_is_learned_and_asked_for_only_where_it_is_used(paper):
    rain = np.where(ROWS < 80, 1000 + 500 * np.cos(ROWS), np.nan)
    columns = network(surface=["ac"] * 80 + ["dbst"] * 80, rain=rain)
    columns["iri_m_km"] += np.nan_to_num(rain) / 500
    asked = {"surface": ["ac"] * 3 + ["dbst"], "age_years": [5] * 4, "annual_esal": [1e5] * 4}
    bundle = train(columns, ["rain"], paper, grid=(2, 2)).bundle
    results = predict(bundle, asked | {"rain": [600, 1400, np.nan, np.nan]})
    dry, wet, *_ = results.columns["predicted_iri_m_km"]
    assert wet - dry == pytest.approx(1.6, abs=0.4)
    assert results.faults.failed.tolist() == [False, False, True, False]
    assert results.errors().tolist()[2].startswith("rain: is needed for this surface")


def test_a_pin_for_one_surface_outranks_one_for_all():
    pins = pins_by_surface({"grid": ["Chip Seal=3X2", "2x2"], "epochs": ["ac=9"]}, ["ac", "chip_seal"])
    assert pins == {"ac": Pins(grid=(2, 2), epochs=9), "chip_seal": Pins(grid=(3, 2))}


@pytest.mark.parametrize(
    ("option", "text", "message"),
    [
        ("grid", "3", "such as 3x2"),
        ("grid", "0x2", "greater than 0"),
        ("grid", "dbst=2x2", "the surfaces are ac"),
        ("membership", "bell", "gbellmf"),
        ("epochs", "1000000", "10000"),
    ],
)
def test_a_bad_pin_is_named(option, text, message):
    with pytest.raises(InputError, match=f"--{option}.*{message}"):
        pins_by_surface({option: [text]}, ["ac"])


@pytest.mark.parametrize("name", ["IRI", "age_years", "surface", "road", "survey_date", "rule_strengths"])
def test_the_answer_and_the_standard_inputs_cannot_be_extra_inputs(name):
    with pytest.raises(InputError, match="--inputs"):
        extra_inputs([name])
