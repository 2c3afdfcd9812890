import os
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import httpx
import pytest

from tests.support.accounts import api_token
from tests.support.processes import (
    CLEAN_ENVIRONMENT,
    pilot,
    running,
    take_part_and_meet_twin,
    wait_until_serving,
)
from tests.support.rig import answers, free_port, wait_until
from tests.support.server import environment, run_yoked
from tests.support.studies import Person, make_study
from yoked.cli.database import read_config
from yoked.config import Config
from yoked.errors import FieldError
from yoked.operations.address import stored_address, storing_address


def processes_of(data_dir):
    """Those that were given this data folder, or work inside it."""
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if (process / "cwd").resolve().is_relative_to(data_dir) or (
                f"YOKED_DATA_DIR={data_dir}".encode() in (process / "environ").read_bytes()
            ):
                yield int(process.name)
        except OSError:
            continue


@pytest.mark.slow
def test_with_nothing_set_up_serve_runs_everything_and_stops_everything(tmp_path):
    port, log = free_port(), tmp_path / "log"
    url = f"http://127.0.0.1:{port}"
    command = [sys.executable, "-m", "yoked", "serve", "--port", str(port)]
    with tempfile.TemporaryDirectory() as data:
        with running(
            command, output=log, env=CLEAN_ENVIRONMENT | {"YOKED_DATA_DIR": data}
        ) as server:
            wait_until_serving(server, url, log)
            httpx.get(f"{url}/s/plants-pilot?PROLIFIC_PID=who-is-this")
            assert len(take_part_and_meet_twin(url, pilot("plants"))) == 384

            postmaster = int(Path(data, "postgres/data/postmaster.pid").read_text().split()[0])
            os.kill(postmaster, signal.SIGKILL)
            wait_until(lambda: not answers(f"{url}/healthz"))
            wait_until(lambda: answers(f"{url}/healthz"))
            assert len(take_part_and_meet_twin(url, pilot("seeds"))) == 408
            assert list(processes_of(data))
            listing = subprocess.check_output(
                [sys.executable, "-m", "yoked", "study", "list"],
                env=CLEAN_ENVIRONMENT | {"YOKED_DATA_DIR": data},
                text=True,
            )
            assert f"http://localhost:{port}/s/plants-pilot" in listing
        assert server.returncode == 0
        wait_until(lambda: not list(processes_of(data)), seconds=10)
    printed = log.read_text()
    for link in ("/admin", "/s/plants-pilot", "/s/seeds-pilot"):
        assert f"http://localhost:{port}{link}" in printed
    assert "who-is-this" not in printed
    assert "127.0.0.1" not in printed


def test_stopping_ends_an_open_session_page_and_logs_nothing(config, engine, client, tmp_path):
    session = Person(client, make_study(engine)).start().session(engine)
    port, log = free_port(), tmp_path / "log"
    url = f"http://127.0.0.1:{port}"
    command = [sys.executable, "-m", "yoked", "serve", "--no-worker", "--port", str(port)]
    headers = {"authorization": f"Bearer {api_token(engine)}"}
    with running(command, output=log, env=environment(config)) as server:
        wait_until_serving(server, url, log)
        page = f"{url}/admin/studies/study/sessions/{session.id}/stream"
        with httpx.stream("GET", page, headers=headers, timeout=60) as stream:
            lines = stream.iter_lines()
            assert next(lines).startswith("data:")
            server.terminate()
            list(lines)  # Raises if the stream is cut and not ended.
        assert server.wait(timeout=60) == 0
    assert '"level"' not in log.read_text()


def test_a_second_server_stores_its_address_only_once_the_first_has_gone(tmp_path):
    first, second = (Config(data_dir=tmp_path, public_url=f"http://{host}") for host in "ab")
    with ExitStack() as later:
        with storing_address(first):
            later.enter_context(storing_address(second))
            assert stored_address(second) == "http://a"
        wait_until(lambda: stored_address(second) == "http://b")


@pytest.mark.parametrize("url", ["https://lab.example.org/yoked", "lab.example.org"])
def test_a_wrong_public_address_is_explained(monkeypatch, url):
    monkeypatch.setenv("YOKED_PUBLIC_URL", url)
    with pytest.raises(FieldError, match=r"YOKED_PUBLIC_URL: Give https:// .* under a path"):
        read_config()


def test_a_port_in_use_is_named(yoked):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = yoked("serve", "--port", taken.getsockname()[1], check=False)
    assert (done.returncode, "--port" in done.stderr) == (1, True)


@pytest.mark.parametrize("url", ["postgresql://me:hunter2@127.0.0.1:{port}/x", "mysql:hunter2"])
def test_a_wrong_database_url_is_named_without_its_password(config, url):
    wrong = config.with_database(url.format(port=free_port()))
    done = run_yoked(wrong, "study", "list", check=False)
    assert "YOKED_DATABASE_URL" in done.stderr
    assert "hunter2" not in done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize(
    ("code", "heavy"),
    [
        ("import yoked.cli.main", {"numpy", "pydantic", "sqlalchemy", "polars"}),
        (
            "import yoked.jobs.supervisor, yoked.web.app as web, yoked.config as c; "
            "web.create_app(c.Config())",
            {"torch", "numba"},
        ),
    ],
)
def test_heavy_libraries_stay_out_of_where_they_are_not_needed(code, heavy):
    listing = f"{code}; import sys; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", listing], text=True).split()
    assert heavy & set(loaded) == set()
