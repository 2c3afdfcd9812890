"""oTree, from its own environment, on loopback and on the same Postgres as Yoked."""

import html
import os
import re
import secrets
import shutil
import signal
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx
import psycopg

from tests.support.rig import Rig, answers, free_port, wait_until

_BIN = Path(__file__).parents[1] / ".tools/otree/bin"


@contextmanager
def otree_sockets(rig: Rig, participants: int) -> Iterator[list[str]]:
    """The live socket of each participant of a new oTree session."""
    if not _BIN.is_dir():
        raise SystemExit("oTree is not installed. `make bench` installs it.")
    with psycopg.connect(rig.cluster.url(), autocommit=True) as connection:
        connection.execute("CREATE DATABASE otree")
    project = shutil.copytree(
        Path(__file__).with_name("otree_project"), rig.config.data_dir / "otree"
    )
    key, address = secrets.token_hex(), f"127.0.0.1:{free_port()}"
    variables = os.environ | {
        "PATH": f"{_BIN}:{os.environ['PATH']}",
        "DATABASE_URL": rig.cluster.url("otree"),
        "OTREE_PRODUCTION": "1",
        "OTREE_AUTH_LEVEL": "STUDY",
        "OTREE_REST_KEY": key,
        "OTREE_ADMIN_PASSWORD": key,
    }

    def otree(*arguments: str) -> subprocess.Popen[bytes]:
        quiet = subprocess.DEVNULL
        return subprocess.Popen(
            [_BIN / "otree", *arguments],
            cwd=project,
            env=variables,
            stdout=quiet,
            stderr=quiet,
            start_new_session=True,
        )

    otree("resetdb", "--noinput").wait()
    server = otree("prodserver", address)
    try:
        wait_until(lambda: answers(f"http://{address}/login"))
        yield _enter(address, key, participants)
    finally:
        # It starts a child of its own.
        os.killpg(server.pid, signal.SIGKILL)
        server.wait()


def _enter(address: str, key: str, participants: int) -> list[str]:
    with httpx.Client(
        base_url=f"http://{address}",
        headers={"otree-rest-key": key},
        follow_redirects=True,
        timeout=60,
    ) as client:
        request = {"session_config_name": "trials", "num_participants": participants}
        code = client.post("/api/sessions", json=request).raise_for_status().json()["code"]
        session = client.post(f"/api/get_session/{code}", json={}).raise_for_status().json()
        pages = [client.get(f"/InitializeParticipant/{p['code']}") for p in session["participants"]]
    paths = [re.findall(r'/live\?[^"\']+', page.text)[0] for page in pages]
    return [f"ws://{address}{html.unescape(path)}" for path in paths]
