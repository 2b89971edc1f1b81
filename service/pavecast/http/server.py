"""Runs the app under uvicorn."""

import os
import signal
import socket
import tempfile
from collections.abc import Callable
from functools import partial

import uvicorn
from uvicorn.supervisors import Multiprocess

from pavecast.bundles.catalog import served_bundles
from pavecast.errors import InputError
from pavecast.http.access import configured_keys
from pavecast.http.app import create_app
from pavecast.http.connections import WatchedConnection
from pavecast.http.gateway import Gateway
from pavecast.http.inference.endpoints import Endpoints
from pavecast.http.logs import LIBRARY_LOGGING, log
from pavecast.http.metrics import SHARED_FOLDER_VARIABLE
from pavecast.http.settings import Settings

# Under the pod's grace period, less its preStop wait.
_LONGEST_SHUTDOWN_S = 45


def serve(settings: Settings) -> None:
    """Refuse bad keys and bundles, and see every model predict, before the port opens."""
    keys = configured_keys(settings)
    bundles = served_bundles(settings.models, shipped=settings.shipped_models)
    endpoints = Endpoints(bundles, settings)
    config = uvicorn.Config(
        partial(_app, (lambda: endpoints) if settings.workers == 1 else endpoints.loader(), keys),
        factory=True,
        interface="asgi3",
        workers=settings.workers,
        http=WatchedConnection,
        ws="none",
        log_config=LIBRARY_LOGGING,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=settings.client_timeout_s,  # type: ignore[arg-type]
        timeout_lame_duck=settings.drain_s,
        timeout_graceful_shutdown=_LONGEST_SHUTDOWN_S,
        timeout_worker_healthcheck=30,
    )
    listener = _listen(settings)
    host = f"[{settings.host}]" if ":" in settings.host else settings.host
    log(
        "info",
        "serving",
        url=f"http://{host}:{listener.getsockname()[1]}",
        models={name: bundle.card.version for name, bundle in bundles.items()},
        api_keys=len(keys),
    )
    if settings.workers == 1:
        # uvicorn raises the signal again once it has drained; a clean stop should exit with 0.
        server = uvicorn.Server(config)
        signal.signal(signal.SIGTERM, server.handle_exit)
        server.run([listener])
        return
    with tempfile.TemporaryDirectory(prefix="pavecast-metrics-") as folder:
        os.environ[SHARED_FOLDER_VARIABLE] = folder
        Multiprocess(config, [listener]).run()


def _app(load: Callable[[], Endpoints], keys: list[str]) -> Gateway:
    return create_app(load(), keys)


def _listen(settings: Settings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        listener = socket.create_server((settings.host, settings.port), family=family, backlog=2048)
    except OSError as error:
        raise InputError(
            f"Cannot listen on {settings.host}, port {settings.port}: {error.strerror}"
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
