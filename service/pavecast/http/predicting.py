"""The prediction routes. They are raw ASGI, as Litestar's request objects cost more than a prediction."""

import asyncio
from collections.abc import Awaitable
from typing import Any

from pavecast.errors import PavecastError
from pavecast.http import media
from pavecast.http.admission import Admission, Capacity, ClientLeftError
from pavecast.http.heavy import HeavyWork
from pavecast.http.inference.answering import read
from pavecast.http.inference.endpoints import Endpoints
from pavecast.http.inference.requests import SMALL_BODY_BYTES, Call
from pavecast.http.inference.v1 import JsonRequest
from pavecast.http.inference.v2 import JSON_LENGTH_HEADER, TensorRequest
from pavecast.http.metrics import Metrics
from pavecast.http.replies import HttpError, Reply, refusal
from pavecast.http.settings import MEGABYTE
from pavecast.http.sharing import SharedCalls
from pavecast.tables.formats import ARROW_FILE, ARROW_STREAM, CSV, PARQUET, TSV

# A few milliseconds' worth.
_MOST_WORK_ON_THE_LOOP = 4000
# A small workbook can be slow too, so each waiting request counts for this much, which bounds the queue.
_LEAST_HELD_BYTES = 4 * MEGABYTE
_PIECE_BYTES = 1 << 20
# polars lets go of the interpreter's lock while it reads and writes these. A JSON parser never does.
_POLARS_FORMATS = (ARROW_STREAM, ARROW_FILE, PARQUET, CSV, TSV)


class Predictor:
    def __init__(self, endpoints: Endpoints, metrics: Metrics) -> None:
        self._endpoints = endpoints
        self._metrics = metrics
        self._capacity = Capacity(endpoints.settings)
        self._shared = SharedCalls()
        self.heavy = HeavyWork(endpoints)

    async def __call__(self, model: str, job: str | None, scope: Any, receive: Any, send: Any) -> None:
        """Answer one request for `job`, or an Open Inference request if that is None."""
        scope["model"], admission = model, None
        try:
            try:
                call = _call(model, job, scope)
                admission = Admission(self._capacity)
                call.body = await admission.read_body(scope["header_map"], receive)
                answered = self._answer(call, admission, receive)
                reply = answered if isinstance(answered, Reply) else await answered
            except PavecastError as error:
                reply = refusal(error, open_inference=job is None)
            if reply.tally:
                self._metrics.count_rows(reply.tally)
            await _send(reply, send)
        except ClientLeftError:
            pass
        finally:
            if admission:
                admission.release()

    def _answer(self, call: Call, admission: Admission, receive: Any) -> Reply | Awaitable[Reply]:
        if call.sent is None and call.wanted is None and call.json_bytes <= SMALL_BODY_BYTES:
            request = read(self._endpoints, call)
            if isinstance(request, JsonRequest) and request.can_share:
                return self._shared.answer(request)
            if request.work <= _MOST_WORK_ON_THE_LOOP and len(call.body) <= SMALL_BODY_BYTES:
                return request.answer()
            holds_the_lock = not (isinstance(request, TensorRequest) and request.wants_only_binary)
        else:
            holds_the_lock = not (call.sent in _POLARS_FORMATS and call.wanted in _POLARS_FORMATS)
        return self._answer_off_the_loop(call, admission, receive, holds_the_lock)

    async def _answer_off_the_loop(
        self, call: Call, admission: Admission, receive: Any, holds_the_lock: bool
    ) -> Reply:
        held_bytes = max(len(call.body), _LEAST_HELD_BYTES)
        admission.require_room(held_bytes)
        admission.hold(held_bytes)
        left = asyncio.ensure_future(receive())
        try:
            async with self.heavy.turn:
                if left.done():
                    raise ClientLeftError
                # Earlier answers may be piling up unread.
                admission.require_room(0)
                reply = await self.heavy.answer(call, holds_the_lock=holds_the_lock)
        finally:
            left.cancel()
        call.body = b""
        admission.hold(len(reply.body))
        return reply


def _call(model: str, job: str | None, scope: Any) -> Call:
    """All that can be refused before the body is read."""
    if scope["method"] != "POST":
        raise HttpError(405, "Use POST", ((b"allow", b"POST"),))
    headers, query = scope["header_map"], scope["query_string"]
    if job is None:
        length = headers.get(JSON_LENGTH_HEADER)
        if length is not None and not (length.isdigit() and len(length) < 18):
            raise HttpError(400, "Inference-Header-Content-Length must be a number of bytes")
        return Call(model, None, b"", query, json_length=None if length is None else int(length))
    sent, wanted = media.formats(headers.get(b"content-type", b""), headers.get(b"accept", b""))
    charset = media.charset(headers[b"content-type"]) if sent else None
    return Call(model, job, b"", query, sent, wanted, charset=charset)


async def _send(reply: Reply, send: Any) -> None:
    body = reply.body
    headers = ((b"content-type", reply.media_type.encode()), (b"content-length", b"%d" % len(body)))
    await send({"type": "http.response.start", "status": reply.status, "headers": headers + reply.headers})
    # In pieces, so that a large answer is counted as held until the client has really taken it.
    start = 0
    while len(body) - start > _PIECE_BYTES:
        piece = memoryview(body)[start : (start := start + _PIECE_BYTES)]
        await send({"type": "http.response.body", "body": piece, "more_body": True})
    await send({"type": "http.response.body", "body": body[start:]})
