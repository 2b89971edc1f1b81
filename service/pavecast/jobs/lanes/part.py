"""What a lane model's bundle holds."""

import enum
from typing import Any

from pavecast.bundles.card import Record

GRAPH_FILE = "lanes.onnx"
GRAPH_OUTPUTS = ("predicted", "basis", "extrapolated")
# The training table's last survey of each lane, as a list for each column.
SURVEY_FILE = "last-survey.json"
CHANGE_OUTPUTS = ("shift", "better", "worse")


def change_file(index: str) -> str:
    """The graph of an index whose change was learned from repeat surveys."""
    return f"change-{index}.onnx"


class Basis(enum.IntEnum):
    """What an answer rests on besides the surveyed lane's condition, from least to most."""

    CONDITION = 0
    DIRECTION = 1
    TREND = 2
    NEARBY = 3


BASIS_NAMES = tuple(basis.name.lower() for basis in Basis)


class Stretch(Record):
    """A run of one carriageway that was trained on. None stands for a column that the table lacked."""

    road: str | None
    direction: int | None
    from_km: float
    to_km: float


class LanesPart(Record):
    """The card's settings for this job."""

    surveyed_lane: int
    predicted_lanes: list[int]
    indices: list[str]
    # The graph's `road` input is a position in this list.
    roads: list[str | None]
    stretches: list[Stretch]
    # The least and greatest `lat` and `lon` of a road that was trained on without a name.
    unnamed_road_area: dict[str, tuple[float, float]]
    # Which of `lat` and `lon` the graph takes.
    coordinates: list[str]
    # By basis, then for each predicted lane, the indices that validation found no better than their mean.
    no_better_than_mean: dict[str, list[list[str]]]
    example: dict[str, Any]
    # For a row that gives no length. A bundle of format 1 does not record it.
    section_km: float = 0.1
