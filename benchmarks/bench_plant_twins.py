"""Plant twins against the plain PyTorch loop, in one run and on one thread.

The baseline trains one rich twin of 36,000 steps with `nn.Linear` and `optim.SGD`. Yoked's time
for one twin is that of `train` on sessions that it has not seen, so it includes reading the trials,
drawing the weights and, for a linear twin, reducing them to sixteen dimensions. Compilation is left
out, as it happens once per installation. The 64 networks are timed on weights already drawn.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import count, islice

from benchmarks.figure import Figure, best_seconds
from benchmarks.plain_plant_loop import PLANTS, plain_twin_seconds, rich_twin, whole_session
from benchmarks.twins import train_each
from yoked.analysis.training import Setup
from yoked.models.registry import find_model
from yoked.papers.holton.task import HoltonTask
from yoked.tasks.protocol import AnyTask
from yoked.tasks.records import SessionData
from yoked.tasks.twins import Twin

_BATCH, _REPEATS = 64, 10
_WIDE_TARGET = 8_000


def run() -> Iterator[Figure]:
    session = whole_session(PLANTS, "far", 0)
    unseen = (replace(session, seed=seed) for seed in count())

    def against_target(what: str, twin: Twin, plain: float, target: int) -> Figure:
        one = _one(PLANTS, twin, unseen)
        return Figure(what, _against(plain, one), f"{target:,}×", plain / one >= target)

    plain = plain_twin_seconds()
    yield Figure("One 36,000-step twin, plain PyTorch loop", f"{plain:.1f} s")
    yield against_target("The same twin in Yoked, from its trials", rich_twin(), plain, 8_000)
    many = _each_of_64(PLANTS, session)
    yield Figure("Each of 64 such networks on one schedule", _against(plain, many))
    what = "The same twin with `relu`, against its own plain loop"
    yield against_target(what, rich_twin("relu"), plain_twin_seconds("relu"), 2_000)

    cohort = list(islice(unseen, 500))
    live = best_seconds(lambda: train_each(PLANTS, PLANTS.default_twins[0], cohort), repeats=5)
    yield Figure("Retraining the live twins of 500 whole sessions", f"{live * 1e3:.0f} ms")

    for order in ("blocked", "interleaved"):
        yield from _four_sets(order)


def _four_sets(order: str) -> Iterator[Figure]:
    """The most inputs that a design can have. Interleaved, one phase touches them all."""
    phases = [
        {"name": "learning", "sets": ["a", "b", "c", "d"], "order": order},
        {"name": "retest", "sets": ["a"], "feedback": "summer"},
    ]
    sets = {"c": {"shift_deg": -90}, "d": {"shift_deg": 90}}
    task = HoltonTask(PLANTS.settings.changed(phases=phases, sets=sets))
    session, plain = whole_session(task, "far", 0), plain_twin_seconds(task=task)
    one = _one(task, rich_twin(), (replace(session, seed=seed) for seed in count()))
    what = f"A 60,000-step twin with 24 inputs, four sets {order}, against its own plain loop"
    yield Figure(what, _against(plain, one), f"{_WIDE_TARGET:,}×", plain / one >= _WIDE_TARGET)
    many = _each_of_64(task, session)
    yield Figure(f"Each of 64 networks with 24 inputs, {order}", _against(plain, many))


def _one(task: AnyTask, twin: Twin, unseen: Iterator[SessionData]) -> float:
    batch = best_seconds(lambda: train_each(task, twin, islice(unseen, _BATCH)), repeats=_REPEATS)
    return batch / _BATCH


def _each_of_64(task: AnyTask, session: SessionData) -> float:
    setup = Setup.of(task, find_model("linear"), rich_twin())
    lessons, stages, _ = setup.course(session, detailed=False)
    drawn = [setup.start(session, [setup.point] * _BATCH, range(_BATCH)) for _ in range(_REPEATS)]

    def teach() -> None:
        population = drawn.pop()
        for stage in stages:
            population.teach(lessons[stage.rows], stage.recorded)

    return best_seconds(teach, repeats=_REPEATS) / _BATCH


def _against(plain_seconds: float, seconds: float) -> str:
    return f"{seconds * 1e3:.2f} ms, {plain_seconds / seconds:,.0f}× faster"
