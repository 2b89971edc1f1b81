"""Puts the service together."""

from collections.abc import Iterator, Sequence
from typing import Any

from litestar import Litestar, Request, Response, asgi, post
from litestar.types import ASGIApp

from pavecast.http.descriptions.page import page_route
from pavecast.http.descriptions.routes import model_routes, service_routes
from pavecast.http.dispatch.predictor import Predictor
from pavecast.http.gateway.keys import key_guard
from pavecast.http.gateway.metrics import Metrics
from pavecast.http.gateway.tracking import tracked
from pavecast.http.inference.endpoints import Endpoints
from pavecast.http.inference.v2 import MODEL_PATHS
from pavecast.http.replies import refusal
from pavecast.model import JOB_NAMES, PLAN

# An Open Inference request names its job in the body.
_JOB_OF_ROUTE: dict[str, str | None] = {f"/v1/models/{{name:str}}/{job}": job for job in (*JOB_NAMES, PLAN)}
_JOB_OF_ROUTE |= {f"{path}/infer": None for path in MODEL_PATHS}


def create_app(endpoints: Endpoints, metrics: Metrics, keys: Sequence[str] = ()) -> ASGIApp:
    predictor = Predictor(endpoints, metrics)
    descriptions = [*service_routes(endpoints, metrics), *model_routes(endpoints), page_route()]
    app = Litestar(
        [*_prediction_routes(endpoints, predictor), *descriptions],
        guards=[key_guard(keys)] if keys else [],
        exception_handlers={Exception: _error_response},
        on_shutdown=[predictor.close],
        # The document is built from the loaded models, which Litestar's own knows nothing of.
        openapi_config=None,
        logging_config=None,
    )
    metrics.name_routes(route.path_format for route in app.routes if route.scope_type == "http")
    return tracked(app, metrics, access_log=endpoints.settings.access_log)


def _prediction_routes(endpoints: Endpoints, predictor: Predictor) -> Iterator[Any]:
    """A raw route takes no path parameters, so each model has its own. One more explains every other name."""
    for template, job in _JOB_OF_ROUTE.items():
        for name, model in endpoints.models.items():
            if job is None or (name, job) in endpoints.jobs:
                opt = {"route": template.replace(":str", ""), "model": name, "job": job}
                path = template.replace(":str", "").format(name=name, version=model.card.version)
                yield asgi(path, copy_scope=False, opt=opt)(predictor.predict)

    @post(list(_JOB_OF_ROUTE))
    async def unknown(request: Request[Any, Any, Any]) -> None:
        endpoints.model(**request.path_params).job(request.scope["path"].rpartition("/")[2])

    yield unknown


def _error_response(request: Request[Any, Any, Any], error: Exception) -> Response[bytes]:
    scope: Any = request.scope
    reply = refusal(error, scope["request_id"], open_inference=scope["path"].startswith("/v2"))
    return Response(reply.body, status_code=reply.status, media_type=reply.media_type, headers=reply.headers)
