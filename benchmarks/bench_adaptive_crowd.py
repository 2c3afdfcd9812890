"""300 people at once in adaptive studies, with the whole library and 16 alternatives.

It is the `crowd` benchmark, for a minute and a half. A person asks for a choice after each trial
from when it is due, and plays the default if it has not come by their last answer before the block.
People begin in the middle of a session, so each one's first choice also has to catch up with them.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from sqlalchemy import func, select

from benchmarks.bench_crowd import Crowd
from benchmarks.figure import Figure
from benchmarks.load import Line, Player
from tests.support.rig import Rig, open_rig, wait_until
from yoked.db.tables.choices import choices
from yoked.sessions.messages import AdaptiveBlock
from yoked.studies.store import Study
from yoked.tasks.remix import DEFAULT
from yoked.twins.choosing import choices_are_due

PEOPLE, SECONDS, TARGET_MS, MOST_DEFAULTS = 300, 90, 500, 0.01
_DESIGNS: dict[str, Any] = {
    "discriminate": {
        "plants": {"phases": ["a", "b", "retest"]},
        "seeds": {"phases": ["training", "test_1"]},
    },
    "teach": {
        "plants": {"phases": ["a", "b"], "measure": "retest_winter_accuracy"},
        "seeds": {"phases": ["training"], "measure": "test_accuracy"},
    },
}


class AdaptiveCrowd(Crowd):
    def __init__(self, rig: Rig, url: str, studies: Sequence[Study]) -> None:
        super().__init__(rig, url, studies)
        self.seconds = SECONDS
        self.chosen: dict[tuple[int, int], int] = {}
        """By session and first trial, for each block that has been asked for."""
        self.played: list[int] = []

    async def _send_next(self, player: Player, line: Line) -> bool:
        task = self.studies[self.players.index(player) % len(self.studies)].version.task
        index, blocks = self.sent[player.session_id], [each.trials for each in task.remix.blocks]
        for block in blocks:
            if index in block and (key := (player.session_id, block.start)) in self.chosen:
                played = {"played_alternative": self.chosen[key]}
                player.responses[index] = player.responses[index].model_copy(update=played)
                self.played += [self.chosen[key]] * (index == block.start)
        stored = await super()._send_next(player, line)
        for block in blocks:
            key, ahead = (player.session_id, block.start), block.start - index - 1
            if ahead == task.adaptive.lead_trials:
                self.chosen[key] = DEFAULT
            elif ahead >= 0 and self.chosen.get(key) == DEFAULT:
                answer = await line.ask(player.message(f"GET /api/session/blocks/{block.start}"))
                self.chosen[key] = AdaptiveBlock.model_validate_json(answer).chosen or DEFAULT
        return stored


def run() -> Iterator[Figure]:
    for policy, designs in _DESIGNS.items():
        with open_rig() as rig:
            yield from _measure(rig, policy, designs)


def _measure(rig: Rig, policy: str, designs: dict[str, Any]) -> Iterator[Figure]:
    studies = [
        rig.add_study(slug=task, task=task, settings={"adaptive": own | {"policy": policy}})
        for task, own in designs.items()
    ]
    crowd = AdaptiveCrowd(rig, rig.serve(), studies)
    rig.start("worker")
    crowd.grow_to(PEOPLE)
    with rig.engine.connect() as connection:
        wait_until(lambda: not choices_are_due(connection))
        began = connection.scalar(select(func.clock_timestamp()))
    result = crowd.play_while_watched()
    with rig.engine.connect() as connection:
        took = connection.scalars(select(choices.c.took_ms).where(choices.c.made_at > began)).all()
    took_ms, defaults = np.percentile(took, 95), crowd.played.count(DEFAULT)
    yield Figure(
        f"{policy}: p95 time for a choice among 16, with {PEOPLE} people playing",
        f"{took_ms:,.0f} ms",
        f"{TARGET_MS} ms",
        bool(took_ms < TARGET_MS),
    )
    yield Figure(
        f"{policy}, {PEOPLE} people at once: defaults, errors, p99 acknowledgement, p95 twin lag",
        f"{defaults} of {len(crowd.played)}, {result.errors}, "
        f"{1000 * np.percentile(result.acknowledgement_s, 99):,.0f} ms, "
        f"{1000 * np.percentile(result.lag_s, 95):,.0f} ms",
        f"under {MOST_DEFAULTS:.0%}",
        not result.errors and defaults < MOST_DEFAULTS * len(crowd.played),
    )
