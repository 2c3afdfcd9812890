"""The work that can wait. Studies share it evenly, by the time that each has had."""

import logging
from collections.abc import Callable
from functools import partial
from threading import Lock
from time import monotonic

from sqlalchemy import Connection, Engine

from yoked.comparing.work import advance_fits, fitting_studies
from yoked.db.queue import BACKGROUND, Lane, wake
from yoked.planning.store import advance_plan, planning_studies
from yoked.sweeps.work import advance_sweeps, sweeping_studies
from yoked.twins.advance import advance_lane, marked_studies

# A study's own work, most urgent first. Each does one short piece, and says whether there was any.
_KINDS: tuple[Callable[..., int], ...] = (
    partial(advance_lane, lane=Lane.PHASE),
    partial(advance_lane, lane=Lane.FIT),
    advance_fits,
    advance_plan,
    advance_sweeps,
)


def waiting_studies(connection: Connection) -> set[int]:
    marked = marked_studies(connection, Lane.PHASE, Lane.FIT)
    return {
        *marked,
        *fitting_studies(connection),
        *planning_studies(connection),
        *sweeping_studies(connection),
    }


class Background:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._seconds: dict[int, float] = {}
        self._in_hand: set[int] = set()
        self._accounts = Lock()

    def take_turn(self) -> bool:
        """One piece, for the study that has had least. False if there is nothing to do."""
        with self._engine.connect() as connection:
            waiting = waiting_studies(connection)
        with self._accounts:
            # A newcomer starts level with the least served, so it gains nothing by being idle.
            least = min((self._seconds[each] for each in waiting & self._seconds.keys()), default=0)
            self._seconds = {each: self._seconds.get(each, least - 1e-3) for each in waiting}
            in_turn = sorted(waiting, key=self._seconds.__getitem__)
        return any(map(self._serve, in_turn))

    def _serve(self, study_id: int) -> bool:
        """In one thread at a time, so that a study whose model hangs leaves the other free."""
        with self._accounts:
            if study_id in self._in_hand:
                return False
            self._in_hand.add(study_id)
        began = monotonic()
        try:
            return any(kind(self._engine, study_id=study_id) for kind in _KINDS)
        except Exception:
            logging.getLogger(__name__).exception("Work for study %d failed", study_id)
            return False
        finally:
            with self._accounts:
                self._in_hand.remove(study_id)
                if study_id in self._seconds:
                    self._seconds[study_id] += monotonic() - began

    def work(self) -> None:
        """Goes on itself, since the job that it asks for may go to a busy worker's spare thread."""
        while self.take_turn():
            with self._engine.begin() as connection:
                wake(connection, BACKGROUND)
