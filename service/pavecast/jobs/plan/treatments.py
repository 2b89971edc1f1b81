"""The user's table of treatments: what each costs, suits and does."""

import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pavecast.checks import check, must_be
from pavecast.columns import Sections
from pavecast.errors import InputError, LimitError, Problem, quoted
from pavecast.fields import FIELDS, Field
from pavecast.jobs.forecast.options import TREATED_IRI, TREATED_SURFACE

MOST_TREATMENTS = 20
NAME = Field("treatment", "text", "Your name for the treatment", spellings=("treatment_name",))
COST = Field(
    "cost_per_km",
    "number",
    "Its cost for a km of section, in any one currency",
    "a km",
    0.01,
    1e12,
    spellings=("unit_cost",),
)
_IRI = replace(FIELDS["iri_m_km"], low=0)
_LEAST_IRI = replace(
    _IRI,
    name="min_iri_m_km",
    description="It suits no smoother road than this",
    spellings=("trigger_iri", "minimum_iri", "iri_min"),
)
_MOST_IRI = replace(
    _IRI,
    name="max_iri_m_km",
    description="It suits no rougher road than this",
    spellings=("maximum_iri", "iri_max"),
)
_SUITS = Field(
    "surface",
    "text",
    "The surfaces that it suits, with ; between; blank for all",
    spellings=("surfaces", "applies_to"),
)
TREATMENT_FIELDS = (
    NAME.as_required(),
    COST.as_required(),
    _SUITS,
    _LEAST_IRI,
    _MOST_IRI,
    replace(TREATED_IRI, spellings=("iri_after",)),
    replace(TREATED_SURFACE, spellings=("new_surface",)),
)


class Treatment(NamedTuple):
    """`treated_iri_m_km` is NaN for what works usually leave, and `treated_surface` -1 for no change."""

    name: str
    cost_per_km: float
    surfaces: tuple[int, ...]
    min_iri_m_km: float
    max_iri_m_km: float
    treated_iri_m_km: float
    treated_surface: int


def read_treatments(table: Sections, treated_surface: Field) -> list[Treatment]:
    """A programme without one of them would be another programme, so any bad row refuses the table."""
    if not table.size:
        raise InputError.of([Problem(None, "treatments", "has no rows")])
    if table.size > MOST_TREATMENTS:
        raise LimitError(f"A plan may have {MOST_TREATMENTS} treatments; this one has {table.size:,}")
    table.labels[NAME.name] = table.label(NAME.name).tidied()
    check(table, (*TREATMENT_FIELDS[:-1], treated_surface))
    least, most = table.number(_LEAST_IRI.name), table.number(_MOST_IRI.name)
    table.faults.add(most < least, _MOST_IRI.name, f"is under {_LEAST_IRI.name}, so it suits nothing")
    suited = [_surfaces(text, treated_surface) for text in table.label(_SUITS.name).tolist()]
    message = f"{must_be(treated_surface)}, or several with ; between"
    table.faults.add(np.array([-1 in codes for codes in suited]), _SUITS.name, message)
    names = table.label(NAME.name).tolist()
    for place, (name, reason) in enumerate(zip(names, table.faults.messages().tolist(), strict=True)):
        if reason:
            raise InputError(f"Treatment {quoted(name) if name else place + 1}, {reason}")
    columns = (
        table.number(COST.name).tolist(),
        suited,
        np.nan_to_num(least).tolist(),
        np.nan_to_num(most, nan=np.inf).tolist(),
        table.number(TREATED_IRI.name).tolist(),
        table.label(TREATED_SURFACE.name).codes.tolist(),
    )
    return [Treatment(*cells) for cells in zip(names, *columns, strict=True)]


def _surfaces(text: str | None, choices: Field) -> tuple[int, ...]:
    if text is None or text.strip().casefold() in ("", "all", "any"):
        return tuple(range(len(choices.choices)))
    names = [text] if choices.code_of(text) >= 0 else filter(str.strip, re.split(r"[;,/|]", text))
    return tuple(sorted(set(map(choices.code_of, names))))
