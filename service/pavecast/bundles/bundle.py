"""A bundle in memory, and reading one from its folder."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import orjson
import pydantic

from pavecast.bundles.card import (
    CARD_FILE,
    FORMAT_VERSION,
    REPORT_FILE,
    Card,
    Record,
    checksum,
    content_version,
)
from pavecast.errors import BundleError


@dataclass(frozen=True)
class Bundle:
    """A card with the files that prediction needs. It is plain data, so it can go to another process."""

    card: Card
    files: Mapping[str, bytes]
    folder: Path | None = field(default=None, compare=False)

    @classmethod
    def sealed(cls, card: Card, files: Mapping[str, bytes]) -> Self:
        """Fill in the card's checksums and version."""
        stored = card.model_dump(mode="json") | {"files": {x: checksum(files[x]) for x in sorted(files)}}
        return cls(Card.model_validate(stored | {"version": content_version(stored)}), files)

    @classmethod
    def read(cls, folder: Path) -> Self:
        """Read and verify a bundle, or say by name what is wrong with it."""
        try:
            card = _verified_card((folder / CARD_FILE).read_bytes())
            return cls(card, {x: _verified_file(folder, x, card) for x in card.files}, folder)
        except OSError as error:
            reason = f"{Path(error.filename).name} cannot be read ({error.strerror})"
        except orjson.JSONDecodeError:
            reason = f"{CARD_FILE} is not valid JSON"
        except pydantic.ValidationError as error:
            first = error.errors()[0]
            reason = f"{CARD_FILE} is damaged at {'.'.join(map(str, first['loc']))}: {first['msg']}"
        except BundleError as error:
            reason = str(error)
        raise BundleError(f"Cannot open the model in {folder}: {reason}")

    def report_file(self) -> Path | None:
        """The folder's page for people, if it has a readable one. It is no part of the model's version."""
        file = self.folder and self.folder / REPORT_FILE
        return file if file and file.is_file() and os.access(file, os.R_OK) else None

    def part[RecordT: Record](self, job_name: str, record: type[RecordT]) -> RecordT:
        """A job's own settings."""
        return record.model_validate(self.card.parts[job_name])


def _verified_card(content: bytes) -> Card:
    stored = orjson.loads(content)
    format_version = stored.get("format_version") if isinstance(stored, dict) else None
    if isinstance(format_version, int) and format_version > FORMAT_VERSION:
        raise BundleError(
            f"it has the newer format {format_version}, and this release reads up to {FORMAT_VERSION}; "
            "upgrade Pavecast"
        )
    card = Card.model_validate(stored)
    if card.version != content_version(stored):
        raise BundleError(f"{CARD_FILE} was changed after training; only its name may be edited")
    return card


def _verified_file(folder: Path, name: str, card: Card) -> bytes:
    if Path(name).name != name:
        raise BundleError(f"{CARD_FILE} lists {name!r}, which is outside the folder")
    content = (folder / name).read_bytes()
    if checksum(content) != card.files[name]:
        raise BundleError(f"{name} does not match its checksum")
    return content
