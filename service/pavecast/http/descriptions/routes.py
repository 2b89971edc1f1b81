"""The routes that describe the service and its models."""

from functools import cache
from importlib.metadata import version as version_of
from typing import Any

import orjson
from litestar import Request, Response, get, post
from litestar.handlers import HTTPRouteHandler
from litestar.params import FromPath, FromQuery
from prometheus_client import generate_latest

from pavecast.bundles.us_scores import in_us_units
from pavecast.errors import InputError, UnknownModelError, quoted
from pavecast.fuzzy.descriptor import descriptor_file
from pavecast.http.descriptions.openapi import openapi_document
from pavecast.http.gateway.keys import OPEN
from pavecast.http.gateway.metrics import Metrics
from pavecast.http.inference import v2
from pavecast.http.inference.calls import SMALL_BODY_BYTES, Call
from pavecast.http.inference.decoding import JsonBody
from pavecast.http.inference.endpoints import Endpoints
from pavecast.http.replies import JSON
from pavecast.jobs.rules import explain
from pavecast.json_tables.schemas import job_description
from pavecast.tables.options import TableOptions

_LISTED = {"name", "version", "kind", "description", "synthetic"}
_SYSTEM_SUFFIX = descriptor_file("")
# A model's folder may come from anyone, so its report runs no script and is kept from the page's API key.
_REPORT_HEADERS = {
    "content-security-policy": "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:",
    "x-content-type-options": "nosniff",
}

Json = dict[str, Any]


def service_routes(endpoints: Endpoints, metrics: Metrics) -> list[HTTPRouteHandler]:
    """The app exists only once every model has predicted, so to answer at all is to be ready."""
    document = cache(lambda: orjson.dumps(openapi_document(endpoints)))

    @get(["/healthz", "/v2/health/live"], opt=OPEN)
    async def live() -> Json:
        return {"live": True}

    @get(["/readyz", "/v2/health/ready"], opt=OPEN)
    async def ready() -> Json:
        return {"ready": True}

    @get("/metrics", opt=OPEN, media_type="text/plain; version=0.0.4")
    async def exposition() -> bytes:
        return generate_latest(metrics)

    @get("/v2")
    async def server() -> Json:
        return {"name": "pavecast", "version": version_of("pavecast"), "extensions": ["binary_tensor_data"]}

    @get("/schema/openapi.json")
    async def schema() -> Response[bytes]:
        return Response(document(), media_type=JSON)

    return [live, ready, exposition, server, schema]


def model_routes(endpoints: Endpoints) -> list[HTTPRouteHandler]:
    # Read once, so that each stays that of the version served.
    reports = {name: file.read_bytes() for name, x in endpoints.bundles.items() if (file := x.report_file())}

    @get("/v1/models")
    async def listing() -> Json:
        models = endpoints.models.values()
        return {"models": [x.card.model_dump(include=_LISTED) | {"jobs": x.job_names} for x in models]}

    @get("/v1/models/{name:str}")
    async def card(name: FromPath[str], written_units: FromQuery[str] = "metric") -> Json:
        scores = (model := endpoints.model(name)).card.validation
        served = {job: endpoints.get(name, job) for job in model.job_names}
        jobs = {job: job_description(one.job, one.reader.fields.values()) for job, one in served.items()}
        described = model.card.model_dump(mode="json") | {"jobs": jobs, "has_report": name in reports}
        if TableOptions.of({"written_units": written_units}).written_units == "us":
            described["validation"] = {job: in_us_units(x).model_dump() for job, x in scores.items()}
        return described

    @get("/v1/models/{name:str}/report")
    async def report(name: FromPath[str]) -> Response[bytes]:
        if not (page := reports.get(endpoints.model(name).card.name)):
            raise UnknownModelError(f"{name} has no report; training writes one beside the model")
        return Response(page, media_type="text/html", headers=_REPORT_HEADERS)

    @get("/v1/models/{name:str}/fis/{surface:str}")
    async def fuzzy_system(name: FromPath[str], surface: FromPath[str]) -> Response[bytes]:
        files = endpoints.model(name).bundle.files
        if descriptor_file(surface) not in files:
            known = ", ".join(x.removesuffix(_SYSTEM_SUFFIX) for x in files if x.endswith(_SYSTEM_SUFFIX))
            raise UnknownModelError(f"{name} has no fuzzy system {quoted(surface)}; it has {known or 'none'}")
        return Response(files[descriptor_file(surface)], media_type=JSON)

    @post("/v1/models/{name:str}/rules", status_code=200, request_max_body_size=SMALL_BODY_BYTES)
    async def rules(name: FromPath[str], request: Request[Any, Any, Any]) -> Json:
        jobs = endpoints.model(name).job_names
        job = request.query_params.get("job", "forecast" if jobs == ("forecast",) else "iri")
        endpoint = endpoints.get(name, job[:40])
        asked = JsonBody(endpoint, Call(name, job), await request.body())
        if asked.options or job == "lanes":
            raise InputError("This route takes sections, and no options but ?job=iri or ?job=forecast")
        return {"model": endpoint.stamp, "explanations": explain(endpoint.job, asked.request().sections)}

    @get(v2.MODEL_PATHS)
    async def metadata(request: Request[Any, Any, Any]) -> Json:
        return v2.metadata(endpoints.model(**request.path_params), request.query_params.get("job", "")[:40])

    @get([f"{path}/ready" for path in v2.MODEL_PATHS])
    async def ready(request: Request[Any, Any, Any]) -> Json:
        return {"name": endpoints.model(**request.path_params).card.name, "ready": True}

    return [listing, card, report, fuzzy_system, rules, metadata, ready]
