"""Small requests that arrive in one turn of the event loop share a call. None waits for a later turn."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from itertools import chain
from typing import Any

from pavecast.columns import Labels, Sections
from pavecast.http.inference.decoding import JsonBody
from pavecast.http.inference.tally import Tally
from pavecast.http.replies import Reply
from pavecast.json_tables.results import Part, as_columns, as_rows, dump

# In plain result rows: a few milliseconds, so that other requests hardly wait.
MOST_WORK_ON_THE_LOOP = 4000
# No cap holds the worker's own memory, so a call that grows to this much work is made at once.
_MOST_SHARED_WORK, _MOST_SHARED_ROWS = 20_000, 32


class SharedCalls:
    def __init__(self) -> None:
        self._waiting: dict[object, dict[asyncio.Future[Reply], JsonBody]] = {}
        self._work = 0

    def answer(self, body: JsonBody) -> asyncio.Future[Reply] | None:
        """None if it must be answered alone."""
        if not 0 < (work := _work_to_share(body)) <= MOST_WORK_ON_THE_LOOP:
            return None
        # Each endpoint caches its own choices, so one object means the same endpoint and options.
        kind, loop = (id(body.choices), body.in_rows or tuple(body.given)), asyncio.get_running_loop()
        if not body.in_rows:
            # Its cells are still in the processor's cache, and would not be by the end of the turn.
            body.read()
        if not self._waiting:
            loop.call_soon(self._answer_all)
        self._waiting.setdefault(kind, {})[future := loop.create_future()] = body
        self._work += work
        if self._work >= _MOST_SHARED_WORK:
            self._answer_all()
        return future

    def _answer_all(self) -> None:
        """If a group cannot be answered together, each is answered alone, so none suffers for another."""
        groups, self._waiting, self._work = self._waiting, {}, 0
        for group in groups.values():
            waiting, replies = {future: x for future, x in group.items() if not future.cancelled()}, None
            with suppress(Exception):
                replies = _together(list(waiting.values())) if len(waiting) > 1 else None
            for at, (future, body) in enumerate(waiting.items()):
                try:
                    future.set_result(replies[at] if replies else body.request().answer())
                except Exception as error:
                    future.set_exception(error)


def _work_to_share(body: JsonBody) -> int:
    """0 unless its answer is plain predictions, which can be cut from those of more sections."""
    (options, delivery, _), job = body.choices, body.job
    is_shaped = delivery.shapes_json or delivery.plan or options.group_column or job is not body.endpoint.job
    if is_shaped or (body.in_rows and body.size > _MOST_SHARED_ROWS):
        return 0
    rows: list[Any] = []
    if job.histories:
        rows = [row for row in body.given if isinstance(row, dict)] if body.in_rows else [body.given]
        ids = [row.get("id") for row in rows] if body.in_rows else rows[0].get("id", ())
        # Shared rows are not gathered into histories, as one client's ids mean nothing to another's.
        if len(ids) > 1 and Labels.of([x if x is None else str(x) for x in ids]).tidied().has_repeats():
            return 0
    return body.size * job.work_each(options, set().union(*rows))


def _together(bodies: Sequence[JsonBody]) -> list[Reply]:
    """Raises if any row fails."""
    endpoint, (options, delivery, _), in_rows = bodies[0].endpoint, bodies[0].choices, bodies[0].in_rows
    endpoint.check_size(size := sum(body.size for body in bodies), options)
    if in_rows:
        sections, ids = endpoint.reader.sections([row for body in bodies for row in body.given], size)
    else:
        tables, id_lists = zip(*(body.read() for body in bodies), strict=True)
        sections, ids = Sections.stacked(tables), id_lists[0] and list(chain(*id_lists))
    whole, replies, stop = Part(ids, results := endpoint.job.run(sections, options)), [], 0
    results.faults.raise_if_any()
    rows = as_rows(whole, endpoint.whole_numbers) if in_rows else []
    for body in bodies:
        start, stop = stop, stop + body.size
        own: Any = rows[start * results.rows_each : stop * results.rows_each]
        if not in_rows:
            own = as_columns(whole.cut(start, stop), endpoint.whole_numbers, delivery.on_error == "row")
        replies.append(Reply(dump({"model": endpoint.stamp, "predictions": own})))
    replies[0].tally = Tally(endpoint.model.card.name, endpoint.job.name)
    replies[0].tally.add(results)
    return replies
