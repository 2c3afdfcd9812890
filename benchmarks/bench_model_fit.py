"""Fitting one model to one person, against the ways in which a lab would first write it.

`delta` is fitted to people simulated from it on a drifting two-armed bandit of 300 trials, with the
last third held out. Its peer is SciPy's `minimize` (L-BFGS-B) from ten random starts, over a plain
Python likelihood with the same parameters and ranges. With one constant input, `delta`'s saliences
and leak make no difference, so the peer has none. Scores are held-out nats a trial over guessing.

A lab's torch module is fitted to a plant session by `fit_model`, in a process that has already
compiled it. Its peer is the plain loop's time for one member, times the members of a fit, before
any likelihood.
"""

import math
from collections.abc import Iterator, Sequence
from time import perf_counter

import numpy as np
import torch
from scipy.optimize import minimize

from benchmarks.figure import Figure, best_seconds
from benchmarks.plain_plant_loop import PLANTS, plain_seconds, whole_session
from benchmarks.twins import with_example_models
from yoked.analysis.fits import fit_model
from yoked.analysis.training import twin_module
from yoked.fitting.candidates import Candidate, Subject
from yoked.fitting.fit import WEIGHTS, fit
from yoked.fitting.readouts import ChoiceReadout, readout_for
from yoked.lessons import Floats, Lessons
from yoked.models.library.delta import Delta

_PEOPLE, _TRIALS, _FITTED, _STARTS = 20, 300, 200, 10
_TARGET_RATIO, _TARGET_MODULE_RATIO = 100, 200

Trials = list[tuple[int, float]]
"""Each choice and its reward."""


def run() -> Iterator[Figure]:
    yield _delta()
    with with_example_models():
        yield _lab_module()


def _delta() -> Figure:
    random = np.random.default_rng(0)
    candidate = Candidate.of(Delta, _subject([(0, 0)] * _TRIALS).lessons.layout)
    spans = [candidate.ranges[name] for name in ("learning_rate", "habit", "habit_rate")]
    spans += ChoiceReadout.ranges.values()

    def point(shares: Floats) -> list[float]:
        return [float(span.at(share)) for span, share in zip(spans, shares, strict=True)]

    def plain_score(trials: Trials) -> float:
        def cost(shares: Floats) -> float:
            return -sum(_log_chances(point(shares), trials[:_FITTED]))

        starts, bounds = random.random((_STARTS, len(spans))), [(0, 1)] * len(spans)
        found = [minimize(cost, start, method="L-BFGS-B", bounds=bounds) for start in starts]
        best = point(min(found, key=lambda each: each.fun).x)
        return float(np.mean(_log_chances(best, trials)[_FITTED:])) + math.log(2)

    def our_scores() -> list[float]:
        return [fit(candidate, _subject(each)).log_p[WEIGHTS.index(1)].mean() for each in people]

    people = [_simulated(point(random.random(len(spans))), random) for _ in range(_PEOPLE)]
    score, ours = np.mean(our_scores()), best_seconds(our_scores) / _PEOPLE
    start = perf_counter()
    peer_score = np.mean(list(map(plain_score, people)))
    peer = (perf_counter() - start) / _PEOPLE
    return Figure(
        "One fit of `delta`, against SciPy's `minimize` from ten starts; both held-out scores",
        f"{ours * 1e3:.1f} ms, {peer / ours:.0f}× faster; {score:.3f} against {peer_score:.3f}",
        f"{_TARGET_RATIO}×; as good",
        bool(peer / ours >= _TARGET_RATIO and score >= peer_score),
    )


def _log_chances(point: Sequence[float], trials: Trials) -> list[float]:
    """Of each choice. As in Yoked, held-out choices do not go into the habit."""
    rate, habit, habit_rate, sharpness, bias, lapse = point
    worths, usual, found = [0.5, 0.5], 0.0, []
    for at, (choice, reward) in enumerate(trials):
        lead = (1 - habit) * (worths[1] - worths[0]) + habit * usual + bias
        second = lapse / 2 + (1 - lapse) / (1 + math.exp(-sharpness * lead))
        found.append(math.log(second if choice else 1 - second))
        worths[choice] += rate * (reward - worths[choice])
        if at < _FITTED:
            usual += habit_rate * (2 * choice - 1 - usual)
    return found


def _simulated(point: Sequence[float], random: np.random.Generator) -> Trials:
    chances, trials = random.uniform(0.2, 0.8, 2), Trials()
    for _ in range(_TRIALS):
        choice = int(random.random() < math.exp(_log_chances(point, [*trials, (1, 0)])[-1]))
        trials.append((choice, float(random.random() < chances[choice])))
        chances = np.clip(chances + random.normal(0, 0.05, 2), 0.1, 0.9)
    return trials


def _subject(trials: Trials) -> Subject:
    choices, rewards = np.array(trials).T
    lessons = Lessons.of(
        "choice",
        options=("a", "b"),
        response=np.where(choices, "b", "a"),
        feedback=np.where(choices[:, None] == [0, 1], rewards[:, None], np.nan),
        correct=np.full(_TRIALS, None),
    )
    held_out, practised = np.arange(_TRIALS) >= _FITTED, np.ones(_TRIALS, np.bool_)
    readout = readout_for(lessons.layout)
    return Subject(lessons=lessons, held_out=held_out, practised=practised, readout=readout)


def _lab_module() -> Figure:
    session, twin = whole_session(PLANTS, "near", 0), PLANTS.twins({"a": {"model": "tanh_net"}})[-1]

    def fit_once() -> None:
        if error := fit_model(PLANTS, twin.model, session).error:
            raise RuntimeError(error)

    fit_once()
    ours, module = best_seconds(fit_once), twin_module(PLANTS, twin, session.first(0))
    members = len(Candidate.of(type(module), PLANTS.layout).points)
    optimiser, passes = torch.optim.SGD(module.parameters(), lr=0.02), 10
    one = plain_seconds(module, optimiser, session, PLANTS.lessons(session.trials), passes) / passes
    return Figure(
        f"One fit of a lab's torch module, against its {members} members in the plain loop",
        f"{ours:.2f} s, {members * one / ours:.0f}× faster ({members * one:.0f} s, extrapolated)",
        f"{_TARGET_MODULE_RATIO}×",
        members * one / ours >= _TARGET_MODULE_RATIO,
    )
