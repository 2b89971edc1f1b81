"""Decides which column holds each field that is wanted, from the headers alone."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from pavecast.errors import InputError, Problem, quoted
from pavecast.fields import FIELDS, LANE_INDICES, SURFACING_DATE, Field, plain_name
from pavecast.jobs.contract import Job, Options
from pavecast.jobs.traffic import TRAFFIC_FORMS
from pavecast.tables.headers.vocabulary import Meaning, Vocabulary, needs_its_unit
from pavecast.tables.headers.words import squashed, unit_named_in, words_of
from pavecast.tables.options import TableOptions
from pavecast.tables.reading import Answer, Question
from pavecast.units import Unit, stem_of, units_of

_MOST_HEADERS_LISTED, _MOST_HEADERS_OFFERED = 12, 200
_NOT_MEASURED = {
    "predicted",
    "expected",
    "limit",
    "target",
    "threshold",
    "treated",
    "trigger",
    "date",
    "year",
}
# By the columns that show it: what a table is for, to tell a user who wants none of the first.
_KINDS_OF_TABLE = {
    (
        "chainage_km",
        "lane",
        "iri_m_km",
    ): "a lane survey, which is for `lanes` and a lanes model such as nh148n",
    ("surface", "age_years"): "a table of sections for a roughness model such as ltpp",
}
_AGE_DATES = {SURFACING_DATE.name, "survey_date"}


class Wanted(NamedTuple):
    """What to take from a table: the fields, at least one of each group, and of a wide report one lane."""

    fields: tuple[Field, ...]
    alternatives: tuple[tuple[str, ...], ...] = ()
    lane: int | None = None
    # Any one column of the user's, to group results by.
    group_column: str | None = None
    takes_later_works: bool = False
    # Whether to ask of every unread column of numbers, whatever its header, if it is an expected field.
    suspects_every_column: bool = False

    @classmethod
    def by(cls, job: Job[Any], options: Options) -> Wanted:
        return cls(*job.columns_read(options), job.surveyed_lane, options.group_column, job.takes_later_works)


class MatchedHeader(NamedTuple):
    header: str
    meaning: Meaning


class Layout(NamedTuple):
    """By field name. `ends` are the columns that hold a field at the far end of the section.

    A column that one of the `questions` is about has no matched. `likely` are unread columns whose header
    speaks of a measurement that no column was found for. `absent` are the expected fields with no column.
    """

    matches: dict[str, MatchedHeader]
    ends: dict[str, MatchedHeader]
    id_header: str | None
    group_header: str | None
    likely: tuple[MatchedHeader, ...]
    absent: tuple[Field, ...]
    notes: tuple[str, ...]
    questions: tuple[Question, ...]


def find_layout(
    headers: tuple[str, ...], vocabulary: Vocabulary, wanted: Wanted, options: TableOptions
) -> Layout:
    found = [MatchedHeader(header, meaning) for header in headers if (meaning := vocabulary.meaning(header))]
    unread = [x for x in headers if not vocabulary.meaning(x) and not vocabulary.is_mapped(x)]
    present = {matched.meaning.field.name for matched in found} | (
        {"survey_date"} if options.survey_date else set()
    )
    names, questions, notes = {field.name for field in wanted.fields}, [], []
    if "age_years" in names - present and SURFACING_DATE.name in present:
        if "survey_date" not in present:
            advice = "; add that column, or --survey-date YYYY-MM-DD"
            questions.append(Question("The age needs a survey date", advice=advice))
        names |= _AGE_DATES
        present.add("age_years")
    if "length_km" in names - present and _has_a_measured_span(found):
        names.add("chainage_km")

    questions += _repeats(
        [matched for matched in found if matched.meaning.field.name in names], headers, vocabulary
    )
    matches: dict[str, MatchedHeader] = {}
    ends: dict[str, MatchedHeader] = {}
    for name in (name for name in vocabulary.fields if name in names or name == "id"):
        for chosen, at_end in ((matches, False), (ends, True)):
            rivals = [p for p in found if p.meaning.field.name == name and (p.meaning.end == "end") == at_end]
            if rivals:
                chosen[name] = _choose(rivals, questions)
    for name in ends.keys() & {"lat", "lon"} - matches.keys():
        matches[name] = ends.pop(name)
    available = (present - ends.keys()) | matches.keys()
    questions += _unclear_units(matches, "chainage_km" in ends, found)
    ends = {name: _in_unit_of_start(end, matches[name]) for name, end in ends.items() if name in matches}
    id_header = matches["id"].header if "id" in matches else None
    if "id" not in names:
        matches.pop("id", None)
    if SURFACING_DATE.name in matches:
        notes.append(f"The age is the time from {quoted(matches[SURFACING_DATE.name].header)} to the survey")

    questions += _missing(wanted, available, unread, headers)
    lacking = [field for field in wanted.fields if field.name not in available]
    likely = tuple(_likely_measurements(lacking, unread, wanted.suspects_every_column))
    absent = tuple(field for field in lacking if field.expected and not questions)
    group_header = wanted.group_column and header_named(wanted.group_column, "by", headers, vocabulary)
    return Layout(matches, ends, id_header, group_header, likely, absent, tuple(notes), tuple(questions))


def unit_answers(header: str, field: Field, units: Iterable[Unit]) -> tuple[Answer, ...]:
    return tuple(Answer.reading(header, field, unit) for unit in units)


def header_named(name: str, option: str, headers: Sequence[str], vocabulary: Vocabulary) -> str:
    """As it is spelt, else whatever its case and spacing, else by the standard name of what it holds."""
    for alike in (
        [header for header in headers if header == name],
        [header for header in headers if plain_name(header) == plain_name(name)],
        [header for header in headers if (found := vocabulary.meaning(header)) and found.field.name == name],
    ):
        if alike:
            return alike[0]
    raise InputError.of(
        [
            Problem(
                None, option, f"{quoted(name)} is no column of the table; it has {headers_in_words(headers)}"
            )
        ]
    )


def headers_in_words(headers: Sequence[str]) -> str:
    more = ", ..." * (len(headers) > _MOST_HEADERS_LISTED)
    return ", ".join(map(quoted, headers[:_MOST_HEADERS_LISTED])) + more or "none"


def _choose(rivals: Sequence[MatchedHeader], questions: list[Question]) -> MatchedHeader:
    """A mapped column comes before one with the standard name, and that before any other spelling."""

    def rank(matched: MatchedHeader) -> tuple[bool, ...]:
        standard = plain_name(matched.header) == matched.meaning.field.name
        return matched.meaning.mapped, standard, not matched.meaning.dated, not matched.meaning.unclear

    best = max(rivals, key=rank)
    field, tied = best.meaning.field, [matched.header for matched in rivals if rank(matched) == rank(best)]
    if len(tied) > 1 and field.name != "id":
        # To name the field would assert a unit that the header may not, so the others are left unread.
        answers = tuple(
            Answer.together(f"Read “{kept[:100]}”", [Answer.mapping(x, "") for x in tied if x != kept])
            for kept in tied[:_MOST_HEADERS_LISTED]
        )
        text = f"{headers_in_words(tied)} could be {field.name}"
        questions.append(Question(text, answers, tied[0], f"; to read the first, add {answers[0]}"))
    return best


def _repeats(
    found: Sequence[MatchedHeader], headers: Sequence[str], vocabulary: Vocabulary
) -> Iterator[Question]:
    """Pasted blocks repeat several headers, which is one question."""
    repeated = [
        header
        for header, meaning in found
        if f"{header}_2" in headers and meaning.field.name != "id"
        if not (meaning.mapped or vocabulary.is_mapped(f"{header}_2"))
    ]
    if repeated:
        answer = Answer.together("Read the first of each", [Answer.mapping(f"{x}_2", "") for x in repeated])
        text = f"{headers_in_words(repeated)} could be either of two columns of that name"
        yield Question(text, (answer,), repeated[0], f"; to read the first, add {answer}")


def _has_a_measured_span(found: Sequence[MatchedHeader]) -> bool:
    """Whether there are a start in a stated unit and an end, whose difference is the length."""
    chainages = [matched.meaning for matched in found if matched.meaning.field.name == "chainage_km"]
    starts, ends = ([x for x in chainages if (x.end == "end") == at_end] for at_end in (False, True))
    return len(starts) == len(ends) == 1 and starts[0].unit is not None and not starts[0].unclear


def _unclear_units(
    matches: dict[str, MatchedHeader], has_span: bool, found: Sequence[MatchedHeader]
) -> Iterator[Question]:
    """Takes each column whose header leaves its unit open out of `matches`."""
    has_traffic = any(name in matches and not matches[name].meaning.unclear for name in TRAFFIC_FORMS)
    us_headers = [header for header, meaning in found if meaning.unit and meaning.unit.is_us]
    for name, (header, meaning) in list(matches.items()):
        field = meaning.field
        # A length beside two chainages shows its unit by agreeing with them.
        is_bare = (
            meaning.unit is None and field.unit in ("km", "mm") and not (name == "length_km" and has_span)
        )
        if not (meaning.unclear or (is_bare and us_headers)):
            continue
        del matches[name]
        if not meaning.unclear:
            us_first = sorted(units_of(field), key=lambda unit: not unit.is_us)
            text = f"The header {quoted(header)} names no unit, and {quoted(us_headers[0])} is in US units"
            yield Question(text, unit_answers(header, field, us_first), header)
        elif not (name in TRAFFIC_FORMS and has_traffic):
            answers = unit_answers(header, field, units_of(field))
            if squashed(header).startswith("esal"):
                answers += (Answer.reading(header, FIELDS["annual_esal"], None),)
            yield Question(
                f"The header {quoted(header)} does not make its unit or scale clear", answers, header
            )


def _in_unit_of_start(end: MatchedHeader, start: MatchedHeader) -> MatchedHeader:
    if end.meaning.unit is not None:
        return end
    return MatchedHeader(
        end.header, end.meaning._replace(unit=start.meaning.unit, mapped=start.meaning.mapped)
    )


def _missing(
    wanted: Wanted, available: set[str], unread: Sequence[str], headers: Sequence[str]
) -> Iterator[Question]:
    groups = [(field.name,) for field in wanted.fields if field.required] + list(wanted.alternatives)
    if not (missing := [group for group in groups if available.isdisjoint(group)]):
        return
    fields = {field.name: field for field in (SURFACING_DATE, *wanted.fields)}
    for signs, kind in _KINDS_OF_TABLE.items():
        if signs[0] not in fields and available.issuperset(signs):
            yield Question(f"This looks like {kind}")
    for group in missing:
        group = (*group, SURFACING_DATE.name) if group == ("age_years",) else group
        answers = [answer for name in group for answer in which_column(fields[name], unread)]
        answers += [
            Answer(f"Every row is {x}", "constant", (f"{group[0]}={x}",)) for x in fields[group[0]].choices
        ]
        name = group[0] if needs_its_unit(fields[group[0]]) else stem_of(fields[group[0]])
        advice = (
            f". If it has another name, add {Answer.mapping('Its header', name)}; "
            "or give all rows one value with --constant"
        )
        if group == missing[-1] or group[:1] == missing[-1]:
            which = "Headers not understood" if unread else "The headers"
            advice += f". {which}: {headers_in_words(unread or headers)}"
        yield Question(f"The table has no column for {' or '.join(group)}", tuple(answers), advice=advice)


def which_column(field: Field, unread: Sequence[str]) -> Iterator[Answer]:
    """Each in the unit that its header names. The bare name leaves any other's to be checked."""
    for header in unread[:_MOST_HEADERS_OFFERED]:
        if (unit := unit_named_in(header, field)) or not needs_its_unit(field):
            yield Answer.reading(header, field, unit)


def _likely_measurements(
    absent: Iterable[Field], unread: Sequence[str], every: bool
) -> Iterable[MatchedHeader]:
    """Headers such as `IRI_LEFT`. A word such as lane or length means too many things to be such a sign."""
    for field in (field for field in absent if field.name in LANE_INDICES):
        stems = {squashed(stem) for stem in (stem_of(field), *field.spellings)}
        named = [header for header in unread if stems.intersection(words_of(header))]
        for header in dict.fromkeys([*named, *(unread if every and field.expected else ())]):
            if _NOT_MEASURED.isdisjoint(words_of(header)):
                yield MatchedHeader(header, Meaning(field, unit_named_in(header, field)))
