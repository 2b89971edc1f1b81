"""Writes a bundle's folder, whole or not at all."""

import os
import re
import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import orjson

from pavecast.bundles.bundle import Bundle
from pavecast.bundles.card import CARD_FILE, REPORT_FILE
from pavecast.errors import InputError

# It tells the report's tables from files that the user has put among them.
_TABLE_LIST = Path("report-tables/.written")
_STAGING_PREFIX = ".pavecast-"


def model_name(folder: Path) -> str:
    """The folder's name, in the letters that a URL can hold."""
    return re.sub(r"[^A-Za-z0-9._-]+", "-", folder.resolve().name).strip("._-")[:64] or "model"


def check_destination(folder: Path, *, overwrite: bool) -> None:
    """Refuse a folder that holds anything but an earlier bundle. Call it before the slow work, too."""
    nearest = next(path for path in (folder.resolve(), *folder.resolve().parents) if path.exists())
    if nearest == folder.resolve() and (folder.is_file() or any(map(_is_the_users, folder.iterdir()))):
        if not (folder / CARD_FILE).is_file():
            raise InputError(f"{folder} exists and is not a model; give --out a new or empty folder")
        if not overwrite:
            raise InputError(f"{folder} already holds a model; add --overwrite to replace it")
    try:
        _new_staging_folder(nearest).rmdir()
    except OSError as error:
        raise InputError(f"Cannot write in {nearest}: {error.strerror}") from None


def write_bundle(bundle: Bundle, folder: Path, reports: Mapping[str, bytes], *, overwrite: bool) -> None:
    """Write `bundle` with its `reports` (by relative path), which are for people and have no checksums."""
    check_destination(folder, overwrite=overwrite)
    tables = [Path(name).name for name in reports if Path(name).parent == _TABLE_LIST.parent]
    listed = {_TABLE_LIST.as_posix(): "\n".join(tables).encode()} if tables else {}
    # An older card's version does not cover the entries that later formats added.
    card = bundle.card.model_dump_json(indent=1, exclude_unset=True).encode() + b"\n"
    is_new = not folder.exists()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        _replace_files(folder, {**bundle.files, **reports, **listed, CARD_FILE: card})
    except OSError as error:
        raise InputError(f"Cannot write the model to {folder}: {error.strerror or error}") from None
    finally:
        # Only an empty folder can be removed.
        for made in (folder / _TABLE_LIST.parent, *[folder] * is_new):
            with suppress(OSError):
                made.rmdir()


def _replace_files(folder: Path, files: Mapping[str, bytes]) -> None:
    """Within the folder, which may be a mount point, and keeps its permissions and the user's own files.

    The card leaves first and comes last, so a folder that has one is whole.
    """
    staging = _new_staging_folder(folder)
    earlier = [
        path
        for path in dict.fromkeys([*_model_files(folder), *map(folder.joinpath, files)])
        if path.is_file()
    ]
    moves = [(path, staging / f"earlier-{at}-{path.name}") for at, path in enumerate(earlier)]
    moves += [(staging / str(at), folder / name) for at, name in enumerate(files)]
    begun = []
    try:
        for at, content in enumerate(files.values()):
            _write_durably(staging / str(at), content)
        for source, target in moves:
            target.parent.mkdir(exist_ok=True)
            begun.append((source, target))
            source.rename(target)
    except BaseException:
        for source, target in reversed(begun):
            if not source.exists():
                target.rename(source)
        shutil.rmtree(staging)
        raise
    shutil.rmtree(staging)


def _new_staging_folder(parent: Path) -> Path:
    """Not a temporary folder: on Windows, files made in one stay readable by their owner alone."""
    (staging := parent / f"{_STAGING_PREFIX}{os.urandom(4).hex()}").mkdir()
    return staging


def _is_the_users(path: Path) -> bool:
    """A new volume is not quite empty."""
    return not path.name.startswith((_STAGING_PREFIX, "lost+found", ".DS_Store"))


def _model_files(folder: Path) -> list[Path]:
    names = [CARD_FILE, REPORT_FILE]
    with suppress(OSError, orjson.JSONDecodeError, KeyError, TypeError):
        names += orjson.loads((folder / CARD_FILE).read_bytes())["files"]
    paths = [folder / name for name in names if Path(name).name == name]
    with suppress(OSError, UnicodeError):
        tables = (folder / _TABLE_LIST).read_text("utf-8").splitlines()
        paths += [folder / _TABLE_LIST.parent / Path(name).name for name in (_TABLE_LIST.name, *tables)]
    return paths


def _write_durably(path: Path, content: bytes) -> None:
    with path.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
