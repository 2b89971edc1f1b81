"""Runs large requests off the event loop, one at a time, so that their memory stays bounded."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

from pavecast.http.child import Child
from pavecast.http.inference.answering import answer
from pavecast.http.inference.endpoints import Endpoints
from pavecast.http.inference.requests import Call
from pavecast.http.replies import Reply


class HeavyWork:
    def __init__(self, endpoints: Endpoints) -> None:
        self.turn = asyncio.Lock()
        self._endpoints = endpoints
        self._thread = ThreadPoolExecutor(1)
        self._child = Child(endpoints)

    async def answer(self, call: Call, *, holds_the_lock: bool) -> Reply:
        """Hold `turn` while this runs. On a thread, work that `holds_the_lock` would stall the loop."""
        if holds_the_lock:
            return await asyncio.wrap_future(self._thread.submit(self._child.answer, call))
        return await asyncio.wrap_future(self._thread.submit(answer, self._endpoints, call))

    def close(self) -> None:
        self._child.stop()
        self._thread.shutdown()
