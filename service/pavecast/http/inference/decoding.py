"""Reads a call's body: JSON, files or tensors."""

from collections.abc import Callable
from typing import BinaryIO

from litestar.exceptions import ClientException

from pavecast.columns import Sections
from pavecast.errors import InputError, Problem
from pavecast.http.inference import v1, v2
from pavecast.http.inference.calls import Call
from pavecast.http.inference.endpoints import Choices, Endpoint, Endpoints
from pavecast.http.inference.requests import Request
from pavecast.http.replies import Reply
from pavecast.json_tables.parsing import check_nesting, parse_json
from pavecast.json_tables.results import Ids
from pavecast.json_tables.sections import take_table
from pavecast.model import PLAN
from pavecast.tables.formats import GEOJSON, JSON_LINES


def decode(endpoints: Endpoints, call: Call, body: bytes) -> Request:
    if call.job is None:
        return v2.decode(endpoints, call, body)
    endpoint = endpoints.get(call.model, call.job)
    if call.sent is not None:
        return _of_files(endpoint, call, body)
    parsed = JsonBody(endpoint, call, body)
    # A large body and its parsed form together leave little memory for the columns.
    del body
    return parsed.request()


class JsonBody:
    """Parsed, but not yet made into columns, so that small ones can be joined first."""

    _read: tuple[Sections, Ids] | None = None

    def __init__(self, endpoint: Endpoint, call: Call, body: bytes) -> None:
        check_nesting(body, endpoint.settings.max_nesting)
        try:
            self.options = options = parse_json(body)
        except ValueError as error:
            advice = f"The body is not JSON ({error}). For a file, set its Content-Type"
            raise ClientException(advice) from None
        self.given, self.size = take_table(options, "sections", endpoint.settings.max_rows)
        tables = {
            name: reader.sections(*take_table(options, name, endpoint.settings.max_rows))[0]
            for name, reader in endpoint.side_readers.items()
            if name in options
        }
        self.call, self.endpoint, self.in_rows = call, endpoint, isinstance(self.given, list)
        self.job = endpoint.job.with_tables(tables) if tables else endpoint.job
        self.choices = endpoint.choices(call.query, options)
        self._write = _writer(call, self.choices)

    def read(self) -> tuple[Sections, Ids]:
        """The parsed cells are then let go, as they are large."""
        if not self._read:
            self._read = self.endpoint.reader.sections(self.given, self.size, self.choices.job.group_column)
            self.given = {}
        return self._read

    def request(self) -> Request:
        layout = "rows" if self.in_rows else "columns"
        return Request(self.call, self.endpoint, self.job, self.choices, *self.read(), self._write, layout)


def _of_files(endpoint: Endpoint, call: Call, body: bytes) -> Request:
    # polars takes a third of the start-up time, and only the child processes need it.
    from pavecast.tables.uploads import Upload

    if call.job == PLAN and call.boundary is None:
        advice = "A plan takes JSON or a form of files, with the treatments beside the sections"
        raise ClientException(advice, status_code=415)
    files, choices = call.files(body, endpoint.job.side_tables), endpoint.choices(call.query, {})
    for file in (file for file in files if file.form in (GEOJSON, JSON_LINES)):
        check_nesting(file.content, endpoint.settings.max_nesting)
    write = _writer(call, choices)
    upload = Upload(files, endpoint.job, choices.job, choices.table, endpoint.settings.table_limits)
    ids = None if call.wanted else upload.batch.ids()
    return Request(call, endpoint, upload.job, choices, upload.batch.sections, ids, write, upload=upload)


def _writer(call: Call, choices: Choices) -> Callable[[Request, BinaryIO], Reply]:
    """An option that this kind of answer would ignore is refused."""
    delivery, is_json = choices.delivery, call.wanted is None
    if is_json and choices.table.written_units != "metric":
        message = "needs an answer that is a table, such as Accept: text/csv; in JSON, use iri_unit"
        raise InputError.of([Problem(None, "written_units", message)])
    if call.job == PLAN:
        if delivery.layout or delivery.echo or not delivery.yearly:
            raise InputError("A plan takes none of layout, echo and yearly")
        return v1.write_programme
    if delivery.shapes_json and not is_json:
        raise InputError("layout, summary, yearly and echo need a JSON answer; send Accept: application/json")
    return v1.write_json if is_json else v1.write_file_answer
