"""Lets slow, idle and vanished clients go. uvicorn alone times only the gap between requests."""

import asyncio
import contextlib
import resource
import socket
import time
from typing import Any

import h11
import uvicorn
from starlette.types import ASGIApp
from uvicorn.protocols.http.h11_impl import H11Protocol

STALL_SECONDS = 10.0
IDLE_SECONDS = 120  # Discourse reuses a connection for 60, and never tries again
GRACE_SECONDS = 60.0
LEAST_BYTES_A_SECOND = 1 << 12
MOST_CONNECTIONS = 4096
_READ_BYTES = 1 << 14  # asyncio's own 256 KB would be held for each connection at once
_SWEEP_SECONDS = 0.25


class Connection(H11Protocol, asyncio.BufferedProtocol):
    """It has a time by which the client must do its part. Each byte of a request buys a little."""

    stopping = False

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self.due, self._idle = time.monotonic() + STALL_SECONDS, False
        self._unsent, self._unsent_since = 0, 0.0

    def get_buffer(self, _: int) -> bytearray:
        self._received = bytearray(_READ_BYTES)
        return self._received

    def buffer_updated(self, size: int) -> None:
        data, self._received = bytes(self._received[:size]), bytearray()
        latest = time.monotonic() + STALL_SECONDS
        unwanted = self.conn.our_state is h11.DONE  # the rest of a request that was refused
        bought = 0 if self.stopping or unwanted else size / LEAST_BYTES_A_SECOND
        self.due = latest if self._idle else min(latest, self.due + bought)
        self.data_received(data)
        self._note_if_idle()

    def on_response_complete(self) -> None:
        super().on_response_complete()
        self.due = time.monotonic() + STALL_SECONDS
        self._note_if_idle()

    @property
    def waits_for_us(self) -> bool:
        return bool(self.cycle) and not (self.cycle.more_body or self.cycle.response_complete)

    def is_overdue(self, now: float) -> bool:
        if (unsent := self.transport.get_write_buffer_size()) != self._unsent:
            self._unsent, self._unsent_since = unsent, now
        if unsent:
            return now > self._unsent_since + STALL_SECONDS
        return now > self.due and not self.waits_for_us

    def _note_if_idle(self) -> None:
        self._idle = self.conn.their_state is h11.IDLE and not self.conn.trailing_data[0]
        if self._idle:
            self.due = time.monotonic() + IDLE_SECONDS


class Server(uvicorn.Server):
    def __init__(self, app: ASGIApp) -> None:
        config = uvicorn.Config(
            app,
            loop="asyncio",
            http=Connection,
            ws="none",
            lifespan="off",
            timeout_keep_alive=IDLE_SECONDS,
            access_log=False,  # a key may stand in the URL
            log_config=None,  # its own would close every log handler of the process
            log_level="error",  # else any caller could fill the log
        )
        super().__init__(config)

    async def serve(self, sockets: list[socket.socket] | None = None) -> None:
        sweeping = asyncio.create_task(self._sweep(min(MOST_CONNECTIONS, _most_files() // 2)))
        try:
            await super().serve(sockets)
        finally:
            sweeping.cancel()

    async def _sweep(self, most: int) -> None:
        """Past `most` connections, those go that are nearest to their time."""
        last_running = time.monotonic()
        while True:
            await asyncio.sleep(_SWEEP_SECONDS)
            now = time.monotonic()
            last_running = last_running if self.should_exit else now
            own = [each for each in self.server_state.connections if isinstance(each, Connection)]
            if len(own) > most:
                own.sort(key=lambda connection: (connection.waits_for_us, connection.due))
            for place, connection in enumerate(own):
                connection.stopping = self.should_exit
                too_many = place < len(own) - most and not connection.waits_for_us
                if connection.is_overdue(now) or too_many or now > last_running + GRACE_SECONDS:
                    connection.transport.abort()


def _most_files() -> int:
    """Raises the process's limit, which is often 1,024 or 256, as far as it may."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = 2 * MOST_CONNECTIONS
    if soft == resource.RLIM_INFINITY or soft >= wanted:
        return wanted
    with contextlib.suppress(ValueError, OSError):
        allowed = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
        resource.setrlimit(resource.RLIMIT_NOFILE, (allowed, hard))
    return resource.getrlimit(resource.RLIMIT_NOFILE)[0]
