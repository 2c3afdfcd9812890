"""Where a person stands when one of their blocks is to be chosen."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import polars as pl

from yoked.tasks.columns import table_schema
from yoked.tasks.protocol import AnyTask
from yoked.tasks.records import Json, SessionData
from yoked.tasks.remix import Offer


class Scores(NamedTuple):
    values: Sequence[float]
    """For each alternative. The first of the highest is chosen."""
    beliefs: dict[str, float] | None = None
    """How far each model was taken to be the person's."""


@dataclass(frozen=True, kw_only=True)
class Situation:
    task: AnyTask
    session: SessionData
    """With the trials that are stored."""
    coming: Sequence[Json]
    """The steps between those and the block."""
    alternatives: Sequence[Sequence[Json]]
    later: Sequence[Json]
    """The rest of the fixed schedule."""

    @classmethod
    def of(
        cls,
        task: AnyTask,
        session: SessionData,
        fixed: Sequence[Json],
        offers: Sequence[Offer],
        start: int,
    ) -> Self:
        """With the fixed block as the only alternative."""
        stop = start + task.adaptive.block_trials
        return cls(
            task=task,
            session=session,
            coming=steps_ahead(task, session, fixed, offers)[: start - len(session.trials)],
            alternatives=[fixed[start:stop]],
            later=fixed[stop:],
        )

    @property
    def block(self) -> range:
        start = len(self.session.trials) + len(self.coming)
        return range(start, start + len(self.alternatives[0]))

    def futures(self, *, to_the_end: bool = False) -> Iterator[SessionData]:
        """The session as it would go on with each alternative, but for the person's responses."""
        task, session, block = self.task, self.session, self.block
        before = session.trials.vstack(unanswered(task, self.coming, len(session.trials)))
        after = unanswered(task, self.later if to_the_end else (), block.stop)
        for own in self.alternative_tables():
            yield replace(session, trials=before.vstack(own).vstack(after))

    def alternative_tables(self) -> list[pl.DataFrame]:
        """Each as trials without responses."""
        block = self.block
        rows = [step for steps in self.alternatives for step in _numbered(steps, block.start)]
        table = pl.DataFrame(rows, schema=table_schema(self.task.trial_model))
        return list(table.iter_slices(len(block)))


def steps_ahead(
    task: AnyTask, session: SessionData, fixed: Sequence[Json], offers: Sequence[Offer]
) -> list[Json]:
    """From the next trial on. A block that has begun goes on as it began; later ones are fixed."""
    steps, done = list(fixed), len(session.trials)
    for offer in offers:
        if offer.start < done < offer.trials.stop:
            # A restore may have lost the choice.
            played = min(session.trials["played_alternative"][-1], len(offer.alternatives))
            steps[offer.start : offer.trials.stop] = task.remix.steps(
                fixed.__getitem__, offer, played
            )
    return steps[done:]


def unanswered(task: AnyTask, steps: Sequence[Json], first: int) -> pl.DataFrame:
    return pl.DataFrame(_numbered(steps, first), schema=table_schema(task.trial_model))


def _numbered(steps: Sequence[Json], first: int) -> list[Json]:
    return [step | {"trial_index": index} for index, step in enumerate(steps, first)]
