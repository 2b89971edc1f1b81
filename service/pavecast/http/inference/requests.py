"""A prediction request: as it arrived, and once it has been read."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, ClassVar

from numpy.typing import NDArray

from pavecast.columns import Codes, Sections
from pavecast.errors import InputError
from pavecast.http.encodings.json_results import Ids
from pavecast.http.inference.endpoints import Choices, Endpoint
from pavecast.http.replies import Reply, refusal
from pavecast.http.tally import Tally
from pavecast.results import Results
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

    @property
    def json_bytes(self) -> int:
        return len(self.body) if self.json_length is None else self.json_length


class Request(ABC):
    """Each protocol supplies the sections and encodes the results; what lies between is the same."""

    open_inference: ClassVar[bool] = False
    endpoint: Endpoint
    choices: Choices
    size: int
    row_numbers: NDArray[Any] | None = None
    # All the rows that were sent, where some are earlier surveys of others.
    surveys: Sections | None = None

    @abstractmethod
    def sections(self) -> tuple[Sections, Ids]: ...

    @abstractmethod
    def encode(self, sections: Sections, ids: Ids, results: Results) -> Reply: ...

    def given_fields(self) -> Collection[str]:
        """The names of the columns, where they are known before the sections are read."""
        return ()

    def keep_only(self, rows: Codes, sections: Sections) -> None:
        """A section's earlier surveys get no answer of their own."""
        self.row_numbers = rows if self.row_numbers is None else self.row_numbers[rows]

    @property
    def work(self) -> int:
        """Roughly, the time that it will take, in plain result rows."""
        return self.size * self.endpoint.job.work_each(self.choices.job, self.given_fields())

    def answer(self) -> Reply:
        names = self.endpoint.model.card.name, self.endpoint.job.name
        sections, ids = self.sections()
        rows, answered = self.endpoint.job.gather(sections)
        if rows is not None:
            self.surveys, sections = sections, answered
            ids = ids and [ids[row] for row in rows.tolist()]
            self.keep_only(rows, sections)
        results = self.endpoint.run(sections, self.choices.job)
        if self.choices.delivery.on_error == "reject":
            try:
                results.faults.raise_if_any(self.row_numbers)
            except InputError as error:
                reply = refusal(error, open_inference=self.open_inference)
                reply.tally = Tally(*names, 0, results.faults.count, {}, {})
                return reply
        reply = self.encode(sections, ids, results)
        reply.tally = Tally.of(*names, results)
        return reply
