"""Draws a session's trials from its random seed."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from yoked.errors import YokedError
from yoked.stats.circular import wrap
from yoked.tasks.plants.columns import PlantStep, Season
from yoked.tasks.plants.design import ONSET, PlantSet, Stretch
from yoked.tasks.plants.settings import PlantSettings
from yoked.tasks.records import Phase

_BLOCKS_WITHOUT_REST = 2
"""At each end of a phase, where transfer and interference are measured."""


@dataclass(frozen=True)
class _Garden:
    """The plants of one set, and where they grow."""

    name: PlantSet
    summers: dict[int, float]
    rule: float
    held_out: list[int]


def phases(settings: PlantSettings) -> list[Phase]:
    dial = [
        Phase(each.name, each.blocks * len(each.sets) * settings.block_trials, each.wait_hours)
        for each in settings.design.phases
    ]
    return [*dial, Phase(ONSET, settings.onset_questions)] if settings.onset_questions else dial


def rests(settings: PlantSettings) -> list[int]:
    """The trials that follow a rest. A change of phase falls about midway between two rests."""
    count, trials = settings.rests_per_phase, set()
    for stretch in settings.design.stretches:
        last = (length := stretch.phase.blocks) - _BLOCKS_WITHOUT_REST
        if last >= _BLOCKS_WITHOUT_REST:
            even = (round((rest + 0.5) * length / count) for rest in range(count))
            blocks = (min(max(at, _BLOCKS_WITHOUT_REST), last) for at in even)
            trials |= {stretch.start + block * stretch.block_trials for block in blocks}
    return sorted(trials)


def cues(settings: PlantSettings) -> list[int]:
    """The trials before which a change is announced."""
    return [each.start for each in settings.design.stretches[1:] if each.phase.cued]


def draw_schedule(settings: PlantSettings, condition: str, seed: int) -> list[PlantStep]:
    if condition not in settings.shifts_deg:
        raise YokedError(
            f"There is no condition {condition!r}. Use one of: {', '.join(settings.shifts_deg)}."
        )
    random = np.random.default_rng(seed)
    count, design = settings.plants_per_task, settings.design
    pictures = random.permutation(settings.pictures).tolist()
    sign_a, sign_shift = random.choice([-1, 1], size=2).tolist()
    rule_a = sign_a * math.radians(random.uniform(settings.rule_min_deg, settings.rule_max_deg))
    gardens: dict[int, _Garden] = {}
    for at, name in enumerate(design.first_met):
        rule = rule_a + sign_shift * math.radians(settings.rule_shift_deg(condition, name))
        plants = pictures[at * count : (at + 1) * count]
        gardens |= dict.fromkeys(plants, _plant_garden(name, plants, rule, settings, random))
    steps: list[PlantStep] = []
    for stretch in design.stretches:
        steps += _dial_steps(stretch, gardens, settings, random)
    repeats = settings.onset_repeats * design.has_onsets
    return steps + [
        PlantStep(phase=ONSET, block=block, plant=plant, plant_set=gardens[plant].name)
        for block, plant in _shuffled(list(gardens), repeats, random)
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
    stretch: Stretch,
    gardens: dict[int, _Garden],
    settings: PlantSettings,
    random: np.random.Generator,
) -> Iterator[PlantStep]:
    noise, phase = math.radians(settings.feedback_noise_deg), stretch.phase
    plants = [plant for plant, garden in gardens.items() if garden.name in stretch.sets]
    for block, plant in _shuffled(plants, phase.blocks, random):
        garden = gardens[plant]
        seasons: list[tuple[Season, float, bool]] = [
            ("summer", 0.0, phase.feedback != "none"),
            ("winter", garden.rule, stretch.teaches and plant not in garden.held_out),
        ]
        for season, turn, shown in seasons:
            location = wrap(garden.summers[plant] + turn)
            yield PlantStep(
                phase=phase.name,
                block=stretch.first_block + block,
                plant=plant,
                plant_set=garden.name,
                season=season,
                location_rad=location,
                feedback_rad=wrap(random.normal(location, noise)) if shown else None,
            )
