"""The trials that the live lane has lately read, since reading costs more than training."""

from collections import OrderedDict
from collections.abc import Mapping

import polars as pl

from yoked.tasks.records import SessionData

_MOST_SESSIONS = 4_000


class RecentTrials(OrderedDict[int, pl.DataFrame]):
    """By session id. A restore could make it wrong, but is refused while a worker runs."""

    def keep(self, sessions: Mapping[int, SessionData]) -> None:
        for session_id, session in sessions.items():
            self.pop(session_id, None)
            if not session.answers:  # Otherwise it has finished.
                self[session_id] = session.trials
        while len(self) > _MOST_SESSIONS:
            self.popitem(last=False)
