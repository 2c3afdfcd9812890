"""Checks and scores what a browser sends, against the session's schedule."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from pydantic import ValidationError
from sqlalchemy import Connection

from yoked.db.engine import to_json
from yoked.errors import FieldError, YokedError
from yoked.sessions.store import Session, stored_steps
from yoked.tasks.protocol import AnyTask


class ScoredTrial(NamedTuple):
    session_id: int
    seed: int | None
    """Ties the trial to the schedule that scored it, even if a restore has reused the id."""
    trial_index: int
    points: int
    data: str


@dataclass(frozen=True)
class Scorer:
    session_id: int
    seed: int | None
    task: AnyTask
    steps: list[str]
    """As JSON, which takes a fraction of the memory of models when thousands are cached."""
    waits_began: Mapping[int, datetime]
    """By the trial that ends the wait. Pressing Begin does not, as they may leave again."""

    @classmethod
    def load(cls, connection: Connection, session: Session) -> "Scorer":
        steps = [to_json(step) for step in stored_steps(connection, session)]
        began, first = session.wait_began_at, session.visits[session.visit - 1].start
        waits = {first: began} if began and first and session.kind != "preview" else {}
        return cls(session.id, session.seed, session.task, steps, waits)

    def score(self, item: Any) -> ScoredTrial:
        """Raises YokedError for an item that is not a response to a step of this schedule."""
        try:
            response = self.task.response_model.model_validate(item)
            if response.trial_index >= len(self.steps):
                raise YokedError(f"The schedule has no trial {response.trial_index}.")
            step = self.task.step_model.model_validate_json(self.steps[response.trial_index])
            trial = self.task.score(step, response)
            if began := self.waits_began.get(trial.trial_index):
                waited = max((datetime.now(UTC) - began) / timedelta(hours=1), 0)
                trial = trial.model_copy(update={"waited_hours": waited})
            data = trial.model_dump_json(exclude_none=True)
        except ValidationError as error:
            raise FieldError.from_validation(error) from None
        except ValueError as error:
            raise YokedError(str(error)) from None
        return ScoredTrial(self.session_id, self.seed, trial.trial_index, trial.points, data)

    def claimed_index(self, item: Any) -> int | None:
        """The step that an item which could not be scored says it answers."""
        index = item.get("trial_index") if isinstance(item, dict) else None
        return index if type(index) is int and 0 <= index < len(self.steps) else None
