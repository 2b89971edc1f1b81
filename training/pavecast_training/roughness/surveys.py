"""A training table, split into the surveys of each surface."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from pavecast.checks import check
from pavecast.columns import Codes, Floats, Labels, Mask, Sections
from pavecast.errors import InputError, quoted
from pavecast.fields import FIELDS, Field, field_named, plain_name, standard_choice
from pavecast.jobs.traffic import TRAFFIC_FIELDS, Traffic, lane_traffic
from pavecast_training.roughness.folds import Groups, groups_of
from pavecast_training.synthetic import SYNTHETIC_FIELD

FEWEST_ROWS = 12
_STANDARD_FIELDS = (
    *(FIELDS[name].as_required() for name in ("surface", "age_years", "iri_m_km")),
    *TRAFFIC_FIELDS,
    *(FIELDS[name] for name in ("id", "site", "survey_date")),
    SYNTHETIC_FIELD,
)
# Windows keeps these file names for devices.
_RESERVED_STEM = re.compile(r"con|prn|aux|nul|(com|lpt)\d")
_LONGEST_SURFACE_BYTES = 80
_GRAPH_OUTPUT = re.compile(r"predicted_.*|rule_strengths|(degrees|system_input)_\d+")


@dataclass(frozen=True)
class Surveys:
    """One surface's good rows. `columns` has age, both forms of load, and then the `extras`."""

    surface: str
    columns: dict[str, Floats]
    extras: tuple[str, ...]
    iri: Floats
    groups: Groups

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
        is_asphalt = not {"ac", "asphalt", "hma"}.isdisjoint(self.surface.split("_"))
        return "annual_esal" if is_asphalt else "cumulative_esal"


class TrainingTable(NamedTuple):
    """`sections` holds the rows in use, and `notes` says what was left out."""

    surfaces: list[Surveys]
    sections: Sections
    notes: list[str]


def training_fields(extras: Sequence[str]) -> tuple[Field, ...]:
    """What to read from a training table."""
    return (*_STANDARD_FIELDS, *map(field_named, extras))


def extra_inputs(names: Sequence[str]) -> tuple[str, ...]:
    """The standard spellings of the columns that `--inputs` names."""
    standard = {spelling: field.name for field in FIELDS.values() for spelling in field.spellings}
    extras = tuple(dict.fromkeys(standard.get(name, name) for name in map(plain_name, names) if name))
    for name in extras:
        taken = name in {field.name for field in _STANDARD_FIELDS} or _GRAPH_OUTPUT.fullmatch(name)
        if taken or field_named(name).kind not in ("number", "integer"):
            raise InputError(f"--inputs takes numeric columns other than age, traffic and IRI, not {name}")
    return extras


def training_table(sections: Sections, extras: Sequence[str] = ()) -> TrainingTable:
    """Check the rows, and keep those that can be learned from."""
    for name in extras:
        if np.isnan(sections.number(name)).all():
            raise InputError(f"--inputs names {quoted(name)}, but the table has no numbers in such a column")
    check(sections, training_fields(extras))
    surfaces = sections.labels["surface"] = _standard_surfaces(sections)
    columns = {"age_years": sections.number("age_years"), **lane_traffic(sections)._asdict()}
    columns |= {name: sections.number(name) for name in extras}

    fitted, notes, used = [], [], np.zeros(sections.size, np.bool_)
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
        surveys = Surveys(
            surface, kept, own, sections.number("iri_m_km")[rows], groups_of(sections.take(rows))
        )
        if obstacle := _obstacle(surveys):
            notes.append(f"{surface} was left out: {obstacle}.")
        else:
            fitted.append(surveys)
            used |= rows
    notes = fault_notes(sections) + notes
    if not fitted:
        raise InputError(
            " ".join(["There is nothing to train on.", *(notes[:5] or ["The table has no rows."])])
        )
    in_use = sections.take(used)
    in_use.labels["surface"] = _recoded(
        in_use.label("surface"), surfaces.names, [one.surface for one in fitted]
    )
    return TrainingTable(fitted, in_use, notes)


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


def fault_notes(sections: Sections) -> list[str]:
    reasons = Counter(filter(None, sections.faults.messages().tolist()))
    return [
        f"{count:,} of {sections.size:,} rows were left out ({reason})."
        for reason, count in reasons.most_common()
    ]
