"""A lab's own models and tasks, and the worker's part in training them."""

import os
import shutil
from pathlib import Path
from textwrap import dedent

import psutil
import pytest

from yoked.analysis.sandbox import close_sandboxes
from yoked.analysis.settings import description_of
from yoked.db.queue import Lane
from yoked.jobs.background import Background
from yoked.jobs.upkeep import search_for_overlooked
from yoked.studies import versions
from yoked.tasks import registry
from yoked.twins.advance import advance_lane

EXAMPLES = Path(__file__).parents[2] / "examples"
TWINS = "/admin/studies/study/twins"
MEAN = '''
import numpy as np

class Mean:
    """Remembers the mean outcome."""

    def __init__(self, layout, rate: float = 0.5, eager: bool = True):
        self.mean, self.rate = np.full(layout.size, layout.neutral), rate

    def predict(self, cue):
        return self.mean

    def learn(self, cue, target, response):
        self.mean = self.mean + self.rate * np.nan_to_num(target - self.mean)
'''
FEW_PLANNED = """
from yoked.tasks.outlook import Outlook

class Changed(DoorsTask):
    def outlook(self):
        return Outlook(people=12, schedules=3)

DoorsTask = Changed
"""
"""The doors example with a quick plan. More code may follow it."""


def mean_that(mishap):
    """A model that does this as it learns."""
    return f"{MEAN}        {mishap}\n"


def hang_and_say_so(folder):
    """Gives a function that lists the processes in which the model `mean` is hanging."""
    note = f"open({str(folder)!r} + f'/{{__import__(\"os\").getpid()}}.pid', 'w').close()"
    (folder / "mean.py").write_text(mean_that(f"{note}; __import__('time').sleep(999)"))

    def is_alive(pid):
        try:
            return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return lambda: [file for file in folder.glob("*.pid") if is_alive(int(file.stem))]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The lab's folder, which holds the example models and `mean`."""
    folder = shutil.copytree(EXAMPLES / "models", tmp_path / "the lab's/yoked/models")
    (folder / "mean.py").write_text(MEAN)
    monkeypatch.setenv("YOKED_MODELS_DIR", str(folder))
    yield folder
    close_sandboxes()
    description_of.cache_clear()


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Installs the doors example for this test. Given `code`, its class `Changed` is the task."""
    site = tmp_path / "site"
    (site / "doors-1.dist-info").mkdir(parents=True)
    (site / "doors-1.dist-info/METADATA").write_text("Name: doors\nVersion: 1\n")
    for place in (site, EXAMPLES / "doors-task"):
        monkeypatch.syspath_prepend(place)
        monkeypatch.setenv("PYTHONPATH", str(place), prepend=os.pathsep)

    def install(code="", *, removed=False):
        entry = "doors = yoked_doors.task:DoorsTask"
        if code:
            module = f"changed_{os.urandom(6).hex()}"
            (site / f"{module}.py").write_text("from yoked_doors.task import *\n" + dedent(code))
            entry = f"doors = {module}:Changed"
        points = "" if removed else f"[yoked.tasks]\n{entry}\n"
        (site / "doors-1.dist-info/entry_points.txt").write_text(points)
        monkeypatch.syspath_prepend(site)
        for cached in (registry._entry_points, registry._load, versions._parse):
            cached.cache_clear()

    install()
    yield install
    install(removed=True)


def work(engine):
    """All that the worker would do."""
    search_for_overlooked(engine)
    background = Background(engine)
    urgent = (Lane.LIVE, Lane.MEASURES, Lane.LAB)
    while any(advance_lane(engine, lane) for lane in urgent) or background.take_turn():
        pass


def add_twin(researcher, name, model, **settings):
    typed = {f"setting.{setting}": value for setting, value in settings.items()}
    return researcher.post(f"{TWINS}/edit", data={"name": name, "model": model, **typed})


def statuses(researcher, slug="study"):
    return {each["name"]: each for each in researcher.get(f"/api/studies/{slug}/twins").json()}


def drawn(specs):
    """The labels that have a value in one of the figures, and not merely a place in a legend."""
    rows = (row for spec in specs for rows in spec["datasets"].values() for row in rows)
    valued = (row for row in rows if row.get("part") not in ("frame", "guide"))
    return {value for row in valued for value in row.values() if isinstance(value, str)}
