"""Whose uploaded experiment broke down after they had begun to work, and what that cost them."""

from sqlalchemy import case, exists, false, func, select, true, union_all

from yoked.db.engine import readable
from yoked.db.tables.sessions import events, sessions, trials
from yoked.sessions.life import TAKES_NEW_TRIALS

_DAY_MS = 86_400_000

_CRASH = (events.c.session_id == sessions.c.id) & (events.c.name == "crashed")
_OWN_TRIAL = trials.c.session_id == sessions.c.id
_TRIALS_RUN = readable(trials.c.data)["run"].as_integer()
_ONSET_MS = readable(trials.c.data)["onset_ms"].as_float()
_HAS_WORKED = sessions.c.status.in_(TAKES_NEW_TRIALS) & (sessions.c.trials_stored > 0)

CRASHED = sessions.c.crashed_when_erased | (
    _HAS_WORKED & exists().where(_CRASH, events.c.run >= sessions.c.begun_run)
)
"""They have not begun again since."""

_LAST_CRASHED_RUN = (
    select(func.max(events.c.run))
    .where(
        _CRASH,
        _HAS_WORKED | (events.c.run < sessions.c.begun_run),
        exists().where(_OWN_TRIAL, events.c.run >= _TRIALS_RUN).correlate(sessions, events),
    )
    .correlate(sessions)
    .scalar_subquery()
)
_moments = union_all(
    select(events.c.run, events.c.at_ms, false().label("is_trial"))
    .where(_CRASH)
    .correlate(sessions),
    select(_TRIALS_RUN, _ONSET_MS, true()).where(_OWN_TRIAL).correlate(sessions),
).subquery()
_runs = (
    select(func.least(func.greatest(func.max(_moments.c.at_ms), 0), _DAY_MS).label("ms"))
    .where(_moments.c.run <= _LAST_CRASHED_RUN)
    .group_by(_moments.c.run)
    .having(func.bool_or(_moments.c.is_trial))
    .subquery()
)
LOST_MS = case(
    (_LAST_CRASHED_RUN.is_not(None), select(func.sum(func.round(_runs.c.ms))).scalar_subquery()),
    else_=sessions.c.lost_ms_when_erased,
)
"""How long the pages with trials had been open, up to their last crash. Null if there was none."""
