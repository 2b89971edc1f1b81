"""Small requests that arrive in one turn of the event loop share a call. None waits for a later turn."""

import asyncio

from pavecast.http.inference.v1 import JsonRequest, answer_together
from pavecast.http.replies import Reply

_Waiting = list[tuple[JsonRequest, asyncio.Future[Reply]]]


class SharedCalls:
    def __init__(self) -> None:
        # Each endpoint caches its own choices, so one object means the same endpoint and options.
        self._waiting: dict[int, _Waiting] = {}

    def answer(self, request: JsonRequest) -> asyncio.Future[Reply]:
        loop = asyncio.get_running_loop()
        if not self._waiting:
            loop.call_soon(self._answer_all)
        future = loop.create_future()
        self._waiting.setdefault(id(request.choices), []).append((request, future))
        return future

    def _answer_all(self) -> None:
        groups, self._waiting = self._waiting, {}
        for group in groups.values():
            _answer_group([(request, future) for request, future in group if not future.cancelled()])


def _answer_group(group: _Waiting) -> None:
    """If they cannot be answered together, each is answered alone, so no request suffers for another."""
    requests = [request for request, _ in group]
    try:
        replies = answer_together(requests) if len(group) > 1 else [request.answer() for request in requests]
    except Exception as error:
        if len(group) == 1:
            group[0][1].set_exception(error)
            return
        replies = None
    for at, (request, future) in enumerate(group):
        if replies is None:
            _answer_group([(request, future)])
        else:
            future.set_result(replies[at])
