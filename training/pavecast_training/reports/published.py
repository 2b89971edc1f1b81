"""The figures that the two papers print, to stand beside a `--paper` model's own."""

from functools import cache
from pathlib import Path

import orjson

from pavecast.bundles.card import ScoreRow

LANES_PAPER = "Intelligent Assessment of Pavement Condition Indices Using Artificial Neural Networks"


@cache
def _tables() -> dict[str, dict[str, ScoreRow]]:
    tables: dict[str, dict[str, ScoreRow]] = orjson.loads(Path(__file__).with_suffix(".json").read_bytes())
    return tables


def published(table: str, *key: object) -> ScoreRow:
    """The cells to add to a row, or none where the paper has no such row."""
    cells = _tables()[table].get(" ".join(map(str, key)), {})
    return {f"Published {name}": value for name, value in cells.items()}
