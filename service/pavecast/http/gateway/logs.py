"""Logs as JSON lines on standard error. They never hold a body, a query or a key."""

import logging
import sys
import traceback
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

import orjson


def log(level: str, message: str, **details: Any) -> None:
    entry = {"time": datetime.now(UTC), "level": level, "message": message, **details}
    # A full disk or a closed pipe behind the log must not fail a request.
    with suppress(OSError):
        sys.stderr.write(orjson.dumps(entry, option=orjson.OPT_APPEND_NEWLINE).decode())


def failure(error: BaseException) -> dict[str, Any]:
    """Where an exception came from. Its text is left out, as that may quote the request."""
    frames = traceback.extract_tb(error.__traceback__)
    return {"exception": type(error).__name__, "at": [f"{frame.filename}:{frame.lineno}" for frame in frames]}


class JsonHandler(logging.Handler):
    """Brings the libraries' own messages into the same form."""

    def emit(self, record: logging.LogRecord) -> None:
        error = record.exc_info[1] if record.exc_info else None
        log(record.levelname.lower(), record.getMessage().strip(), **(failure(error) if error else {}))
