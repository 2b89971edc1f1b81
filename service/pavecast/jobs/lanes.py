"""The `lanes` job: the condition of the lanes beside a surveyed one."""

import enum
import re
from typing import Any

import numpy as np
import pydantic

from pavecast.bundles.bundle import Bundle
from pavecast.bundles.card import Record
from pavecast.bundles.runtime import Graph
from pavecast.columns import Floats, Labels, Mask, Sections
from pavecast.errors import InputError, Problem
from pavecast.fields import FIELDS, LANE_INDICES, plain_name
from pavecast.jobs.contract import Job, Options
from pavecast.results import Column, Flag, Output, Results

GRAPH_FILE = "lanes.onnx"
GRAPH_OUTPUTS = ("predicted", "basis", "extrapolated")
LOW_IS_BAD = ("crack_index", "psi", "pcr")
VERDICTS = ("pass", "fail", "needs_survey")
_LIMIT_NAMES = tuple((index, f"limit_{index}") for index in LANE_INDICES)
_LOOSE_SEPARATOR = re.compile(r"(?<!\d)_|_(?!\d)")
_ENDS = {
    "": "Predicted",
    "_low": "Low end of the 90% interval of",
    "_high": "High end of the 90% interval of",
}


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


def _limit(index: str) -> Any:
    field = FIELDS[index]
    side, unit = "below" if index in LOW_IS_BAD else "above", f", in {field.unit}" if field.unit else ""
    description = f"A lane fails with {index} {side} this{unit}."
    return pydantic.Field(None, ge=field.low, le=field.high, description=description)


class Limits(pydantic.BaseModel):
    """Where a lane counts as failing."""

    model_config = Options.model_config

    limit_iri_m_km: float | None = _limit("iri_m_km")
    limit_rut_mm: float | None = _limit("rut_mm")
    limit_crack_index: float | None = _limit("crack_index")
    limit_crack_pct: float | None = _limit("crack_pct")
    limit_ravelling_pct: float | None = _limit("ravelling_pct")
    limit_texture_mm: float | None = _limit("texture_mm")
    limit_psi: float | None = _limit("psi")
    limit_pcr: float | None = _limit("pcr")

    def limits_on(self, indices: tuple[str, ...]) -> dict[str, float]:
        """By index. A limit that the model cannot judge is refused, since ignoring it would pass lanes."""
        given = {index: limit for index, name in _LIMIT_NAMES if (limit := getattr(self, name)) is not None}
        for index in given:
            if index not in indices:
                message = f"the model has no such index; it has {', '.join(indices)}"
                raise InputError.of([Problem(None, f"limit_{index}", message)])
        return given


class LanesOptions(Options, Limits):
    pass


def fails(index: str, values: Floats, limit: float) -> Mask:
    return values < limit if index in LOW_IS_BAD else values > limit


def judge(index: str, low: Floats, high: Floats, limit: float) -> tuple[Mask, Mask]:
    """Which intervals straddle the limit, and which lie wholly on its bad side."""
    low_fails, high_fails = fails(index, low, limit), fails(index, high, limit)
    return low_fails ^ high_fails, low_fails & high_fails


def checked_direction(sections: Sections) -> Floats:
    """1 or -1, and 0 where none was given."""
    direction = sections.number("direction")
    if np.count_nonzero(direction * direction == 1) == sections.size:
        return direction
    sections.faults.add(direction == 0, "direction", "must be 1 or -1")
    return np.where(np.isnan(direction), 0.0, direction)


class LanesJob(Job[LanesOptions]):
    name = "lanes"
    options = LanesOptions

    def __init__(self, bundle: Bundle) -> None:
        self.part = part = bundle.part(self.name, LanesPart)
        self.surveyed_lane = part.surveyed_lane
        self.indices = tuple(part.indices)
        self.synthetic = bundle.card.synthetic
        self.rows_each = len(part.predicted_lanes)
        self.example = part.example
        self.fields = (
            *(FIELDS[name] for name in ("road", "direction", "chainage_km", "lane", "lat", "lon")),
            *(FIELDS[index].as_required() for index in self.indices),
        )
        self.outputs = _outputs(self.indices)
        self._graph = Graph(bundle.files[GRAPH_FILE])
        self._numbers = (*self.indices, "chainage_km", *part.coordinates)
        self._predicted = [f"predicted_{index}{end}" for index in self.indices for end in _ENDS]
        self._road_numbers = {road_key(road): number for number, road in enumerate(part.roads)}
        self._numbers_by_spelling = {road: number for number, road in enumerate(part.roads)}

        # A result row's lane, flag and warning are each one look-up by basis * lanes + the lane's position.
        self._lane_positions = np.arange(self.rows_each)
        self._lanes = np.tile(np.array(part.predicted_lanes, np.int64), len(Basis))
        flags = [Flag.POSITION_UNKNOWN * (basis < Basis.TREND) for basis in Basis]
        self._flags = np.array(flags, np.uint16).repeat(self.rows_each)
        weak = [indices for basis in BASIS_NAMES for indices in part.no_better_than_mean[basis]]
        self._weak = Labels.of([" ".join(indices) or None for indices in weak])

    def predict(self, sections: Sections, options: LanesOptions) -> Results:
        limits = options.limits_on(self.indices)
        self._check_lane(sections)
        inputs = {name: sections.number(name) for name in self._numbers}
        inputs["road"], inputs["direction"] = self._road(sections), checked_direction(sections)
        predicted, basis, extrapolated = self._graph.run(inputs, GRAPH_OUTPUTS)

        keys = (basis * self.rows_each + self._lane_positions).ravel()
        columns: dict[str, Column] = {"predicted_lane": self._lanes[keys]}
        columns.update(zip(self._predicted, predicted, strict=True))
        flags = self._flags[keys]
        if np.count_nonzero(extrapolated):
            flags[extrapolated.repeat(self.rows_each)] |= np.uint16(Flag.EXTRAPOLATED)
        if limits:
            unsure, failing = sections.faults.failed.repeat(self.rows_each), np.zeros(keys.size, np.bool_)
            for index, limit in limits.items():
                row = len(_ENDS) * self.indices.index(index)
                straddles, beyond = judge(index, predicted[row + 1], predicted[row + 2], limit)
                unsure |= straddles
                failing |= beyond
            flags[unsure] |= np.uint16(Flag.NEEDS_SURVEY)
            columns["needs_survey"] = unsure
            columns["verdict"] = Labels(np.where(unsure, VERDICTS.index("needs_survey"), failing), VERDICTS)
        columns["basis"] = Labels(basis.ravel(), BASIS_NAMES)
        columns["no_better_than_mean"] = self._weak[keys]
        return Results(columns, flags, sections.faults, self.rows_each)

    def _check_lane(self, sections: Sections) -> None:
        lane = sections.numbers.get("lane")
        if lane is not None and np.count_nonzero(other := lane != self.surveyed_lane):
            message = f"must be {self.surveyed_lane}, the lane that this model predicts from"
            sections.faults.add(other & ~np.isnan(lane), "lane", message)

    def _road(self, sections: Sections) -> Floats:
        """Each row's position in the model's list of roads, or -1."""
        road, spelt = sections.label("road"), self._numbers_by_spelling
        numbers = [
            spelt[name] if name in spelt else self._road_numbers.get(road_key(name), -1)
            for name in road.names
        ]
        found: Floats = np.array([*numbers, spelt.get(None, -1)], np.float64)[road.codes]
        for name, (least, greatest) in self.part.unnamed_road_area.items():
            degrees = sections.number(name)
            found[(road.codes < 0) & ((degrees < least) | (degrees > greatest))] = -1
        return found


def road_key(road: str | None) -> str | None:
    """`NH148N`, `NH-148N` and `nh 148 n` are one road; `R1-11` and `R11-1` are two."""
    return None if road is None else _LOOSE_SEPARATOR.sub("", plain_name(road))


def _outputs(indices: tuple[str, ...]) -> tuple[Output, ...]:
    return (
        Output("predicted_lane", "integer", "The lane that this row predicts"),
        *(
            Output(f"predicted_{index}{end}", "number", f"{words} {index}")
            for index in indices
            for end, words in _ENDS.items()
        ),
        Output("needs_survey", "boolean", "With a limit: an interval straddles it, or the row has an error"),
        Output("verdict", "text", f"With a limit: {', '.join(VERDICTS)}"),
        Output("basis", "text", f"What is known of this place, from least to most: {', '.join(BASIS_NAMES)}"),
        Output("no_better_than_mean", "text", "Indices that on this basis are no better than their mean"),
    )
