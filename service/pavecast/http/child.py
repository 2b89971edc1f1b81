"""A process that answers calls for its worker. It starts on first use, and again if it ends."""

import gc
import multiprocessing
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess

import numpy as np

from pavecast.http.allocator import keep_freed_memory
from pavecast.http.inference.answering import answer
from pavecast.http.inference.endpoints import Endpoints
from pavecast.http.inference.requests import Call
from pavecast.http.logs import failure, log
from pavecast.http.replies import HttpError, Reply

# A whole answer, pickled, would be held twice on each side, and unpickling it would stall the worker's loop.
_PIECE_BYTES = 1 << 18
_EXIT_CRASHED = 70


class Child:
    def __init__(self, endpoints: Endpoints) -> None:
        # Kept, since a starting process must still find it in memory.
        self._loader = cache(endpoints.loader)
        self._running: tuple[BaseProcess, Connection] | None = None

    def answer(self, call: Call) -> Reply:
        """This blocks, and takes one call at a time."""
        if self._running and not self._running[0].is_alive():
            self.stop()
        process, pipe = self._running = self._running or self._start()
        try:
            pipe.send(call)
            reply: Reply = pipe.recv()
            size = pipe.recv()
            reply.body = np.empty(size, np.uint8).data
            for start in range(0, size, _PIECE_BYTES):
                pipe.recv_bytes_into(reply.body, start)
        except (EOFError, OSError):
            process.join(1)
            self.stop()
            if process.exitcode == _EXIT_CRASHED:
                raise ChildProcessError from None
            raise HttpError(503, "The process for large requests ended, perhaps for want of memory") from None
        return reply

    def stop(self) -> None:
        running, self._running = self._running, None
        if running:
            running[0].kill()
            running[0].join()

    def _start(self) -> tuple[BaseProcess, Connection]:
        spawn = multiprocessing.get_context("spawn")
        ours, theirs = spawn.Pipe()
        with theirs:
            process = spawn.Process(target=_serve, args=(self._loader(), theirs))
            process.start()
        return process, ours


def _serve(load: Callable[[], Endpoints], pipe: Connection) -> None:
    """Until the worker's end of the pipe closes, as it does however the worker ends."""
    # A signal to the whole group must not cut off a request that the worker is still finishing.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    # Parsed JSON has no cycles, and searching a million rows for them would double the time.
    gc.set_threshold(1_000_000)
    keep_freed_memory()
    endpoints = load()
    with suppress(EOFError, ConnectionError):
        while True:
            _answer_one(endpoints, pipe)


def _answer_one(endpoints: Endpoints, pipe: Connection) -> None:
    call = pipe.recv()
    try:
        reply = answer(endpoints, call)
    except Exception as error:
        log("error", "failed in the process for large requests", **failure(error))
        sys.exit(_EXIT_CRASHED)
    body, reply.body = memoryview(reply.body), b""
    pipe.send(reply)
    pipe.send(len(body))
    for start in range(0, len(body), _PIECE_BYTES):
        pipe.send_bytes(body[start : start + _PIECE_BYTES])
