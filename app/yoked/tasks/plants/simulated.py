"""A simulated participant, who learns from what the browser would show and nothing else."""

import cmath
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from yoked.stats.circular import wrap
from yoked.tasks.plants.columns import OnsetChoice, PlantResponse
from yoked.tasks.plants.questions import AIDS
from yoked.tasks.protocol import Performance
from yoked.tasks.records import Json

Style = Literal["lumper", "splitter", "guesser"]

_STYLE_SHARES: dict[Style, float] = {"lumper": 0.42, "splitter": 0.38, "guesser": 0.2}
_DROP_OUT_SHARE = 0.08
_AID_SHARES = {"none": 0.97, "pen": 0.01, "other": 0.02}
_MEDIAN_RT_MS = 2000
_FEEDBACK_MS = 1000
_UNLIKE_RAD = math.pi / 2
"""Even a lumper keeps two rules apart when they differ by more than this."""


@dataclass(frozen=True, kw_only=True)
class Traits:
    style: Style
    memory_rate: float
    """Chance that one showing fixes a plant's summer in memory."""
    rule_rate: float
    """Chance that one winter's feedback brings the rule home."""
    noise_rad: float
    lapse: float
    onset_recall: float


def draw_traits(random: np.random.Generator) -> Traits:
    style = list(_STYLE_SHARES)[random.choice(len(_STYLE_SHARES), p=list(_STYLE_SHARES.values()))]
    # Splitters attend to single plants, and lumpers to what the plants have in common.
    splits = style == "splitter"
    return Traits(
        style=style,
        memory_rate=random.beta(2, 5 if splits else 9),
        rule_rate=random.beta(2, 10 if splits else 6),
        noise_rad=random.lognormal(math.log(0.25), 0.3),
        lapse=1.0 if style == "guesser" else random.beta(1.5, 14),
        onset_recall=0.5 if style == "guesser" else random.beta(8 if splits else 5, 2),
    )


@dataclass
class _Learner:
    traits: Traits
    random: np.random.Generator
    summers: dict[int, float] = field(default_factory=dict)
    onsets: dict[int, OnsetChoice] = field(default_factory=dict)
    rules: dict[OnsetChoice, complex] = field(default_factory=dict)
    """For the early and the late plants, a running mean of the turn from summer to winter."""
    early_plants: int = 0
    summer_shown: float = 0.0

    def place(self, plant: int, season: str) -> float:
        self._meet(plant)
        belief = self.summers.get(plant) if season == "summer" else self._winter(plant)
        if belief is None or self.random.random() < self.traits.lapse:
            return self.random.uniform(0, math.tau)
        return wrap(self.random.normal(belief, self.traits.noise_rad))

    def learn(self, plant: int, season: str, feedback: float) -> None:
        if season == "summer":
            self.summer_shown = feedback
            if plant in self.summers or self.random.random() < self.traits.memory_rate:
                self.summers[plant] = feedback
            return
        onset, turn = self.onsets[plant], cmath.rect(1, feedback - self.summer_shown)
        if onset in self.rules:
            self.rules[onset] += 0.3 * (turn - self.rules[onset])
        elif self.random.random() < self.traits.rule_rate:
            self.rules[onset] = turn

    def recall_onset(self, plant: int) -> OnsetChoice:
        if self.random.random() < self.traits.onset_recall:
            return self.onsets[plant]
        return "start" if self.onsets[plant] == "halfway" else "halfway"

    def _meet(self, plant: int) -> None:
        self.onsets.setdefault(
            plant, "start" if len(self.onsets) < self.early_plants else "halfway"
        )

    def _winter(self, plant: int) -> float | None:
        early, late = self.rules.get("start"), self.rules.get("halfway")
        rule = self.rules.get(self.onsets[plant], early)
        if early and late and self.traits.style == "lumper":
            rule = late if abs(cmath.phase(late / early)) < _UNLIKE_RAD else rule
        return None if rule is None else self.summer_shown + cmath.phase(rule)


def simulate(shown: Sequence[Json], random: np.random.Generator) -> Performance:
    traits = draw_traits(random)
    if random.random() < _DROP_OUT_SHARE:
        return Performance(
            responses=play(shown, traits, random)[: random.integers(len(shown))], answers={}
        )
    aids = str(random.choice(list(_AID_SHARES), p=list(_AID_SHARES.values())))
    return Performance(responses=play(shown, traits, random), answers={AIDS.key: aids})


def play(shown: Sequence[Json], traits: Traits, random: np.random.Generator) -> list[PlantResponse]:
    learner = _Learner(traits, random, early_plants=len({step["plant"] for step in shown}) // 2)
    rts_ms = random.lognormal(math.log(_MEDIAN_RT_MS), 0.45, len(shown)).round(1).tolist()
    responses, clock_ms = [], 0.0
    for index, (step, rt_ms) in enumerate(zip(shown, rts_ms, strict=True)):
        answer: Json
        if step["kind"] == "onset":
            answer = {"onset_choice": learner.recall_onset(step["plant"])}
        else:
            answer = {
                "response_rad": learner.place(step["plant"], step["season"]),
                "first_input_ms": round(0.6 * rt_ms, 1),
            }
            if step["feedback_rad"] is not None:
                learner.learn(step["plant"], step["season"], step["feedback_rad"])
        responses.append(
            PlantResponse(
                trial_index=index, rt_ms=rt_ms, onset_ms=clock_ms, input="simulated", **answer
            )
        )
        clock_ms = round(clock_ms + rt_ms + _FEEDBACK_MS, 1)
    return responses
