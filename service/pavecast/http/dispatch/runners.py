"""Runs files and large requests in a child process, which is ended if it grows too large or is not needed.

That one cap bounds the memory of every format, and of the answer. The child starts on first use.
"""

import asyncio
import multiprocessing
import pickle
import signal
import socket
from contextlib import suppress
from itertools import chain
from typing import Any, cast

import psutil
from litestar.exceptions import ServiceUnavailableException

from pavecast.errors import InputError, LimitError
from pavecast.http.dispatch import child
from pavecast.http.dispatch.admission import Capacity, Spool
from pavecast.http.inference.calls import Call
from pavecast.http.inference.endpoints import Endpoints
from pavecast.http.replies import Reply
from pavecast.http.settings import MEGABYTE
from pavecast.scratch import remove_scratch

_CHECK_EVERY_S, _WAIT_FOR_ABANDONED_WORK_S = 0.01, 0.3
_MOST_QUICK_MB, _MOST_QUICK_CPU_S = 260, 3
_ENDED = "The process for large requests ended, perhaps for want of memory"


class Runner:
    """One call at a time. A `quick` one gives up those that turn out to be large, so that none waits long."""

    def __init__(self, endpoints: Endpoints, capacity: Capacity, *, quick: bool) -> None:
        self._endpoints, self._capacity, self._quick, self._turn = endpoints, capacity, quick, asyncio.Lock()
        self._most_bytes = min(endpoints.settings.max_memory_mb, _MOST_QUICK_MB if quick else 1e9) * MEGABYTE
        self._child: Any = None

    async def run(self, call: Call, body: Spool, answer: Spool) -> Reply | None:
        """None is a call that took too much."""
        async with self._turn:
            if not self._quick:
                # Earlier answers may be piling up unread.
                self._capacity.require_room(body, 0)
            if self._child and self._child.is_alive():
                reply = await self._watched([(call, body.size)], body, answer)
                # Otherwise a new child tries, as what earlier calls left in memory must not count.
                if reply or self._quick:
                    return reply
            self._start()
            # It gets the bundles too, so that it serves the same versions whatever the disk now holds.
            served = self._endpoints.bundles, self._endpoints.settings
            return await self._watched([served, (call, body.size)], body, answer)

    def stop(self) -> None:
        process, self._child = self._child, None
        if process:
            process.kill()
            process.join()
            self._pipe.close()
            remove_scratch(process.pid)

    async def _watched(self, heads: list[object], body: Spool, answer: Spool) -> Reply | None:
        process, watching = self._child, asyncio.create_task(self._end_if_it_takes_too_much(self._child))
        exchange = asyncio.create_task(self._exchange(heads, body, answer))
        try:
            with suppress(EOFError, ConnectionError):
                return await asyncio.shield(exchange)
        finally:
            # Work whose client left gets a moment to finish, since starting a new child takes longer.
            if not exchange.done():
                await asyncio.wait([exchange], timeout=_WAIT_FOR_ABANDONED_WORK_S)
            was_ended = not watching.cancel() and watching.result()
            if exchange.cancel() or exchange.exception():
                await asyncio.wait([exchange])
                self.stop()
        if process.exitcode in (-signal.SIGABRT, -signal.SIGSEGV):
            raise InputError("The file cannot be read; it is probably damaged")
        if not was_ended:
            raise ServiceUnavailableException(_ENDED)
        return None

    async def _end_if_it_takes_too_much(self, process: Any) -> bool:
        await asyncio.sleep(_CHECK_EVERY_S)
        with suppress(psutil.Error):
            most_cpu_s = sum((usage := psutil.Process(process.pid)).cpu_times()[:2]) + _MOST_QUICK_CPU_S
            while usage.memory_info().rss <= self._most_bytes:
                if self._quick and sum(usage.cpu_times()[:2]) > most_cpu_s:
                    break
                await asyncio.sleep(_CHECK_EVERY_S)
            process.kill()
            process.join()
            return True
        return False

    async def _exchange(self, heads: list[object], body: Spool, answer: Spool) -> Reply | None:
        answer.clear()
        for piece in chain(map(pickle.dumps, heads), body):
            await asyncio.get_running_loop().sock_sendall(self._pipe, piece)
        while answer.size <= (most_mb := self._endpoints.settings.max_answer_mb) * MEGABYTE:
            is_last, size = child.HEAD.unpack(await self._received(child.HEAD.size))
            if is_last:
                return cast(Reply | None, pickle.loads(await self._received(size)))
            answer.write(await self._received(size))
        raise LimitError(f"The answer would be over {most_mb:,g} MB; split the request, or ask for Parquet")

    async def _received(self, size: int) -> bytearray:
        room = memoryview(content := bytearray(size))
        while room:
            if not (count := await asyncio.get_running_loop().sock_recv_into(self._pipe, room)):
                raise EOFError
            room = room[count:]
        return content

    def _start(self) -> None:
        self.stop()
        self._pipe, theirs = socket.socketpair()
        self._pipe.setblocking(False)
        with theirs:
            for end in (self._pipe, theirs):
                end.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, child.PIECE_BYTES)
            spawn = multiprocessing.get_context("spawn")
            process = spawn.Process(target=child.serve, args=(theirs, self._quick))
            process.start()
        self._child = process
