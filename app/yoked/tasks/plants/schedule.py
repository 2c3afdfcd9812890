"""Draws a session's trials from its random seed."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from yoked.errors import YokedError
from yoked.stats.circular import wrap
from yoked.tasks.plants.columns import PhaseName, PlantSet, PlantStep, Season
from yoked.tasks.plants.settings import PICTURES, PlantSettings
from yoked.tasks.records import Phase

_BLOCKS_WITHOUT_REST = 2
"""At each end of a phase, where transfer and interference are measured."""


@dataclass(frozen=True)
class _Garden:
    """The plants of one task, and where they grow."""

    name: PlantSet
    summers: dict[int, float]
    rule: float
    held_out: list[int]


def phases(settings: PlantSettings) -> list[Phase]:
    blocks = {
        "a": settings.blocks_a,
        "b": settings.blocks_b,
        "retest": settings.blocks_retest,
        "onset": settings.onset_repeats,
    }
    return [Phase(name, count * settings.block_trials) for name, count in blocks.items() if count]


def rests(settings: PlantSettings) -> list[int]:
    """The trials that follow a rest. A change of phase falls about midway between two rests."""
    count, first_block, blocks = settings.rests_per_phase, 0, set()
    for length in (settings.blocks_a, settings.blocks_b, settings.blocks_retest):
        last = length - _BLOCKS_WITHOUT_REST
        if last >= _BLOCKS_WITHOUT_REST:
            even = (round((rest + 0.5) * length / count) for rest in range(count))
            blocks |= {first_block + min(max(at, _BLOCKS_WITHOUT_REST), last) for at in even}
        first_block += length
    return [block * settings.block_trials for block in sorted(blocks)]


def draw_schedule(settings: PlantSettings, condition: str, seed: int) -> list[PlantStep]:
    if condition not in settings.conditions:
        raise YokedError(
            f"There is no condition {condition!r}. Use one of: {', '.join(settings.conditions)}."
        )
    random = np.random.default_rng(seed)
    count = settings.plants_per_task
    pictures = random.permutation(PICTURES).tolist()
    sign_a, sign_shift = random.choice([-1, 1], size=2).tolist()
    rule_a = sign_a * math.radians(random.uniform(settings.rule_min_deg, settings.rule_max_deg))
    rule_b = rule_a + sign_shift * math.radians(settings.rule_shift_deg(condition))
    a = _plant_garden("a", pictures[:count], rule_a, settings, random)
    b = _plant_garden("b", pictures[count : 2 * count], rule_b, settings, random)
    return [
        *_dial_steps("a", a, settings.blocks_a, settings, random),
        *_dial_steps("b", b, settings.blocks_b, settings, random),
        *_dial_steps("retest", a, settings.blocks_retest, settings, random),
        *(
            PlantStep(
                phase="onset",
                block=block,
                plant=plant,
                plant_set="a" if plant in a.summers else "b",
            )
            for block, plant in _shuffled(pictures[: 2 * count], settings.onset_repeats, random)
        ),
    ]


def _plant_garden(
    name: PlantSet,
    plants: list[int],
    rule: float,
    settings: PlantSettings,
    random: np.random.Generator,
) -> _Garden:
    even = random.uniform(0, math.tau) + np.linspace(0, math.tau, len(plants), endpoint=False)
    summers = random.normal(even, math.radians(settings.summer_jitter_deg)).tolist()
    # The pictures were dealt at random and the ring starts anywhere, so the first are as any.
    held_out = plants[: settings.held_out_plants]
    return _Garden(name, dict(zip(plants, summers, strict=True)), rule, held_out)


def _shuffled(
    plants: list[int], blocks: int, random: np.random.Generator
) -> Iterator[tuple[int, int]]:
    """Each plant once in every block, and never twice running."""
    order, last = list(plants), None
    for block in range(blocks):
        random.shuffle(order)
        while order[0] == last:
            random.shuffle(order)
        last = order[-1]
        yield from ((block, plant) for plant in order)


def _dial_steps(
    phase: PhaseName,
    garden: _Garden,
    blocks: int,
    settings: PlantSettings,
    random: np.random.Generator,
) -> Iterator[PlantStep]:
    noise = math.radians(settings.feedback_noise_deg)
    turns: dict[Season, float] = {"summer": 0.0, "winter": garden.rule}
    for block, plant in _shuffled(list(garden.summers), blocks, random):
        for season, turn in turns.items():
            location = wrap(garden.summers[plant] + turn)
            withheld = season == "winter" and (phase == "retest" or plant in garden.held_out)
            yield PlantStep(
                phase=phase,
                block=block,
                plant=plant,
                plant_set=garden.name,
                season=season,
                location_rad=location,
                feedback_rad=None if withheld else wrap(random.normal(location, noise)),
            )
