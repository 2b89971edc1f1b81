"""The process that answers a runner's calls. It sends each answer's body in pieces, then its `Reply`."""

import io
import multiprocessing
import os
import pickle
import signal
import socket
import struct
import threading
from contextlib import suppress
from typing import Any, BinaryIO

from pavecast.http.inference.calls import COMPRESSIONS, Call
from pavecast.http.inference.decoding import decode
from pavecast.http.inference.endpoints import Endpoints
from pavecast.http.replies import Reply
from pavecast.http.settings import MEGABYTE
from pavecast.scratch import remove_scratch

PIECE_BYTES = 1 << 20
# Before each message to the worker: whether it is the last, which is pickled, and its length.
HEAD = struct.Struct("<?I")
# In plain result rows, about half a second's worth.
_MOST_QUICK_WORK = 100_000


def keep_freed_memory() -> None:
    """glibc gives freed memory back, and faulting it in again is slow. It keeps twice its largest free."""
    bytes(24 * MEGABYTE)


def serve(connection: socket.socket, quick: bool) -> None:
    # A signal to the whole group must not cut off a request that the worker is still finishing.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    threading.Thread(target=_end_with_the_worker, daemon=True).start()
    keep_freed_memory()
    if quick:
        # Waking polars' other threads takes longer than a small table does.
        os.environ["POLARS_MAX_THREADS"] = "1"
    with suppress(EOFError, ConnectionError):
        endpoints = Endpoints(*pickle.load(pipe := connection.makefile("rwb")))
        while True:
            call, size = pickle.load(pipe)
            with io.BufferedWriter(_Pieces(pipe), PIECE_BYTES // 4) as out:
                last = pickle.dumps(_answer(endpoints, call, [pipe.read(size)], out, quick))
            pipe.writelines([HEAD.pack(True, len(last)), last])
            pipe.flush()


def _answer(endpoints: Endpoints, call: Call, sent: list[bytes], out: BinaryIO, quick: bool) -> Reply | None:
    """None if it is too much for this process. The body is taken out of `sent`, so that it can be freed."""
    try:
        if call.compression in COMPRESSIONS:
            limits = endpoints.settings.table_limits
            sent.append(call.unpacked(sent.pop(), limits.unpacked_bytes))
            limits.check_bytes(len(sent[0]))
        request = decode(endpoints, call, sent.pop())
        return None if quick and request.work > _MOST_QUICK_WORK else request.answer_into(out)
    except MemoryError:
        return None
    except Exception as error:
        return call.refusal(error)


class _Pieces(io.RawIOBase):
    def __init__(self, pipe: Any) -> None:
        self._pipe, self._size = pipe, 0

    def writable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._size

    def write(self, content: Any) -> int:
        piece = memoryview(content)[:PIECE_BYTES]
        self._pipe.writelines([HEAD.pack(False, len(piece)), piece])
        self._size += len(piece)
        return len(piece)


def _end_with_the_worker() -> None:
    if worker := multiprocessing.parent_process():
        worker.join()
        remove_scratch(os.getpid())
        os._exit(0)
