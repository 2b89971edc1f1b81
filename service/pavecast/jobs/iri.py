"""The `iri` job: the roughness typical of a surface at an age and a load."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from pavecast.bundles.bundle import Bundle
from pavecast.bundles.card import Record
from pavecast.columns import Codes, Faults, Floats, Mask, Sections
from pavecast.fields import FIELDS, IRI_MAX_M_KM, IRI_MIN_M_KM, Field, field_named
from pavecast.fuzzy.runner import FuzzyRunner
from pavecast.jobs.contract import Job, Options
from pavecast.jobs.traffic import (
    TRAFFIC_FIELDS,
    TRAFFIC_FORMS,
    TRUCK_COLUMNS,
    TRUCKS,
    Traffic,
    example_traffic,
    lane_traffic,
    require_traffic,
    trucks_in_aadt,
)
from pavecast.results import Column, Flag, Output, Results

RESULT = "predicted_iri_m_km"
_OUTPUTS = (
    Output(RESULT, "number", "Predicted roughness, m/km"),
    Output(f"{RESULT}_low", "number", "Low end of the 90% interval; empty if the model has none"),
    Output(f"{RESULT}_high", "number", "High end of the 90% interval; empty if the model has none"),
)
_EXTRAPOLATED = np.uint16(Flag.EXTRAPOLATED)


class IriPart(Record):
    """The card's `parts["iri"]`. Each surface has the files `<surface>.onnx` and `<surface>.fis.json`."""

    surfaces: tuple[str, ...]


class Estimate(NamedTuple):
    """In m/km. The ends of the interval are NaN where the model has none."""

    iri: Floats
    low: Floats
    high: Floats
    extrapolated: Mask


class IriJob(Job[Options]):
    name = "iri"
    options = Options
    outputs = _OUTPUTS

    def __init__(self, bundle: Bundle) -> None:
        self.synthetic = bundle.card.synthetic
        self.surfaces = bundle.part("iri", IriPart).surfaces
        self.systems = [FuzzyRunner(bundle.files, surface) for surface in self.surfaces]
        used = dict.fromkeys(name for system in self.systems for name in system.columns)
        self._takes_traffic = not used.keys().isdisjoint(Traffic._fields)
        if self._takes_traffic:
            used = {"age_years": None} | {name: None for name in used if name not in Traffic._fields}
        self._takes_trucks = TRUCKS in used
        if self._takes_trucks:
            used = dict.fromkeys(x for name in used for x in (TRUCK_COLUMNS if name == TRUCKS else (name,)))
        self._own_columns = tuple(used)
        needing = {name: self._surfaces_needing(name) for name in used}
        # The last entry answers for a row with no surface.
        self._needed_by_some = {name: np.append(by, False) for name, by in needing.items() if not by.all()}
        own = [field_named(name) for name in used]
        self.fields = (
            FIELDS["surface"].one_of(self.surfaces, bundle.card.format_version).as_required(),
            *(field if field.name in self._needed_by_some else field.as_required() for field in own),
            *(field for field in TRAFFIC_FIELDS if self._takes_traffic and field.name not in used),
        )
        self.alternatives = (TRAFFIC_FORMS,) if self._takes_traffic else ()
        self.example = self._example(own)

    def predict(self, sections: Sections, options: Options) -> Results:
        iri, low, high, extrapolated = self.family(sections.label("surface").codes, self.inputs(sections))
        fail_impossible(iri, sections.faults)
        columns: dict[str, Column] = {RESULT: iri, _OUTPUTS[1].name: low, _OUTPUTS[2].name: high}
        return Results(columns, extrapolated * _EXTRAPOLATED, sections.faults)

    def inputs(self, sections: Sections) -> dict[str, Floats]:
        """The raw columns that the graphs take, from checked sections. A row that lacks one is failed."""
        columns = {name: sections.number(name) for name in self._own_columns}
        for name, needed in self._needed_by_some.items():
            lacking = needed[sections.label("surface").codes] & np.isnan(columns[name])
            message = f"is needed for this surface; it must be {field_named(name).accepted}"
            sections.faults.add(lacking, name, message)
        if self._takes_traffic:
            columns["cumulative_esal"], columns["annual_esal"] = lane_traffic(sections)
            require_traffic(sections, np.isnan(columns["annual_esal"]))
        if self._takes_trucks:
            columns[TRUCKS] = trucks_in_aadt(sections)
        return columns

    def family(self, surface_codes: Codes, columns: Mapping[str, Floats]) -> Estimate:
        """The family curve at flat arrays of points. Codes index `surfaces`, and -1 gives NaN."""
        size = surface_codes.size
        if size and (first := surface_codes[0]) >= 0 and (size == 1 or (surface_codes == first).all()):
            return _estimate(self.systems[first], columns)
        iri, low, high = np.full((3, size), np.nan)
        whole = Estimate(iri, low, high, np.zeros(size, np.bool_))
        for code, system in enumerate(self.systems):
            rows = np.flatnonzero(surface_codes == code)
            if rows.size:
                part = _estimate(system, {name: columns[name][rows] for name in system.columns})
                for column, values in zip(whole, part, strict=True):
                    column[rows] = values
        return whole

    def _surfaces_needing(self, name: str) -> Mask:
        for_traffic = self._takes_traffic and name == "age_years"
        for_traffic |= self._takes_trucks and name in TRUCK_COLUMNS
        return np.array([for_traffic or name in system.columns for system in self.systems])

    def _example(self, own: list[Field]) -> dict[str, Any]:
        """A section well inside the first surface's data."""
        example: dict[str, Any] = {"surface": self.surfaces[0]} | {field.name: 1 for field in own}
        for system in reversed(self.systems):
            for feed in system.descriptor.feeds:
                low, high = feed.trained or (1, 1)
                rounded = float(f"{low + (high - low) / (16 if feed.log else 4):.2g}")
                if feed.column in Traffic._fields:
                    example = {name: value for name, value in example.items() if name not in Traffic._fields}
                example[feed.column] = min(max(rounded, low), high)
        if self._takes_trucks:
            example |= example_traffic(example.pop(TRUCKS))
        return example


def fail_impossible(iri_m_km: Floats, faults: Faults) -> None:
    """Fail each row for which a system gave no number or an impossible one. A row may have a second axis."""
    possible = (iri_m_km >= IRI_MIN_M_KM) & (iri_m_km <= IRI_MAX_M_KM)
    if possible.all():
        return
    wrong = np.array([np.isnan(iri_m_km), ~possible]).reshape(2, faults.size, -1)
    unanswered, impossible = np.asarray(wrong.any(axis=2))
    faults.add(unanswered, RESULT, "has no value, as no rule of this model fires at these inputs")
    faults.add(
        impossible,
        RESULT,
        f"is impossible: at these inputs the model leaves {IRI_MIN_M_KM:g} to {IRI_MAX_M_KM:g} m/km",
    )


def _estimate(system: FuzzyRunner, columns: Mapping[str, Floats]) -> Estimate:
    iri, *ends = system.run(columns)
    low, high = ends or np.full((2, iri.size), np.nan)
    return Estimate(iri, low, high, system.extrapolated(columns))
