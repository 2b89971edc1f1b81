"""A prediction request: as it arrived, and once it has been read."""

import io
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any, BinaryIO, ClassVar

from numpy.typing import NDArray

from pavecast.columns import Codes, Faults, Sections
from pavecast.errors import InputError
from pavecast.http.encodings.json_results import Ids, Part
from pavecast.http.inference.endpoints import Choices, Endpoint
from pavecast.http.inference.tally import Tally
from pavecast.http.replies import Reply, refusal
from pavecast.jobs.contract import Job, Summary
from pavecast.tables.formats import Format

# Up to here a body is parsed in a few milliseconds, however it is shaped.
SMALL_BODY_BYTES = 200_000


@dataclass(slots=True)
class Call:
    """Plain data, so that it can go to another process. An Open Inference call names no `job`."""

    model: str
    job: str | None
    body: bytes
    query: bytes
    sent: Format | None = None
    wanted: Format | None = None
    # Where binary tensors follow the JSON.
    json_length: int | None = None
    charset: str | None = None
    compression: str | None = None
    # Set where the body is a form of several files.
    boundary: str | None = None


class Request(ABC):
    """Each protocol supplies the sections and encodes the results; what lies between is the same."""

    open_inference: ClassVar[bool] = False
    endpoint: Endpoint
    # The endpoint's, with any side tables of this request.
    job: Job[Any]
    choices: Choices
    size: int
    row_numbers: NDArray[Any] | None = None
    # All the rows that were sent, where some are earlier surveys of others.
    surveys: Sections | None = None
    # Where one is wanted, it is whole once the last part has been taken.
    summary: Summary | None = None

    @abstractmethod
    def sections(self) -> tuple[Sections, Ids]: ...

    @abstractmethod
    def encode(self, sections: Sections, parts: Iterator[Part], out: BinaryIO) -> Reply:
        """Write the answer's body to `out`, and give the rest of it."""

    def given_fields(self) -> Collection[str]:
        """The names of the columns, where they are known before the sections are read."""
        return ()

    def keep_only(self, rows: Codes, sections: Sections) -> None:
        """A section's earlier surveys get no answer of their own."""
        self.row_numbers = rows if self.row_numbers is None else self.row_numbers[rows]

    @property
    def work(self) -> int:
        """Roughly, the time that it will take, in plain result rows."""
        return self.size * self.job.work_each(self.choices.job, self.given_fields())

    def answer(self) -> Reply:
        reply = self.answer_into(out := io.BytesIO())
        reply.body = reply.body or out.getvalue()
        return reply

    def answer_into(self, out: BinaryIO) -> Reply:
        """A refusal has its own body, and what was written before it does not count."""
        sections, ids = self.sections()
        rows, answered = self.job.gather(sections)
        if rows is not None:
            self.surveys, sections = sections, answered
            ids = ids and [ids[row] for row in rows.tolist()]
            self.keep_only(rows, sections)
        self.endpoint.check_size(sections.size, self.choices.job)
        self.tally = tally = Tally(self.endpoint.model.card.name, self.job.name)
        try:
            reply = self.encode(sections, self._parts(sections, ids), out)
        except InputError as error:
            reply = refusal(error, open_inference=self.open_inference)
            tally = Tally(tally.model, tally.job, failed_rows=tally.failed_rows)
        reply.tally = tally
        return reply

    def _parts(self, sections: Sections, ids: Ids) -> Iterator[Part]:
        """Once a row has failed a request, the rest are run only to find the other bad ones."""
        rejected = Faults(sections.size)
        for rows, batch, results in self.job.run_in_batches(sections, self.choices.job):
            self.tally.add(results)
            if self.choices.delivery.on_error == "reject":
                rejected.put(rows, results.faults)
            if rejected.codes is None:
                if self.summary:
                    self.summary.add(batch, results)
                results.outlook = None
                yield Part(ids and ids[rows], results)
        rejected.raise_if_any(self.row_numbers)
