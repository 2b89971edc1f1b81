"""Runs files and large requests in a child process, which is ended if it grows too large or is not needed.

That one cap bounds the memory of every format, and of the answer. The child starts on first use.
"""

import asyncio
import multiprocessing
import os
import pickle
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil

from pavecast.errors import InputError, LimitError
from pavecast.http.dispatch import child
from pavecast.http.dispatch.admission import Admission
from pavecast.http.inference.endpoints import Endpoints
from pavecast.http.inference.requests import Call
from pavecast.http.replies import HttpError, Reply
from pavecast.http.settings import MEGABYTE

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
        self._turn, self._thread = asyncio.Lock(), ThreadPoolExecutor(1)
        self._is_new = True
        self._child: multiprocessing.process.BaseProcess | None = None

    async def answer(self, call: Call, admission: Admission) -> Reply | None:
        """The answer's body goes to `admission`. None is a call that took too much."""
        async with self._turn:
            if not self._quick:
                # Earlier answers may be piling up unread.
                admission.require_room(0)
            was_used = self._child is not None and self._child.is_alive()
            reply = await self._watched(call, admission)
            # What earlier calls left in memory must not count against this one.
            return reply or (await self._watched(call, admission) if was_used and not self._quick else None)

    def stop(self) -> None:
        process, self._child = self._child, None
        if process and process.pid:
            process.kill()
            process.join()
            child.remove_scratch(process.pid)

    async def _watched(self, call: Call, admission: Admission) -> Reply | None:
        if self._child is None or not self._child.is_alive():
            self._start()
        admission.answer.clear()
        exchange = asyncio.wrap_future(self._thread.submit(self._exchange, call, admission))
        process, first_cpu_s = self._child, None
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
        except (EOFError, OSError, pickle.UnpicklingError):
            assert process
            process.join(1)
            raise _why_it_ended(process.exitcode) from None
        finally:
            if not exchange.done() or exchange.exception():
                self.stop()
                await asyncio.gather(exchange, return_exceptions=True)

    def _exchange(self, call: Call, admission: Admission) -> Reply | None:
        if self._is_new:
            # So that it serves the same versions as its worker, whatever the disk now holds.
            pickle.dump((self._endpoints.bundles, self._settings), self._pipe)
            self._is_new = False
        pickle.dump((call, admission.body.size), self._pipe)
        self._pipe.writelines(admission.body)
        self._pipe.flush()
        while isinstance(message := pickle.load(self._pipe), bytes):
            admission.answer.write(message)
            if admission.answer.size > (most_mb := self._settings.max_answer_mb) * MEGABYTE:
                raise LimitError(
                    f"The answer would be over {most_mb:,g} MB; split the request, or ask for Parquet"
                )
        assert message is None or isinstance(message, Reply)
        return message

    def _start(self) -> None:
        self.stop()
        os.environ.update(_KEEP_FREED_MEMORY | os.environ)
        ours, theirs = socket.socketpair()
        with ours, theirs:
            self._pipe, self._is_new = child.pipe_of(ours), True
            arguments = theirs, self._quick
            self._child = multiprocessing.get_context("spawn").Process(target=child.serve, args=arguments)
            self._child.start()
        self._usage = psutil.Process(self._child.pid)


def _why_it_ended(exit_code: int | None) -> Exception:
    if exit_code == child.EXIT_CRASHED:
        return ChildProcessError()
    if exit_code in (-signal.SIGABRT, -signal.SIGSEGV):
        return InputError("The file cannot be read; it is probably damaged")
    return HttpError(503, "The process for large requests ended, perhaps for want of memory")
