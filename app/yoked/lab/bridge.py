"""Takes markers from one page on this computer, and gives them to Lab Streaming Layer.

The page sends its clock's reading ten times a second, and with each marker. So a marker is stamped
with the time of its frame or its press, however long it took to get here.
"""

import socket
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http import HTTPStatus
from threading import Lock
from typing import Annotated, Any, Self
from urllib.parse import urlsplit

import pylsl
from pydantic import Field, ValidationError
from websockets.exceptions import ConnectionClosed
from websockets.http11 import Request, Response
from websockets.sync.server import Server, ServerConnection, serve

from yoked.errors import YokedError
from yoked.lab.markers import PATTERN
from yoked.tasks.columns import Milliseconds, Schema

LOOPBACK = "127.0.0.1"


_USUAL_PORTS = {"http": 80, "https": 443}
_READINGS_NEEDED = 5
_READINGS_KEPT = 100
_LONGEST_MESSAGE = 1024


@dataclass(frozen=True)
class StudyPage:
    origin: str
    """As a browser names it."""
    path: str

    @classmethod
    def at(cls, link: str) -> Self:
        with suppress(ValueError):
            parts = urlsplit(link.strip())
            usual, path = _USUAL_PORTS.get(parts.scheme), parts.path.rstrip("/")
            if usual and parts.hostname and path.rpartition("/")[0] == "/s":
                host = f"[{parts.hostname}]" if ":" in parts.hostname else parts.hostname
                port = "" if parts.port in (None, usual) else f":{parts.port}"
                return cls(f"{parts.scheme}://{host}{port}", path)
        raise YokedError("Give the study's link, such as https://lab.example.org/s/my-study.")

    def __str__(self) -> str:
        return self.origin + self.path


class _Message(Schema):
    sent_ms: Milliseconds
    marker: Annotated[str, Field(pattern=f"^{PATTERN}$")] | None = None
    at_ms: Milliseconds = 0


class PageClock:
    """Turns the page's time into LSL's, by the recent message that came quickest."""

    def __init__(self) -> None:
        self._offsets: deque[float] = deque(maxlen=_READINGS_KEPT)

    def note(self, *, sent_ms: float, arrived: float) -> None:
        self._offsets.append(arrived - sent_ms / 1000)

    @property
    def is_set(self) -> bool:
        return len(self._offsets) >= _READINGS_NEEDED

    def lsl_time(self, page_ms: float) -> float:
        return page_ms / 1000 + min(self._offsets)


class _Bridge:
    def __init__(self, page: StudyPage, outlet: Any, say: Callable[[str], None]) -> None:
        self._page, self._outlet, self._say = page, outlet, say
        self._turn = Lock()
        self._refused: set[str] = set()

    def vet(self, connection: ServerConnection, request: Request) -> Response | None:
        """A browser lets any site try this port, but never lets one lie about its origin."""
        origins = request.headers.get_all("Origin")
        if origins == [self._page.origin] and request.path == self._page.path:
            return None
        # The page tries again and again.
        if (asker := "".join(origins) + request.path) not in self._refused:
            self._refused.add(asker)
            self._say(f"Refused {asker[:200]!r}, which is not {self._page}.")
        return connection.respond(HTTPStatus.FORBIDDEN, "This is for another page.\n")

    def attend(self, connection: ServerConnection) -> None:
        """One tab at a time, so that a rehearsal cannot write into someone's recording."""
        if not self._turn.acquire(blocking=False):
            with suppress(ConnectionClosed):
                connection.send("busy")
            return
        try:
            self._say("The page is connected.")
            with suppress(ConnectionClosed):
                self._pass_on(connection)
        except ValidationError:
            self._say("The page sent something that is no marker. Is Yoked the same version here?")
        finally:
            self._turn.release()
            self._say("The page has gone.")

    def _pass_on(self, connection: ServerConnection) -> None:
        clock, told = PageClock(), ""
        for text in connection:
            arrived = pylsl.local_clock()
            message = _Message.model_validate_json(text)
            clock.note(sent_ms=message.sent_ms, arrived=arrived)
            if message.marker:
                self._outlet.push_sample([message.marker], clock.lsl_time(message.at_ms))
            state = "recorded" if self._outlet.have_consumers() else "unheard"
            if clock.is_set and state != told:
                connection.send(told := state)


@contextmanager
def open_bridge(
    page: StudyPage, *, port: int, name: str, say: Callable[[str], None]
) -> Iterator[Server]:
    """Call `serve_forever` on what it gives."""
    try:
        listener = socket.create_server((LOOPBACK, port))
    except OSError as error:
        raise YokedError(
            f"Cannot listen on port {port}: {error.strerror}. Is `yoked markers` running already?"
        ) from None
    # By this a recorder finds the stream again after a restart.
    source = f"yoked {socket.gethostname()} {listener.getsockname()[1]}"
    stream = pylsl.StreamInfo(name, "Markers", 1, pylsl.IRREGULAR_RATE, pylsl.cf_string, source)
    bridge = _Bridge(page, pylsl.StreamOutlet(stream), say)
    with serve(
        bridge.attend,
        sock=listener,
        process_request=bridge.vet,
        compression=None,
        max_size=_LONGEST_MESSAGE,
    ) as server:
        yield server
