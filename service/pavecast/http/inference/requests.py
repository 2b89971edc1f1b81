"""A call that has been read, and what every protocol then does with it."""

import io
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, BinaryIO

from pavecast.columns import Codes, Faults, Sections
from pavecast.errors import InputError
from pavecast.http.inference.calls import Call
from pavecast.http.inference.endpoints import Choices, Endpoint
from pavecast.http.inference.tally import FAILED, Tally
from pavecast.http.replies import Reply
from pavecast.jobs.contract import Job, Summary
from pavecast.json_tables.results import Ids, Part
from pavecast.tables.formats import XLSX

if TYPE_CHECKING:
    from pavecast.tables.uploads import Upload

_WORK_OF_A_WORKBOOK_ROW = 50


@dataclass(slots=True)
class Request:
    """`job` is the endpoint's, with any side tables. `write` writes the answer's body, and gives the rest."""

    call: Call
    endpoint: Endpoint
    job: Job[Any]
    choices: Choices
    sections: Sections
    ids: Ids
    write: Callable[[Request, BinaryIO], Reply]
    layout: str = "rows"
    upload: Upload | None = None
    # The answered rows' numbers as the client knows them, unless they count from 0.
    row_numbers: Codes | None = None
    # All the rows that were sent, where some are earlier surveys of others.
    surveys: Sections | None = None
    tally: Tally = field(init=False)

    @property
    def work(self) -> int:
        """Roughly, the time that it will take, in plain result rows."""
        each = self.job.work_each(self.choices.job, self.sections.numbers)
        return self.sections.size * each * (_WORK_OF_A_WORKBOOK_ROW if self.call.wanted == XLSX else 1)

    def answer(self) -> Reply:
        reply = self.answer_into(out := io.BytesIO())
        reply.body = reply.body or out.getvalue()
        return reply

    def answer_into(self, out: BinaryIO) -> Reply:
        """A refusal has its own body, and what was written before it does not count."""
        self.row_numbers = self.upload.batch.row_numbers if self.upload else None
        rows, answered = self.job.gather(self.sections)
        if rows is not None:
            self.surveys, self.sections = self.sections, answered
            self.ids = self.ids and [self.ids[row] for row in rows.tolist()]
            self.row_numbers = rows if self.row_numbers is None else self.row_numbers[rows]
            if self.upload:
                self.upload.batch = self.upload.batch.answered(rows, answered)
        self.endpoint.check_size(self.sections.size, self.choices.job)
        self.tally = Tally(self.call.model, self.job.name)
        try:
            reply = self.write(self, out)
        except InputError as error:
            reply, failed_rows = self.call.refusal(error), self.tally.counts[FAILED]
            self.tally.counts[:], self.tally.counts[FAILED] = 0, failed_rows
        reply.tally = self.tally
        return reply

    def parts(self, summary: Summary | None = None) -> Iterator[Part]:
        """Once a row has failed a request, the rest are run only to find the other bad ones."""
        rejected = Faults(self.sections.size)
        for rows, batch, results in self.job.run_in_batches(self.sections, self.choices.job):
            self.tally.add(results)
            if self.choices.delivery.on_error == "reject":
                rejected.put(rows, results.faults)
            if rejected.codes is None:
                if summary:
                    summary.add(batch, results)
                results.outlook = None
                yield Part(self.ids and self.ids[rows], results)
        rejected.raise_if_any(self.row_numbers)
