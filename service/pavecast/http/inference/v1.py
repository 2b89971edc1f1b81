"""Requests under /v1: sections as JSON or as a file, and the answer in any of the same formats."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, BinaryIO

from pavecast.checks import check
from pavecast.columns import Codes, Labels, Sections
from pavecast.errors import InputError
from pavecast.http.encodings import json_results
from pavecast.http.encodings.form_files import FormFile, form_files
from pavecast.http.encodings.json_nesting import check_nesting
from pavecast.http.encodings.json_results import Ids, Part, as_list, dump
from pavecast.http.encodings.json_sections import parse_json, take_table
from pavecast.http.inference.endpoints import Endpoint
from pavecast.http.inference.requests import Call, Request
from pavecast.http.inference.tally import Tally
from pavecast.http.replies import Reply
from pavecast.tables.formats import GEOJSON, JSON_LINES, XLSX, Format
from pavecast.tables.options import TableOptions

if TYPE_CHECKING:
    from pavecast.tables.section_reader import Batch

_MOST_ROWS_SHARING_A_CALL, _MOST_WORK_SHARING_A_CALL = 32, 200
_LONGEST_NOTES_HEADER = 2000


class V1Request(Request):
    wanted: Format | None
    layout = "rows"
    upload: "Batch | None" = None
    # Those that came as files.
    side_tables: Mapping[str, Sections] = MappingProxyType({})

    def encode(self, sections: Sections, parts: Iterator[Part], out: BinaryIO) -> Reply:
        delivery, endpoint = self.choices.delivery, self.endpoint
        if delivery.summary or delivery.plan or self.wanted == XLSX:
            self.summary = self.job.summary(self.choices.job)
        if self.wanted is not None:
            return self._as_table(self.wanted, parts, out)
        parts = parts if delivery.yearly else map(_without_years, parts)
        out.write(b'{"model":%b,"predictions":' % dump(endpoint.stamp))
        if (delivery.layout or self.layout) == "rows":
            json_results.write_rows(out, parts, endpoint.whole_numbers)
        else:
            json_results.write_columns(
                out, list(parts), endpoint.whole_numbers, errors=delivery.on_error == "row"
            )
        for name, value in self._beside_the_predictions(sections):
            out.writelines([b',"%b":' % name.encode(), dump(value)])
        out.write(b"}")
        return Reply()

    def _beside_the_predictions(self, sections: Sections) -> Iterator[tuple[str, Any]]:
        delivery = self.choices.delivery
        if self.summary:
            yield "plan" if delivery.plan else "summary", self.summary.rows()
            if self.job.name == "lanes":
                yield "plan_totals", self.summary.rows(whole_network=True)
            elif self.choices.job.group_column:
                yield "network_summary", self.summary.rows(whole_network=True)
        if delivery.echo:
            check(sections, self.job.fields)
            numbers = {} if self.row_numbers is None else {"row": as_list(self.row_numbers)}
            yield "sections", numbers | self._as_read(sections)
            if self.surveys is not None:
                yield "surveys", self._as_read(self.surveys.take(~self.surveys.faults.failed))
            if self.upload is not None:
                yield from self._only_in_files(self.upload)
        if (notes := self._notes()) or self.upload is not None:
            yield "notes", notes
        if self.upload is not None:
            yield "reading", self.upload.reading().as_data()

    def _only_in_files(self, upload: "Batch") -> Iterator[tuple[str, Any]]:
        from pavecast.tables.uploads import shapes_of

        if shapes := shapes_of(upload, self.choices.table):
            yield "geometry", shapes
        good = {name: table.take(~table.faults.failed) for name, table in self.side_tables.items()}
        if good:
            columns = {name: table.labels | table.numbers for name, table in good.items()}
            yield (
                "side_tables",
                {name: {k: as_list(x) for k, x in own.items()} for name, own in columns.items()},
            )

    def _notes(self) -> list[str]:
        of_summary = self.summary.notes() if self.summary else ()
        return [*(self.upload.notes if self.upload else ()), *self.job.notes(), *of_summary]

    def _as_read(self, sections: Sections) -> dict[str, Any]:
        read, fields = sections.labels | sections.numbers, self.endpoint.reader.fields
        return {name: as_list(column) for name, column in read.items() if name in fields}

    def _as_table(self, form: Format, parts: Iterator[Part], out: BinaryIO) -> Reply:
        # polars takes a third of the start-up time, and only the child processes need it.
        from pavecast.tables.sinks.run_description import RunDescription
        from pavecast.tables.uploads import write_results, write_summary

        if self.choices.delivery.shapes_json:
            raise InputError(
                "layout, summary, yearly and echo need a JSON answer; send Accept: application/json"
            )
        if self.choices.delivery.plan and self.summary:
            for _ in parts:
                pass
            write_summary(self.summary, out, form, self.choices.table)
        else:
            report = RunDescription(self.endpoint.model.card, self.job, self.choices.job, self.summary)
            labelled = ((None if self.upload else json_results.ids_as_text(x.ids), x.results) for x in parts)
            write_results(labelled, out, form, self.upload, self.choices.table, report)
        return self._file_reply(form)

    def _file_reply(self, form: Format) -> Reply:
        notes = " ".join(self._notes())[:_LONGEST_NOTES_HEADER]
        headers = {
            b"pavecast-model-version": self.endpoint.stamp["version"].encode(),
            b"pavecast-failed-rows": b"%d" % self.tally.failed_rows,
        } | ({b"pavecast-notes": notes.encode("unicode_escape").strip()} if notes else {})
        return Reply(media_type=form.media_type, headers=tuple(headers.items()))


class JsonRequest(V1Request):
    def __init__(self, endpoint: Endpoint, call: Call) -> None:
        check_nesting(call.body, endpoint.settings.max_nesting)
        self.options, call.body = parse_json(call.body), b""
        self.given, self.size = take_table(self.options, "sections", endpoint.settings.max_rows)
        self.endpoint, self.job, self.wanted = endpoint, endpoint.job, call.wanted
        if tables := {
            name: reader.sections(*take_table(self.options, name, endpoint.settings.max_rows))[0]
            for name, reader in endpoint.side_readers.items()
            if name in self.options
        }:
            self.job = self.job.with_tables(tables)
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
        delivery = self.choices.delivery
        plain = self.job is self.endpoint.job and not (delivery.shapes_json or delivery.plan)
        if not (plain and self.layout == "rows" and self.size <= _MOST_ROWS_SHARING_A_CALL):
            return False
        if self.job.histories is None:
            return True
        # Shared rows are not gathered, as one client's ids mean nothing to another's.
        is_alone = self.size == 1 or not _ids_repeat(self.given)
        return is_alone and self.choices.job.group_column is None and self.work <= _MOST_WORK_SHARING_A_CALL


class FileRequest(V1Request):
    def __init__(self, endpoint: Endpoint, call: Call, form: Format) -> None:
        from pavecast.tables.headers.layout import Wanted
        from pavecast.tables.uploads import read_upload

        files, call.body = _files_in(call, form, endpoint), b""
        self.endpoint, self.job, self.wanted = endpoint, endpoint.job, call.wanted
        self.choices = endpoint.choices(call.query, {})
        table = self.choices.table
        (own,) = files.pop("sections")
        table, notes = self._join(files, table) if files else (table, [])
        wanted = Wanted.by(self.job, self.choices.job)
        self.upload: Batch = read_upload(
            own.content, own.form, wanted, _in_its_charset(own, table), endpoint.settings.table_limits
        )
        self.upload.notes += notes
        self.size, self.row_numbers = self.upload.sections.size, self.upload.row_numbers

    def _join(
        self, files: Mapping[str, list[FormFile]], table: TableOptions
    ) -> tuple[TableOptions, list[str]]:
        """Give the job its side tables. Returns the options that then read the sections, and any notes."""
        from pavecast.tables.headers.layout import Wanted
        from pavecast.tables.side_tables import beside_side_tables
        from pavecast.tables.uploads import read_side_upload

        limits, fields = self.endpoint.settings.table_limits, self.job.side_tables
        read = {
            name: [
                read_side_upload(
                    x.content, x.form, name, Wanted(fields[name]), _in_its_charset(x, table), limits
                )
                for x in several
            ]
            for name, several in files.items()
        }
        self.side_tables, table, notes = beside_side_tables(table, read, self.job.fields)
        self.job = self.job.with_tables(self.side_tables)
        return table, notes

    def sections(self) -> tuple[Sections, Ids]:
        return self.upload.sections, None if self.wanted else self.upload.ids()

    def given_fields(self) -> Collection[str]:
        return self.upload.sections.numbers

    def keep_only(self, rows: Codes, sections: Sections) -> None:
        super().keep_only(rows, sections)
        self.upload = self.upload.answered(rows, sections)


def _in_its_charset(file: FormFile, options: TableOptions) -> TableOptions:
    """The option `encoding` comes first."""
    if not file.charset or "encoding" in options.model_fields_set:
        return options
    return options.model_copy(update={"encoding": TableOptions.of({"encoding": file.charset}).encoding})


def _files_in(call: Call, form: Format, endpoint: Endpoint) -> dict[str, list[FormFile]]:
    files = {"sections": [FormFile(call.body, form, call.charset)]}
    if call.boundary is not None:
        files = form_files(call.body, call.boundary, ("sections", *endpoint.job.side_tables))
    for file in (file for several in files.values() for file in several):
        if file.form in (GEOJSON, JSON_LINES):
            check_nesting(file.content, endpoint.settings.max_nesting)
    return files


def answer_together(requests: Sequence[JsonRequest]) -> list[Reply] | None:
    """Answer requests with the same endpoint and choices in one call. None if any row fails."""
    endpoint = requests[0].endpoint
    rows: list[Any] = [row for request in requests for row in request.given]
    if len(rows) > endpoint.most_rows(requests[0].choices.job):
        return None
    sections, ids = endpoint.reader.sections(rows, len(rows))
    results = endpoint.job.run(sections, requests[0].choices.job)
    if results.faults.count:
        return None
    predictions, replies, stop = json_results.as_rows(Part(ids, results), endpoint.whole_numbers), [], 0
    for request in requests:
        start, stop = stop, stop + request.size * results.rows_each
        replies.append(Reply(dump({"model": endpoint.stamp, "predictions": predictions[start:stop]})))
    replies[0].tally = Tally(endpoint.model.card.name, endpoint.job.name)
    replies[0].tally.add(results)
    return replies


def _ids_repeat(rows: Iterable[Any]) -> bool:
    ids = [str(row["id"]) for row in rows if isinstance(row, dict) and row.get("id") is not None]
    return Labels.of(ids).tidied().has_repeats()


def _without_years(part: Part) -> Part:
    columns = part.results.columns.items()
    part.results.columns = {
        name: x for name, x in columns if (x.codes if isinstance(x, Labels) else x).ndim == 1
    }
    return part
