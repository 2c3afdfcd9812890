"""Runs the web app under uvicorn."""

import asyncio
import logging
import resource
import socket

import uvicorn

from yoked.config import Config
from yoked.errors import YokedError
from yoked.pauses import keep_pauses_short
from yoked.web.app import create_app
from yoked.web.streams import EndsStreams

# Each participant keeps a connection open, and many systems start a process with room for 1,024.
_OPEN_FILES = 10_240


def allow_many_connections() -> None:
    allowed, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(allowed, min(most, _OPEN_FILES)), most))


def listen(host: str, port: int) -> socket.socket:
    """Before anything else starts, so that a port in use is the first thing that is reported."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=2_048)
    except OSError as error:
        raise YokedError(
            f"Cannot listen on {host}:{port}: {error.strerror}. Choose another --host or --port."
        ) from None


class _Server(uvicorn.Server):
    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        assert isinstance(self.config.app, EndsStreams)
        self.config.app.end_streams()
        await super().shutdown(sockets)


def _is_no_cancellation(record: logging.LogRecord) -> bool:
    """Uvicorn says in one line that it cut slow requests short. A traceback for each is noise."""
    return not (record.exc_info and isinstance(record.exc_info[1], asyncio.CancelledError))


def run_server(config: Config, listener: socket.socket) -> None:
    settings = uvicorn.Config(
        EndsStreams(create_app(config)),
        # It would hold IP addresses and recruiters' identifiers.
        access_log=False,
        log_config=None,
        proxy_headers=False,
        server_header=False,
        # Longer than the pause between two trials, so that each needs no new connection.
        timeout_keep_alive=130,
        timeout_graceful_shutdown=3,
    )
    allow_many_connections()
    keep_pauses_short()
    logging.getLogger("uvicorn.error").addFilter(_is_no_cancellation)
    _Server(settings).run(sockets=[listener])
