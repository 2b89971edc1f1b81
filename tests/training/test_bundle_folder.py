"""Writing a bundle's folder."""

import os
from pathlib import Path

import pytest

import pavecast
from pavecast.bundles.catalog import find_bundle
from pavecast_training.export.folder import write_bundle


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def folder(tmp_path):
    write_bundle(find_bundle("laos"), tmp_path / "mine", {"report.html": b"old"}, overwrite=False)
    (tmp_path / "mine" / "notes.txt").write_text("my notes")
    return tmp_path / "mine"


def test_nothing_is_replaced_unasked(folder):
    with pytest.raises(pavecast.InputError, match="--overwrite"):
        write_bundle(find_bundle("ltpp"), folder, {}, overwrite=False)
    with pytest.raises(pavecast.InputError, match="is not a model"):
        write_bundle(find_bundle("ltpp"), folder.parent, {}, overwrite=True)
    assert pavecast.load(folder).card.name == "laos"


def test_overwriting_replaces_the_model_and_keeps_the_users_files(folder):
    (folder / "my-own.onnx").write_text("not the model's")
    ltpp = find_bundle("ltpp")
    write_bundle(ltpp, folder, {}, overwrite=True)
    assert set(map(str, contents(folder))) == {*ltpp.files, "model.json", "notes.txt", "my-own.onnx"}
    assert pavecast.load(folder).card == ltpp.card


@pytest.mark.parametrize(
    ("owner", "step", "count"), [(os, "fsync", 2), *((Path, "rename", count) for count in (1, 2, 8, 12))]
)
def test_an_interruption_leaves_the_earlier_bundle_whole(folder, monkeypatch, owner, step, count):
    before, real, calls = contents(folder.parent), getattr(owner, step), []

    def interrupted(*arguments):
        calls.append(arguments)
        if len(calls) == count:
            raise KeyboardInterrupt
        return real(*arguments)

    monkeypatch.setattr(owner, step, interrupted)
    with pytest.raises(KeyboardInterrupt):
        write_bundle(find_bundle("ltpp"), folder, {}, overwrite=True)
    assert contents(folder.parent) == before


def test_a_place_that_cannot_be_written_is_a_clear_error(folder):
    with pytest.raises(pavecast.InputError, match="Cannot write"):
        write_bundle(find_bundle("laos"), folder / "notes.txt" / "model", {}, overwrite=False)


def test_only_the_reports_own_tables_are_replaced(folder):
    write_bundle(find_bundle("laos"), folder, {"report-tables/01-old.csv": b"old"}, overwrite=True)
    (folder / "report-tables/02-mine.csv").write_text("mine")
    write_bundle(find_bundle("laos"), folder, {"report-tables/01-new.csv": b"new"}, overwrite=True)
    assert {path.name for path in folder.glob("report-tables/*.csv")} == {"01-new.csv", "02-mine.csv"}


def test_a_new_volume_stays_the_same_folder_with_its_permissions(tmp_path):
    """A mount point cannot be renamed or replaced."""
    (volume := tmp_path / "volume").mkdir(0o750)
    (volume / "lost+found").mkdir()
    before = volume.stat()
    for name in ("laos", "ltpp"):
        write_bundle(find_bundle(name), volume, {}, overwrite=name == "ltpp")
        assert pavecast.load(volume).card.name == name
    assert os.path.samestat(before, volume.stat())
    assert volume.stat().st_mode == before.st_mode
    assert not list(volume.glob(".*"))
