"""Reading and finding bundles."""

import json
import shutil

import pytest

import pavecast
from pavecast.bundles.catalog import SHIPPED, served_bundles
from tests import commands


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(SHIPPED / "laos", tmp_path / "district")


def edit_card(folder, **changes):
    card = folder / "model.json"
    card.write_text(json.dumps(json.loads(card.read_text()) | changes))


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda folder: (folder / "ac.onnx").write_bytes(b""), "ac.onnx does not match its checksum"),
        (lambda folder: (folder / "dbst.fis.json").unlink(), "dbst.fis.json cannot be read"),
        (lambda folder: (folder / "model.json").unlink(), "model.json cannot be read"),
        (lambda folder: (folder / "model.json").write_text('{"name"'), "not valid JSON"),
        (lambda folder: (folder / "model.json").write_text("[]"), "damaged"),
        (lambda folder: edit_card(folder, format_version=3, novelty=1), "newer format 3"),
        (lambda folder: edit_card(folder, synthetic=True), "changed after training"),
        (lambda folder: edit_card(folder, name="../x"), "damaged at name"),
    ],
)
def test_a_damaged_or_newer_bundle_is_refused_by_name(folder, damage, words):
    damage(folder)
    for opening in (lambda: pavecast.load(folder), lambda: served_bundles(folder.parent)):
        with pytest.raises(pavecast.BundleError, match=f"district: .*{words}"):
            opening()


def test_a_renamed_model_keeps_its_version_and_is_served_beside_the_shipped_ones(folder):
    edit_card(folder, name="district")
    for stray in ("lost+found", ".district.half-written", "notes"):
        (folder.parent / stray).mkdir()
    (folder.parent / ".district.half-written" / "ac.onnx").touch()
    served = served_bundles(folder.parent)
    assert served["district"].card.version == served["laos"].card.version
    assert list(served_bundles(folder, shipped=False)) == ["district"]


def test_two_models_of_one_name_are_refused(folder):
    shutil.copytree(folder, folder.with_name("copy"))
    with pytest.raises(pavecast.BundleError, match="named laos"):
        served_bundles(folder.parent)


def test_a_name_that_could_mean_two_models_is_refused(folder, monkeypatch):
    folder.rename(folder.with_name("ltpp"))
    monkeypatch.chdir(folder.parent)
    with pytest.raises(pavecast.UnknownModelError, match=r"write \./ltpp"):
        pavecast.load("ltpp")
    assert pavecast.load("./ltpp").card.name == "laos"


def test_the_models_command_lists_and_shows(folder):
    edit_card(folder, name="district")
    listed = json.loads(commands.pavecast("models", "--models", folder.parent, "--json").stdout)
    names = {card["name"] for card in listed}
    assert names == {"district", "ltpp", "mndot", "laos", "nh148n", "demo-laos", "demo-highway40"}
    assert "Federal Highway" in commands.pavecast("models", "ltpp").stdout
    assert "(synthetic)" in commands.pavecast("models", "demo-laos").stdout
    assert "laos, ltpp" in commands.pavecast("models", "nope", status=2).stderr
    assert "is no command" in commands.pavecast("modles", status=2).stderr
