"""Small requests that arrive in one turn of the event loop share a call. None waits for a later turn."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from pavecast.columns import Labels
from pavecast.http.inference.decoding import JsonBody
from pavecast.http.inference.tally import Tally
from pavecast.http.replies import Reply
from pavecast.json_tables.results import Part, as_rows, dump

MOST_WORK_ON_THE_LOOP = 4000
_MOST_ROWS, _MOST_WORK = 32, 200


def can_share(body: JsonBody) -> bool:
    """Whether its answer is a few plain JSON rows, which can be cut from a longer list."""
    options, delivery, _ = body.choices
    is_plain = body.job is body.endpoint.job and not (delivery.shapes_json or delivery.plan)
    if not (is_plain and isinstance(body.given, list) and body.size <= _MOST_ROWS):
        return False
    if body.job.histories is None:
        return True
    rows = [row for row in body.given if isinstance(row, dict)]
    # Shared rows are not gathered into histories, as one client's ids mean nothing to another's.
    ids = [str(row["id"]) for row in rows if row.get("id") is not None]
    if options.group_column or (len(ids) > 1 and Labels.of(ids).tidied().has_repeats()):
        return False
    return body.size * body.job.work_each(options, set().union(*rows)) <= _MOST_WORK


class SharedCalls:
    def __init__(self) -> None:
        # Each endpoint caches its own choices, so one object means the same endpoint and options.
        self._waiting: dict[int, dict[asyncio.Future[Reply], JsonBody]] = {}

    def answer(self, body: JsonBody) -> asyncio.Future[Reply] | None:
        if not can_share(body):
            return None
        loop = asyncio.get_running_loop()
        if not self._waiting:
            loop.call_soon(self._answer_all)
        future = loop.create_future()
        self._waiting.setdefault(id(body.choices), {})[future] = body
        return future

    def _answer_all(self) -> None:
        """If a group cannot be answered together, each is answered alone, so none suffers for another."""
        groups, self._waiting = self._waiting, {}
        for group in groups.values():
            waiting, replies = {future: x for future, x in group.items() if not future.cancelled()}, None
            with suppress(Exception):
                replies = _together(list(waiting.values())) if len(waiting) > 1 else None
            for at, (future, body) in enumerate(waiting.items()):
                try:
                    future.set_result(replies[at] if replies else body.request().answer())
                except Exception as error:
                    future.set_exception(error)


def _together(bodies: Sequence[JsonBody]) -> list[Reply]:
    """Raises if any row fails."""
    endpoint, options = bodies[0].endpoint, bodies[0].choices.job
    rows: list[Any] = [row for body in bodies for row in body.given]
    endpoint.check_size(len(rows), options)
    sections, ids = endpoint.reader.sections(rows, len(rows))
    results = endpoint.job.run(sections, options)
    results.faults.raise_if_any()
    predictions, replies, stop = as_rows(Part(ids, results), endpoint.whole_numbers), [], 0
    for body in bodies:
        start, stop = stop, stop + body.size * results.rows_each
        replies.append(Reply(dump({"model": endpoint.stamp, "predictions": predictions[start:stop]})))
    replies[0].tally = Tally(endpoint.model.card.name, endpoint.job.name)
    replies[0].tally.add(results)
    return replies
