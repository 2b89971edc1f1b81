"""A finished answer, and the one mapping from errors to HTTP."""

from dataclasses import dataclass
from http import HTTPStatus

import orjson

from pavecast.errors import InputError, LimitError, PavecastError, UnknownModelError
from pavecast.http.inference.tally import Tally

JSON = "application/json"
PROBLEM_JSON = "application/problem+json"

Headers = tuple[tuple[bytes, bytes], ...]
_HEADERS_OF_STATUS: dict[int, Headers] = {
    401: ((b"www-authenticate", b"Bearer"),),
    503: ((b"retry-after", b"1"),),
}


@dataclass(slots=True)
class Reply:
    body: bytes = b""
    media_type: str = JSON
    status: int = 200
    headers: Headers = ()
    tally: Tally | None = None


class HttpError(PavecastError):
    """A refusal that only HTTP has."""

    def __init__(self, status: int, message: str, headers: Headers = ()) -> None:
        super().__init__(message)
        self.status = status
        self.headers = headers


def no_scratch_room() -> HttpError:
    return HttpError(503, "The service's temporary folder has no room for this request; try a smaller one")


def refusal(error: PavecastError, *, open_inference: bool) -> Reply:
    """The error in RFC 9457's form, or in that of the Open Inference Protocol."""
    status = _status(error)
    headers = _HEADERS_OF_STATUS.get(status, ()) + (error.headers if isinstance(error, HttpError) else ())
    if open_inference:
        return Reply(orjson.dumps({"error": str(error)}), JSON, status, headers)
    problem = {
        "type": "about:blank",
        "title": HTTPStatus(status).phrase,
        "status": status,
        "detail": str(error),
    }
    if isinstance(error, InputError):
        problem["errors"] = [found._asdict() for found in error.problems]
        if error.reading:
            problem["reading"] = error.reading
    return Reply(orjson.dumps(problem), PROBLEM_JSON, status, headers)


def _status(error: PavecastError) -> int:
    match error:
        case HttpError():
            return error.status
        case UnknownModelError():
            return 404
        case LimitError():
            return 413
        case InputError():
            return 422
    return 500
