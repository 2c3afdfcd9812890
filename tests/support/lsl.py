"""The real `yoked markers`, and a real inlet. Only this module may load Lab Streaming Layer."""

import os
import secrets
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

# The library reads it once, at its first use, and the command inherits it.
os.environ["LSLAPICFG"] = str(Path(__file__).with_name("lsl_api.cfg").resolve(strict=True))

import pylsl

from yoked.lab import bridge

__all__ = ["Recorder", "bridge", "free_port", "marker_command", "pylsl"]

PATIENCE_S = 60


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


@contextmanager
def marker_command(link: str, port: int) -> Iterator[str]:
    """Gives the name of its stream, once it is listening."""
    name = f"Yoked-{secrets.token_hex(4)}"
    command = [sys.executable, "-m", "yoked", "markers", link, f"--port={port}", f"--name={name}"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout
            assert "Waiting" in process.stdout.readline()
            yield name
        finally:
            process.terminate()


class Recorder:
    def __init__(self, name: str) -> None:
        (self.stream,) = pylsl.resolve_byprop("name", name, timeout=PATIENCE_S)
        self._inlet = pylsl.StreamInlet(self.stream, recover=False)
        self._inlet.open_stream(PATIENCE_S)

    def take(self) -> tuple[str, float, float]:
        """The next marker's text, its stamp, and when it arrived, in seconds on LSL's clock."""
        sample, stamp = self._inlet.pull_sample(PATIENCE_S)
        assert sample, "No marker came."
        return sample[0], stamp, pylsl.local_clock()

    def take_until(self, start: str) -> list[tuple[str, float, float]]:
        """Up to and with the first whose text has that start."""
        taken = [self.take()]
        while not taken[-1][0].startswith(start):
            taken.append(self.take())
        return taken

    def close(self) -> None:
        self._inlet.close_stream()
