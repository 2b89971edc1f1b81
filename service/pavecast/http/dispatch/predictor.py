"""The prediction routes. They are raw ASGI, as Litestar's request objects cost more than a prediction."""

import asyncio
from collections.abc import Awaitable, Coroutine
from typing import Any

from pavecast.errors import LimitError
from pavecast.http.dispatch.admission import Capacity, Spool
from pavecast.http.dispatch.runners import Runner
from pavecast.http.dispatch.sharing import MOST_WORK_ON_THE_LOOP, SharedCalls
from pavecast.http.gateway.metrics import Metrics
from pavecast.http.inference.calls import SMALL_BODY_BYTES, Call
from pavecast.http.inference.decoding import JsonBody, decode
from pavecast.http.inference.endpoints import Endpoints
from pavecast.http.replies import Reply
from pavecast.http.settings import MEGABYTE
from pavecast.model import PLAN

# A small workbook can be slow too, so each large request counts for this much, which bounds the queue.
_LEAST_HELD_BYTES = 4 * MEGABYTE


class Predictor:
    def __init__(self, endpoints: Endpoints, metrics: Metrics) -> None:
        self._endpoints, self._metrics, self._shared = endpoints, metrics, SharedCalls()
        self._capacity = capacity = Capacity(endpoints.settings)
        self._quick, self._large = (Runner(endpoints, capacity, quick=quick) for quick in (True, False))

    def close(self) -> None:
        self._quick.stop()
        self._large.stop()

    async def predict(self, scope: Any, receive: Any, send: Any) -> None:
        call, (body, answer) = Call.of(scope), self._capacity.admit()
        try:
            if not await self._capacity.read(body, scope["header_map"], receive):
                return
            answered = self._answer_here(call, body)
            answered = answered or _unless_the_client_leaves(self._in_a_child(call, body, answer), receive)
            if reply := answered if isinstance(answered, Reply) else await answered:
                body.clear()
                await self._send(reply, answer, send)
        finally:
            self._capacity.release(body, answer)

    def _answer_here(self, call: Call, sent: Spool) -> Reply | Awaitable[Reply | None] | None:
        if call.sent or call.wanted or call.job == PLAN or sent.size > SMALL_BODY_BYTES:
            return None
        if len(body := call.unpacked(b"".join(sent), SMALL_BODY_BYTES)) > SMALL_BODY_BYTES:
            return None
        parsed = JsonBody(self._endpoints.get(call.model, call.job), call, body) if call.job else None
        if parsed and (shared := self._shared.answer(parsed)):
            return shared
        request = parsed.request() if parsed else decode(self._endpoints, call, body)
        return request.answer() if request.work <= MOST_WORK_ON_THE_LOOP else None

    async def _in_a_child(self, call: Call, body: Spool, answer: Spool) -> Reply:
        is_small = body.size <= MEGABYTE and call.job != PLAN
        if is_small and (reply := await self._quick.run(call, body, answer)):
            return reply
        body.hold(_LEAST_HELD_BYTES)
        self._capacity.require_room(body, body.held_bytes)
        if reply := await self._large.run(call, body, answer):
            return reply
        limits = self._endpoints.settings
        raise LimitError(
            f"This request needs more than {limits.max_memory_mb:,g} MB of memory. One may hold "
            f"{limits.max_rows:,} sections, or fewer large ones; split it, or use the command line"
        )

    async def _send(self, reply: Reply, spooled: Spool, send: Any) -> None:
        """A reply with no body of its own has it in the spool."""
        if reply.tally:
            self._metrics.count_rows(reply.tally)
        size = len(reply.body) or spooled.size
        headers = [(b"content-type", reply.media_type.encode()), (b"content-length", b"%d" % size)]
        headers += [(name.encode(), value.encode()) for name, value in reply.headers.items()]
        await send({"type": "http.response.start", "status": reply.status, "headers": headers})
        for piece in () if reply.body else spooled:
            await send({"type": "http.response.body", "body": piece, "more_body": True})
            await asyncio.sleep(0)
        await send({"type": "http.response.body", "body": reply.body})


async def _unless_the_client_leaves(work: Coroutine[Any, Any, Reply], receive: Any) -> Reply | None:
    working, left = asyncio.create_task(work), asyncio.create_task(receive())
    left.add_done_callback(lambda _: working.cancel())
    try:
        await asyncio.wait([working])
    finally:
        left.cancel()
    return None if working.cancelled() else working.result()
