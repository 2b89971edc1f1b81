"""Requests for a works programme, which is chosen for all the sections together."""

from typing import TYPE_CHECKING, Any, BinaryIO, Self

import numpy as np

from pavecast.columns import Codes
from pavecast.errors import InputError
from pavecast.http.encodings.json_results import as_list, dump
from pavecast.http.inference.endpoints import Endpoint
from pavecast.http.inference.requests import Call
from pavecast.http.inference.tally import Tally
from pavecast.http.inference.v1 import FileRequest, JsonRequest, V1Request
from pavecast.http.replies import HttpError, Reply
from pavecast.jobs.plan.job import PlanJob
from pavecast.jobs.plan.options import PlanOptions
from pavecast.network.programme.admitting import refuse_if_too_large
from pavecast.tables.formats import Format

if TYPE_CHECKING:
    from pavecast.network.programme.planning import Plan

# Whatever its size, a plan runs in the process for large requests, so that no small one waits for it.
_WORK = 10**9


def plan_request(endpoint: Endpoint, call: Call) -> "PlanRequest":
    if call.sent is None:
        return _JsonPlanRequest(endpoint, call).admitted()
    if call.boundary is None:
        raise HttpError(415, "A plan takes JSON or a form of files, with the treatments beside the sections")
    return _FormPlanRequest(endpoint, call, call.sent).admitted()


class PlanRequest(V1Request):
    def admitted(self) -> Self:
        """Refuses what it can before any section is forecast."""
        job, options = self.job, self.choices.job
        assert isinstance(job, PlanJob)
        assert isinstance(options, PlanOptions)
        self._job, self._options, self._kinds = job, options, len(job.treatments)
        delivery = self.choices.delivery
        if delivery.layout or delivery.echo or not delivery.yearly:
            raise InputError("A plan takes none of layout, echo and yearly")
        if "survey_date" not in self.given_fields():
            self._refuse_if_too_large(self.size)
        return self

    @property
    def can_share(self) -> bool:
        return False

    @property
    def work(self) -> int:
        return _WORK

    def answer_into(self, out: BinaryIO) -> Reply:
        # Only the process that plans pays for loading the solver.
        from pavecast.network.programme.planning import plan

        sections, ids = self.sections()
        rows, sections = self._job.gather(sections)
        rows = np.arange(sections.size) if rows is None else rows
        rows = rows if self.row_numbers is None else self.row_numbers[rows]
        self._refuse_if_too_large(sections.size)
        results = self._job.run(sections, self._options)
        if self.choices.delivery.on_error == "reject":
            results.faults.raise_if_any(rows)
        found = plan(self._job, sections, results, rows, self._options, self.endpoint.settings.max_plan_size)
        if self.upload:
            found.works.update(self.upload.keys_at(found.works["row"]))
        self.tally = Tally(self.endpoint.model.card.name, self._job.name)
        self.tally.add(results)
        self._plan_notes = [*results.faults.left_out(rows), *found.notes]
        if self.wanted is not None:
            reply = self._as_file(found, self.wanted, out)
        else:
            columns = {name: as_list(column) for name, column in found.works.items()}
            places = self._places(np.asarray(columns["row"]))
            columns["id"] = [ids and ids[place] for place in places]
            works = [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]
            answer = {"programme": works, "summary": found.summary, "notes": self._notes()}
            out.write(dump({"model": self.endpoint.stamp} | answer | self._of_the_file(places)))
            reply = Reply()
        reply.tally = self.tally
        return reply

    def _places(self, row_numbers: Codes) -> list[int]:
        """Where those rows stand among the ones that were sent, counted from 0."""
        places = row_numbers if self.row_numbers is None else np.searchsorted(self.row_numbers, row_numbers)
        return list(map(int, places))

    def _of_the_file(self, places: list[int]) -> dict[str, Any]:
        """How it was read, and the shape of each piece of work's section."""
        if self.upload is None:
            return {}
        from pavecast.tables.uploads import shapes_of

        shapes = shapes_of(self.upload, self.choices.table)
        geometry = {"geometry": [shapes[place] for place in places]} if shapes else {}
        return {"reading": self.upload.reading().as_data()} | geometry

    def _as_file(self, found: "Plan", form: Format, out: BinaryIO) -> Reply:
        from pavecast.network.programme.planning import ScenarioTable
        from pavecast.tables.sinks.joining import columns_frame, summary_frame
        from pavecast.tables.sinks.run_description import RunDescription
        from pavecast.tables.sinks.writing import write_frames
        from pavecast.tables.sources.source import Origin

        if self.choices.delivery.summary:
            frame, report = summary_frame(found.summary), None
        else:
            frame = columns_frame(found.works)
            report = RunDescription(self.endpoint.model.card, self._job, self._options, ScenarioTable(found))
        write_frames(iter([frame]), out, form, Origin(), self.choices.table, report)
        return self._file_reply(form)

    def _notes(self) -> list[str]:
        return [*(self.upload.notes if self.upload else ()), *self._job.notes(), *self._plan_notes]

    def _refuse_if_too_large(self, sections: int) -> None:
        refuse_if_too_large(sections, self._options.years, self._kinds, self.endpoint.settings.max_plan_size)


class _JsonPlanRequest(PlanRequest, JsonRequest):
    pass


class _FormPlanRequest(PlanRequest, FileRequest):
    pass
