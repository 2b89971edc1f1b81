"""Runs files and large requests in a child process, which is ended if it grows too large or is not needed.

That one cap bounds the memory of every format, and of the answer. The child starts on first use.
"""

import asyncio
import multiprocessing
import os
import pickle
import signal
import socket
from contextlib import suppress
from itertools import chain
from typing import cast

import psutil

from pavecast.errors import InputError, LimitError
from pavecast.http.dispatch import child
from pavecast.http.dispatch.admission import Admission
from pavecast.http.inference.calls import Call
from pavecast.http.inference.endpoints import Endpoints
from pavecast.http.replies import HttpError, Reply
from pavecast.http.settings import MEGABYTE
from pavecast.scratch import remove_scratch

_CHECK_EVERY_S = 0.01
# Work whose client left gets this long to finish, since starting a new child takes longer.
_WAIT_FOR_ABANDONED_WORK_S = 0.3
_MOST_QUICK_MB, _MOST_QUICK_CPU_S = 260, 3
# glibc otherwise gives each large array back, and faulting it in again costs about as much as predicting.
_KEEP_FREED_MEMORY = {"MALLOC_TRIM_THRESHOLD_": str(64 << 20), "MALLOC_MMAP_THRESHOLD_": str(16 << 20)}


class Runner:
    """One call at a time. A `quick` one gives up those that turn out to be large, so that none waits long."""

    def __init__(self, endpoints: Endpoints, *, quick: bool) -> None:
        self._endpoints, self._settings, self._quick = endpoints, endpoints.settings, quick
        self._most_bytes = min(self._settings.max_memory_mb, _MOST_QUICK_MB if quick else 1e9) * MEGABYTE
        self._turn = asyncio.Lock()
        self._child: multiprocessing.process.BaseProcess | None = None

    async def answer(self, call: Call, admission: Admission) -> Reply | None:
        """The answer's body goes to `admission`. None is a call that took too much."""
        async with self._turn:
            if not self._quick:
                # Earlier answers may be piling up unread.
                admission.require_room(0)
            was_used = self._child is not None and self._child.is_alive()
            reply = await self._watched(call, admission, is_new=not was_used)
            # What earlier calls left in memory must not count against this one.
            if reply is None and was_used and not self._quick:
                return await self._watched(call, admission, is_new=True)
            return reply

    def stop(self) -> None:
        process, self._child = self._child, None
        if process and process.pid:
            process.kill()
            process.join()
            self._pipe.close()
            remove_scratch(process.pid)

    async def _watched(self, call: Call, admission: Admission, *, is_new: bool) -> Reply | None:
        if is_new:
            self._start()
        admission.answer.clear()
        exchange, first_cpu_s = asyncio.ensure_future(self._exchange(call, admission, is_new)), None
        try:
            while (await asyncio.wait([exchange], timeout=_CHECK_EVERY_S))[1]:
                with suppress(psutil.Error):
                    cpu_s = sum(self._usage.cpu_times()[:2])
                    first_cpu_s = first_cpu_s or cpu_s
                    is_slow = self._quick and cpu_s > first_cpu_s + _MOST_QUICK_CPU_S
                    if is_slow or self._usage.memory_info().rss > self._most_bytes:
                        return None
            return exchange.result()
        except asyncio.CancelledError:
            await asyncio.wait([exchange], timeout=_WAIT_FOR_ABANDONED_WORK_S)
            raise
        except (EOFError, OSError):
            raise self._why_it_ended() from None
        finally:
            if exchange.cancel() or exchange.exception():
                await asyncio.wait([exchange])
                self.stop()

    async def _exchange(self, call: Call, admission: Admission, is_new: bool) -> Reply | None:
        # A new child gets the bundles too, so that it serves the same versions whatever the disk now holds.
        heads = [*[(self._endpoints.bundles, self._settings)] * is_new, (call, admission.body.size)]
        for piece in chain(map(pickle.dumps, heads), admission.body):
            await asyncio.get_running_loop().sock_sendall(self._pipe, piece)
        while True:
            is_last, size = child.HEAD.unpack(await self._received(child.HEAD.size))
            if is_last:
                return cast(Reply | None, pickle.loads(await self._received(size)))
            admission.answer.write(await self._received(size))
            if admission.answer.size > (most_mb := self._settings.max_answer_mb) * MEGABYTE:
                raise LimitError(
                    f"The answer would be over {most_mb:,g} MB; split the request, or ask for Parquet"
                )

    async def _received(self, size: int) -> bytearray:
        room = memoryview(content := bytearray(size))
        while room:
            if not (count := await asyncio.get_running_loop().sock_recv_into(self._pipe, room)):
                raise EOFError
            room = room[count:]
        return content

    def _start(self) -> None:
        self.stop()
        os.environ.update(_KEEP_FREED_MEMORY | os.environ)
        self._pipe, theirs = socket.socketpair()
        self._pipe.setblocking(False)
        with theirs:
            for end in (self._pipe, theirs):
                end.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, child.PIECE_BYTES)
            spawn = multiprocessing.get_context("spawn")
            self._child = spawn.Process(target=child.serve, args=(theirs, self._quick))
            self._child.start()
        self._usage = psutil.Process(self._child.pid)

    def _why_it_ended(self) -> Exception:
        assert self._child
        self._child.join(1)
        if self._child.exitcode == child.EXIT_CRASHED:
            return ChildProcessError()
        if self._child.exitcode in (-signal.SIGABRT, -signal.SIGSEGV):
            return InputError("The file cannot be read; it is probably damaged")
        return HttpError(503, "The process for large requests ended, perhaps for want of memory")
