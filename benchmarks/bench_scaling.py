"""Each feature through each interface, for every task, at 30 and 3,000 people.

    python -m benchmarks.bench_scaling [TASK...] [--people N] [--long] [--only WORDS]

The 30 people all differ. The 3,000 are a hundred copies of each, which Postgres makes in seconds
with their twins and fits. Features that take long at that size, mostly because they simulate or fit
everyone anew, are timed only with `--long`.

Commands and Python scripts are fresh processes, start-up included. Requests go once each to a web
process that is new at each size. No worker runs. Memory is that of the command or the server with
all its children, as `cost.py` counts it, and leaves out Postgres and the browser. The cost may grow
as fast as the number of people, and no faster.
"""

import argparse
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
from sqlalchemy import func, select, update

from benchmarks.bench_analysis import draw_results
from benchmarks.browser import signed_in_browser, signed_in_client
from benchmarks.cost import Cost, cost_of, cost_of_command
from benchmarks.figure import Figure, print_table
from benchmarks.scaling_studies import (
    MAP_FILE,
    SLUG,
    TABLE_FILE,
    fill_hosted,
    multiply,
    write_table,
)
from tests.support.rig import Rig, answers, free_port, open_rig, wait_until
from yoked.comparing.work import advance_fits
from yoked.db.tables.derived import fits
from yoked.db.tables.sessions import sessions
from yoked.studies.store import get_study

SMALL, LARGE = 30, 3_000
TASKS = ("plants", "seeds", "table", "jspsych")

_API, _PAGES = f"/api/studies/{SLUG}", f"/admin/studies/{SLUG}"
_PLAYED = ("plants", "seeds")


@dataclass(frozen=True, eq=False)
class Feature:
    name: str
    how: str
    """A command's arguments, a script, or a request's address."""
    tasks: Sequence[str] = TASKS
    long: bool = False
    needed: bool = False
    """Whether others read what it writes."""
    target: Cost | None = None
    """For 3,000 people in the plant task."""


_COMMANDS = (
    Feature("`yoked export`", f"export {SLUG} --out tables", needed=True),
    Feature("`yoked export` as Parquet", f"export {SLUG} --format parquet --out parquet"),
    Feature("`yoked export` as a workbook", f"export {SLUG} --out book.xlsx", long=True),
    Feature("`yoked export` as Psych-DS", f"export {SLUG} --format psych-ds --out ds", long=True),
    Feature("`yoked export` as BIDS", f"export {SLUG} --format bids --out bids", _PLAYED, True),
    Feature(
        "`yoked export` in Holton's layout",
        f"export {SLUG} --format holton --out holton",
        ["plants"],
        long=True,
    ),
    Feature("`yoked analyse`", "analyse tables --out results", target=Cost(20, 1_000)),
    Feature("`yoked analyse --map`", f"analyse {TABLE_FILE} --map {MAP_FILE} --out own", ["table"]),
    Feature("`yoked sweep`, four settings", f"sweep {SLUG} --grid learning_rate=.01,.02,.05,.1"),
    Feature("`yoked compare --recovery 0`", "compare tables --recovery 0 --out fits", long=True),
)
_SCRIPTS = (
    Feature(
        "Python: load an export and get a twin",
        "api.twin_module(data := api.load('tables'), data.sessions[0].facts.participant)",
    ),
    Feature("Python: analyse, for the tables", "api.analyse(api.load('tables')).tables", long=True),
)
_REQUESTS = (
    Feature("API: results, the first since the server started", f"{_API}/results"),
    Feature("API: results again", f"{_API}/results"),
    Feature("API: results, worked out anew", f"{_API}/results?exclusions=false", target=Cost(1, 0)),
    Feature("API: report", f"{_API}/results/report"),
    Feature("Dashboard: the monitor", _PAGES),
    Feature("Dashboard: a session", f"{_PAGES}/sessions/{{session}}"),
    Feature("Dashboard: the comparison of models", f"{_PAGES}/comparison/panels"),
)
_BROWSER = Feature("Browser: results, with the unfolded figures drawn", f"{_PAGES}/results")
_ZIP = Feature("API: export as a zip", f"{_API}/export")
_UPLOAD = Feature("API: import of that zip", "/api/imports")
_BACKUP = Feature("`yoked backup`", "backup backup.dump")
_RESTORE = Feature("`yoked restore` of that backup", "restore backup.dump", long=True)
_IMPORT = Feature("`yoked import`, with twins and fits", "import {size}-again tables", long=True)
_SIMULATE = Feature("`yoked simulate`", "simulate {slug} --participants {people}", _PLAYED, True)
_FIRST_EXPORT = Feature(
    "`yoked export` with every twin still to train", "export {slug} --out first", _PLAYED, True
)

Costs = Iterator[tuple[Feature, Cost]]


@dataclass(frozen=True)
class _Round:
    """One task at one size."""

    rig: Rig
    task: str
    people: int
    folder: Path
    long: bool
    only: str

    def wants(self, feature: Feature) -> bool:
        """A long feature that is asked for by name needs no `--long`."""
        chosen = re.search(self.only, feature.name) if self.only else self.long or not feature.long
        return bool(feature.needed or chosen) and self.task in feature.tasks

    def python(self, *arguments: str) -> Cost:
        command = [sys.executable, *arguments]
        return cost_of_command(command, folder=self.folder, environment=self.rig.environment)

    def yoked(self, arguments: str, slug: str = SLUG) -> Cost:
        filled = arguments.format(slug=slug, people=self.people, size=f"people-{self.people}")
        return self.python("-m", "yoked", *filled.split())

    def commands(self, features: Sequence[Feature]) -> Costs:
        return ((each, self.yoked(each.how)) for each in filter(self.wants, features))

    def simulate(self, slug: str) -> Costs:
        self.rig.add_study(slug=slug, task=self.task)
        return ((each, self.yoked(each.how, slug)) for each in (_SIMULATE, _FIRST_EXPORT))

    def fill(self) -> Costs:
        if self.task in _PLAYED:
            yield from self.simulate(SLUG)
        elif self.task == "table":
            self.yoked(f"import {SLUG} {TABLE_FILE} --map {MAP_FILE}")
        else:
            with _serving(self.rig) as (url, _):
                fill_hosted(self.rig, url, self.people)
            self.yoked(_FIRST_EXPORT.how)

    def costs(self) -> Costs:
        yield from self.commands(_COMMANDS)
        if self.wants(_BACKUP) or self.wants(_RESTORE):
            yield _BACKUP, self.yoked(_BACKUP.how)
        # A restore is refused while anything else is connected.
        self.rig.engine.dispose()
        yield from self.commands([_RESTORE])
        for each in filter(self.wants, _SCRIPTS):
            yield each, self.python("-c", f"from yoked import api; {each.how}")
        with (
            _serving(self.rig) as (url, on_server),
            signed_in_client(self.rig, url, timeout_seconds=900) as client,
        ):
            yield from self._requests(client, on_server)
            if self.wants(_BROWSER):
                with signed_in_browser(self.rig, url) as context:
                    draw = partial(draw_results, context.new_page(), _BROWSER.how)
                    # The first view fetches the chart library, which any other page would have.
                    draw()
                    yield _BROWSER, on_server(draw)
        yield from self.commands([_IMPORT])

    def _requests(self, client: httpx.Client, on_server: Callable[..., Cost]) -> Costs:
        def get(address: str) -> None:
            with client.stream("GET", address) as reply, received.open("wb") as file:
                file.writelines(reply.raise_for_status().iter_bytes())

        def upload() -> None:
            with received.open("rb") as file:
                form = {"slug": f"people-{self.people}"}
                client.post(_UPLOAD.how, data=form, files={"files": file}).raise_for_status()

        received = self.folder / "received.zip"
        with self.rig.engine.connect() as connection:
            session = connection.scalar(select(func.min(sessions.c.id)))
        for each in filter(self.wants, _REQUESTS):
            if "comparison" in each.how and self.people == SMALL:
                get(each.how)
                _fit_everyone(self.rig)
            yield each, on_server(partial(get, each.how.format(session=session)))
        if self.wants(_ZIP) or self.wants(_UPLOAD):
            yield _ZIP, on_server(partial(get, _ZIP.how))
            yield _UPLOAD, on_server(upload)


@contextmanager
def _serving(rig: Rig) -> Iterator[tuple[str, Callable[[Callable[[], object]], Cost]]]:
    """Its URL, and what measures work on it."""
    port = free_port()
    url, server = f"http://127.0.0.1:{port}", rig.start_web(port)
    wait_until(lambda: answers(f"{url}/healthz"))
    yield url, partial(cost_of, process_id=server.pid)
    server.terminate()
    server.wait()


def _fit_everyone(rig: Rig) -> None:
    """As the worker would, but without the simulations, which do not grow with the study."""
    with rig.engine.begin() as connection:
        connection.execute(update(fits).filter_by(stage="recovery").values(wanted=False))
        study_id = get_study(connection, SLUG).id
    while advance_fits(rig.engine, study_id=study_id):
        pass


def _figures(task: str, people: int, *, long: bool, only: str) -> Iterator[Figure]:
    with open_rig() as rig:

        @contextmanager
        def round_of(size: int) -> Iterator[_Round]:
            with TemporaryDirectory(prefix="yoked-scaling-") as folder:
                if task == "table":
                    write_table(Path(folder), size)
                yield _Round(rig, task, size, Path(folder), long, only)

        with round_of(SMALL) as few:
            small = dict([*few.fill(), *few.costs()])
        multiply(rig, people // SMALL)
        with round_of(people) as many:
            for feature, large in many.costs():
                yield _figure(task, feature, people, small[feature], large)
            if many.wants(_SIMULATE):
                for feature, large in many.simulate("simulated"):
                    yield _figure(task, feature, people, small[feature], large)


def _figure(task: str, feature: Feature, people: int, small: Cost, large: Cost) -> Figure:
    what, measured = f"{task}: {feature.name}: {SMALL} people; {people:,}", f"{small}; {large}"
    if (target := feature.target) and (task, people) == ("plants", LARGE):
        met = all(found <= most for found, most in zip(large, target, strict=True) if most)
        return Figure(what, measured, str(target).removesuffix(", 0 MB"), met)
    growth = max(big / few for big, few in zip(large, small, strict=True))
    return Figure(what, measured, "linear", growth <= people / SMALL)


def run(
    tasks: Sequence[str] = TASKS, people: int = LARGE, *, long: bool = False, only: str = ""
) -> Iterator[Figure]:
    for task in tasks:
        yield from _figures(task, people, long=long, only=only)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Times features at two sizes of study.")
    parser.add_argument("tasks", nargs="*", help=f"Of {', '.join(TASKS)}. By default, all.")
    parser.add_argument("--people", type=int, default=LARGE, help=f"A multiple of {SMALL}.")
    parser.add_argument("--long", action="store_true", help="Add the features that take long.")
    parser.add_argument("--only", default="", help="A pattern for the names of features.")
    asked = parser.parse_args()
    if not set(asked.tasks) <= set(TASKS) or asked.people <= SMALL or asked.people % SMALL:
        parser.error(
            f"Name tasks of {', '.join(TASKS)}, and a multiple of {SMALL} people above it."
        )
    figures = run(asked.tasks or TASKS, asked.people, long=asked.long, only=asked.only)
    print_table([("scaling", figures)])
