"""JSON Schemas of a job's sections and results."""

from collections.abc import Collection, Mapping
from dataclasses import asdict
from typing import Any

from pavecast.fields import LARGEST_NUMBER, Field
from pavecast.jobs.contract import Job
from pavecast.results import FLAG_MEANINGS, Output
from pavecast.units import name_in, unit_in_words, units_of

Schema = dict[str, Any]

TEXT: Schema = {"type": "string"}
_JSON_TYPES = {
    "number": "number",
    "integer": "integer",
    "text": "string",
    "date": "string",
    "boolean": "boolean",
}
_ID_TYPES = ["string", "integer", "null"]
_INNER = ("spellings", "is_key", "expected", "choices_are_format_1")
_MEANINGS = {flag.name.lower(): meaning for flag, meaning in FLAG_MEANINGS.items()}
_FLAGS: Schema = {
    "type": "array",
    "items": {"enum": list(_MEANINGS)},
    "description": " ".join(f"`{name}`: {meaning}." for name, meaning in _MEANINGS.items()),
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


def _layouts(fields: Collection[Field]) -> list[Schema]:
    cells = {field.name: _cell(field) for field in fields}
    # Two dates may stand for the age.
    required = [field.name for field in fields if field.required and field.name != "age_years"]
    rows = array_of(object_of(cells, *required, closed=True)) | {"title": "Rows"}
    columns = object_of({name: array_of(cell) for name, cell in cells.items()}, closed=True)
    return [rows, columns | {"title": "Columns"}]


def table_schemas(job: Job[Any], fields_by_table: Mapping[str, Collection[Field]]) -> Schema:
    tables: Schema = {
        name: {"oneOf": _layouts(fields), "description": "A list of rows, or equally long columns."}
        for name, fields in fields_by_table.items()
    }
    tables["sections"]["description"] += "".join(f" Give one of {', '.join(x)}." for x in job.alternatives)
    return tables


def answer_schema(job: Job[Any]) -> Schema:
    optional_text = {"type": ["string", "null"]}
    cells: dict[str, Schema] = {"id": {"type": _ID_TYPES, "description": "As given"}}
    for output in job.outputs:
        cells[output.name] = _result(output)
        if "iri_m_km" in output.name:
            in_mi = {"description": f"Takes the place of {output.name} where iri_unit is in_mi"}
            cells[output.name.replace("iri_m_km", "iri_in_mi")] = _result(output) | in_mi
    cells |= {
        "flags": _FLAGS,
        "error": optional_text | {"description": "Why the row failed, with on_error=row"},
    }
    rows = array_of(object_of(cells, "flags", closed=True)) | {"title": "Rows"}
    columns = object_of({name: array_of(cell) for name, cell in cells.items()}, "flags", closed=True)
    totals = {"type": "object", "additionalProperties": {"type": ["number", "string", "null"]}}
    return object_of(
        {
            "model": object_of({"name": TEXT, "version": TEXT}, "name", "version"),
            "predictions": {"oneOf": [rows, columns | {"title": "Columns"}]},
            "summary": array_of(totals) | {"description": "With summary=true: the network, year by year"},
            "network_summary": array_of(totals) | {"description": "With summary=true and by: all groups"},
            "geometry": {"type": "array", "description": "With echo=true: a file's shapes, as GeoJSON"},
            "side_tables": {"type": "object", "description": "With echo=true: a form's other files, as read"},
            "plan": array_of(totals) | {"description": "With plan=true: the runs to survey"},
            "plan_totals": array_of(totals) | {"description": "With plan=true: the lane-km that it saves"},
            "sections": {"type": "object", "description": "With echo=true: the columns as they were read"},
            "surveys": {"type": "object", "description": "With echo=true and repeated ids: every good row"},
            "reading": {"type": "object", "description": "For a file: its columns, and any open questions"},
            "notes": array_of(TEXT) | {"description": "How a file was read, and what a summary left out"},
        },
        "model",
        "predictions",
        closed=True,
    )


def plan_schema() -> Schema:
    row = {"type": "object", "additionalProperties": {"type": ["number", "string", "boolean", "null"]}}
    parts = {
        "model": object_of({"name": TEXT, "version": TEXT}, "name", "version"),
        "programme": array_of(row) | {"description": "A row for each piece of work, by year"},
        "summary": array_of(row)
        | {"description": "The network under each budget and under none, year by year"},
        "notes": array_of(TEXT) | {"description": "What was left out, and what the budget could not do"},
    }
    of_a_form = {
        "reading": {"type": "object", "description": "For a form: how its sections were read"},
        "geometry": {"type": "array", "description": "For a form: each piece of work's shape, as GeoJSON"},
    }
    return object_of(parts | of_a_form, *parts, closed=True)


def _cell(field: Field) -> Schema:
    kind = _JSON_TYPES[field.kind]
    unit = f" ({field.unit})" if field.unit else ""
    schema: Schema = {
        "type": kind if field.required else [kind, "null"],
        "description": field.description + unit,
    }
    if field.name == "id":
        schema["type"] = _ID_TYPES
    if field.choices:
        schema["enum"] = [*field.choices, *([] if field.required else [None])]
    elif field.kind == "date":
        schema["format"] = "date"
    elif field.kind != "text" and field.high < LARGEST_NUMBER:
        schema |= {"minimum": field.low, "maximum": field.high}
    return schema


def _result(output: Output) -> Schema:
    value = {"type": [_JSON_TYPES[output.kind], "null"]}
    return (array_of(value) if output.yearly else value) | {"description": output.description}
