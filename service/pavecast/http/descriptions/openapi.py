"""The OpenAPI document. Each model has its own prediction paths, as each takes its own fields."""

import re
from collections.abc import Iterable, Iterator
from http import HTTPStatus
from importlib.metadata import version
from typing import Any

import orjson

from pavecast.http.inference.calls import FORM, MEDIA_TYPES, Call
from pavecast.http.inference.decoding import JsonBody
from pavecast.http.inference.endpoints import Endpoint, Endpoints
from pavecast.http.inference.tensors import InferenceRequest
from pavecast.http.inference.v2 import MODEL_PATHS
from pavecast.http.replies import JSON, PROBLEM_JSON
from pavecast.jobs.forecast.part import growth_stem
from pavecast.json_tables import schemas
from pavecast.json_tables.schemas import BOOLEAN, INTEGER, OBJECT, TEXT, Schema, array_of, object_of
from pavecast.model import PLAN

_FILES: Schema = {media_type: {} for media_type in MEDIA_TYPES if media_type != JSON}
_GET_REFUSALS, _POST_REFUSALS = (401, 404), (400, 401, 404, 406, 413, 415, 422, 503)
_ROW = {"type": ["integer", "null"], "description": "From 0 in JSON; for a file, as a spreadsheet numbers it"}
_FAULT = object_of({"row": _ROW, "field": {"type": ["string", "null"]}, "message": TEXT})
_READING = OBJECT | {"description": "For a file: its open questions, with their answers"}
_SAID = {"title": TEXT, "status": INTEGER, "detail": TEXT}
_PROBLEM = object_of({"type": TEXT} | _SAID | {"errors": array_of(_FAULT), "reading": _READING}, *_SAID)
_TENSOR = {"name": TEXT, "datatype": TEXT, "shape": array_of(INTEGER)}
_TENSORS = array_of(object_of(_TENSOR | {"data": {"type": "array"}}, *_TENSOR))
_TREATMENT = {"treatment": "Overlay, at a made-up cost", "cost_per_km": 100_000, "treated_iri_m_km": 1.0}

Paths = Iterator[tuple[str, Schema]]


def openapi_document(endpoints: Endpoints) -> Schema:
    inference = InferenceRequest.model_json_schema(ref_template="#/components/schemas/{model}")
    about = "Predicts road roughness, and the condition of unsurveyed lanes."
    predictions = map(_prediction, sorted(endpoints.jobs.values(), key=lambda one: one.model.card.name))
    return {
        "openapi": "3.1.0",
        "info": {"title": "Pavecast", "version": version("pavecast"), "description": about},
        "paths": dict([*predictions, *_models(endpoints), *_open_inference(endpoints), *_probes()]),
        "components": {
            "schemas": inference.pop("$defs") | {"InferenceRequest": inference, "Problem": _PROBLEM},
            "securitySchemes": {
                "bearer": {"type": "http", "scheme": "bearer"},
                "key": {"type": "apiKey", "in": "header", "name": "X-API-Key"},
            },
        },
        "security": [{"bearer": []}, {"key": []}] if endpoints.settings.has_keys else [],
    }


def _path(
    path: str,
    names: tuple[str, str, str],
    answers: Schema,
    bodies: Schema | None = None,
    query: Iterable[Schema] = (),
    **examples: str,
) -> tuple[str, Schema]:
    """`names` are its tag, id and summary, and `examples` fill in the path. With `bodies` it is a POST."""
    problem = {PROBLEM_JSON: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    problem = _json(object_of({"error": TEXT}, "error")) if path.startswith("/v2") else problem
    is_probe = names[0] == "Probes"
    refusals = () if is_probe else _POST_REFUSALS if bodies else _GET_REFUSALS + (422,) * bool(query)
    in_path = (
        {"name": name, "in": "path", "required": True, "schema": TEXT, "example": examples[name]}
        for name in re.findall("{(.+?)}", path)
    )
    operation: Schema = {"tags": names[:1], "operationId": names[1], "summary": names[2]}
    operation["parameters"] = [*in_path, *query]
    operation["responses"] = {"200": {"description": "OK", "content": answers}} | {
        str(status): {"description": HTTPStatus(status).phrase, "content": problem} for status in refusals
    }
    if bodies:
        return path, {"post": operation | {"requestBody": {"required": True, "content": bodies}}}
    return path, {"get": operation | ({"security": []} if is_probe else {})}


def _json(schema: Schema, example: Any = None) -> Schema:
    return {JSON: {"schema": schema} | ({"example": example} if example else {})}


def _in_query(name: str, schema: Schema) -> Schema:
    """A query has no null, which is the last of `anyOf`."""
    said = schema.get("description", "")
    return {"name": name, "in": "query", "description": said, "schema": schema.get("anyOf", [schema])[0]}


def _prediction(endpoint: Endpoint) -> tuple[str, Schema]:
    card, job = endpoint.model.card, endpoint.job
    options = [model.model_json_schema()["properties"] for model in endpoint.option_models]
    tables = {"sections": schemas.table_schema(endpoint.reader.fields.values(), job.alternatives)}
    tables |= {name: schemas.table_schema(x.fields.values()) for name, x in endpoint.side_readers.items()}
    # The options of how a file is read are for the query alone.
    in_body = tables | options[0] | options[1]
    example: Schema = {"sections": [{"id": "A1"} | job.example]}
    if job.name == PLAN:
        example |= {"treatments": [_TREATMENT], "budget": 200_000}
        summary, answers = "Choose the works that a budget buys", _json(schemas.plan_schema())
        bodies = _json(object_of(in_body, "sections", "treatments"), example)
    else:
        reply = JsonBody(endpoint, Call(card.name, job.name), orjson.dumps(example)).request().answer()
        summary, bodies = f"Run the {job.name} job", _json(object_of(in_body, "sections"), example) | _FILES
        answers = _json(schemas.answer_schema(job), reply.status == 200 and orjson.loads(reply.body))
    if job.side_tables:
        files = dict.fromkeys(tables, TEXT | {"format": "binary"})
        bodies[FORM] = {"schema": object_of(files, "sections")}
    query = [_in_query(name, schema) for own in options for name, schema in own.items()]
    names = card.name, f"{job.name}_{card.name}", summary
    path, methods = _path(f"/v1/models/{card.name}/{job.name}", names, answers | _FILES, bodies, query)
    return path, {"post": methods["post"] | {"description": card.description}}


def _models(endpoints: Endpoints) -> Paths:
    tag, path, first = "Models", "/v1/models/{name}", next(iter(endpoints.models))
    listed = {"name": TEXT, "version": TEXT, "kind": TEXT, "description": TEXT, "synthetic": BOOLEAN}
    listing = object_of({"models": array_of(object_of(listed | {"jobs": array_of(TEXT)}, *listed))}, "models")
    card = object_of(listed | {"validation": OBJECT, "inputs": array_of(OBJECT), "jobs": OBJECT}, *listed)
    yield _path("/v1/models", (tag, "list_models", "List the models"), _json(listing))
    units = _in_query("written_units", {"enum": ["metric", "us"], "description": "The units of its scores."})
    yield _path(path, (tag, "get_card", "A model's card"), _json(card), query=[units], name=first)
    if name := next((name for name, bundle in endpoints.bundles.items() if bundle.report_file()), None):
        names = tag, "get_report", "A model's training report"
        yield _path(f"{path}/report", names, {"text/html": {}}, name=name)
    if model := next((model for model in endpoints.models.values() if model.card.kind == "iri"), None):
        name, example = model.card.name, model.job(model.job_names[0]).example
        stem = example["surface"] if "iri" in model.job_names else growth_stem(example["surface"])
        names, parts = (tag, "get_fis", "A fuzzy system's descriptor"), {"system": OBJECT}
        yield _path(path + "/fis/{surface}", names, _json(object_of(parts, *parts)), name=name, surface=stem)
        whose = "Whose rules to show. By default `iri`, if the model has that job"
        job = _in_query("job", {"enum": ["iri", "forecast"], "description": whose})
        answers = _json(object_of({"explanations": array_of(OBJECT)}, "explanations"))
        sections = object_of({"sections": {"type": ["array", "object"]}}, "sections", closed=True)
        bodies, summary = _json(sections, {"sections": [example]}), "Which rules fire, and how strongly"
        yield _path(f"{path}/rules", (tag, "explain", summary), answers, bodies, [job], name=name)


def _open_inference(endpoints: Endpoints) -> Paths:
    tag, model = "Open Inference", next(iter(endpoints.models.values()))
    inputs = [
        {"name": name, "shape": [1], "datatype": "BYTES" if isinstance(x, str) else "FP64", "data": [x]}
        for name, x in model.job(model.job_names[0]).example.items()
    ]
    bodies = _json({"$ref": "#/components/schemas/InferenceRequest"}, {"inputs": inputs})
    server = object_of({"name": TEXT, "version": TEXT, "extensions": array_of(TEXT)}, "name", "version")
    metadata = object_of({"name": TEXT, "platform": TEXT, "inputs": _TENSORS, "outputs": _TENSORS}, "name")
    ready = object_of({"name": TEXT, "ready": BOOLEAN}, "ready")
    answer = {"model_name": TEXT, "model_version": TEXT, "id": TEXT, "outputs": _TENSORS}
    answers: Schema = _json(object_of(answer, "outputs")) | {"application/octet-stream": {}}
    where: Schema = {"name": model.card.name, "version": model.card.version}
    yield _path("/v2", (tag, "v2_server", "The server's metadata"), _json(server))
    for stem, route in zip(("v2_model", "v2_version"), MODEL_PATHS, strict=True):
        path = route.replace(":str", "")
        yield _path(path, (tag, stem, "A model's tensors"), _json(metadata), **where)
        yield _path(f"{path}/ready", (tag, f"{stem}_ready", "Whether it is ready"), _json(ready), **where)
        yield _path(f"{path}/infer", (tag, f"{stem}_infer", "Predict from tensors"), answers, bodies, **where)


def _probes() -> Paths:
    for path in ("/healthz", "/readyz", "/v2/health/live", "/v2/health/ready"):
        state = "ready" if "ready" in path else "live"
        names = "Probes", path[1:].replace("/", "_"), f"Whether the service is {state}"
        yield _path(path, names, _json(object_of({state: BOOLEAN}, state)))
    yield _path("/metrics", ("Probes", "metrics", "Prometheus metrics"), {"text/plain": {"schema": TEXT}})
