"""Whole servers, started as their users start them."""

import os
import subprocess
from contextlib import contextmanager
from types import SimpleNamespace

import httpx

from tests.support.rig import answers, wait_until
from tests.support.seeding import own_seed
from tests.support.studies import Person
from yoked.studies.pilots import pilot_slug
from yoked.tasks.registry import task_class

CLEAN_ENVIRONMENT = {
    name: value for name, value in os.environ.items() if not name.startswith(("YOKED_", "PYTHON"))
}


@contextmanager
def running(command, *, output, env=os.environ, **options):
    with output.open("a") as log:
        process = subprocess.Popen(command, stdout=log, stderr=log, env=env | own_seed(), **options)
    try:
        yield process
    finally:
        process.terminate()
        process.wait(timeout=60)


def wait_until_serving(process, url, output):
    wait_until(lambda: answers(f"{url}/healthz") or process.poll() is not None, seconds=600)
    assert process.poll() is None, output.read_text()


def take_part_and_meet_twin(url, study):
    """The twin's curve for one whole session."""
    with httpx.Client(base_url=url, timeout=60) as client:
        assert client.get(f"/s/{study.slug}").status_code == 200
        assert client.get(f"/static/tasks/{study.version.task.name}/task.js").status_code == 200
        person = Person(client, study).complete()
        return wait_until(lambda: person.request("GET", "/api/session/twin").json()["twin"])


def pilot(task):
    """What a `Person` needs to know of the pilot study that a new server makes."""
    kind = task_class(task)
    version = SimpleNamespace(number=1, task=kind(kind.settings_model()))
    return SimpleNamespace(slug=pilot_slug(task), version=version)
