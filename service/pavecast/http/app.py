"""Puts the service together."""

from collections.abc import Iterator, Sequence
from typing import Any

from litestar import Litestar, Request, Response, asgi, post
from litestar.connection import ASGIConnection
from litestar.exceptions import HTTPException
from litestar.handlers import ASGIRouteHandler, BaseRouteHandler, HTTPRouteHandler
from litestar.routes import HTTPRoute
from litestar.types import Guard, Receive, Scope, Send

from pavecast.bundles.card import Card
from pavecast.errors import PavecastError
from pavecast.http.descriptions.page import page_routes
from pavecast.http.descriptions.routes import model_routes, open_inference_routes, probe_routes
from pavecast.http.dispatch.predictor import Predictor
from pavecast.http.gateway.keys import KeyCheck
from pavecast.http.gateway.logs import failure, log
from pavecast.http.gateway.metrics import Metrics
from pavecast.http.gateway.tracking import REQUEST_ID, ROUTE, Gateway
from pavecast.http.inference.endpoints import Endpoints
from pavecast.http.replies import HttpError, refusal
from pavecast.model import JOB_NAMES, PLAN

# An Open Inference request names its job in the body.
_JOB_OF_ROUTE = {f"/v1/models/{{name}}/{job}": job for job in (*JOB_NAMES, PLAN)} | {
    "/v2/models/{name}/infer": None,
    "/v2/models/{name}/versions/{version}/infer": None,
}


def create_app(endpoints: Endpoints, metrics: Metrics, keys: Sequence[str] = ()) -> Gateway:
    predictor = Predictor(endpoints, metrics)
    app = Litestar(
        [
            *(
                route
                for template, job in _JOB_OF_ROUTE.items()
                for route in _prediction_routes(predictor, endpoints, template, job)
            ),
            *model_routes(endpoints),
            *open_inference_routes(endpoints),
            *probe_routes(metrics),
            *page_routes(),
        ],
        guards=[_key_guard(KeyCheck(keys))] if keys else [],
        exception_handlers={Exception: _error_response},
        on_shutdown=[predictor.close],
        # The document is built from the loaded models, which Litestar's own knows nothing of.
        openapi_config=None,
        logging_config=None,
    )
    metrics.name_routes(route.path_format for route in app.routes if isinstance(route, HTTPRoute))
    return Gateway(app, metrics, access_log=endpoints.settings.access_log)


def _prediction_routes(
    predictor: Predictor, endpoints: Endpoints, template: str, job: str | None
) -> Iterator[ASGIRouteHandler | HTTPRouteHandler]:
    """A fixed path for each model that has the job, and one route that explains every other name."""

    def fixed_route(card: Card) -> ASGIRouteHandler:
        @asgi(template.format(name=card.name, version=card.version), copy_scope=False, opt={ROUTE: template})
        async def predict(scope: Scope, receive: Receive, send: Send) -> None:
            await predictor(card.name, job, scope, receive, send)

        return predict

    @post(template.replace("}", ":str}"))
    async def unknown(request: Request[Any, Any, Any]) -> None:
        endpoints.model(**request.path_params).job(job or "")

    yield from (
        fixed_route(model.card)
        for name, model in endpoints.models.items()
        if job is None or (name, job) in endpoints.jobs
    )
    yield unknown


def _key_guard(check: KeyCheck) -> Guard:
    async def guard(connection: ASGIConnection[Any, Any, Any, Any], handler: BaseRouteHandler) -> None:
        if not handler.opt.get("open"):
            check.require(dict(connection.scope["headers"]))

    return guard


def _error_response(request: Request[Any, Any, Any], error: Exception) -> Response[bytes]:
    if isinstance(error, HTTPException) and error.status_code < 500:
        headers = tuple((name.encode(), value.encode()) for name, value in (error.headers or {}).items())
        error = HttpError(error.status_code, error.detail, headers)
    elif not isinstance(error, PavecastError):
        request_id = request.scope.get(REQUEST_ID)
        log("error", "failed", request_id=request_id, **failure(error))
        error = HttpError(500, f"The service failed; its log has the details under {request_id}")
    reply = refusal(error, open_inference=request.scope["path"].startswith("/v2"))
    return Response(
        reply.body,
        status_code=reply.status,
        media_type=reply.media_type,
        headers={name.decode(): value.decode() for name, value in reply.headers},
    )
