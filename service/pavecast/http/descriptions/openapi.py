"""The paths of the OpenAPI document."""

from collections.abc import Iterable
from http import HTTPStatus
from importlib.metadata import version
from typing import Any

import orjson

from pavecast.http.descriptions.schemas import (
    TEXT,
    Schema,
    answer_schema,
    array_of,
    object_of,
    plan_schema,
    request_schema,
)
from pavecast.http.dispatch.media import MEDIA_TYPES
from pavecast.http.encodings.form_files import FORM
from pavecast.http.encodings.tensors import InferenceRequest
from pavecast.http.inference.endpoints import Endpoint, Endpoints
from pavecast.http.inference.requests import Call
from pavecast.http.inference.v1 import JsonRequest
from pavecast.http.replies import JSON, PROBLEM_JSON
from pavecast.jobs.contract import Job
from pavecast.jobs.forecast.part import growth_stem
from pavecast.model import PLAN

_OBJECT: Schema = {"type": "object"}
_BOOLEAN: Schema = {"type": "boolean"}
_FILES: Schema = {media_type: {} for media_type in MEDIA_TYPES if media_type != JSON}
_POST_REFUSALS = (400, 401, 404, 406, 413, 415, 422, 503)
_ROW = {"type": ["integer", "null"], "description": "From 0 in JSON; for a file, as a spreadsheet numbers it"}
_PROBLEM = object_of(
    {
        "type": TEXT,
        "title": TEXT,
        "status": {"type": "integer"},
        "detail": TEXT,
        "errors": array_of(object_of({"row": _ROW, "field": {"type": ["string", "null"]}, "message": TEXT})),
        "reading": {"type": "object", "description": "For a file: its open questions, with their answers"},
    },
    "title",
    "status",
    "detail",
)
_TENSORS = array_of(
    object_of(
        {"name": TEXT, "datatype": TEXT, "shape": array_of({"type": "integer"}), "data": {"type": "array"}},
        "name",
        "datatype",
        "shape",
    )
)


def openapi_document(endpoints: Endpoints) -> Schema:
    """Each model has its own prediction paths, as each takes its own fields."""
    inference = InferenceRequest.model_json_schema(ref_template="#/components/schemas/{model}")
    schemas = inference.pop("$defs") | {"InferenceRequest": inference, "Problem": _PROBLEM}
    paths = {
        f"/v1/models/{name}/{job}": {"post": _plan(endpoint) if job == PLAN else _prediction(endpoint)}
        for (name, job), endpoint in sorted(endpoints.jobs.items(), key=lambda item: item[0][0])
    }
    return {
        "openapi": "3.1.0",
        "info": {
            "title": "Pavecast",
            "version": version("pavecast"),
            "description": "Predicts road roughness, and the condition of unsurveyed lanes.",
        },
        "paths": paths | _model_paths(endpoints) | _open_inference_paths(endpoints) | _probe_paths(),
        "components": {
            "schemas": schemas,
            "securitySchemes": {
                "bearer": {"type": "http", "scheme": "bearer"},
                "key": {"type": "apiKey", "in": "header", "name": "X-API-Key"},
            },
        },
        "security": [{"bearer": []}, {"key": []}] if endpoints.settings.has_keys else [],
    }


def _operation(
    tag: str, name: str, summary: str, answer: Schema, refusals: Iterable[int] = (401, 404)
) -> Schema:
    problem = {PROBLEM_JSON: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    if tag == "Open Inference":
        problem = {JSON: {"schema": object_of({"error": TEXT}, "error")}}
    responses = {
        str(status): {"description": HTTPStatus(status).phrase, "content": problem} for status in refusals
    }
    return {
        "tags": [tag],
        "operationId": name,
        "summary": summary,
        "responses": {"200": {"description": "OK", "content": {JSON: {"schema": answer}}}} | responses,
    }


def _body(schema: Schema, example: Any, others: Schema | None = None) -> Schema:
    content = {JSON: {"schema": schema, "example": example}} | (others or {})
    return {"requestBody": {"required": True, "content": content}}


def _in_path(**examples: Any) -> Schema:
    return {
        "parameters": [
            {"name": name, "in": "path", "required": True, "schema": TEXT, "example": example}
            for name, example in examples.items()
        ]
    }


def _prediction(endpoint: Endpoint) -> Schema:
    card, job = endpoint.model.card, endpoint.job
    example = {"sections": [{"id": "A1"} | job.example]}
    reply = JsonRequest(endpoint, Call(card.name, job.name, orjson.dumps(example), b"")).answer()
    operation = _operation(
        card.name,
        f"{job.name}_{card.name}",
        f"Run the {job.name} job",
        answer_schema(endpoint),
        _POST_REFUSALS,
    )
    answers = operation["responses"]["200"]["content"]
    answers[JSON] |= {"example": orjson.loads(reply.body)} if reply.status == 200 else {}
    answers |= _FILES
    return operation | _details(endpoint) | _body(request_schema(endpoint), example, _FILES | _form(job))


def _plan(endpoint: Endpoint) -> Schema:
    name = endpoint.model.card.name
    treatment = {"treatment": "Overlay, at a made-up cost", "cost_per_km": 100_000, "treated_iri_m_km": 1.0}
    example = {
        "sections": [{"id": "A1"} | endpoint.job.example],
        "treatments": [treatment],
        "budget": 200_000,
    }
    operation = _operation(
        name, f"{PLAN}_{name}", "Choose the works that a budget buys", plan_schema(), _POST_REFUSALS
    )
    operation["responses"]["200"]["content"] |= _FILES
    request = request_schema(endpoint) | {"required": ["sections", "treatments"]}
    return operation | _details(endpoint) | _body(request, example, _form(endpoint.job))


def _form(job: Job[Any]) -> Schema:
    files = {name: {"type": "string", "format": "binary"} for name in ("sections", *job.side_tables)}
    return {FORM: {"schema": object_of(files, "sections")}} if job.side_tables else {}


def _details(endpoint: Endpoint) -> Schema:
    parameters = [
        {
            "name": name,
            "in": "query",
            "description": schema.get("description", ""),
            "schema": _not_null(schema),
        }
        for model in endpoint.option_models
        for name, schema in model.model_json_schema()["properties"].items()
    ]
    return {"description": endpoint.model.card.description, "parameters": parameters}


def _not_null(schema: Schema) -> Schema:
    """A query has no null."""
    return schema["anyOf"][0] if "anyOf" in schema else schema


def _model_paths(endpoints: Endpoints) -> Schema:
    listed = {"name": TEXT, "version": TEXT, "kind": TEXT, "description": TEXT, "synthetic": _BOOLEAN}
    listing = object_of({"models": array_of(object_of(listed | {"jobs": array_of(TEXT)}, *listed))}, "models")
    card = object_of(listed | {"validation": _OBJECT, "inputs": array_of(_OBJECT), "jobs": _OBJECT}, *listed)
    name = next(iter(endpoints.models))
    paths = {
        "/v1/models": {"get": _operation("Models", "list_models", "List the models", listing)},
        "/v1/models/{name}": {
            "get": _operation("Models", "get_card", "A model's card", card) | _in_path(name=name)
        },
    }
    if reported := [name for name, bundle in endpoints.bundles.items() if bundle.report]:
        report = _operation("Models", "get_report", "A model's training report", TEXT)
        report["responses"]["200"]["content"] = {"text/html": {}}
        paths["/v1/models/{name}/report"] = {"get": report | _in_path(name=reported[0])}
    fuzzy = [name for name, model in endpoints.models.items() if model.card.kind == "iri"]
    if not fuzzy:
        return paths
    name, jobs = fuzzy[0], endpoints.models[fuzzy[0]].job_names
    example = endpoints.get(name, jobs[0]).job.example
    stem = example["surface"] if "iri" in jobs else growth_stem(example["surface"])
    job = {"name": "job", "in": "query", "schema": {"enum": ["iri", "forecast"]}}
    job["description"] = "Whose rules to show. By default `iri`, if the model has that job"
    system = _operation(
        "Models", "get_fis", "A fuzzy system's descriptor", object_of({"system": _OBJECT}, "system")
    )
    explained = object_of({"explanations": array_of(_OBJECT)}, "explanations")
    rules = _operation("Models", "explain", "Which rules fire, and how strongly", explained, _POST_REFUSALS)
    sections = object_of({"sections": {"type": ["array", "object"]}}, "sections", closed=True)
    return paths | {
        "/v1/models/{name}/fis/{surface}": {"get": system | _in_path(name=name, surface=stem)},
        "/v1/models/{name}/rules": {
            "post": rules
            | {"parameters": [*_in_path(name=name)["parameters"], job]}
            | _body(sections, {"sections": [example]})
        },
    }


def _open_inference_paths(endpoints: Endpoints) -> Schema:
    tag, model = "Open Inference", next(iter(endpoints.models.values()))
    inputs = [
        {
            "name": name,
            "shape": [1],
            "datatype": "BYTES" if isinstance(value, str) else "FP64",
            "data": [value],
        }
        for name, value in model.job(model.job_names[0]).example.items()
    ]
    body = _body({"$ref": "#/components/schemas/InferenceRequest"}, {"inputs": inputs})
    server = object_of({"name": TEXT, "version": TEXT, "extensions": array_of(TEXT)}, "name", "version")
    metadata = object_of({"name": TEXT, "platform": TEXT, "inputs": _TENSORS, "outputs": _TENSORS}, "name")
    answer = object_of(
        {"model_name": TEXT, "model_version": TEXT, "id": TEXT, "outputs": _TENSORS}, "outputs"
    )
    ready = object_of({"name": TEXT, "ready": _BOOLEAN}, "ready")
    paths = {"/v2": {"get": _operation(tag, "v2_server", "The server's metadata", server)}}
    for stem, path, where in (
        ("v2_model", "/v2/models/{name}", _in_path(name=model.card.name)),
        (
            "v2_version",
            "/v2/models/{name}/versions/{version}",
            _in_path(name=model.card.name, version=model.card.version),
        ),
    ):
        infer = _operation(tag, f"{stem}_infer", "Predict from tensors", answer, _POST_REFUSALS)
        infer["responses"]["200"]["content"]["application/octet-stream"] = {}
        paths[path] = {"get": _operation(tag, stem, "A model's tensors", metadata) | where}
        paths[f"{path}/ready"] = {
            "get": _operation(tag, f"{stem}_ready", "Whether it is ready", ready) | where
        }
        paths[f"{path}/infer"] = {"post": infer | where | body}
    return paths


def _probe_paths() -> Schema:
    def probe(path: str, state: str) -> Schema:
        answer = object_of({state: _BOOLEAN}, state)
        operation = _operation(
            "Probes", path[1:].replace("/", "_"), f"Whether the service is {state}", answer, ()
        )
        return {"get": operation | {"security": []}}

    states = {"/healthz": "live", "/readyz": "ready", "/v2/health/live": "live", "/v2/health/ready": "ready"}
    metrics: Schema = _operation("Probes", "metrics", "Prometheus metrics", TEXT, ()) | {"security": []}
    metrics["responses"]["200"]["content"] = {"text/plain": {"schema": TEXT}}
    return {path: probe(path, state) for path, state in states.items()} | {"/metrics": {"get": metrics}}
