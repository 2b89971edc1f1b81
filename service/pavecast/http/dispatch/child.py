"""The process that answers a runner's calls. It sends each answer in pieces, then its `Reply`."""

import errno
import gc
import io
import multiprocessing
import os
import pickle
import shutil
import signal
import socket
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO, cast

from pavecast.errors import PavecastError
from pavecast.http.gateway.logs import failure, log
from pavecast.http.inference.answering import read, unpack
from pavecast.http.inference.endpoints import Endpoints
from pavecast.http.inference.requests import Call
from pavecast.http.replies import Reply, no_scratch_room, refusal
from pavecast.tables.formats import XLSX

EXIT_CRASHED = 70
_PIECE_BYTES = 1 << 20
# In plain result rows, about half a second's worth. A workbook takes far longer to write than the rest.
_MOST_QUICK_WORK, _WORK_OF_A_WORKBOOK = 100_000, 50


def pipe_of(connection: socket.socket) -> BinaryIO:
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _PIECE_BYTES)
    return cast(BinaryIO, connection.makefile("rwb"))


def serve(connection: socket.socket, quick: bool) -> None:
    # A signal to the whole group must not cut off a request that the worker is still finishing.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    threading.Thread(target=_end_with_the_worker, daemon=True).start()
    # Parsed JSON has no cycles, and searching a million rows for them would double the time.
    gc.set_threshold(1_000_000)
    if quick:
        # Waking polars' other threads takes longer than a small table does.
        os.environ["POLARS_MAX_THREADS"] = "1"
    with suppress(EOFError, ConnectionError):
        endpoints = Endpoints(*pickle.load(pipe := pipe_of(connection)))
        while True:
            call, size = pickle.load(pipe)
            call.body = pipe.read(size)
            with _scratch_folder(), io.BufferedWriter(_Pieces(pipe), _PIECE_BYTES // 4) as out:
                reply = _answer(endpoints, call, out, quick)
            pickle.dump(reply, pipe)
            pipe.flush()


def remove_scratch(pid: int) -> None:
    with suppress(OSError):
        folder = Path(tempfile.gettempdir())
        for path in (
            [folder]
            if pid == os.getpid() and _prefix(pid) in folder.name
            else folder.glob(f"{_prefix(pid)}*")
        ):
            shutil.rmtree(path, ignore_errors=True)


def _answer(endpoints: Endpoints, call: Call, out: BinaryIO, quick: bool) -> Reply | None:
    try:
        limits = endpoints.settings.table_limits
        if not unpack(call, limits.unpacked_bytes):
            limits.check_bytes(limits.unpacked_bytes + 1)
        request = read(endpoints, call)
        if quick and request.work * (_WORK_OF_A_WORKBOOK if call.wanted == XLSX else 1) > _MOST_QUICK_WORK:
            return None
        return request.answer_into(out)
    except MemoryError:
        return None
    except Exception as error:
        is_full = isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        if is_full or isinstance(error, PavecastError):
            reason = error if isinstance(error, PavecastError) else no_scratch_room()
            return refusal(reason, open_inference=call.job is None)
        log("error", "failed in the process for large requests", **failure(error))
        sys.exit(EXIT_CRASHED)


class _Pieces(io.RawIOBase):
    def __init__(self, pipe: BinaryIO) -> None:
        self._pipe, self._size = pipe, 0

    def writable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._size

    def write(self, content: Any) -> int:
        piece = memoryview(content)[:_PIECE_BYTES].toreadonly()
        pickle.dump(pickle.PickleBuffer(piece), self._pipe, protocol=5)
        self._size += len(piece)
        return len(piece)


def _prefix(pid: int) -> str:
    return f"pavecast-{pid}-"


@contextmanager
def _scratch_folder() -> Iterator[None]:
    """Libraries put their files there, where the worker can find them if it ends this process."""
    with ExitStack() as stack:
        with suppress(OSError):
            tempfile.tempdir = stack.enter_context(tempfile.TemporaryDirectory(prefix=_prefix(os.getpid())))
            stack.callback(setattr, tempfile, "tempdir", str(Path(tempfile.tempdir).parent))
        yield


def _end_with_the_worker() -> None:
    if worker := multiprocessing.parent_process():
        worker.join()
        remove_scratch(os.getpid())
        os._exit(0)
