"""The content of a bundle's model.json."""

import hashlib
from typing import Any, Literal

import orjson
import pydantic

CARD_FILE = "model.json"
REPORT_FILE = "report.html"
FORMAT_VERSION = 2
NAME_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$"

ScoreRow = dict[str, str | int | float | bool | None]


class Record(pydantic.BaseModel):
    """The base of all that a bundle stores as JSON."""

    model_config = pydantic.ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


class TrainedRange(Record):
    """The span of one input in the training data. `surface` is set where each surface has its own."""

    name: str
    unit: str
    low: float
    high: float
    surface: str | None = None


class ScoreTable(Record):
    """Validation scores, with how they were measured."""

    title: str
    protocol: str
    rows: list[ScoreRow]


class Parent(Record):
    """The model that a calibrated one was made from."""

    name: str
    version: str


class Card(Record):
    """What a model is, where it holds and how well. `parts` holds each job's own settings, by job name."""

    format_version: int = FORMAT_VERSION
    name: str = pydantic.Field(pattern=NAME_PATTERN)
    version: str = ""
    kind: Literal["iri", "lanes"]
    description: str
    method: str
    synthetic: bool = False
    data_credit: str
    seed: int | None = None
    parent: Parent | None = None
    # The first and last survey that it was fitted to, as YYYY-MM-DD.
    survey_dates: tuple[str, str] | None = None
    inputs: list[TrainedRange]
    validation: dict[str, ScoreTable] = {}
    notes: list[str] = []
    parts: dict[str, dict[str, Any]]
    files: dict[str, str] = {}


def content_version(stored_card: dict[str, Any]) -> str:
    """A hash of the card as stored, and so of the files that it lists. Renaming a model keeps its version."""
    content = {key: value for key, value in stored_card.items() if key not in ("name", "version")}
    return checksum(orjson.dumps(content, option=orjson.OPT_SORT_KEYS))[:12]


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
