"""Unpacks a call, and reads it by its protocol."""

import gzip
import io
import zlib

from pavecast.errors import InputError, Problem
from pavecast.http.inference.endpoints import Endpoints
from pavecast.http.inference.plans import plan_request
from pavecast.http.inference.requests import Call, Request
from pavecast.http.inference.v1 import FileRequest, JsonRequest
from pavecast.http.inference.v2 import TensorRequest
from pavecast.http.replies import HttpError


def unpack(call: Call, most_bytes: int) -> bool:
    """False, with the call unchanged, if its body is compressed and would unpack past the limit."""
    if call.compression is None:
        return True
    try:
        if call.compression == "gzip":
            body, is_whole = gzip.open(io.BytesIO(call.body)).read(most_bytes + 1), True  # noqa: SIM115
        else:
            body = (stream := zlib.decompressobj()).decompress(call.body, most_bytes + 1)
            is_whole = stream.eof and not stream.unused_data
    except (OSError, EOFError, zlib.error):
        body, is_whole = b"", False
    if len(body) > most_bytes:
        return False
    if not is_whole:
        raise HttpError(400, f"The body is not whole {call.compression} data, as Content-Encoding says")
    call.body, call.compression = body, None
    return True


def read(endpoints: Endpoints, call: Call) -> Request:
    request = _by_protocol(endpoints, call)
    if call.wanted is None and request.choices.table.written_units != "metric":
        message = "needs an answer that is a table, such as Accept: text/csv; in JSON, use iri_unit"
        raise InputError.of([Problem(None, "written_units", message)])
    return request


def _by_protocol(endpoints: Endpoints, call: Call) -> Request:
    if call.job is None:
        return TensorRequest(endpoints, call)
    endpoint = endpoints.get(call.model, call.job)
    if call.job == "plan":
        return plan_request(endpoint, call)
    return JsonRequest(endpoint, call) if call.sent is None else FileRequest(endpoint, call, call.sent)
