"""A Yoked of its own for a benchmark or a fault test: real processes on loopback."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import httpx
from sqlalchemy import Engine, exists, select

from yoked.config import Config
from yoked.db.cluster import Cluster
from yoked.db.engine import temporary_engine
from yoked.db.migrate import migrate
from yoked.db.tables.derived import due
from yoked.studies.store import Study, create_study
from yoked.studies.validation import parse_spec

Found = TypeVar("Found")

TLS = httpx.create_ssl_context(trust_env=False)
"""Without it, every client reads all the certificates again, even for plain HTTP."""


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def wait_until(condition: Callable[[], Found], *, seconds: float = 120) -> Found:
    """The condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return found


def answers(url: str) -> bool:
    with suppress(httpx.TransportError):
        return httpx.get(url, trust_env=False, verify=TLS).status_code < 500
    return False


@dataclass(frozen=True)
class Rig:
    cluster: Cluster
    config: Config
    engine: Engine
    _stack: ExitStack

    @property
    def environment(self) -> dict[str, str]:
        return os.environ | {
            "YOKED_DATABASE_URL": self.cluster.url(),
            "YOKED_DATA_DIR": str(self.config.data_dir),
        }

    def start(self, *arguments: str) -> subprocess.Popen[bytes]:
        """Run a `yoked` command until the rig closes."""
        command = [sys.executable, "-m", "yoked", *arguments]
        process = subprocess.Popen(command, env=self.environment, stdout=subprocess.DEVNULL)
        self._stack.callback(process.wait)
        self._stack.callback(process.terminate)
        return process

    def start_web(self, port: int) -> subprocess.Popen[bytes]:
        return self.start("serve", "--no-worker", "--port", str(port))

    def serve(self) -> str:
        """The URL of a new web process, once it answers."""
        port = free_port()
        self.start_web(port)
        url = f"http://127.0.0.1:{port}"
        wait_until(lambda: answers(f"{url}/healthz"))
        return url

    def worker_is_idle(self) -> bool:
        with self.engine.connect() as connection:
            return not connection.scalar(select(exists(select(due))))

    def add_study(self, *, slug: str, task: str, **fields: Any) -> Study:
        spec = parse_spec({"slug": slug, "title": slug, "task": task, **fields})
        with self.engine.begin() as connection:
            return create_study(connection, spec=spec, status="open")


@contextmanager
def open_rig() -> Iterator[Rig]:
    """A new, migrated database, with Postgres's default durability."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="yoked-")))
        cluster = Cluster(folder)
        stack.enter_context(cluster.in_use())
        config = Config(data_dir=folder).with_database(cluster.url())
        engine = stack.enter_context(temporary_engine(config))
        migrate(engine)
        yield Rig(cluster, config, engine, stack)
