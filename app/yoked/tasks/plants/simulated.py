"""A simulated participant, who learns from what the browser would show and nothing else.

It is a stand-in, not a theory of people. Summers are memorised one by one. The turn from summer to
winter is grasped at some point, and only sometimes extended to a plant whose winter has never been
shown. A new turn replaces the old one for a lumper, unless the two are too unlike. A splitter
guesses until the new one is grasped, keeps both, and mixes them up now and then. The constants are
calibrated on Holton et al.'s first sample.
"""

import cmath
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import polars as pl

from yoked.stats.circular import wrap
from yoked.tasks.plants.columns import OnsetChoice, PlantResponse
from yoked.tasks.plants.questions import AIDS
from yoked.tasks.plants.schedule import draw_schedule
from yoked.tasks.plants.scoring import RIGHT_ONSET, reveal
from yoked.tasks.plants.settings import PlantSettings
from yoked.tasks.protocol import Performance
from yoked.tasks.records import Json, SessionData

Style = Literal["lumper", "splitter", "guesser"]

_STYLE_SHARES: dict[Style, float] = {"lumper": 0.40, "splitter": 0.44, "guesser": 0.16}
_DROP_OUT_SHARE = 0.08
_AID_SHARES = {"none": 0.97, "pen": 0.01, "other": 0.02}
_MEDIAN_RT_MS = 2000
_FEEDBACK_MS = 1000
_RULE_UPDATE = 0.3


@dataclass(frozen=True, kw_only=True)
class Traits:
    style: Style
    memory_rate: float
    """Chance that one showing fixes a plant's summer in memory."""
    rule_rate: float
    """Chance that one winter's feedback brings the rule home."""
    switch_rate: float
    """The same for a second rule, which comes sooner."""
    reach: float
    """Chance of applying a rule to a plant whose winter has never been shown."""
    overlooks_rad: float
    """A smaller change of rule goes unnoticed."""
    lumps_rad: float
    """A second rule that is closer than this to the first replaces it."""
    confusion: float
    """Chance of taking the newer of two rules for an early plant."""
    bias_rad: float
    """A steady error in the turn."""
    noise_rad: float
    lapse: float
    onset_recall: float


def draw_traits(random: np.random.Generator) -> Traits:
    style = list(_STYLE_SHARES)[random.choice(len(_STYLE_SHARES), p=list(_STYLE_SHARES.values()))]
    # Splitters attend to single plants, and lumpers to what the plants have in common.
    splits, guesses = style == "splitter", style == "guesser"
    return Traits(
        style=style,
        memory_rate=random.beta(1.5, 8 if splits else 18),
        rule_rate=random.beta(1.2, 13),
        switch_rate=random.beta(4, 20),
        reach=random.beta(0.22, 0.4) if splits else random.beta(1.3, 0.2),
        overlooks_rad=random.lognormal(math.log(0.16), 1.1),
        lumps_rad=0.0 if splits else random.lognormal(math.log(2.2), 0.6),
        confusion=random.beta(0.4, 3.5),
        bias_rad=random.normal(0, 0.1),
        noise_rad=random.lognormal(math.log(0.27), 0.35),
        lapse=1.0 if guesses else random.beta(1.1, 7),
        onset_recall=0.5 if guesses else 0.5 + random.beta(1.2 if splits else 0.5, 0.36) / 2,
    )


@dataclass
class _Learner:
    traits: Traits
    random: np.random.Generator
    summers: dict[int, float] = field(default_factory=dict)
    onsets: dict[int, OnsetChoice] = field(default_factory=dict)
    rules: dict[OnsetChoice, complex] = field(default_factory=dict)
    """For the early and the late plants, a running mean of the turn from summer to winter."""
    winters_shown: set[int] = field(default_factory=set)
    early_plants: int = 0
    summer_shown: float = 0.0
    late_turns: complex = 0j
    """The sum of those shown, so that one noisy feedback does not pass for a new rule."""

    def place(self, plant: int, season: str) -> float:
        self._meet(plant)
        belief = self.summers.get(plant) if season == "summer" else self._winter(plant)
        if belief is None or self._happens(self.traits.lapse):
            return self.random.random() * math.tau
        return wrap(self.random.normal(belief, self.traits.noise_rad))

    def learn(self, plant: int, season: str, feedback: float) -> None:
        if season == "summer":
            self.summer_shown = feedback
            if plant in self.summers or self._happens(self.traits.memory_rate):
                self.summers[plant] = feedback
            return
        self.winters_shown.add(plant)
        onset, turn = self.onsets[plant], cmath.rect(1, feedback - self.summer_shown)
        if onset in self.rules:
            self.rules[onset] += _RULE_UPDATE * (turn - self.rules[onset])
        elif early := self.rules.get("start"):
            self.late_turns += turn
            noticed = self._change_rad(early) > self.traits.overlooks_rad
            if noticed and self._happens(self.traits.switch_rate):
                self.rules[onset] = turn
        elif self._happens(self.traits.rule_rate):
            self.rules[onset] = turn

    def recall_onset(self, plant: int) -> OnsetChoice:
        if self._happens(self.traits.onset_recall):
            return self.onsets[plant]
        return "start" if self.onsets[plant] == "halfway" else "halfway"

    def _happens(self, chance: float) -> bool:
        return self.random.random() < chance

    def _meet(self, plant: int) -> None:
        self.onsets.setdefault(
            plant, "start" if len(self.onsets) < self.early_plants else "halfway"
        )

    def _change_rad(self, early: complex) -> float:
        return abs(cmath.phase(self.late_turns / early)) if self.late_turns else 0.0

    def _doubts(self, early: complex) -> bool:
        """Someone who sees that the new plants are of another kind gives up the old rule."""
        return self._change_rad(early) > max(self.traits.overlooks_rad, self.traits.lumps_rad)

    def _winter(self, plant: int) -> float | None:
        if plant not in self.winters_shown and not self._happens(self.traits.reach):
            return None
        early, late = self.rules.get("start"), self.rules.get("halfway")
        rule = late or early
        if early and not late and self.onsets[plant] == "halfway" and self._doubts(early):
            return None
        if early and late and self.onsets[plant] == "start":
            shift = abs(cmath.phase(late / early))
            if shift >= self.traits.lumps_rad and not self._happens(self.traits.confusion):
                rule = early
        return self.summer_shown + cmath.phase(rule) + self.traits.bias_rad if rule else None


def simulate(shown: Sequence[Json], random: np.random.Generator) -> Performance:
    traits = draw_traits(random)
    if random.random() < _DROP_OUT_SHARE:
        return Performance(
            responses=play(shown, traits, random)[: random.integers(len(shown))], answers={}
        )
    return Performance(responses=play(shown, traits, random), answers=draw_answers(random))


def draw_answers(random: np.random.Generator) -> dict[str, str]:
    return {AIDS.key: str(random.choice(list(_AID_SHARES), p=list(_AID_SHARES.values())))}


def decide(
    shown: Sequence[Json], traits: Traits, random: np.random.Generator
) -> list[float | OnsetChoice]:
    """For each step, a place on the dial or the answer to an onset question."""
    learner = _Learner(traits, random, early_plants=len({step["plant"] for step in shown}) // 2)
    decisions: list[float | OnsetChoice] = []
    for step in shown:
        if step["kind"] == "onset":
            decisions.append(learner.recall_onset(step["plant"]))
            continue
        decisions.append(learner.place(step["plant"], step["season"]))
        if step["feedback_rad"] is not None:
            learner.learn(step["plant"], step["season"], step["feedback_rad"])
    return decisions


def play(shown: Sequence[Json], traits: Traits, random: np.random.Generator) -> list[PlantResponse]:
    decisions = decide(shown, traits, random)
    rts_ms = random.lognormal(math.log(_MEDIAN_RT_MS), 0.45, len(shown)).round(1).tolist()
    responses, clock_ms = [], 0.0
    for index, (decision, rt_ms) in enumerate(zip(decisions, rts_ms, strict=True)):
        answer: Json = (
            {"onset_choice": decision}
            if isinstance(decision, str)
            else {"response_rad": decision, "first_input_ms": round(0.6 * rt_ms, 1)}
        )
        responses.append(
            PlantResponse(
                trial_index=index, rt_ms=rt_ms, onset_ms=clock_ms, input="simulated", **answer
            )
        )
        clock_ms = round(clock_ms + rt_ms + _FEEDBACK_MS, 1)
    return responses


def finisher(settings: PlantSettings, condition: str, seed: int) -> SessionData:
    """One who does not drop out, with only the columns that measures and lessons read."""
    steps, random = draw_schedule(settings, condition, seed), np.random.default_rng([seed, 1])
    decisions = decide(list(map(reveal, steps)), draw_traits(random), random)
    onsets = (RIGHT_ONSET[step.plant_set] for step in steps)
    angles = {
        "location_rad": [step.location_rad for step in steps],
        "feedback_rad": [step.feedback_rad for step in steps],
        "response_rad": [None if isinstance(each, str) else each for each in decisions],
        "accuracy": [float(each == right) for each, right in zip(decisions, onsets, strict=True)],
    }
    columns = {name: np.array(values, np.float64) for name, values in angles.items()}
    shown = {"trial_index": np.arange(len(steps)), "plant": np.array([s.plant for s in steps])}
    return SessionData(
        participant=f"simulated-{condition}-{seed}",
        condition=condition,
        seed=seed,
        trials=pl.DataFrame({**shown, **columns}),
        answers=draw_answers(random),
    )
