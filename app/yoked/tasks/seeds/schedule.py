"""Draws a session's trials."""

from dataclasses import dataclass
from itertools import product
from math import ceil
from typing import Any, TypeVar

import numpy as np

from yoked.errors import YokedError
from yoked.tasks.records import Phase
from yoked.tasks.seeds.columns import Novelty, SeedStep
from yoked.tasks.seeds.settings import SeedsSettings
from yoked.tasks.seeds.stimuli import (
    CONDITIONS,
    DOMAINS,
    FEATURES,
    HIGHEST,
    LOWEST,
    OUTCOMES,
    Configuration,
    Domain,
    band_of,
    boundary_distance,
    split_by_outcome,
)

# Our estimates, used only to tell people how long the game takes.
_USUAL_RESPONSE_MS = 1200
_USUAL_NAVIGATION_MS = 8000

Item = TypeVar("Item")
Draft = dict[str, Any]
"""A step's fields, before its place in the session is known."""

_OTHER: dict[Domain, Domain] = {"conceptual": "spatial", "spatial": "conceptual"}


def phases(settings: SeedsSettings) -> list[Phase]:
    lengths, sets = settings.lengths, settings.stimuli
    full = {
        "training": 2 * len(sets.conceptual_training) * settings.training_repetitions,
        "test_1": 2 * len(sets.test) * lengths.test_repetitions,
        "navigation": lengths.navigation_trials,
        "test_2": 2 * len(sets.test) * lengths.second_test_repetitions,
    }
    limit = settings.phase_trials_limit
    return [Phase(name, min(trials, limit or trials)) for name, trials in full.items() if trials]


def seconds_per_trial(settings: SeedsSettings, phase: str) -> float:
    if phase == "navigation":
        return (settings.fixation_ms + _USUAL_NAVIGATION_MS) / 1000
    response_ms = min(_USUAL_RESPONSE_MS, settings.response_limit_ms)
    feedback_ms = settings.feedback_ms if phase == "training" else 0
    return (settings.fixation_ms + settings.seed_ms + response_ms + feedback_ms) / 1000


def draw_schedule(settings: SeedsSettings, condition: str, seed: int) -> list[SeedStep]:
    """The seed's two lowest bits cross the side of the keys with the order of blocked training."""
    if condition not in CONDITIONS:
        raise YokedError(f"The condition must be {' or '.join(CONDITIONS)}, not {condition!r}.")
    dealer = _Dealer(settings, condition, np.random.default_rng(seed))
    grow_side = "right" if seed & 1 else "left"
    first_domain = DOMAINS[seed >> 1 & 1]
    steps: list[SeedStep] = []
    for phase in phases(settings):
        drafts = dealer.navigation() if phase.name == "navigation" else dealer.rounds(phase.name)
        drafts = _cut(drafts, phase.trials)
        blocked = phase.name == "training" and settings.regime == "blocked"
        if blocked:
            drafts.sort(key=lambda draft: draft["domain"] != first_domain)
        for block in _blocks(drafts, settings.block_trials):
            number = steps[-1].block + 1 if steps else 1
            for position, draft in enumerate(block):
                # Blocked training would weigh down the repeats, with no switches to match them.
                comparable = position and not blocked
                switched = draft["domain"] != steps[-1].domain if comparable else None
                steps.append(
                    SeedStep(
                        phase=phase.name,
                        block=number,
                        grow_side=grow_side,
                        switched=switched,
                        **draft,
                    )
                )
    return steps


def _cut(drafts: list[Draft], trials: int) -> list[Draft]:
    """The first trials, as many for one seed as for the other."""
    room = dict.fromkeys(DOMAINS, trials // 2)
    kept = []
    for draft in drafts:
        room[draft["domain"]] -= 1
        if room[draft["domain"]] >= 0:
            kept.append(draft)
    return kept


def _blocks(drafts: list[Draft], longest: int) -> list[list[Draft]]:
    """As few blocks as the limit allows, of even length."""
    total, count = len(drafts), ceil(len(drafts) / longest)
    return [drafts[k * total // count : (k + 1) * total // count] for k in range(count)]


@dataclass(frozen=True)
class _Dealer:
    settings: SeedsSettings
    condition: str
    random: np.random.Generator

    def rounds(self, phase: str) -> list[Draft]:
        """Shuffled rounds, each with every configuration of both seeds once."""
        dealt = [pairings for domain in DOMAINS for pairings in self._pairings(phase, domain)]
        return [draft for one in zip(*dealt, strict=True) for draft in self._shuffled(list(one))]

    def navigation(self) -> list[Draft]:
        drafts = []
        for _ in range(self.settings.lengths.navigation_trials // 4):
            for domain, outcome in self._shuffled(list(product(DOMAINS, OUTCOMES))):
                water, sun, x, y = self.random.integers(LOWEST, HIGHEST + 1, size=4).tolist()
                start = {"water": water, "sun": sun, "x": x, "y": y}
                band = band_of(self.condition, domain)
                drafts.append({"domain": domain, "band": band, "outcome": outcome, **start})
        return drafts

    def _pairings(self, phase: str, domain: Domain) -> list[list[Draft]]:
        """For each configuration, its trials in the order in which the rounds take them."""
        band, other = band_of(self.condition, domain), _OTHER[domain]
        names = FEATURES[domain] + FEATURES[other]
        irrelevant = [self._shuffled(points) for points in self._classes(phase, other)]
        pairings = []
        for outcome, points in zip(OUTCOMES, self._classes(phase, domain), strict=True):
            for k, point in enumerate(points):
                shared = {
                    "domain": domain,
                    "band": band,
                    "outcome": outcome,
                    "novelty": None if phase == "training" else self._novelty(point, domain),
                    "boundary_distance": boundary_distance(
                        point, band, self.settings.band_half_width
                    ),
                }
                trials = [
                    shared
                    | dict(zip(names, point + partners[(k + shift) % len(partners)], strict=True))
                    | {"congruent": their_outcome == outcome}
                    for their_outcome, partners in zip(OUTCOMES, irrelevant, strict=True)
                    for shift in range(self._repetitions(phase) // 2)
                ]
                pairings.append(self._shuffled(trials))
        return pairings

    def _classes(self, phase: str, domain: Domain) -> list[list[Configuration]]:
        sets = self.settings.stimuli
        shown = sets.training(domain) if phase == "training" else sets.test
        band = band_of(self.condition, domain)
        return split_by_outcome(shown, band, self.settings.band_half_width)

    def _repetitions(self, phase: str) -> int:
        if phase == "training":
            return self.settings.training_repetitions
        lengths = self.settings.lengths
        return lengths.test_repetitions if phase == "test_1" else lengths.second_test_repetitions

    def _novelty(self, point: Configuration, domain: Domain) -> Novelty:
        sets = self.settings.stimuli
        if point in sets.training(domain):
            return "old"
        return "other_domain" if point in sets.training(_OTHER[domain]) else "unseen"

    def _shuffled(self, items: list[Item]) -> list[Item]:
        return [items[index] for index in self.random.permutation(len(items)).tolist()]
