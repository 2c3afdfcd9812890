"""Time and memory of an export.

A private Postgres holds a plant study with 120,000 trials and one with ten times as many, made by
copying a few simulated sessions with their measures and twins. Each is exported whole (trials,
every twin's answers and all the other tables) by a fresh process. The time runs from the request
to the last file, and leaves out Python's start; the memory is that process's peak resident size.
"""

import re
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from itertools import count, islice
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import Engine

from benchmarks.copies import copy_sessions
from benchmarks.figure import Figure, best_seconds
from tests.support.rig import open_rig
from yoked.analysis.players import play_offline
from yoked.config import Config
from yoked.datasets.columns import Participation
from yoked.datasets.dataset import Dataset, RecordedSession
from yoked.datasets.exporting import ExportOptions, export_study
from yoked.datasets.importing import import_dataset
from yoked.db.engine import open_engine
from yoked.studies.store import create_study
from yoked.studies.validation import bind_task, parse_spec
from yoked.twins.advance import advance_now

TRIALS = 120_000
ORIGINALS = 3
SPEC = {"slug": "originals", "title": "Benchmark", "task": "plants"}


def run() -> Iterator[Figure]:
    with open_rig() as rig:
        prepare(rig.engine)
        seconds, small_mb = _apart(rig.config, "small", repeats=5)
        zipped_seconds, _ = _apart(rig.config, "small", repeats=2, suffix=".zip")
        workbook_seconds, _ = _apart(rig.config, "small", repeats=1, suffix=".xlsx")
        _, large_mb = _apart(rig.config, "large", repeats=1)
    yield Figure(
        "Exporting 120,000 trials, with their twins' answers, to CSV",
        f"{seconds:.2f} s",
        "0.3 s",
        seconds <= 0.3,
    )
    yield Figure("The same as a zip, as the dashboard sends it", f"{zipped_seconds:.2f} s")
    yield Figure(
        "The same, from over 300 plant sessions, as an Excel workbook",
        f"{workbook_seconds:.1f} s",
        "8 s",
        workbook_seconds <= 8,
    )
    yield Figure(
        "Memory for exporting ten times as many",
        f"{large_mb / small_mb:.2f}× ({large_mb:.0f} MB against {small_mb:.0f} MB)",
        "at most 2×",
        large_mb <= 2 * small_mb,
    )


def prepare(engine: Engine) -> None:
    originals = _originals()
    copies = -(-TRIALS // sum(len(session.trials) for session in originals.sessions))
    with engine.begin() as connection:
        ids = import_dataset(connection, slug="originals", dataset=originals)
        advance_now(connection, session_ids=ids)
        for slug, times in (("small", copies), ("large", 10 * copies)):
            study = create_study(connection, spec=parse_spec(SPEC | {"slug": slug}))
            copy_sessions(connection, ids, into=study, copies=times)


def _originals() -> Dataset:
    spec = parse_spec(SPEC)
    task = bind_task(spec)
    played = (play_offline(task, task.conditions()[seed % 3], seed) for seed in count())
    whole = (session for session in played if len(session.trials) == task.phase_ends()[-1])
    recorded = [
        RecordedSession(
            facts=Participation(
                participant=f"s{session.seed}",
                kind="simulated",
                status="finished",
                condition=session.condition,
                seed=session.seed,
            ),
            trials=session.trials,
            answers=session.answers,
        )
        for session in islice(whole, ORIGINALS)
    ]
    return Dataset(versions={1: spec}, sessions=recorded)


def _apart(config: Config, slug: str, *, repeats: int, suffix: str = "") -> tuple[float, float]:
    with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as pool:
        return pool.submit(measure, config, slug, repeats, suffix).result()


def measure(config: Config, slug: str, repeats: int, suffix: str) -> tuple[float, float]:
    """The best time in seconds, and the peak memory of the first export in MB."""
    engine = open_engine(config)
    options = ExportOptions(format="xlsx" if suffix == ".xlsx" else "csv")
    peaks_mb: list[float] = []

    def export() -> None:
        out = Path(folder) / f"{len(peaks_mb)}{suffix}"
        export_study(engine, slug=slug, out=out, options=options, actor="benchmark")
        status = Path("/proc/self/status").read_text()
        peaks_mb.append(int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) / 1024)

    with TemporaryDirectory() as folder:
        return best_seconds(export, repeats=repeats), peaks_mb[0]
