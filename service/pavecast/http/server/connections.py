"""What uvicorn's connections lack: it waits for a stalled client for ever, and loses an upgrade's body."""

import asyncio

import httptools
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

MAX_HEAD_BYTES = 64 * 1024
_CHECKS_A_TIMEOUT = 8
_FIRST_REQUEST_GRACE_S = 1


class WatchedConnection(HttpToolsProtocol):
    """A client has the keep-alive timeout for each step: sending a head, a body, and reading the answer."""

    _head_bytes = 0
    _step: object = None
    _checks_waited = 0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._watch()

    def connection_lost(self, exc: Exception | None) -> None:
        self._watchdog.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes | memoryview) -> None:
        cycle = self.cycle
        reading_head = cycle is None or not cycle.more_body
        self._unset_keepalive_if_required()
        self._parse(data)
        self._head_bytes = self._head_bytes + len(data) if reading_head and self.cycle is cycle else 0
        if self._head_bytes > MAX_HEAD_BYTES and not self.transport.is_closing():
            self.send_400_response("The request's head is too long.")

    def _parse(self, data: bytes | memoryview) -> None:
        """The parser drops the body of a request that offers HTTP/2, so feed it again without the offer."""
        while True:
            try:
                return self.parser.feed_data(data)
            except httptools.HttpParserError:
                return self.send_400_response("Invalid HTTP request received.")
            except httptools.HttpParserUpgrade as upgrade:
                if (method := self.parser.get_method()) == b"CONNECT":
                    return self.send_400_response("This is no proxy.")
                start = b"%b %b HTTP/%b" % (method, self.url, self.parser.get_http_version().encode())
                fields = (b"%b: %b" % field for field in self.headers if field[0] != b"upgrade")
                data = b"\r\n".join([start, *fields, b"", data[upgrade.args[0] :]])
                self.parser = httptools.HttpRequestParser(self)

    def on_headers_complete(self) -> None:
        if not self.parser.should_upgrade():
            super().on_headers_complete()

    def on_message_complete(self) -> None:
        if not self.parser.should_upgrade():
            super().on_message_complete()

    def shutdown(self) -> None:
        """A connection that was just accepted has its request on the way, so let that arrive."""
        if self.cycle is None:
            self.deadline = 0
            self.loop.call_later(_FIRST_REQUEST_GRACE_S, super().shutdown)
        else:
            super().shutdown()

    def _watch(self) -> None:
        cycle = self.cycle
        step = cycle and (cycle, cycle.more_body, cycle.response_started, cycle.response_complete)
        waits = cycle is None or cycle.more_body or cycle.response_started or self.flow.write_paused
        self._checks_waited = self._checks_waited + 1 if waits and step == self._step else 0
        self._step, pause_s = step, self.timeout_keep_alive / _CHECKS_A_TIMEOUT
        self._watchdog: asyncio.TimerHandle = self.loop.call_later(pause_s, self._watch)
        if self._checks_waited > _CHECKS_A_TIMEOUT:
            self.transport.abort()
