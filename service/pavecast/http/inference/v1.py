"""Requests under /v1: sections as JSON or as a file, and the answer in any of the same formats."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from pavecast.columns import Codes, Labels, Sections
from pavecast.errors import InputError
from pavecast.http.encodings.json_results import Ids, as_columns, as_rows, dump, dump_with_rows, ids_as_text
from pavecast.http.encodings.json_sections import parse_json, take_sections
from pavecast.http.encodings.json_size import check_json_size
from pavecast.http.inference.endpoints import Endpoint
from pavecast.http.inference.requests import Call, Request
from pavecast.http.replies import Reply
from pavecast.http.settings import MEGABYTE
from pavecast.http.tally import Tally
from pavecast.jobs.contract import Summary
from pavecast.results import Column, Results
from pavecast.tables.formats import GEOJSON, JSON_LINES, Format
from pavecast.tables.options import TableLimits, TableOptions

if TYPE_CHECKING:
    from pavecast.tables.reader import Batch

_MOST_ROWS_SHARING_A_CALL, _MOST_WORK_SHARING_A_CALL = 32, 200
_LONGEST_NOTES_HEADER = 2000


class V1Request(Request):
    wanted: Format | None
    layout = "rows"
    upload: "Batch | None" = None

    def encode(self, sections: Sections, ids: Ids, results: Results) -> Reply:
        if self.wanted is not None:
            return self._as_table(self.wanted, sections, ids, results)
        delivery, endpoint = self.choices.delivery, self.endpoint
        shown = results
        if not delivery.yearly:
            kept = {name: column for name, column in results.columns.items() if not _is_yearly(column)}
            shown = replace(results, columns=kept)
        answer: dict[str, Any] = {"model": endpoint.stamp}
        notes: list[str] = []
        if delivery.summary and (summary := self._summary(sections, results)):
            answer["summary"], notes = summary.rows(), summary.notes()
        if delivery.echo:
            numbers = {} if self.row_numbers is None else {"row": self.row_numbers.tolist()}
            answer["sections"] = numbers | self._as_read(sections)
            if self.surveys is not None:
                answer["surveys"] = self._as_read(self.surveys.take(~self.surveys.faults.failed))
        if self.upload is not None or notes:
            answer["notes"] = [*(self.upload.notes if self.upload else ()), *notes]
        if self.upload is not None:
            answer["reading"] = self.upload.reading().as_data()
        if (delivery.layout or self.layout) == "rows":
            return Reply(dump_with_rows(answer, shown, ids, endpoint.whole_numbers))
        columns = as_columns(shown, ids, endpoint.whole_numbers, errors=delivery.on_error == "row")
        return Reply(dump({"model": endpoint.stamp, "predictions": columns} | answer))

    def _summary(self, sections: Sections, results: Results) -> Summary | None:
        if summary := self.endpoint.job.summary(self.choices.job):
            summary.add(sections, results)
        return summary

    def _as_read(self, sections: Sections) -> dict[str, Any]:
        read, fields = sections.labels | sections.numbers, self.endpoint.reader.fields
        return {name: column.tolist() for name, column in read.items() if name in fields}

    def _as_table(self, form: Format, sections: Sections, ids: Ids, results: Results) -> Reply:
        # polars takes a third of the start-up time, and many services never see a file.
        from pavecast.tables.report import Report
        from pavecast.tables.uploads import encode_results

        if self.choices.delivery.shapes_json:
            raise InputError(
                "layout, summary, yearly and echo need a JSON answer; send Accept: application/json"
            )
        summary = partial(self._summary, sections, results)
        content = encode_results(
            results,
            form,
            ids_as_text(ids) if self.upload is None else self.upload,
            self.choices.table,
            self.endpoint.job.outputs,
            Report(self.endpoint.model.card, self.endpoint.job, self.choices.job, summary),
        )
        notes = " ".join(self.upload.notes if self.upload else ())[:_LONGEST_NOTES_HEADER]
        headers = {
            b"pavecast-model-version": self.endpoint.stamp["version"].encode(),
            b"pavecast-failed-rows": b"%d" % results.faults.count,
        } | ({b"pavecast-notes": notes.encode("unicode_escape").strip()} if notes else {})
        return Reply(content, form.media_type, headers=tuple(headers.items()))


class JsonRequest(V1Request):
    def __init__(self, endpoint: Endpoint, call: Call) -> None:
        check_json_size(call.body, endpoint.settings.max_nesting, endpoint.settings.max_rows)
        self.options = parse_json(call.body)
        self.given, self.size = take_sections(self.options)
        self.endpoint, self.wanted = endpoint, call.wanted
        self.choices = endpoint.choices(call.query, self.options)
        self.layout = "rows" if isinstance(self.given, list) else "columns"

    def sections(self) -> tuple[Sections, Ids]:
        # Parsed JSON is large, so let it go before the answer is built.
        given, self.given = self.given, []
        return self.endpoint.reader.sections(given, self.size, self.choices.job.group_column)

    def given_fields(self) -> Collection[str]:
        if isinstance(self.given, dict):
            return self.given
        return {name for row in self.given if isinstance(row, dict) for name in row}

    @property
    def can_share(self) -> bool:
        """Whether its answer is just JSON rows, which `answer_together` can cut from a longer list."""
        plain = self.wanted is None and not self.choices.delivery.shapes_json
        if not (plain and self.layout == "rows" and self.size <= _MOST_ROWS_SHARING_A_CALL):
            return False
        if self.endpoint.job.histories is None:
            return True
        # Shared rows are not gathered, as one client's ids mean nothing to another's.
        is_alone = self.size == 1 or not _ids_repeat(self.given)
        return is_alone and self.choices.job.group_column is None and self.work <= _MOST_WORK_SHARING_A_CALL


class FileRequest(V1Request):
    def __init__(self, endpoint: Endpoint, call: Call, form: Format) -> None:
        from pavecast.tables.layout import Wanted
        from pavecast.tables.uploads import read_upload

        settings = endpoint.settings
        if form in (GEOJSON, JSON_LINES):
            check_json_size(call.body, settings.max_nesting)
        self.endpoint, self.wanted = endpoint, call.wanted
        self.choices = endpoint.choices(call.query, {})
        limits = TableLimits(settings.max_rows, round(settings.max_unpacked_mb * MEGABYTE))
        table = self.choices.table
        if call.charset and "encoding" not in table.model_fields_set:
            table = table.model_copy(
                update={"encoding": TableOptions.of({"encoding": call.charset}).encoding}
            )
        wanted = Wanted.by(endpoint.job, self.choices.job)
        self.upload: Batch = read_upload(call.body, form, wanted, table, limits)
        self.size, self.row_numbers = self.upload.sections.size, self.upload.row_numbers

    def sections(self) -> tuple[Sections, Ids]:
        return self.upload.sections, None if self.wanted else self.upload.ids()

    def keep_only(self, rows: Codes, sections: Sections) -> None:
        super().keep_only(rows, sections)
        self.upload = self.upload.answered(rows, sections)


def answer_together(requests: Sequence[JsonRequest]) -> list[Reply] | None:
    """Answer requests with the same endpoint and choices in one call. None if any row fails."""
    endpoint = requests[0].endpoint
    rows: list[Any] = [row for request in requests for row in request.given]
    if len(rows) > endpoint.most_rows(requests[0].choices.job):
        return None
    sections, ids = endpoint.reader.sections(rows, len(rows))
    results = endpoint.run(sections, requests[0].choices.job)
    if results.faults.count:
        return None
    predictions, replies, stop = as_rows(results, ids, endpoint.whole_numbers), [], 0
    for request in requests:
        start, stop = stop, stop + request.size * results.rows_each
        replies.append(Reply(dump({"model": endpoint.stamp, "predictions": predictions[start:stop]})))
    replies[0].tally = Tally.of(endpoint.model.card.name, endpoint.job.name, results)
    return replies


def _ids_repeat(rows: Iterable[Any]) -> bool:
    ids = [str(row["id"]) for row in rows if isinstance(row, dict) and row.get("id") is not None]
    return Labels.of(ids).tidied().has_repeats()


def _is_yearly(column: Column) -> bool:
    return (column.codes if isinstance(column, Labels) else column).ndim == 2
