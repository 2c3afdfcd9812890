"""Simulated participants, for trying a study out. They are a stand-in, not a theory of people.

A learner weighs remembered trials by how like the present one they were. Those of the other seed
count against at first, as if the two seeds had to differ, which slows learning where both share a
rule. On the default stimuli, the constants put accuracy and its spread near the published values.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray
from scipy.spatial.distance import cdist
from scipy.special import expit

from yoked.tasks.protocol import Performance
from yoked.tasks.records import Json
from yoked.tasks.seeds.columns import SeedResponse
from yoked.tasks.seeds.settings import SeedsSettings
from yoked.tasks.seeds.stimuli import FEATURES, HIGHEST, LOWEST

GUESSER_SHARE = 0.08
DROPOUT_SHARE = 0.04
_MEDIAN_GAIN = 2.0
_GAIN_SPREAD = 0.8
_REACH = 14.0
"""How far, in feature units, a remembered trial generalises."""
_CONTRAST = 2.4
_CONTRAST_TRIALS = 90
_DOUBT = 2.0
"""The weight of remembered trials at which confidence is half grown."""
_LAPSE = 0.1
_SWITCH_COST = 1.06
_NAVIGATION_CANDIDATES = 6
_REFRESH_HZ = 60.0

Array = NDArray[np.float64]


@dataclass(frozen=True)
class _Memory:
    """The trials that gave a learner feedback."""

    indices: NDArray[np.intp]
    points: Array
    spatial: NDArray[np.bool_]
    grew: Array
    """1 or −1."""

    def evidence(self, points: Array, spatial: NDArray[np.bool_], at: NDArray[np.intp]) -> Array:
        """That each point grows, from what was known at trial `at`."""
        likeness = np.exp(-cdist(points, self.points, "sqeuclidean") / _REACH**2)
        likeness *= self.indices < at[:, None]
        own = likeness * (self.spatial == spatial[:, None])
        contrast = _CONTRAST * np.exp(-np.searchsorted(self.indices, at) / _CONTRAST_TRIALS)
        votes = (own - contrast[:, None] * (likeness - own)) * self.grew
        return np.asarray(votes.sum(axis=1) / (own.sum(axis=1) + _DOUBT))


def simulate(
    settings: SeedsSettings, shown: Sequence[Json], random: np.random.Generator
) -> Performance:
    guesses = random.random() < GUESSER_SHARE
    gain = 0.0 if guesses else _MEDIAN_GAIN * random.lognormal(sigma=_GAIN_SPREAD)
    count = int(random.integers(len(shown))) if random.random() < DROPOUT_SHARE else len(shown)

    points = np.array([[step[name] for name in FEATURES[step["domain"]]] for step in shown], float)
    spatial = np.array([step["domain"] == "spatial" for step in shown])
    rts_ms = random.lognormal(np.log(1050), 0.18) * random.lognormal(0, 0.33, len(shown))
    rts_ms[1:][spatial[1:] != spatial[:-1]] *= _SWITCH_COST
    missed = rts_ms > settings.response_limit_ms
    taught = np.flatnonzero(np.array(["answer" in step for step in shown]) & ~missed)
    grew = np.array(
        [1.0 if shown[index]["answer"] == "grow" else -1.0 for index in taught.tolist()]
    )
    memory = _Memory(taught, points[taught], spatial[taught], grew)
    belief = expit(gain * memory.evidence(points, spatial, np.arange(len(shown))))
    says_grow = random.random(len(shown)) < _LAPSE / 2 + (1 - _LAPSE) * belief

    responses, clock_ms = [], 0.0
    for index, step in enumerate(shown[:count]):
        fields: dict[str, Any]
        if step["phase"] == "navigation":
            fields = _navigate(step, index, memory, gain, random)
        elif missed[index]:
            fields = {}
        else:
            choice = "grow" if says_grow[index] else "die"
            fields = {"choice": choice, "rt_ms": round(float(rts_ms[index]), 1)}
        after_feedback = index > 0 and "answer" in shown[index - 1]
        timing = _timing(settings, step["phase"], fields.get("rt_ms"), after_feedback)
        responses.append(
            SeedResponse(
                trial_index=index,
                input="simulated",
                onset_ms=round(clock_ms, 1),
                dropped_frames=0,
                refresh_hz=_REFRESH_HZ,
                **fields,
                **timing,
            )
        )
        clock_ms += sum(ms for name, ms in timing.items() if name.endswith("_actual_ms"))
        if step["phase"] == "navigation":
            clock_ms += fields["rt_ms"]
    return Performance(responses=responses, answers={})


def _navigate(
    step: Json, index: int, memory: _Memory, gain: float, random: np.random.Generator
) -> Json:
    """Think of a few places, and walk straight to the most promising."""
    count = _NAVIGATION_CANDIDATES
    places = random.integers(LOWEST, HIGHEST + 1, size=(count, 2))
    spatial = np.full(count, step["domain"] == "spatial")
    evidence = memory.evidence(places.astype(float), spatial, np.full(count, index))
    appeal = gain * evidence * (1 if step["goal"] == "grow" else -1) + random.gumbel(size=count)
    end = places[appeal.argmax()].tolist()
    rt_ms = round(random.lognormal(np.log(4500), 0.35), 1)
    start = [step[name] for name in FEATURES[step["domain"]]]
    path = np.linspace([0, *start], [int(rt_ms), *end], 6).round().astype(int).tolist()
    return {"end_f1": end[0], "end_f2": end[1], "path": orjson.dumps(path).decode(), "rt_ms": rt_ms}


def _timing(
    settings: SeedsSettings, phase: str, rt_ms: float | None, after_feedback: bool
) -> dict[str, Any]:
    """That of a display which never drops a frame."""
    timing: dict[str, Any] = {}
    fixed = {"fixation": settings.fixation_ms}
    if phase != "navigation":
        fixed["seed"] = settings.seed_ms
        timing["features_intended_ms"] = settings.response_limit_ms
        timing["features_actual_ms"] = rt_ms or settings.response_limit_ms
    if after_feedback:
        fixed["previous_feedback"] = settings.feedback_ms
    for display, duration_ms in fixed.items():
        timing[f"{display}_intended_ms"] = timing[f"{display}_actual_ms"] = duration_ms
    return timing
