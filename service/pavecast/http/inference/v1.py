"""Answers under /v1: as JSON or as a file, for a job or for a works programme."""

from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING, Any, BinaryIO, cast

import numpy as np

from pavecast.checks import check
from pavecast.columns import Sections
from pavecast.http.inference.requests import Request
from pavecast.http.inference.tally import FAILED
from pavecast.http.replies import Reply
from pavecast.jobs.contract import Summary, SummaryTable
from pavecast.json_tables.results import Part, as_list, as_lists, dump, write_columns, write_rows
from pavecast.tables.formats import CSV, XLSX

if TYPE_CHECKING:
    from pavecast.jobs.plan.job import PlanJob
    from pavecast.jobs.plan.options import PlanOptions

_LONGEST_NOTES_HEADER = 2000


def write_json(request: Request, out: BinaryIO) -> Reply:
    delivery, endpoint = request.choices.delivery, request.endpoint
    summary = request.job.summary(request.choices.job) if delivery.summary or delivery.plan else None
    parts = request.parts(summary) if delivery.yearly else map(Part.without_years, request.parts(summary))
    out.write(b'{"model":%b,"predictions":' % dump(endpoint.stamp))
    if (delivery.layout or request.layout) == "rows":
        write_rows(out, parts, endpoint.whole_numbers)
    else:
        write_columns(out, list(parts), endpoint.whole_numbers, errors=delivery.on_error == "row")
    for name, value in _beside_the_predictions(request, summary):
        out.writelines([b',"%b":' % name.encode(), dump(value)])
    out.write(b"}")
    return Reply()


def _beside_the_predictions(request: Request, summary: Summary | None) -> Iterator[tuple[str, Any]]:
    delivery, upload, fields = request.choices.delivery, request.upload, request.endpoint.reader.fields
    if summary:
        yield "plan" if delivery.plan else "summary", summary.rows()
        if request.job.name == "lanes":
            yield "plan_totals", summary.rows(whole_network=True)
        elif request.choices.job.group_column:
            yield "network_summary", summary.rows(whole_network=True)
    if delivery.echo:
        check(request.sections, request.job.fields)
        numbers = {} if request.row_numbers is None else {"row": as_list(request.row_numbers)}
        yield "sections", numbers | as_lists(request.sections, fields)
        if request.surveys is not None:
            yield "surveys", _good_rows(request.surveys, fields)
        if upload and (shapes := upload.shapes()):
            yield "geometry", shapes
        if upload and upload.side_tables:
            yield "side_tables", {name: _good_rows(table) for name, table in upload.side_tables.items()}
    if (notes := _notes(request, summary)) or upload:
        yield "notes", notes
    if upload:
        yield "reading", upload.reading()


def _good_rows(table: Sections, names: Collection[str] | None = None) -> dict[str, Any]:
    return as_lists(table.take(~table.faults.failed), names)


def write_file_answer(request: Request, out: BinaryIO) -> Reply:
    from pavecast.tables.sinks.run_description import RunDescription
    from pavecast.tables.sinks.writing import write_totals
    from pavecast.tables.uploads import write_results

    (options, delivery, table_options), form = request.choices, request.call.wanted or CSV
    summary = request.job.summary(options) if delivery.plan or form == XLSX else None
    if delivery.plan and summary:
        for _ in request.parts(summary):
            pass
        write_totals(summary, out, form, table_options)
    else:
        report = RunDescription(request.endpoint.model.card, request.job, options, summary)
        write_results(request.parts(summary), out, form, request.upload, table_options, report)
    return _file_reply(request, _notes(request, summary))


def write_programme(request: Request, out: BinaryIO) -> Reply:
    # Only the process that plans pays for loading the solver.
    from pavecast.network.programme.planning import plan
    from pavecast.tables.sinks.run_description import RunDescription
    from pavecast.tables.sinks.writing import write_totals, write_works

    (options, delivery, table_options), upload = request.choices, request.upload
    rows = np.arange(request.sections.size) if request.row_numbers is None else request.row_numbers
    job, of_plan = cast("PlanJob", request.job), cast("PlanOptions", options)
    rejects, largest = delivery.on_error == "reject", request.endpoint.settings.max_plan_size
    found = plan(job, request.sections, rows, of_plan, rejects_bad_rows=rejects, largest=largest)
    request.tally.add(found.results)
    works = upload.batch.with_keys(found.works) if upload else found.works
    notes = [*_notes(request, None), *found.results.faults.left_out(rows), *found.notes()]
    if form := request.call.wanted:
        if delivery.summary:
            write_totals(found, out, form, table_options)
        else:
            report = RunDescription(request.endpoint.model.card, request.job, options, found)
            write_works(works, out, form, table_options, report)
        return _file_reply(request, notes)
    columns = {name: as_list(column) for name, column in works.items()}
    places = rows.searchsorted(columns["row"]).tolist()
    columns["id"] = [request.ids and request.ids[place] for place in places]
    programme = [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]
    answer = {"model": request.endpoint.stamp, "programme": programme, "summary": found.rows()}
    answer["notes"] = notes
    if upload:
        answer["reading"] = upload.reading()
        answer |= {"geometry": [shapes[place] for place in places]} if (shapes := upload.shapes()) else {}
    out.write(dump(answer))
    return Reply()


def _notes(request: Request, summary: SummaryTable | None) -> list[str]:
    of_files = request.upload.notes if request.upload else ()
    return [*of_files, *request.job.notes(), *(summary.notes() if summary else ())]


def _file_reply(request: Request, notes: list[str]) -> Reply:
    headers = {"pavecast-model-version": request.endpoint.stamp["version"]}
    headers["pavecast-failed-rows"] = f"{request.tally.counts[FAILED]:.0f}"
    if text := " ".join(notes)[:_LONGEST_NOTES_HEADER]:
        headers["pavecast-notes"] = text.encode("unicode_escape").decode().strip()
    return Reply(media_type=(request.call.wanted or CSV).media_type, headers=headers)
