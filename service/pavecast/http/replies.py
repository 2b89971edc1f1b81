"""A finished answer, and the one mapping from errors to HTTP."""

import errno
from dataclasses import dataclass, field
from http import HTTPStatus

import orjson
from litestar.exceptions import HTTPException

from pavecast.errors import InputError, LimitError, PavecastError, UnknownModelError
from pavecast.http.gateway.logs import failure, log
from pavecast.http.inference.tally import Tally

JSON, PROBLEM_JSON = "application/json", "application/problem+json"
_STATUS_OF_ERROR = {UnknownModelError: 404, LimitError: 413, InputError: 422, PavecastError: 500}
# The last is how `tempfile` says that no folder can be written to.
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.ENOENT)


@dataclass(slots=True)
class Reply:
    body: bytes = b""
    media_type: str = JSON
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)
    tally: Tally | None = None


def refusal(error: Exception, request_id: str, *, open_inference: bool) -> Reply:
    """The error in RFC 9457's form, or in that of the Open Inference Protocol."""
    status, detail = _status_and_detail(error, request_id)
    headers = {"retry-after": "1"} if status == 503 else {}
    headers |= error.headers or {} if isinstance(error, HTTPException) else {}
    if open_inference:
        return Reply(orjson.dumps({"error": detail}), JSON, status, headers)
    problem = {"type": "about:blank", "title": HTTPStatus(status).phrase, "status": status, "detail": detail}
    if isinstance(error, InputError):
        problem["errors"] = [found._asdict() for found in error.problems]
        problem |= {"reading": error.reading} if error.reading else {}
    return Reply(orjson.dumps(problem), PROBLEM_JSON, status, headers)


def _status_and_detail(error: Exception, request_id: str) -> tuple[int, str]:
    if isinstance(error, PavecastError):
        return next(x for kind, x in _STATUS_OF_ERROR.items() if isinstance(error, kind)), str(error)
    if isinstance(error, HTTPException) and error.status_code != 500:
        return error.status_code, error.detail
    if isinstance(error, OSError) and error.errno in _NO_ROOM:
        return 503, "The service's temporary folder has no room for this request; try a smaller one"
    log("error", "failed", request_id=request_id, **failure(error))
    return 500, f"The service failed; its log has the details under {request_id}"
