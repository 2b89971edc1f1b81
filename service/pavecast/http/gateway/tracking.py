"""Wraps the whole app, so that every request gets an id, a count and a log line, routed or not."""

import itertools
import re
import secrets
from time import perf_counter
from typing import Any

from litestar.types import ASGIApp

from pavecast.http.gateway.logs import log
from pavecast.http.gateway.metrics import UNMATCHED, Metrics

REQUEST_ID = "request_id"
# The option by which a route with a fixed path gives its template.
ROUTE = "route"
# nginx's code for a client that left before its answer.
CLIENT_LEFT = 499
_SAFE_ID = re.compile(rb"[A-Za-z0-9._:=-]{1,128}")
_QUIET_ROUTES = {"/healthz", "/readyz", "/metrics", "/v2/health/live", "/v2/health/ready"}


class Gateway:
    def __init__(self, app: ASGIApp, metrics: Metrics, *, access_log: bool) -> None:
        self._app = app
        self._metrics = metrics
        self._access_log = access_log
        self._id_form = secrets.token_hex(6).encode() + b"-%x"
        self._numbers = itertools.count()

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started = perf_counter()
        if (method := scope["method"]) == "HEAD":
            # The app answers as for GET. The server still sees HEAD in its own scope, and drops the body.
            scope = scope | {"method": "GET"}
        headers = scope["header_map"] = dict(scope["headers"])
        request_id = headers.get(b"x-request-id")
        if request_id is None or not _SAFE_ID.fullmatch(request_id):
            request_id = self._id_form % next(self._numbers)
        scope[REQUEST_ID] = request_id.decode()
        status = CLIENT_LEFT

        def send_with_id(message: Any) -> Any:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message["headers"], (b"x-request-id", request_id)]
            return send(message)

        try:
            return await self._app(scope, receive, send_with_id)
        finally:
            seconds = perf_counter() - started
            handler = scope.get("route_handler")
            route = (handler.opt.get(ROUTE) or scope["path_template"]) if handler else UNMATCHED
            self._metrics.count_request(route, status, seconds)
            if self._access_log and (status != 200 or route not in _QUIET_ROUTES):
                log(
                    "info",
                    "request",
                    request_id=scope[REQUEST_ID],
                    method=method,
                    route=route,
                    model=scope.get("model"),
                    status=status,
                    duration_ms=round(seconds * 1000, 3),
                )
