"""A simulated participant, who learns from what the browser would show and nothing else.

It is a stand-in, not a theory of people. Summers are memorised one by one. The turn from summer to
winter is grasped at some point, and only sometimes extended to a plant whose winter has never been
shown. A new turn replaces the old one for a lumper, unless the two are too unlike. A splitter
guesses until the new one is grasped, keeps both, and mixes them up now and then. The constants are
calibrated on Holton et al.'s first sample, and so only for the paper's design.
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
_SAME_TURN_RAD = 0.35


@dataclass(frozen=True, kw_only=True)
class PlayerTraits:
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


def draw_traits(random: np.random.Generator) -> PlayerTraits:
    style = list(_STYLE_SHARES)[random.choice(len(_STYLE_SHARES), p=list(_STYLE_SHARES.values()))]
    # Splitters attend to single plants, and lumpers to what the plants have in common.
    splits, guesses = style == "splitter", style == "guesser"
    return PlayerTraits(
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
    traits: PlayerTraits
    random: np.random.Generator
    summers: dict[int, float] = field(default_factory=dict)
    sets: dict[int, str] = field(default_factory=dict)
    """The plants that it takes to belong together: by when they came, or else by their turns."""
    first_turns: dict[str, complex] = field(default_factory=dict)
    rules: dict[str, complex] = field(default_factory=dict)
    """For each set, in the order learnt, a running mean of the turn from summer to winter."""
    winters_shown: set[int] = field(default_factory=set)
    summer_shown: float = 0.0
    turns: dict[str, complex] = field(default_factory=dict)
    """For each set, the sum of those shown, so that one noisy turn does not pass for a rule."""

    def place(self, plant: int, season: str) -> float:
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
        turn = cmath.rect(1, feedback - self.summer_shown)
        own = self.sets[plant] = self.sets.get(plant) or self._sorted_by(turn)
        if own in self.rules:
            self.rules[own] += _RULE_UPDATE * (turn - self.rules[own])
        elif self.rules and own != "a":
            self.turns[own] = self.turns.get(own, 0) + turn
            noticed = self._change_rad(own) > self.traits.overlooks_rad
            if noticed and self._happens(self.traits.switch_rate):
                self.rules[own] = turn
        elif self._happens(self.traits.rule_rate):
            self.rules[own] = turn

    def recall_onset(self, plant: int) -> OnsetChoice:
        early = self.sets[plant] == "a"
        return "start" if early == self._happens(self.traits.onset_recall) else "halfway"

    def _happens(self, chance: float) -> bool:
        return self.random.random() < chance

    def _sorted_by(self, turn: complex) -> str:
        tolerance = max(self.traits.overlooks_rad, _SAME_TURN_RAD)
        for name, first in self.first_turns.items():
            if abs(cmath.phase(turn / first)) < tolerance:
                return name
        name = f"like {len(self.first_turns)}"
        self.first_turns[name] = turn
        return name

    @property
    def _newest(self) -> complex:
        return next(reversed(self.rules.values()))

    def _change_rad(self, own: str) -> float:
        return abs(cmath.phase(self.turns[own] / self._newest)) if own in self.turns else 0.0

    def _winter(self, plant: int) -> float | None:
        if plant not in self.winters_shown and not self._happens(self.traits.reach):
            return None
        if not self.rules:
            return None
        own, rule, traits = self.sets.get(plant, ""), self._newest, self.traits
        # Someone who sees that the new plants are of another kind gives up the old rule.
        if own not in self.rules and self._change_rad(own) > max(
            traits.overlooks_rad, traits.lumps_rad
        ):
            return None
        if self.rules.get(own, rule) is not rule:
            shift = abs(cmath.phase(rule / self.rules[own]))
            if shift >= traits.lumps_rad and not self._happens(traits.confusion):
                rule = self.rules[own]
        return self.summer_shown + cmath.phase(rule) + traits.bias_rad


def simulate(
    settings: PlantSettings, shown: Sequence[Json], random: np.random.Generator
) -> Performance:
    traits = draw_traits(random)
    if random.random() < _DROP_OUT_SHARE:
        return Performance(
            responses=play(settings, shown, traits, random)[: random.integers(len(shown))],
            answers={},
        )
    return Performance(
        responses=play(settings, shown, traits, random), answers=draw_answers(random)
    )


def draw_answers(random: np.random.Generator) -> dict[str, str]:
    return {AIDS.key: str(random.choice(list(_AID_SHARES), p=list(_AID_SHARES.values())))}


def _sets_by_arrival(settings: PlantSettings, shown: Sequence[Json]) -> dict[int, str]:
    """Not for sets that arrive mixed with each other."""
    design, sets, seen = settings.design, dict[int, str](), set[int]()
    for at, stretch in enumerate(design.stretches):
        new = {step["plant"] for step in shown[stretch.start : stretch.stop]} - seen
        arriving = [name for name, first in design.first_met.items() if first == at]
        sets |= dict.fromkeys(new, arriving[0]) if len(arriving) == 1 else {}
        seen |= new
    return sets


def decide(
    settings: PlantSettings,
    shown: Sequence[Json],
    traits: PlayerTraits,
    random: np.random.Generator,
) -> list[float | OnsetChoice]:
    """For each step, a place on the dial or the answer to an onset question."""
    learner = _Learner(traits, random, sets=_sets_by_arrival(settings, shown))
    decisions: list[float | OnsetChoice] = []
    for step in shown:
        if step["kind"] == "onset":
            decisions.append(learner.recall_onset(step["plant"]))
            continue
        decisions.append(learner.place(step["plant"], step["season"]))
        if step["feedback_rad"] is not None:
            learner.learn(step["plant"], step["season"], step["feedback_rad"])
    return decisions


def play(
    settings: PlantSettings,
    shown: Sequence[Json],
    traits: PlayerTraits,
    random: np.random.Generator,
) -> list[PlantResponse]:
    decisions = decide(settings, shown, traits, random)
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
    decisions = decide(settings, list(map(reveal, steps)), draw_traits(random), random)
    onsets = (RIGHT_ONSET.get(step.plant_set) for step in steps)
    angles = {
        "location_rad": [step.location_rad for step in steps],
        "feedback_rad": [step.feedback_rad for step in steps],
        "response_rad": [None if isinstance(each, str) else each for each in decisions],
        "accuracy": [float(each == right) for each, right in zip(decisions, onsets, strict=True)],
    }
    columns = {name: np.array(values, np.float64) for name, values in angles.items()}
    labels = ("phase", "block", "plant", "plant_set")
    shown = {name: [getattr(step, name) for step in steps] for name in labels}
    return SessionData(
        participant=f"simulated-{condition}-{seed}",
        condition=condition,
        seed=seed,
        trials=pl.DataFrame({"trial_index": np.arange(len(steps)), **shown, **columns}),
        answers=draw_answers(random),
    )
