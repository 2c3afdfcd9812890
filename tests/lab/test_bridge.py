"""The way from a page to a real inlet of Lab Streaming Layer."""

import json
import secrets
from contextlib import closing, suppress
from threading import Thread

import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from tests.support.lsl import PATIENCE_S, Recorder, bridge, pylsl
from yoked.errors import YokedError

ORIGIN = "https://lab.example.org"
PAGE = bridge.StudyPage(ORIGIN, "/s/meg")
MARKER = "features/trial=3/run=1/p-bcd"


class Running:
    def __init__(self, server, name, said):
        self.name, self.said = name, said
        self.host, self.port = server.socket.getsockname()

    def connect(self, origin=ORIGIN, path="/s/meg"):
        return connect(f"ws://127.0.0.1:{self.port}{path}", origin=origin, proxy=None)


@pytest.fixture
def running():
    name, said = f"Yoked-{secrets.token_hex(4)}", []
    with bridge.open_bridge(PAGE, port=0, name=name, say=said.append) as server:
        Thread(target=server.serve_forever).start()
        yield Running(server, name, said)


def page_ms():
    return 1000 * pylsl.local_clock() + 5000


def next_state(page):
    for _ in range(PATIENCE_S * 50):
        page.send(json.dumps({"sent_ms": page_ms()}))
        with suppress(TimeoutError):
            return page.recv(0.02)
    raise AssertionError("waited in vain")


def test_a_marker_has_the_time_of_its_frame_and_not_of_its_arrival(running):
    with running.connect() as page:
        assert next_state(page) == "unheard"
        with closing(Recorder(running.name)) as recorder:
            assert next_state(page) == "recorded"
            sent = pylsl.local_clock()
            at_ms = page_ms() - 60_000
            page.send(json.dumps({"marker": MARKER, "at_ms": at_ms, "sent_ms": page_ms()}))
            text, stamp, arrived = recorder.take()
    assert (text, recorder.stream.type()) == (MARKER, "Markers")
    assert sent <= stamp + 60 <= arrived


def test_the_clock_goes_by_the_quickest_message_and_follows_a_drift():
    clock = bridge.PageClock()
    for sent_ms, delay in enumerate([0.03, 0.0001, 0.2, 0.004, 0.05]):
        assert not clock.is_set
        clock.note(sent_ms=sent_ms, arrived=100 + sent_ms / 1000 + delay)
    assert clock.is_set
    assert clock.lsl_time(2000) == pytest.approx(102.0001, abs=1e-9)
    for sent_ms in range(10, 110):
        clock.note(sent_ms=sent_ms, arrived=100.003 + sent_ms / 1000)
    assert clock.lsl_time(2000) == pytest.approx(102.003, abs=1e-9)


def test_it_listens_on_loopback_and_to_one_tab_of_one_page(running):
    assert running.host == "127.0.0.1"
    others = [{"origin": each} for each in (None, "null", "http://lab.example.org", ORIGIN + ".cn")]
    for other in [*others, {"path": "/s/another"}]:
        with pytest.raises(InvalidStatus, match="403"), running.connect(**other):
            pass
    assert len(running.said) == 5

    with running.connect() as first:
        next_state(first)
        with running.connect() as second:
            assert second.recv(PATIENCE_S) == "busy"
        first.send(json.dumps({"sent_ms": 1, "marker": "anything else"}))
        with pytest.raises(ConnectionClosed):
            first.recv(PATIENCE_S)
    with running.connect() as third:
        assert next_state(third) == "unheard"

    with (
        pytest.raises(YokedError, match="running already"),
        bridge.open_bridge(PAGE, port=running.port, name="second", say=print),
    ):
        pass


def test_a_link_is_read_as_a_browser_would():
    for link in (f"{ORIGIN}/s/meg", " HTTPS://Lab.Example.org:443/s/meg/?a=1#lab"):
        assert bridge.StudyPage.at(link) == PAGE
    assert bridge.StudyPage.at("http://[::1]:8000/s/a").origin == "http://[::1]:8000"
    for link in ("meg", ORIGIN, f"{ORIGIN}/admin/studies/meg", "http://a:b/s/c"):
        with pytest.raises(YokedError, match="Give the study's link"):
            bridge.StudyPage.at(link)
