"""Decides which column holds each field that is wanted, from the headers alone."""

import shlex
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from pavecast.errors import InputError, Problem, quoted
from pavecast.fields import Field, plain_name
from pavecast.jobs.contract import Job, Options
from pavecast.jobs.traffic import TRAFFIC_FORMS
from pavecast.tables.headers import SURFACING_DATE, Meaning, Vocabulary, squashed, words_of
from pavecast.tables.options import TableOptions
from pavecast.tables.units import Unit, name_in, stem_of, units_of

_MOST_HEADERS_LISTED = 12
_AGE_DATES = {SURFACING_DATE.name, "survey_date"}


class Wanted(NamedTuple):
    """What to take from a table: the fields, at least one of each group, and of a wide report one lane."""

    fields: tuple[Field, ...]
    alternatives: tuple[tuple[str, ...], ...] = ()
    lane: int | None = None
    # Any one column of the user's, to group results by.
    group_column: str | None = None

    @classmethod
    def by(cls, job: Job[Any], options: Options) -> "Wanted":
        return cls(job.fields, job.alternatives, getattr(job, "surveyed_lane", None), options.group_column)


class Place(NamedTuple):
    header: str
    meaning: Meaning


class Layout(NamedTuple):
    """By field name. `ends` are the columns that hold a field at the far end of the section."""

    places: dict[str, Place]
    ends: dict[str, Place]
    id_header: str | None
    notes: tuple[str, ...]
    group_header: str | None = None


def find_layout(
    headers: tuple[str, ...], vocabulary: Vocabulary, wanted: Wanted, options: TableOptions
) -> Layout:
    found = [Place(header, meaning) for header in headers if (meaning := vocabulary.meaning(header))]
    present = {place.meaning.field.name for place in found}
    names = {field.name for field in wanted.fields}
    age_from_dates = "age_years" in names - present and SURFACING_DATE.name in present
    if age_from_dates:
        if "survey_date" not in present and options.survey_date is None:
            raise InputError("The age needs a survey date; add that column, or --survey-date YYYY-MM-DD")
        names |= _AGE_DATES

    places: dict[str, Place] = {}
    ends: dict[str, Place] = {}
    for name in (name for name in vocabulary.fields if name in present & (names | {"id"})):
        for chosen, at_end in ((places, False), (ends, True)):
            rivals = [p for p in found if p.meaning.field.name == name and (p.meaning.end == "end") == at_end]
            if rivals:
                chosen[name] = _choose(rivals, headers)
    _drop_or_refuse_unclear(places)
    ends = {name: _in_unit_of_start(end, places[name]) for name, end in ends.items() if name in places}
    id_header = places["id"].header if "id" in places else None
    if "id" not in names:
        places.pop("id", None)

    available = {*places, *(["age_years"] if age_from_dates else [])}
    if options.survey_date:
        available.add("survey_date")
    _refuse_missing(wanted, available, headers, vocabulary)
    unread = [
        header for header in headers if not vocabulary.meaning(header) and not vocabulary.is_mapped(header)
    ]
    notes = [*_near_misses((f for f in wanted.fields if f.name not in available), unread)]
    if age_from_dates:
        notes.append(f"The age is the time from {quoted(places[SURFACING_DATE.name].header)} to the survey")
    group_header = wanted.group_column and _header_named(wanted.group_column, headers, found)
    return Layout(places, ends, id_header, tuple(notes), group_header)


def _header_named(name: str, headers: Sequence[str], found: Sequence[Place]) -> str:
    """As it is spelt, else whatever its case and spacing, else by the standard name of what it holds."""
    for matches in (
        [header for header in headers if header == name],
        [header for header in headers if plain_name(header) == plain_name(name)],
        [place.header for place in found if place.meaning.field.name == name],
    ):
        if matches:
            return matches[0]
    listed = ", ".join(map(quoted, headers[:_MOST_HEADERS_LISTED])) + ", ..." * (
        len(headers) > _MOST_HEADERS_LISTED
    )
    raise InputError.of([Problem(None, "by", f"{quoted(name)} is no column of the table; it has {listed}")])


def mapping_flag(header: str, name: str) -> str:
    """The option to add, ready to paste into a shell."""
    mapping = f"{' '.join(header.split())[:100]}={name}"
    return f"--column {shlex.quote(mapping) if mapping.isprintable() else repr(mapping)}"


def unit_flags(header: str, field: Field, units: Sequence[Unit]) -> str:
    first, *others = (name_in(field, unit) for unit in units)
    return mapping_flag(header, first) + (f" (or ={', ='.join(others)})" if others else "")


def _choose(rivals: Sequence[Place], headers: Sequence[str]) -> Place:
    """A mapped column comes before one with the standard name, and that before any other spelling."""

    def rank(place: Place) -> tuple[bool, bool, bool]:
        standard = plain_name(place.header) == place.meaning.field.name
        return place.meaning.mapped, standard, not place.meaning.unclear

    best, *others = sorted(rivals, key=rank, reverse=True)
    field = best.meaning.field
    tied = [place.header for place in others if rank(place) == rank(best)]
    if not best.meaning.mapped and (repeat := f"{best.header}_2") in headers:
        tied.append(repeat)
    if tied and field.name != "id":
        flag = mapping_flag(tied[0], name_in(field, best.meaning.unit or units_of(field)[0]))
        rivals_named = f"{quoted(best.header)} and {quoted(tied[0])}"
        raise InputError(f"Both {rivals_named} could be {field.name}; choose one, as in {flag}")
    return best


def _drop_or_refuse_unclear(places: dict[str, Place]) -> None:
    has_traffic = any(name in places and not places[name].meaning.unclear for name in TRAFFIC_FORMS)
    for name, (header, meaning) in list(places.items()):
        if not meaning.unclear:
            continue
        if name in TRAFFIC_FORMS and has_traffic:
            del places[name]
            continue
        flags = unit_flags(header, meaning.field, units_of(meaning.field))
        if squashed(header).startswith("esal"):
            flags += f", or {mapping_flag(header, 'annual_esal')} if it is one year's load"
        raise InputError(f"The header {quoted(header)} does not make its unit or scale clear; add {flags}")


def _in_unit_of_start(end: Place, start: Place) -> Place:
    if end.meaning.unit is not None:
        return end
    return Place(end.header, end.meaning._replace(unit=start.meaning.unit, mapped=start.meaning.mapped))


def _refuse_missing(
    wanted: Wanted, available: set[str], headers: Sequence[str], vocabulary: Vocabulary
) -> None:
    groups = [(field.name,) for field in wanted.fields if field.required] + list(wanted.alternatives)
    missing = [group for group in groups if available.isdisjoint(group)]
    if not missing:
        return
    missing = [(*group, SURFACING_DATE.name) if group == ("age_years",) else group for group in missing]
    unknown = [header for header in headers if not vocabulary.meaning(header)]
    listed = ", ".join(map(quoted, (unknown or headers)[:_MOST_HEADERS_LISTED]))
    more = ", ..." if len(unknown or headers) > _MOST_HEADERS_LISTED else ""
    raise InputError(
        f"The table has no column for {', nor for '.join(' or '.join(group) for group in missing)}. "
        f"If it has another name, add {mapping_flag('Its header', missing[0][0])}. "
        f"{'Headers not understood' if unknown else 'The headers'}: {listed or 'none'}{more}"
    )


def _near_misses(absent: Iterable[Field], unread: Sequence[str]) -> Iterable[str]:
    """Headers such as `IRI 2023`, which hint at a field that no column was found for."""
    for field in absent:
        if (
            field.name in TRAFFIC_FORMS
            or field.name.endswith("_percent")
            or field.name == "id"
            or field.is_key
        ):
            continue
        stems = {squashed(stem) for stem in (stem_of(field), *field.spellings)}
        for header in unread:
            words = words_of(header)
            if stems.intersection(words) and not words[0].startswith(("predicted", "limit")):
                yield f"{quoted(header)} was not read; to use it, add {mapping_flag(header, field.name)}"
                break
