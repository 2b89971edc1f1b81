"""Keeps a worker process running on each listener. uvicorn's own supervisor gives them all the same one."""

import multiprocessing
import signal
import socket
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from multiprocessing.process import BaseProcess

from pavecast.http.gateway.logs import log

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_CHECK_EVERY_S = 0.2

# It is given its place among the workers, and its listener.
Work = Callable[[int, socket.socket], None]


def supervise(work: Work, listeners: Sequence[socket.socket]) -> None:
    """Until a signal to stop. While a worker is being replaced, its connections wait on its listener."""
    stops: list[int] = []
    for number in STOP_SIGNALS:
        signal.signal(number, lambda caught, _: stops.append(caught))
    # A worker stops when this closes, as it does however this process ends. Windows has no SIGTERM to send.
    spawn, (lifeline, theirs) = multiprocessing.get_context("spawn"), socket.socketpair()
    workers: dict[int, BaseProcess] = {}
    while not stops:
        for place, listener in enumerate(listeners):
            if not stops and not (place in workers and workers[place].is_alive()):
                if place in workers:
                    log("warning", "replacing a worker", exit_code=workers[place].exitcode)
                workers[place] = spawn.Process(target=_run, args=(work, place, listener, theirs))
                workers[place].start()
        time.sleep(_CHECK_EVERY_S)
    # Once the workers have closed their copies of the listeners too, callers are refused and go elsewhere.
    for each in (*listeners, lifeline):
        each.close()
    for worker in workers.values():
        worker.join()


def _run(work: Work, place: int, listener: socket.socket, lifeline: socket.socket) -> None:
    def stop_with_the_supervisor() -> None:
        with suppress(OSError):
            lifeline.recv(1)
        signal.raise_signal(signal.SIGTERM)

    threading.Thread(target=stop_with_the_supervisor, daemon=True).start()
    work(place, listener)
