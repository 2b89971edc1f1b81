"""Answers each unsurveyed lane from the surveyed one and, where there is one, from its previous survey."""

from collections.abc import Mapping
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Self

import numpy as np
import orjson

from pavecast.bundles.bundle import Bundle
from pavecast.bundles.runtime import Graph
from pavecast.columns import Floats, Labels, Mask, Sections
from pavecast.fields import FIELDS, IN_MI_PER_M_KM, Field
from pavecast.history.lane_past import LanePast, PreviousSurveys, previous_fields
from pavecast.history.lane_record import LaneLayout, LaneRecord
from pavecast.history.places import checked_direction, road_key, with_one_spelling
from pavecast.jobs.contract import Job
from pavecast.jobs.lanes.change import LaneCases, predict_from_previous
from pavecast.jobs.lanes.options import VERDICTS, LanesOptions, fails, judge
from pavecast.jobs.lanes.part import (
    BASIS_NAMES,
    GRAPH_FILE,
    GRAPH_OUTPUTS,
    SURVEY_FILE,
    Basis,
    LanesPart,
    change_file,
)
from pavecast.jobs.lanes.scales import SCALES, worse_signs
from pavecast.network.survey_plan import SurveyPlan
from pavecast.results import Column, Flag, Output, Results
from pavecast.words import column_in_words

_ENDS = {
    "": "Predicted",
    "_low": "Low end of the 90% interval of",
    "_high": "High end of the 90% interval of",
}
_PLACE_FIELDS = ("road", "direction", "chainage_km", "length_km", "lane", "survey_date", "lat", "lon")
_ALL_BASES = (*BASIS_NAMES, "previous")
_WORKS = ("in_surveyed_lane", "recorded")


class LanesJob(Job[LanesOptions]):
    name = "lanes"
    options = LanesOptions
    surveyed_lane: int

    def __init__(self, bundle: Bundle) -> None:
        self.part = part = bundle.part(self.name, LanesPart)
        self.surveyed_lane = part.surveyed_lane
        self.indices = indices = tuple(part.indices)
        self.synthetic = bundle.card.synthetic
        self.rows_each = len(part.predicted_lanes)
        self.example = part.example
        self.fields = (
            *(FIELDS[name] for name in _PLACE_FIELDS),
            *(FIELDS[index].as_required() for index in indices),
        )
        self.side_tables = {"previous": previous_fields(indices)}
        self.outputs = _outputs(indices)
        self._graph = Graph(bundle.files[GRAPH_FILE])
        self._change_graphs = {
            index: Graph(content) for index in indices if (content := bundle.files.get(change_file(index)))
        }
        self._previous = _kept_survey(part, bundle.files.get(SURVEY_FILE))
        self._numbers = (*indices, "chainage_km", *part.coordinates)
        self._predicted = [f"predicted_{index}{end}" for index in indices for end in _ENDS]
        self._road_numbers = {road_key(road): number for number, road in enumerate(part.roads)}
        self._numbers_by_spelling = {road: number for number, road in enumerate(part.roads)}

        # A result row's lane, flag and warning are each one look-up by basis * lanes + the lane's position.
        self._lane_positions = np.arange(self.rows_each)
        self._lanes = np.tile(np.array(part.predicted_lanes, np.int64), len(Basis))
        flags = [Flag.POSITION_UNKNOWN * (basis < Basis.TREND) for basis in Basis]
        self._flags = np.array(flags, np.uint16).repeat(self.rows_each)
        weak = [names for basis in BASIS_NAMES for names in part.no_better_than_mean[basis]]
        self._weak = Labels.of([" ".join(names) or None for names in weak])

    def with_tables(self, tables: Mapping[str, Sections]) -> Self:
        job = copy(self)
        if "previous" in tables:
            job._previous = self._previous.with_table(tables["previous"])
        return job

    def side_columns_read(self, options: LanesOptions) -> Mapping[str, tuple[Field, ...]]:
        """A column of an index with a limit must not go unread, as its known failures could then pass."""
        limited, fields = options.limits_on(self.indices), self.side_tables["previous"]
        unknown = "the lanes that were past that limit are not known"
        return {"previous": tuple(replace(x, expected=unknown) if x.name in limited else x for x in fields)}

    def notes(self) -> list[str]:
        return self._previous.notes()

    def predict(self, sections: Sections, options: LanesOptions) -> Results:
        limits = options.limits_on(self.indices)
        self._check_lane(sections)
        inputs = {name: sections.number(name) for name in self._numbers}
        inputs["road"], is_elsewhere = self._road(sections)
        inputs["direction"] = checked_direction(sections)
        predicted, basis, extrapolated = self._graph.run(inputs, GRAPH_OUTPUTS)

        keys = (basis * self.rows_each + self._lane_positions).ravel()
        columns: dict[str, Column] = {"predicted_lane": self._lanes[keys]}
        columns.update(zip(self._predicted, predicted, strict=True))
        flags, basis, weak = self._flags[keys], basis.ravel(), self._weak[keys]
        if np.count_nonzero(extrapolated):
            flags[extrapolated.repeat(self.rows_each)] |= np.uint16(Flag.EXTRAPOLATED)
        past, of_past = None, {}
        if self._previous:
            by_lane = self._previous.past(sections, is_elsewhere, options.assumed_years_since)
            past = LanePast(*(values.reshape(keys.size, len(self.indices)) for values in by_lane))  # type: ignore[arg-type]
            of_past = self._use_past(sections, past, predicted)
            is_used = ~np.isnan(past.last)
            basis = np.where(is_used.any(axis=1), _ALL_BASES.index("previous"), basis)
            weak.codes[is_used.all(axis=1)] = -1
            flags[is_used.all(axis=1)] &= ~np.uint16(Flag.POSITION_UNKNOWN)
            flags[past.is_undated.any(axis=1)] |= np.uint16(Flag.UNDATED_PREVIOUS)
        if limits:
            unsure, failing = sections.faults.failed.repeat(self.rows_each), np.zeros(keys.size, np.bool_)
            for index, limit in limits.items():
                row = len(_ENDS) * self.indices.index(index)
                straddles, beyond = judge(index, predicted[row + 1], predicted[row + 2], limit)
                unsure |= straddles
                failing |= beyond
            if past:
                failed_before = self._failed_before(past, limits)
                unsure |= failed_before & ~failing
                flags[failed_before] |= np.uint16(Flag.FAILED_BEFORE)
            flags[unsure] |= np.uint16(Flag.NEEDS_SURVEY)
            columns["needs_survey"] = unsure
            columns["verdict"] = Labels(np.where(unsure, VERDICTS.index("needs_survey"), failing), VERDICTS)
        columns["basis"] = Labels(basis, _ALL_BASES)
        columns["no_better_than_mean"] = weak
        columns.update(of_past)
        return Results(columns, flags, sections.faults, self.rows_each)

    def _use_past(self, sections: Sections, past: LanePast, predicted: Floats) -> dict[str, Column]:
        """Replace `predicted` wherever the lane's past is known, and give the columns that describe it."""
        indices, works = self.indices, np.full(len(past.last), -1)
        ends = predicted.reshape(len(indices), len(_ENDS), len(works)).transpose(1, 2, 0)
        is_used = ~np.isnan(past.last) & ~sections.faults.failed.repeat(self.rows_each)[:, None]
        if (rows := np.flatnonzero(is_used.any(axis=1))).size:
            section, lane_position = np.divmod(rows, self.rows_each)
            now = np.column_stack([sections.number(index)[section] for index in indices])
            cases = LaneCases.of(
                indices, past.last[rows], past.surveyed_then[rows], now, past.years_since[rows]
            )
            found = predict_from_previous(indices, self._change_graphs, cases, lane_position)
            ends[:, rows] = np.where(is_used[rows], found, ends[:, rows])
            works[rows[cases.shows_works[:, 0]]] = _WORKS.index("in_surveyed_lane")
        if past.had_works.any():
            # The record does not say what was done, so the lane may be anything up to new.
            renewed = np.where(past.had_works, [SCALES[index].renewed for index in indices], np.nan)
            ends[1], ends[2] = np.fmin(ends[1], renewed), np.fmax(ends[2], renewed)
            works[past.had_works.all(axis=1)] = _WORKS.index("recorded")
        return {
            **{f"previous_{index}": last.copy() for index, last in zip(indices, past.last.T, strict=True)},
            "years_since_previous": np.fmax.reduce(past.years_since, axis=1),
            "works": Labels(works, _WORKS),
        }

    def _failed_before(self, past: LanePast, limits: Mapping[str, float]) -> Mask:
        failures = [
            fails(index, past.worst[:, self.indices.index(index)], limit) for index, limit in limits.items()
        ]
        return np.asarray(np.any(failures, axis=0))

    def summary(self, options: LanesOptions) -> SurveyPlan | None:
        if not (limits := options.limits_on(self.indices)):
            return None
        return SurveyPlan(
            self.surveyed_lane,
            self.part.predicted_lanes,
            self.part.section_km,
            options.run_rules,
            [
                *(f"{column_in_words(index)} may be past its limit" for index in limits),
                "last measured past a limit",
            ],
            partial(_doubts, options, limits),
        )

    def _check_lane(self, sections: Sections) -> None:
        lane = sections.numbers.get("lane")
        if lane is not None and np.count_nonzero(other := lane != self.surveyed_lane):
            message = f"must be {self.surveyed_lane}, the lane that this model predicts from"
            sections.faults.add(other & ~np.isnan(lane), "lane", message)

    def _road(self, sections: Sections) -> tuple[Floats, Mask]:
        """Each row's position in the model's list of roads, or -1; and the rows far from an unnamed one."""
        road, spelt = sections.label("road"), self._numbers_by_spelling
        if len(road.names) > 1:
            road = sections.labels["road"] = with_one_spelling(road)
        numbers = [
            spelt[name] if name in spelt else self._road_numbers.get(road_key(name), -1)
            for name in road.names
        ]
        found: Floats = np.array([*numbers, spelt.get(None, -1)], np.float64)[road.codes]
        is_elsewhere = np.zeros(sections.size, np.bool_)
        for name, (least, greatest) in self.part.unnamed_road_area.items():
            degrees = sections.number(name)
            is_elsewhere |= (road.codes < 0) & ((degrees < least) | (degrees > greatest))
            found[is_elsewhere] = -1
        return found, is_elsewhere


def _kept_survey(part: LanesPart, content: bytes | None) -> PreviousSurveys:
    layout = LaneLayout(
        part.surveyed_lane, part.predicted_lanes, part.indices, worse_signs(part.indices), part.section_km
    )
    kept = LaneRecord(Sections.of(orjson.loads(content)), layout) if content else None
    return PreviousSurveys(replace(layout, only_road=part.roads[0]) if len(part.roads) == 1 else layout, kept)


def _doubts(options: LanesOptions, limits: Mapping[str, float], results: Results) -> list[Mask]:
    """For each of the plan's reasons, the result rows that it applies to."""
    doubts = []
    for index, limit in limits.items():
        low, high = (
            np.asarray(results.columns[options.result_name(f"predicted_{index}{end}")])
            for end in ("_low", "_high")
        )
        is_converted = options.result_name(index) != index
        doubts.append(judge(index, low, high, limit * IN_MI_PER_M_KM if is_converted else limit)[0])
    return [*doubts, results.flags & np.uint16(Flag.FAILED_BEFORE) > 0]


def _outputs(indices: tuple[str, ...]) -> tuple[Output, ...]:
    return (
        Output("predicted_lane", "integer", "The lane that this row predicts"),
        *(
            Output(f"predicted_{index}{end}", "number", f"{words} {index}")
            for index in indices
            for end, words in _ENDS.items()
        ),
        Output("needs_survey", "boolean", "With a limit: the verdict is open, or the row has an error"),
        Output("verdict", "text", f"With a limit: {', '.join(VERDICTS)}"),
        Output("basis", "text", f"What is known of this place, from least to most: {', '.join(_ALL_BASES)}"),
        Output("no_better_than_mean", "text", "Indices that on this basis are no better than their mean"),
        *(
            Output(f"previous_{index}", "number", f"With previous surveys: this lane's last {index}")
            for index in indices
        ),
        Output("years_since_previous", "number", "With previous surveys: the age of this lane's last one"),
        Output("works", "text", f"With previous surveys: works since then, {' or '.join(_WORKS)}"),
    )
