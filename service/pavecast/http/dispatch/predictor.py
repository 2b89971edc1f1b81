"""The prediction routes. They are raw ASGI, as Litestar's request objects cost more than a prediction."""

import asyncio
from collections.abc import Awaitable
from typing import Any

from pavecast.errors import LimitError, PavecastError
from pavecast.http.dispatch.admission import Admission, Capacity, ClientLeftError, Spool
from pavecast.http.dispatch.runners import Runner
from pavecast.http.dispatch.sharing import SharedCalls, can_share
from pavecast.http.gateway.metrics import Metrics
from pavecast.http.inference.calls import SMALL_BODY_BYTES, Call
from pavecast.http.inference.decoding import JsonBody, decode
from pavecast.http.inference.endpoints import Endpoints
from pavecast.http.replies import HttpError, Reply, refusal
from pavecast.http.settings import MEGABYTE
from pavecast.model import PLAN

# In plain result rows: a few milliseconds, so that other requests hardly wait.
_MOST_WORK_ON_THE_LOOP = 4000
_LARGEST_QUICK_BODY_BYTES = MEGABYTE
# A small workbook can be slow too, so each large request counts for this much, which bounds the queue.
_LEAST_HELD_BYTES = 4 * MEGABYTE


class Predictor:
    def __init__(self, endpoints: Endpoints, metrics: Metrics) -> None:
        self._endpoints, self._metrics = endpoints, metrics
        self._capacity, self._shared = Capacity(endpoints.settings), SharedCalls()
        self._quick, self._large = Runner(endpoints, quick=True), Runner(endpoints, quick=False)

    def close(self) -> None:
        self._quick.stop()
        self._large.stop()

    async def __call__(self, model: str, job: str | None, scope: Any, receive: Any, send: Any) -> None:
        """Answer one request for `job`, or an Open Inference request if that is None."""
        scope["model"], headers = model, scope["header_map"]
        try:
            if scope["method"] != "POST":
                raise HttpError(405, "Use POST", ((b"allow", b"POST"),))
            call = Call.of(model, job, scope["query_string"], headers)
            with Admission(self._capacity) as admission:
                await admission.read_body(int(headers.get(b"content-length", 0)), receive)
                if answered := self._answer_here(call, admission.body):
                    await self._send(answered if isinstance(answered, Reply) else await answered, send)
                else:
                    await _unless_the_client_leaves(self._answer_in_a_child(call, admission, send), receive)
        except PavecastError as error:
            await self._send(refusal(error, open_inference=job is None), send)
        except ClientLeftError:
            pass

    def _answer_here(self, call: Call, sent: Spool) -> Reply | Awaitable[Reply] | None:
        if call.formats.sent or call.formats.wanted or call.job == PLAN or sent.size > SMALL_BODY_BYTES:
            return None
        if len(body := call.unpacked(b"".join(sent), SMALL_BODY_BYTES)) > SMALL_BODY_BYTES:
            return None
        if call.job is None:
            request = decode(self._endpoints, call, body)
        elif can_share(parsed := JsonBody(self._endpoints.get(call.model, call.job), call, body)):
            return self._shared.answer(parsed)
        else:
            request = parsed.request()
        return request.answer() if request.work <= _MOST_WORK_ON_THE_LOOP else None

    async def _answer_in_a_child(self, call: Call, admission: Admission, send: Any) -> None:
        is_small = admission.body.size <= _LARGEST_QUICK_BODY_BYTES and call.job != PLAN
        if not (reply := await self._quick.answer(call, admission) if is_small else None):
            admission.require_room(held_bytes := max(admission.body.size, _LEAST_HELD_BYTES))
            admission.body.hold(held_bytes)
            reply = await self._large.answer(call, admission)
        if not reply:
            limits = self._capacity.settings
            raise LimitError(
                f"This request needs more than {limits.max_memory_mb:,g} MB of memory. One may hold "
                f"{limits.max_rows:,} sections, or fewer large ones; split it, or use the command line"
            )
        admission.body.clear()
        await self._send(reply, send, None if reply.body else admission.answer)

    async def _send(self, reply: Reply, send: Any, spooled: Spool | None = None) -> None:
        if reply.tally:
            self._metrics.count_rows(reply.tally)
        size = len(reply.body) if spooled is None else spooled.size
        headers = ((b"content-type", reply.media_type.encode()), (b"content-length", b"%d" % size))
        await send(
            {"type": "http.response.start", "status": reply.status, "headers": headers + reply.headers}
        )
        for piece in spooled or ():
            await send({"type": "http.response.body", "body": piece, "more_body": True})
            await asyncio.sleep(0)
        await send({"type": "http.response.body", "body": reply.body})


async def _unless_the_client_leaves(work: Awaitable[None], receive: Any) -> None:
    working, left = asyncio.ensure_future(work), asyncio.ensure_future(receive())
    try:
        await asyncio.wait([working, left], return_when=asyncio.FIRST_COMPLETED)
    finally:
        left.cancel()
        if working.cancel():
            await asyncio.wait([working])
    if not working.cancelled():
        working.result()
