"""Opens the port, and runs the app on it under uvicorn."""

import logging
import multiprocessing
import os
import pickle
import signal
import socket
import sys
from functools import partial
from typing import Any

import uvicorn

from pavecast.bundles.catalog import served_bundles
from pavecast.errors import InputError
from pavecast.http.app import create_app
from pavecast.http.dispatch.child import keep_freed_memory
from pavecast.http.gateway.keys import configured_keys
from pavecast.http.gateway.logs import JsonHandler, log
from pavecast.http.gateway.metrics import Metrics, count_of_numbers
from pavecast.http.inference.endpoints import Endpoints
from pavecast.http.server.connections import WatchedConnection
from pavecast.http.server.workers import STOP_SIGNALS, supervise
from pavecast.http.settings import Settings

# Under the pod's grace period, less its preStop wait.
_LONGEST_SHUTDOWN_S = 45


def serve(settings: Settings) -> None:
    """Refuse bad keys and bundles, and see every model predict, before the port opens."""
    keys = configured_keys(settings)
    bundles = served_bundles(settings.models, shipped=settings.shipped_models)
    endpoints = Endpoints(bundles, settings)
    listeners = _listeners(settings)
    host = f"[{settings.host}]" if ":" in settings.host else settings.host
    url = f"http://{host}:{listeners[0].getsockname()[1]}"
    log("info", "serving", url=url, models={x: bundles[x].card.version for x in bundles}, api_keys=len(keys))
    if settings.workers == 1:
        return _run(endpoints, Metrics(endpoints), keys, listeners[0])
    # Each worker has a core, and polars would start a thread in each for every core.
    os.environ.setdefault("POLARS_MAX_THREADS", "1")
    # Sent down a worker's start-up pipe, the bundles would block this process if that one died early.
    shared: Any = multiprocessing.RawArray("c", len(pickled := pickle.dumps((bundles, settings))))
    shared.raw, counts = pickled, multiprocessing.RawArray("d", count_of_numbers(endpoints))
    return supervise(partial(_work, shared, counts, keys), listeners)


def _work(shared: Any, counts: Any, keys: list[str], place: int, listener: socket.socket) -> None:
    """A worker serves the versions that were loaded at the start, whatever the disk now holds."""
    endpoints = Endpoints(*pickle.loads(shared.raw))
    _run(endpoints, Metrics(endpoints, counts, place), keys, listener)


def _run(endpoints: Endpoints, metrics: Metrics, keys: list[str], listener: socket.socket) -> None:
    keep_freed_memory()
    logging.basicConfig(handlers=[JsonHandler()], level=logging.WARNING)
    config = uvicorn.Config(
        create_app(endpoints, metrics, keys),
        # On Windows, this picks the event loop that can share a socket, and shares it.
        workers=endpoints.settings.workers,
        http=WatchedConnection,
        ws="none",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=endpoints.settings.client_timeout_s,  # type: ignore[arg-type]
        timeout_lame_duck=endpoints.settings.drain_s,
        timeout_graceful_shutdown=_LONGEST_SHUTDOWN_S,
    )
    server = uvicorn.Server(config)
    # uvicorn raises the signal again once it has drained; a clean stop should exit with 0.
    for number in STOP_SIGNALS:
        signal.signal(number, server.handle_exit)
    server.run([listener])


def _listeners(settings: Settings) -> list[socket.socket]:
    """One for each worker. Linux spreads connections over them; on a shared one, a worker can take all."""
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    listen = partial(socket.create_server, family=family, backlog=2048)
    try:
        # Without `reuse_port`, this also finds out whether another service has the port.
        first = listen((settings.host, settings.port))
        if settings.workers == 1 or sys.platform != "linux":
            return [first] * settings.workers
        with first:
            address = first.getsockname()
        return [listen(address, reuse_port=True) for _ in range(settings.workers)]
    except OSError as error:
        where = f"{settings.host}, port {settings.port}"
        raise InputError(f"Cannot listen on {where}: {error.strerror}") from None
