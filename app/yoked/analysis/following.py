"""The evidence for each model while someone plays, and what the best expects them to do next."""

from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from yoked.analysis.answers import places_of
from yoked.analysis.kept import Kept
from yoked.analysis.subjects import ALL_BASELINES, candidate_for, run_with, source_of, subject_of
from yoked.fitting.baselines import GUESSING
from yoked.fitting.candidates import Subject
from yoked.fitting.following import Follower
from yoked.lessons import Floats
from yoked.models.registry import Source
from yoked.stats.rates import rates
from yoked.tasks.protocol import AnyTask
from yoked.tasks.records import Json, SessionData

_POINTS = 36
_kept: Kept[Follower] = Kept(most=1_400, most_mb=1_400)


def follow(
    task: AnyTask, models: Sequence[str], session: SessionData, done: int, kept_as: Hashable = None
) -> Json:
    """After `done` trials. A further row of the session is the trial to come, without a response.

    The models are all ours, or are one of a lab's. What is `kept_as` something goes on next time
    from where it was, with the same result as a fresh start.
    """
    fitted = tuple(model for model in models if model != GUESSING)
    return run_with(models[0], _follow, task, fitted, session, done, kept_as, place="live")


def stretch_of(task: AnyTask) -> int:
    """How many trials lie between the points of the curves."""
    return -(-task.phase_ends()[-1] // _POINTS)


def _follow(
    first: Source,
    task: AnyTask,
    models: Sequence[str],
    session: SessionData,
    done: int,
    name: Hashable,
) -> Json:
    sources = (first, *map(source_of, models[1:]))
    whole = subject_of(task, session)
    subject = whole.first(int(whole.lessons.trial.searchsorted(done)))
    if not (done := len(subject.lessons) if task.open_ended else done):
        return {"along": 0}
    with following(task, sources, session, subject, name) as follower:
        found = _describe(task, models, subject, follower, done)
        if len(whole.lessons) > len(subject.lessons):
            # As rounded for the page, so that both pick the same model.
            totals = [found["models"][model]["evidence"][-1] for model in models]
            best = int(np.where(np.isin(models, ALL_BASELINES), -np.inf, totals).argmax())
            found["models"][models[best]]["next"] = follower.predict(best, whole).round(5).tolist()
    return found


@contextmanager
def following(
    task: AnyTask, sources: Sequence[Source], session: SessionData, subject: Subject, name: Hashable
) -> Iterator[Follower]:
    """One that is up to date with the subject. With a name, it is kept for next time."""
    # Its first lesson moves when someone starts an uploaded experiment again.
    made_from = (task.engine_version, *subject.lessons.trial[:1])
    key = name and (name, session.participant, session.seed, made_from, *sources)
    follower = _kept.take(key)
    if follower is None or follower.log_p.shape[1] > len(subject.lessons):
        follower = Follower([candidate_for(task, source).coarse for source in sources])
    follower.go_on(subject)
    yield follower
    if key:
        _kept.keep(key, follower, follower.stored_bytes())


def _describe(
    task: AnyTask, models: Sequence[str], subject: Subject, follower: Follower, done: int
) -> Json:
    lessons, width = subject.lessons, stretch_of(task)
    edges = places_of(task, lessons).searchsorted(np.arange(0, done + width, width))
    own = lessons.layout.accuracy(lessons.responses, lessons.correct)

    def running(values: Floats) -> Floats:
        return np.cumulative_sum(values, axis=-1, include_initial=True)[..., edges]

    judged = ~np.isnan(own)
    sums = np.diff(running(np.where(judged, np.vstack([own, follower.accuracy]), 0)))
    counts = np.diff(running(judged))
    # The mean of the first trial or two of a stretch would only swing between 0 and 1.
    counts[-1] *= len(counts) == 1 or not 0 < done % width < width / 2
    person, *curves = (sums / np.maximum(counts, 1))[:, counts > 0].round(3).tolist()
    estimates = rates({str(at): own[edges[at] : edges[at + 1]] for at in np.flatnonzero(counts)})
    evidence = running(follower.log_p).round(2).tolist()
    return {
        "along": done,
        "judged": np.flatnonzero(counts).tolist(),
        "person": person,
        "intervals": [[round(each.low, 3), round(each.high, 3)] for each in estimates.values()],
        "models": {
            model: {"evidence": own_evidence, "curve": curve}
            for model, own_evidence, curve in zip(models, evidence, curves, strict=True)
        },
    }
