"""The server's time for each dashboard page, with over 3,000 people in the study.

The study is the export benchmark's larger one: copies of a few simulated sessions, with all their
trials and twins. A real web process is asked for every page over loopback, five times after one
warm-up, and the slowest page's median is reported. The results page's figures arrive in a later
request, which the analysis benchmark covers.
"""

import statistics
from collections.abc import Iterator

import httpx
from fastapi.routing import iter_route_contexts
from sqlalchemy import func, select

from benchmarks.bench_export import prepare
from benchmarks.browser import signed_in_client
from benchmarks.figure import Figure
from tests.support.rig import open_rig
from yoked.db.tables.sessions import sessions
from yoked.studies.store import get_study
from yoked.web.app import create_app

REPEATS = 5
TARGET_MS = 200
_STUDY = "/admin/studies/{slug}"


def run() -> Iterator[Figure]:
    people, times_ms = measure()
    slowest = max(times_ms, key=times_ms.__getitem__)
    yield Figure(
        f"The slowest of {len(times_ms)} dashboard pages, at {people:,} people",
        f"{times_ms[slowest]:.0f} ms (`{slowest}`)",
        f"{TARGET_MS} ms",
        times_ms[slowest] <= TARGET_MS,
    )


def measure() -> tuple[int, dict[str, float]]:
    with open_rig() as rig:
        prepare(rig.engine)
        with rig.engine.connect() as connection:
            in_study = sessions.c.study_id == get_study(connection, "large").id
            query = select(func.count(), func.max(sessions.c.id)).where(in_study)
            people, session_id = connection.execute(query).one()
        routes = iter_route_contexts(create_app(rig.config).routes)
        pages = [route.path or "" for route in routes if (route.name or "").endswith("_page")]
        pages = [page for page in pages if page == "/admin" or page.startswith(_STUDY)]
        # Only an uploaded experiment has these.
        pages = [page for page in pages if not page.startswith(f"{_STUDY}/experiment")]
        pages += [f"{_STUDY}?page=50", f"{_STUDY}?group=flagged&search=copy"]
        with signed_in_client(rig, rig.serve(), timeout_seconds=60) as client:
            paths = [
                page.replace("{slug}", "large").replace("{session_id}", str(session_id))
                for page in pages
            ]
            return people, {path: _median_ms(client, path) for path in paths if "{" not in path}


def _median_ms(client: httpx.Client, path: str) -> float:
    replies = [client.get(path).raise_for_status() for _ in range(1 + REPEATS)]
    return statistics.median(1000 * reply.elapsed.total_seconds() for reply in replies[1:])
