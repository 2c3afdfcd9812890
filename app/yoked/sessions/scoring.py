"""Checks and scores what a browser sends, against the session's schedule."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from pydantic import ValidationError
from sqlalchemy import Connection, select

from yoked.db.engine import to_json
from yoked.db.tables.choices import choices
from yoked.errors import FieldError, YokedError
from yoked.sessions.open_ended import MOST_TRIALS
from yoked.sessions.store import Session, stored_steps
from yoked.tasks.columns import Response, Step
from yoked.tasks.protocol import AnyTask
from yoked.tasks.remix import DEFAULT, Offer

_ANY_STEPS = (Step(phase="").model_dump_json(),) * MOST_TRIALS
"""They stand for the schedule of a session that has none."""


class UnknownChoiceError(YokedError):
    """The browser showed an alternative that is not the stored choice, as when a restore has lost
    that. Nobody can then know what was shown."""


class _Block(NamedTuple):
    offer: Offer
    chosen: int | None


class ScoredTrial(NamedTuple):
    session_id: int
    seed: int | None
    """Ties the trial to the schedule that scored it, even if a restore has reused the id."""
    trial_index: int
    run: int
    points: int
    data: str


@dataclass(frozen=True)
class Scorer:
    session_id: int
    seed: int | None
    task: AnyTask
    steps: tuple[str, ...]
    """Thousands are cached. So these are JSON, which takes a fraction of the memory of models, in a
    tuple, which the garbage collector does not search."""
    waits_began: Mapping[int, datetime]
    """By the trial that ends the wait. Pressing Begin does not, as they may leave again."""
    blocks: Sequence[_Block] = ()

    @classmethod
    def load(cls, connection: Connection, session: Session) -> "Scorer":
        steps = tuple(map(to_json, stored_steps(connection, session)))
        if session.task.open_ended and session.seed is not None:
            steps = _ANY_STEPS
        began, first = session.wait_began_at, session.visits[session.visit - 1].start
        waits = {first: began} if began and first and session.kind != "preview" else {}
        blocks = _blocks_of(connection, session) if session.task.adaptive.phases else ()
        return cls(session.id, session.seed, session.task, steps, waits, blocks)

    def score(self, item: Any) -> ScoredTrial:
        """Raises YokedError for an item that is not a response to a step of this schedule."""
        try:
            response = self.task.response_model.model_validate(item)
            if response.trial_index >= len(self.steps):
                raise YokedError(f"The schedule has no trial {response.trial_index}.")
            trial = self.task.score(*self._as_played(response))
            if began := self.waits_began.get(trial.trial_index):
                waited = max((datetime.now(UTC) - began) / timedelta(hours=1), 0)
                trial = trial.model_copy(update={"waited_hours": waited})
            data = trial.model_dump_json(exclude_none=True)
        except ValidationError as error:
            raise FieldError.from_validation(error) from None
        except ValueError as error:
            raise YokedError(str(error)) from None
        return ScoredTrial(
            self.session_id, self.seed, trial.trial_index, trial.run, trial.points, data
        )

    def _as_played(self, response: Response) -> tuple[Step, Response]:
        """Only the browser knows whether it showed the chosen block or the fixed one."""
        index, played, model = (
            response.trial_index,
            response.played_alternative,
            self.task.step_model,
        )
        offer, chosen = next((b for b in self.blocks if index in b.offer.trials), (None, None))
        if not played:
            if offer or played is not None:
                own = DEFAULT if offer else None
                response = response.model_copy(update={"played_alternative": own})
            return model.model_validate_json(self.steps[index]), response
        if not offer:
            raise YokedError(f"Trial {index} has no alternative {played}.")
        # The first is the fixed block, whatever was chosen.
        if played not in (1, chosen):
            raise UnknownChoiceError(f"Alternative {played} is not the choice for trial {index}.")
        steps = self.task.remix.steps(lambda at: json.loads(self.steps[at]), offer, played)
        return model.model_validate(steps[index - offer.start]), response

    def claimed_index(self, item: Any) -> int | None:
        """The step that an item which could not be scored says it answers."""
        index = item.get("trial_index") if isinstance(item, dict) else None
        return index if type(index) is int and 0 <= index < len(self.steps) else None


def _blocks_of(connection: Connection, session: Session) -> list[_Block]:
    query = select(*choices.c["first_trial", "alternatives", "chosen"])
    rows = connection.execute(query.where(choices.c.session_id == session.id))
    return [_Block(Offer(start, alternatives), chosen) for start, alternatives, chosen in rows]
