"""A training table, split into the surveys of each surface."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from pavecast.checks import check, must_be
from pavecast.columns import Codes, Floats, Labels, Mask, Sections
from pavecast.errors import InputError, quoted
from pavecast.fields import (
    DERIVED_FIELDS,
    FIELDS,
    NAME_OF_SPELLING,
    Field,
    field_named,
    plain_name,
    standard_choice,
)
from pavecast.history.identity import PLACE_FIELDS
from pavecast.jobs.traffic import (
    TRAFFIC_FIELDS,
    TRUCKS,
    YEARLY_LOADS,
    Traffic,
    lane_traffic,
    require_traffic,
    trucks_in_aadt,
)
from pavecast.wear import INDEX_OF_INPUT, INDICES, IRI
from pavecast_training.roughness.folds import Groups, groups_of
from pavecast_training.synthetic import SYNTHETIC_FIELD

FEWEST_ROWS = 12
_STANDARD_FIELDS = (
    FIELDS["surface"].as_required(),
    IRI.field,
    *TRAFFIC_FIELDS,
    *(FIELDS[name] for name in ("age_years", "id", "site", "survey_date", "length_km")),
    *PLACE_FIELDS,
    SYNTHETIC_FIELD,
)
# Stands for the load of a table that has none. It is 0, and the exported system does not take it.
NO_LOAD = "no_load"
_NO_REPEATS = "No id has repeat surveys to learn growth from."
# Windows keeps these file names for devices.
_RESERVED_STEM = re.compile(r"con|prn|aux|nul|(com|lpt)\d")
_LONGEST_SURFACE_BYTES = 80
_GRAPH_OUTPUT = re.compile(r"predicted_.*|rule_strengths|(degrees|system_input)_\d+")


@dataclass(frozen=True)
class Surveys:
    """One surface's good rows. `columns` has age, the loads, and then the `extras`."""

    surface: str
    columns: dict[str, Floats]
    extras: tuple[str, ...]
    iri: Floats
    groups: Groups
    yearly_load: str = "annual_esal"

    def take(self, rows: Mask | Codes) -> Self:
        columns = {name: values[rows] for name, values in self.columns.items()}
        groups = Groups(self.groups.codes[rows], self.groups.kind)
        return replace(self, columns=columns, iri=self.iri[rows], groups=groups)

    @property
    def group_count(self) -> int:
        return np.unique(self.groups.codes).size

    def span(self, column: str) -> tuple[float, float]:
        return float(self.columns[column].min()), float(self.columns[column].max())

    def varies(self, column: str) -> bool:
        """By more than the rounding in a table, as when one yearly load was turned into cumulative ones."""
        low, high = self.span(column)
        return high - low > (1e-3 if column in Traffic._fields else 1e-9) * max(abs(low), abs(high))

    @property
    def load_column(self) -> str:
        """As in the Laos paper: the yearly mean load for asphalt, the cumulative load for seals."""
        if self.yearly_load != "annual_esal":
            return self.yearly_load
        is_asphalt = not {"ac", "asphalt", "hma"}.isdisjoint(self.surface.split("_"))
        return "annual_esal" if is_asphalt else "cumulative_esal"


class TrainingTable(NamedTuple):
    """`surfaces` are those that can have a family curve. `sections` holds every good row, for growth.

    `drivers` are the load and the further columns. `notes` says what was left out.
    """

    surfaces: list[Surveys]
    sections: Sections
    drivers: tuple[str, ...]
    notes: list[str]


def training_fields(extras: Sequence[str], indices: Sequence[str] = tuple(INDICES)) -> tuple[Field, ...]:
    """What to read from a training table."""
    return tuple(
        dict.fromkeys(
            (
                *(x for x in _STANDARD_FIELDS if x.name in indices or x is not IRI.field),
                *map(field_named, (*indices, *extras)),
            )
        )
    )


def extra_inputs(names: Sequence[str]) -> tuple[str, ...]:
    """The standard spellings of the columns that `--inputs` names."""
    extras = tuple(dict.fromkeys(NAME_OF_SPELLING.get(name, name) for name in map(plain_name, names) if name))
    reserved = {*(field.name for field in _STANDARD_FIELDS), *DERIVED_FIELDS, *INDEX_OF_INPUT, NO_LOAD} - {
        "length_km"
    }
    for name in extras:
        taken = name in reserved or _GRAPH_OUTPUT.fullmatch(name)
        if taken or field_named(name).kind not in ("number", "integer"):
            raise InputError(f"--inputs takes numeric columns other than age, traffic and IRI, not {name}")
    return extras


def training_table(sections: Sections, extras: Sequence[str] = ()) -> TrainingTable:
    """Check the rows, and keep those that can be learned from."""
    for name in extras:
        if np.isnan(sections.number(name)).all():
            raise InputError(f"--inputs names {quoted(name)}, but the table has no numbers in such a column")
    check(sections, training_fields(extras))
    sections.faults.add(~sections.has_any(INDICES), IRI.name, f"is missing; it {must_be(IRI.field)}")
    sections.labels["surface"] = _standard_surfaces(sections)
    loads = _loads(sections)
    notes, good = fault_notes(sections), ~sections.faults.failed
    sections, loads = sections.take(good), {name: values[good] for name, values in loads.items()}
    surfaces = sections.label("surface")
    sections.labels["surface"] = _recoded(surfaces, surfaces.names, sorted(set(surfaces.tolist())))
    drivers = (*(name for name in YEARLY_LOADS if name in loads), *extras)

    families: list[Surveys] = []
    has_iri = ~np.isnan(sections.number(IRI.name))
    if np.isnan(sections.number("age_years")[has_iri]).all():
        lacking = "ages" if has_iri.any() else "IRI"
        notes += [f"The table has no {lacking}, so there is no family curve and no iri job."] * bool(
            sections.size
        )
    else:
        families, family_notes = _families(
            sections.take(has_iri), {name: x[has_iri] for name, x in loads.items()}, extras
        )
        notes += family_notes
    if not families and not sections.label("id").has_repeats():
        raise nothing_to_train_on([*notes[:5], _NO_REPEATS] if notes else ["The table has no rows."])
    return TrainingTable(families, sections, drivers, notes)


def nothing_to_train_on(notes: Sequence[str]) -> InputError:
    return InputError(" ".join(["There is nothing to train on.", *notes]))


def _loads(sections: Sections) -> dict[str, Floats]:
    """The most telling measure of traffic that a fair share of the rows have."""
    traffic = lane_traffic(sections)
    forms = [traffic._asdict(), {TRUCKS: trucks_in_aadt(sections)}, {"aadt": sections.number("aadt")}]
    counts = [np.count_nonzero(~np.isnan(list(form.values())[-1])) for form in forms]
    usable = (form for form, count in zip(forms, counts, strict=True) if count and 2 * count >= max(counts))
    return next(usable, {NO_LOAD: np.zeros(sections.size)})


def _families(
    sections: Sections, loads: dict[str, Floats], extras: Sequence[str]
) -> tuple[list[Surveys], list[str]]:
    """A family learns only from the rows that have all its inputs."""
    surfaces, yearly_load = sections.label("surface"), list(loads)[-1]
    columns = {"age_years": sections.number("age_years"), **loads} | {x: sections.number(x) for x in extras}
    sections.faults.add(np.isnan(columns["age_years"]), "age_years", "is missing")
    if yearly_load == "annual_esal":
        require_traffic(sections, np.isnan(columns[yearly_load]))
    sections.faults.add(np.isnan(columns[yearly_load]), yearly_load, "is missing")
    families, notes = [], []
    for code, surface in enumerate(surfaces.names):
        rows = surfaces.codes == code
        own = tuple(name for name in extras if not np.isnan(columns[name][rows]).all())
        notes += [
            f"{surface} does not use {name}, which is blank for it." for name in extras if name not in own
        ]
        for name in own:
            sections.faults.add(rows & np.isnan(columns[name]), name, "is missing")
        rows &= ~sections.faults.failed
        kept = {name: values[rows] for name, values in columns.items() if name in own or name not in extras}
        groups = groups_of(sections.take(rows))
        surveys = Surveys(surface, kept, own, sections.number("iri_m_km")[rows], groups, yearly_load)
        if obstacle := _obstacle(surveys):
            notes.append(f"{surface} has no family curve: {obstacle}.")
        else:
            families.append(surveys)
    return families, [*fault_notes(sections, " of the family curve"), *notes]


def _standard_surfaces(sections: Sections) -> Labels:
    """One name for all the spellings of a surface. It has only letters, digits and underscores."""
    given = sections.label("surface")
    standard = [standard_choice(name) for name in given.names]
    usable = {
        name
        for name in standard
        if 0 < len(name.encode()) <= _LONGEST_SURFACE_BYTES and not _RESERVED_STEM.fullmatch(name)
    }
    surfaces = _recoded(given, standard, sorted(usable))
    sections.faults.add(surfaces.codes < 0, "surface", "cannot name a file; use a short word such as ac")
    return surfaces


def _recoded(labels: Labels, read_as: Sequence[str], names: Sequence[str]) -> Labels:
    code_of = {name: code for code, name in enumerate(names)}
    return Labels(np.array([*(code_of.get(name, -1) for name in read_as), -1], np.intp)[labels.codes], names)


def _obstacle(surveys: Surveys) -> str | None:
    if surveys.iri.size < FEWEST_ROWS:
        return (
            f"it has {surveys.iri.size} usable rows and needs {FEWEST_ROWS}; add surveys, or merge surfaces"
        )
    if not surveys.varies("age_years") or surveys.span("age_years")[1] < 0.1:
        return "its rows all have the same age; add surveys of older or newer sections"
    if np.ptp(surveys.iri) == 0:
        return "its rows all have the same IRI; check that the column holds measurements"
    return None


def fault_notes(sections: Sections, of_what: str = "") -> list[str]:
    reasons = Counter(filter(None, sections.faults.messages().tolist()))
    return [
        f"{count:,} of {sections.size:,} rows were left out{of_what} ({reason})."
        for reason, count in reasons.most_common()
    ]
