"""Wraps the whole app, so that every request gets an id, a count and a log line, routed or not."""

import itertools
import re
import secrets
from time import perf_counter
from typing import Any

from litestar.types import ASGIApp

from pavecast.http.gateway.logs import log
from pavecast.http.gateway.metrics import UNMATCHED, Metrics

PROBE_PATHS = ("/healthz", "/readyz", "/v2/health/live", "/v2/health/ready", "/metrics")
# nginx's code for a client that left before its answer.
_CLIENT_LEFT = 499
_SAFE_ID = re.compile(rb"[A-Za-z0-9._:=-]{1,128}")


def tracked(app: ASGIApp, metrics: Metrics, *, access_log: bool) -> ASGIApp:
    """It adds `header_map` and `request_id` to the scope. A route may name its `route` and `model`."""
    id_form, numbers = secrets.token_hex(6).encode() + b"-%x", itertools.count()

    async def serve(scope: Any, receive: Any, send: Any) -> None:
        if scope["type"] != "http":
            return await app(scope, receive, send)
        started, status = perf_counter(), _CLIENT_LEFT
        if (method := scope["method"]) == "HEAD":
            # The app answers as for GET. The server still sees HEAD in its own scope, and drops the body.
            scope = scope | {"method": "GET"}
        headers = scope["header_map"] = dict(scope["headers"])
        if not ((request_id := headers.get(b"x-request-id")) and _SAFE_ID.fullmatch(request_id)):
            request_id = id_form % next(numbers)
        scope["request_id"] = request_id.decode()

        def send_with_id(message: Any) -> Any:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message["headers"], (b"x-request-id", request_id)]
            return send(message)

        try:
            return await app(scope, receive, send_with_id)
        finally:
            named, seconds = getattr(scope.get("route_handler"), "opt", {}), perf_counter() - started
            route = named.get("route") or scope.get("path_template", UNMATCHED)
            metrics.count_request(route, status, seconds)
            if access_log and (status != 200 or route not in PROBE_PATHS):
                asked = {"request_id": scope["request_id"], "method": method, "route": route}
                answered = {"model": named.get("model"), "status": status}
                log("info", "request", **asked, **answered, duration_ms=round(seconds * 1000, 3))

    return serve
