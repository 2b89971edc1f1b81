"""JSON Schemas of a job's sections and results."""

from collections.abc import Collection
from dataclasses import asdict
from typing import Any

from pavecast.fields import LARGEST_NUMBER, Field
from pavecast.jobs.contract import Job
from pavecast.results import FLAG_MEANINGS
from pavecast.units import name_in, unit_in_words, units_of

Schema = dict[str, Any]

TEXT, OBJECT, BOOLEAN, INTEGER = (Schema(type=kind) for kind in ("string", "object", "boolean", "integer"))
_JSON_TYPES = {"text": "string", "date": "string"} | {kind: kind for kind in ("number", "integer", "boolean")}
_ID_TYPES = ["string", "integer", "null"]
_INNER = ("spellings", "is_key", "expected", "choices_are_format_1")
_MEANINGS = {flag.name.lower(): meaning for flag, meaning in FLAG_MEANINGS.items()}
_FLAGS_IN_WORDS = " ".join(f"`{name}`: {meaning}." for name, meaning in _MEANINGS.items())
_ROWS = {"type": "array", "items": OBJECT | {"additionalProperties": {"type": ["number", "string", "null"]}}}
_BESIDE_PREDICTIONS: dict[str, tuple[Schema, str]] = {
    "summary": (_ROWS, "With summary=true: the network, year by year"),
    "network_summary": (_ROWS, "With summary=true and by: all groups"),
    "geometry": ({"type": "array"}, "With echo=true: a file's shapes, as GeoJSON"),
    "side_tables": (OBJECT, "With echo=true: a form's other files, as read"),
    "plan": (_ROWS, "With plan=true: the runs to survey"),
    "plan_totals": (_ROWS, "With plan=true: the lane-km that it saves"),
    "sections": (OBJECT, "With echo=true: the columns as they were read"),
    "surveys": (OBJECT, "With echo=true and repeated ids: every good row"),
    "reading": (OBJECT, "For a file: its columns, and any open questions"),
    "notes": ({"type": "array", "items": TEXT}, "How a file was read, and what a summary left out"),
}


def array_of(items: Schema) -> Schema:
    return {"type": "array", "items": items}


def object_of(properties: dict[str, Schema], *required: str, closed: bool = False) -> Schema:
    schema: Schema = {"type": "object", "properties": properties, "required": list(required)}
    return schema | ({"additionalProperties": False} if closed else {})


def job_description(job: Job[Any], fields: Collection[Field]) -> dict[str, Any]:
    """What a form needs to ask for this job. `readings` are the names that a column can be mapped to."""
    return {
        "fields": [{key: value for key, value in asdict(x).items() if key not in _INNER} for x in fields],
        "one_of": job.alternatives,
        "options": job.options.model_json_schema()["properties"],
        "outputs": [asdict(output) for output in job.outputs],
        "flags": _MEANINGS,
        "example": job.example,
        "readings": [
            {"name": name_in(field, unit), "field": field.name, "unit": unit_in_words(field, unit) or None}
            for field in fields
            for unit in units_of(field)
        ],
    }


def table_schema(fields: Collection[Field], alternatives: Collection[Collection[str]] = ()) -> Schema:
    # Two dates may stand for the age.
    required = [field.name for field in fields if field.required and field.name != "age_years"]
    advice = "".join(f" Give one of {', '.join(names)}." for names in alternatives)
    layouts = _layouts({field.name: _cell(field) for field in fields}, required, [])
    return layouts | {"description": f"A list of rows, or equally long columns.{advice}"}


def _layouts(cells: dict[str, Schema], in_each_row: list[str], in_columns: list[str]) -> Schema:
    rows = array_of(object_of(cells, *in_each_row, closed=True))
    columns = object_of({name: array_of(cell) for name, cell in cells.items()}, *in_columns, closed=True)
    return {"oneOf": [rows | {"title": "Rows"}, columns | {"title": "Columns"}]}


def answer_schema(job: Job[Any]) -> Schema:
    cells: dict[str, Schema] = {"id": {"type": _ID_TYPES, "description": "As given"}}
    for output in job.outputs:
        value = {"type": [_JSON_TYPES[output.kind], "null"]}
        cells[output.name] = (array_of(value) if output.yearly else value) | {
            "description": output.description
        }
        if "iri_m_km" in output.name:
            in_mi = {"description": f"Takes the place of {output.name} where iri_unit is in_mi"}
            cells[output.name.replace("iri_m_km", "iri_in_mi")] = cells[output.name] | in_mi
    cells["flags"] = array_of({"enum": list(_MEANINGS)}) | {"description": _FLAGS_IN_WORDS}
    cells["error"] = {"type": ["string", "null"], "description": "Why the row failed, with on_error=row"}
    parts = {
        "model": object_of({"name": TEXT, "version": TEXT}, "name", "version"),
        "predictions": _layouts(cells, ["flags"], ["flags"]),
    }
    beside = {name: schema | {"description": text} for name, (schema, text) in _BESIDE_PREDICTIONS.items()}
    return object_of(parts | beside, *parts, closed=True)


def plan_schema() -> Schema:
    row = {"type": "object", "additionalProperties": {"type": ["number", "string", "boolean", "null"]}}
    parts = {
        "model": object_of({"name": TEXT, "version": TEXT}, "name", "version"),
        "programme": array_of(row) | {"description": "A row for each piece of work, by year"},
        "summary": array_of(row) | {"description": "The network under each budget and none, year by year"},
        "notes": array_of(TEXT) | {"description": "What was left out, and what the budget could not do"},
    }
    of_a_form = {
        "reading": {"type": "object", "description": "For a form: how its sections were read"},
        "geometry": {"type": "array", "description": "For a form: each piece of work's shape, as GeoJSON"},
    }
    return object_of(parts | of_a_form, *parts, closed=True)


def _cell(field: Field) -> Schema:
    kind, unit = _JSON_TYPES[field.kind], f" ({field.unit})" if field.unit else ""
    types = _ID_TYPES if field.name == "id" else kind if field.required else [kind, "null"]
    schema: Schema = {"type": types, "description": field.description + unit}
    if field.choices:
        schema["enum"] = [*field.choices, *([] if field.required else [None])]
    elif field.kind == "date":
        schema["format"] = "date"
    elif field.kind != "text" and field.high < LARGEST_NUMBER:
        schema |= {"minimum": field.low, "maximum": field.high}
    return schema
