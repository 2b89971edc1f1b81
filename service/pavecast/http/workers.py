"""Keeps a worker process running on each listener. uvicorn's own supervisor gives them all the same one."""

import multiprocessing
import signal
import socket
import threading
import time
from collections.abc import Callable, Sequence
from multiprocessing.process import BaseProcess

from pavecast.http.logs import log

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_CHECK_EVERY_S = 0.2

Work = Callable[[socket.socket], None]


def supervise(work: Work, listeners: Sequence[socket.socket]) -> None:
    """Until a signal to stop. While a worker is being replaced, its connections wait on its listener."""
    stops: list[int] = []
    for number in STOP_SIGNALS:
        signal.signal(number, lambda caught, _: stops.append(caught))
    workers = [_started(work, listener) for listener in listeners]
    while not stops:
        for place, worker in enumerate(workers):
            if not worker.is_alive() and not stops:
                log("warning", "replacing a worker", exit_code=worker.exitcode)
                workers[place] = _started(work, listeners[place])
        time.sleep(_CHECK_EVERY_S)
    for worker, listener in zip(workers, listeners, strict=True):
        # Once the worker has closed its copy too, callers are refused and can go elsewhere.
        listener.close()
        worker.terminate()
    for worker in workers:
        worker.join()


def _started(work: Work, listener: socket.socket) -> BaseProcess:
    worker = multiprocessing.get_context("spawn").Process(target=_run, args=(work, listener))
    worker.start()
    return worker


def _run(work: Work, listener: socket.socket) -> None:
    threading.Thread(target=_stop_with_the_supervisor, daemon=True).start()
    work(listener)


def _stop_with_the_supervisor() -> None:
    if supervisor := multiprocessing.parent_process():
        supervisor.join()
        signal.raise_signal(signal.SIGTERM)
