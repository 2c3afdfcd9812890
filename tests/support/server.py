"""The web app, the worker and the `yoked` command, on a test's own database."""

import os
import subprocess
import sys
import threading
from contextlib import contextmanager
from functools import partial

import pytest
import uvicorn
from fastapi.testclient import TestClient
from starlette.datastructures import State
from typer.testing import CliRunner

from tests.support.rig import wait_until
from yoked.cli import database
from yoked.cli.main import app
from yoked.jobs.supervisor import running_worker
from yoked.tasks.registry import task_classes
from yoked.web.app import create_app
from yoked.web.server import listen

YOKED = (sys.executable, "-m", "yoked")


def environment(config):
    return os.environ | {
        "YOKED_DATABASE_URL": config.database_url.get_secret_value(),
        "YOKED_DATA_DIR": str(config.data_dir),
    }


_APPS = {}


def kept_app(config, use):
    """An app's routes take longer to prepare than most tests, so only its state is made anew."""
    key = (use, *task_classes())
    if key not in _APPS:
        _APPS[key] = create_app(config)
    _APPS[key].state = State({"config": config})
    return _APPS[key]


@pytest.fixture
def client(config):
    """The web app, with no socket."""
    with TestClient(kept_app(config, "client"), base_url=config.public_url) as client:
        yield client


@pytest.fixture(scope="session")
def shared_cache(tmp_path_factory):
    """The chart library takes seconds to build, so all test servers share one."""
    return tmp_path_factory.mktemp("cache")


@contextmanager
def serving(make_app):
    """The URL of an app on a loopback port. `make_app` is given that URL."""
    with listen("127.0.0.1", 0) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        settings = uvicorn.Config(make_app(url), log_config=None, timeout_graceful_shutdown=1)
        running = uvicorn.Server(settings)
        thread = threading.Thread(target=running.run, args=([listener],))
        thread.start()
        try:
            wait_until(lambda: running.started or not thread.is_alive())
            yield url
        finally:
            running.should_exit = True
            thread.join()


@pytest.fixture
def server(config, shared_cache):
    """The URL of the web app."""
    config.data_dir.mkdir(exist_ok=True)
    (config.data_dir / "cache").symlink_to(shared_cache)
    with serving(
        lambda url: kept_app(config.model_copy(update={"public_url": url}), "server")
    ) as url:
        yield url


@pytest.fixture
def worker(config):
    """The real worker processes. `catch_up` is much quicker where they are not the point."""
    with running_worker(config):
        yield


def run_yoked(config, *arguments, check=True, **options):
    """Runs the command as a user would, and gives the finished process."""
    command = [*YOKED, *map(str, arguments)]
    done = subprocess.run(
        command, env=environment(config), capture_output=True, text=True, timeout=600, **options
    )
    assert not (check and done.returncode), done.stderr
    return done


def call_yoked(config, *arguments, input=None, check=True):
    """The same in this process, which saves its imports. What is refused is raised."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(database, "configure_logging", lambda _: None)
        patch.setattr(os, "nice", lambda _: 0)  # A lowered priority would outlast the test.
        words, variables = list(map(str, arguments)), environment(config)
        done = CliRunner().invoke(app, words, input=input, env=variables, catch_exceptions=False)
    assert not (check and done.exit_code), done.output
    return done


@pytest.fixture
def yoked_here(config):
    return partial(call_yoked, config)


@pytest.fixture
def yoked(config):
    return partial(run_yoked, config)
