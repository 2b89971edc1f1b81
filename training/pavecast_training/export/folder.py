"""Writes a bundle's folder, whole or not at all."""

import os
import re
import shutil
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import orjson

from pavecast.bundles.bundle import Bundle
from pavecast.bundles.card import CARD_FILE
from pavecast.errors import InputError


def model_name(folder: Path) -> str:
    """The folder's name, in the letters that a URL can hold."""
    return re.sub(r"[^A-Za-z0-9._-]+", "-", folder.resolve().name).strip("._-")[:64] or "model"


def check_destination(folder: Path, *, overwrite: bool) -> None:
    """Refuse a folder that holds anything but an earlier bundle. Call it before the slow work, too."""
    nearest = next(parent for parent in [*folder.resolve().parents, Path()] if parent.exists())
    try:
        tempfile.TemporaryDirectory(prefix=".", dir=nearest).cleanup()
    except OSError as error:
        raise InputError(f"Cannot write in {nearest}: {error.strerror}") from None
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        return
    if not (folder / CARD_FILE).is_file():
        raise InputError(f"{folder} exists and is not a model; give --out a new or empty folder")
    if not overwrite:
        raise InputError(f"{folder} already holds a model; add --overwrite to replace it")


def write_bundle(bundle: Bundle, folder: Path, reports: Mapping[str, bytes], *, overwrite: bool) -> None:
    """Write `bundle` with its `reports` (by relative path), which are for people and have no checksums."""
    check_destination(folder, overwrite=overwrite)
    card = bundle.card.model_dump_json(indent=1).encode() + b"\n"
    files = {**bundle.files, **reports, CARD_FILE: card}
    try:
        _replace_folder(folder.resolve(), files)
    except OSError as error:
        raise InputError(f"Cannot write the model to {folder}: {error.strerror or error}") from None


def _replace_folder(folder: Path, files: Mapping[str, bytes]) -> None:
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f".{folder.name}.", dir=folder.parent) as scratch:
        fresh, previous = Path(scratch, "new"), Path(scratch, "previous")
        if (folder / CARD_FILE).exists():
            # Users keep notes and data beside a model; only the model's own files go.
            shutil.copytree(folder, fresh, symlinks=True)
            _remove_model_files(fresh)
        for name, content in files.items():
            _write_durably(fresh / name, content)
        try:
            if folder.exists():
                folder.rename(previous)
            fresh.rename(folder)
        finally:
            if previous.exists() and not folder.exists():
                previous.rename(folder)


def _remove_model_files(folder: Path) -> None:
    names = {CARD_FILE, "report.html"}
    with suppress(orjson.JSONDecodeError, KeyError, TypeError):
        names.update(orjson.loads((folder / CARD_FILE).read_bytes())["files"])
    for path in [
        *(path for path in folder.iterdir() if path.name in names),
        *folder.glob("report-tables/*.csv"),
    ]:
        path.unlink()


def _write_durably(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
