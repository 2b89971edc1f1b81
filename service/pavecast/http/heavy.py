"""Runs large requests off the event loop, one at a time, so that their memory stays bounded."""

import asyncio
import multiprocessing
import os
import signal
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool

from pavecast.http.inference.answering import answer
from pavecast.http.inference.endpoints import Endpoints
from pavecast.http.inference.requests import Call
from pavecast.http.replies import HttpError, Reply
from pavecast.tables.formats import ARROW_FILE, ARROW_STREAM, CSV, PARQUET, TSV

# polars lets go of the interpreter's lock while it reads and writes these. A JSON parser holds it
# throughout, so a thread would stall the loop all the same; that work goes to a process.
_FORMATS_FOR_A_THREAD = (ARROW_STREAM, ARROW_FILE, PARQUET, CSV, TSV)

_endpoints_of_this_process: list[Endpoints] = []


class HeavyWork:
    def __init__(self, endpoints: Endpoints) -> None:
        self.turn = asyncio.Lock()
        self._endpoints = endpoints
        self._thread = ThreadPoolExecutor(1)
        self._process: ProcessPoolExecutor | None = None

    async def answer(self, call: Call) -> Reply:
        """Hold `turn` while this runs."""
        if call.sent in _FORMATS_FOR_A_THREAD and call.wanted in _FORMATS_FOR_A_THREAD:
            return await asyncio.wrap_future(self._thread.submit(answer, self._endpoints, call))
        if self._process is None:
            spawn = multiprocessing.get_context("spawn")
            self._process = ProcessPoolExecutor(1, spawn, _start_process, (self._endpoints,))
        try:
            return await asyncio.wrap_future(self._process.submit(_answer_here, call))
        except BrokenProcessPool:
            self._process = None
            raise HttpError(503, "The process for large requests ended, perhaps for want of memory") from None

    def close(self) -> None:
        for executor in (self._thread, self._process):
            if executor is not None:
                executor.shutdown(cancel_futures=True)


def _start_process(endpoints: Endpoints) -> None:
    _endpoints_of_this_process.append(endpoints)
    # A signal to the whole group must not cut off the request that the worker is still finishing.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _answer_here(call: Call) -> Reply:
    return answer(_endpoints_of_this_process[0], call)
