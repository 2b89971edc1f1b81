"""Makes a servable bundle of Sugeno systems, given what their inputs and outputs mean."""

import re
from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np

from pavecast.bundles.bundle import Bundle
from pavecast.bundles.card import Card
from pavecast.errors import InputError, quoted
from pavecast.fields import (
    FIELDS,
    IRI_MAX_M_KM,
    IRI_MIN_M_KM,
    NAME_OF_SPELLING,
    Field,
    field_named,
    plain_name,
)
from pavecast.fuzzy.descriptor import Descriptor, Feed, Outcome
from pavecast.fuzzy.runner import FuzzyRunner
from pavecast.fuzzy.system import SugenoSystem, Variable
from pavecast.jobs.iri import IriPart
from pavecast.units import units_of
from pavecast_training.export.fuzzy_graph import fuzzy_files

OutputUnit = Literal["m/km", "in/mi"]
METHOD = "Sugeno fuzzy system, imported from MATLAB"

_PAPER_COLUMNS = {"cesal_1e4": "cumulative_esal:1e4", "yesal_1e4": "annual_esal:1e4"}
# A load that never gets this high is in thousands or millions.
_LEAST_PLAIN_ESALS = 5000
_KEPT_NAMES = re.compile(
    r"(predicted|degrees|system_input|treated|treatment|trigger)_.*|rule_strengths|flags|error|\d.*"
)
_POINTS_PROBED = 2000


def described(system: SugenoSystem, inputs: Sequence[str], output_unit: OutputUnit) -> Descriptor:
    """`inputs` holds `COLUMN[:UNIT]` for each input in order, or `NAME=COLUMN[:UNIT]` in any order."""
    names = [plain_name(x.name) for x in system.inputs]
    listed = ", ".join(f"{quoted(x.name)} ({x.low:g} to {x.high:g})" for x in system.inputs)
    if len(inputs) != len(names):
        raise InputError(f"Give --input COLUMN:UNIT once for each of the system's inputs, in order: {listed}")
    if any("=" in text for text in inputs):
        by_name = {plain_name(name): rest for name, _, rest in (text.rpartition("=") for text in inputs)}
        if sorted(by_name) != sorted(names):
            raise InputError(f"With --input NAME=COLUMN, name each of the system's inputs once: {listed}")
        inputs = [by_name[name] for name in names]
    return Descriptor(
        system=system,
        feeds=tuple(_feed(variable, text) for variable, text in zip(system.inputs, inputs, strict=True)),
        outcome=Outcome(scale=_unit_size(FIELDS["iri_m_km"], output_unit)),
    )


def imported_bundle(name: str, descriptors: Mapping[str, Descriptor], credit: str) -> Bundle:
    """One system for each surface."""
    files = {file: data for stem, one in descriptors.items() for file, data in fuzzy_files(stem, one).items()}
    card = Card(
        name=name,
        kind="iri",
        description=f"Roughness of {', '.join(descriptors)}, from MATLAB",
        method=METHOD,
        data_credit=credit,
        inputs=[span for surface, one in descriptors.items() for span in one.trained_ranges(surface)],
        notes=[
            "It was not validated here, and has no intervals. Its ranges are those in the .fis file.",
            "A forecast shifts the system's curve through the section's measurement.",
            *(note for surface in descriptors for note in _gaps(surface, FuzzyRunner(files, surface))),
        ],
        parts={"iri": IriPart(surfaces=tuple(descriptors)).model_dump(mode="json")},
    )
    return Bundle.sealed(card, files)


def _feed(variable: Variable, text: str) -> Feed:
    column, _, unit = _PAPER_COLUMNS.get(plain_name(text), text).partition(":")
    field = field_named(NAME_OF_SPELLING.get(plain_name(column), plain_name(column)))
    if not field.name or field.kind not in ("number", "integer") or _KEPT_NAMES.fullmatch(field.name):
        raise InputError(f"--input {quoted(text)} must name a numeric column, such as age_years")
    if field.name in ("cesal", "yesal", "esal"):
        raise InputError(f"--input {quoted(text)}: write cumulative_esal or annual_esal, with its unit")
    if not unit and field.unit.startswith("ESALs") and variable.high < _LEAST_PLAIN_ESALS:
        raise InputError(
            f"The input {quoted(variable.name)} ends at {variable.high:g}, which is little for ESALs. "
            f"Say its unit, as in {field.name}:1e4 or {field.name}:esal"
        )
    size = _unit_size(field, unit.strip().casefold())
    return Feed(
        column=field.name,
        unit=field.unit,
        trained=(variable.low * size, variable.high * size),
        scale=1 / size,
    )


def _unit_size(field: Field, unit: str) -> float:
    """One unit of the system's input, in the column's own unit."""
    linear = [one for one in units_of(field) if one.formula is None]
    for one in linear:
        if unit in ("", one.suffix.replace("_", "/"), one.suffix, *one.spellings):
            return one.times / one.per
    if re.fullmatch(r"[0-9]{1,12}(\.[0-9]{1,12})?(e-?[0-9]{1,2})?", unit) and float(unit):
        return float(unit)
    choices = "".join(f"{one.suffix}, " for one in linear if one.suffix)
    raise InputError(f"The unit of {field.name} must be {choices}a multiple such as 1000, or left out")


def _gaps(surface: str, runner: FuzzyRunner) -> list[str]:
    """How much of its own ranges a system fails to answer."""
    random = np.random.default_rng(0)
    feeds = runner.descriptor.feeds
    (iri,) = runner.run({x.column: random.uniform(*x.trained, _POINTS_PROBED) for x in feeds if x.trained})
    causes = {
        "no rule fires": np.isnan(iri),
        f"the result is outside {IRI_MIN_M_KM:g} to {IRI_MAX_M_KM:g} m/km": (iri < IRI_MIN_M_KM)
        | (iri > IRI_MAX_M_KM),
    }
    return [
        f"For {surface}, {cause} over about {max(rows.mean(), 0.01):.0%} of the inputs' ranges. "
        "Rows there get an error."
        for cause, rows in causes.items()
        if rows.any()
    ]
