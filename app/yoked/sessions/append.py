"""The one statement that adds trials, for any number of sessions."""

from collections.abc import Iterable, Sequence

from yoked.db.engine import to_json
from yoked.db.queue import Lane
from yoked.sessions.life import TAKES_NEW_TRIALS
from yoked.sessions.scoring import ScoredTrial

APPEND_TRIALS = f"""
WITH upload AS (
    SELECT * FROM json_to_recordset(%s::json) AS (
        position int, session_id bigint, seed bigint, trial_index int, run int,
        points int, data text
    )
), taking AS (
    -- Never waiting, so that one locked session cannot hold up the rest, nor two servers deadlock.
    SELECT id, seed, begun_run FROM sessions
    WHERE id = ANY (ARRAY(SELECT session_id FROM upload)) AND status IN {TAKES_NEW_TRIALS}
    FOR NO KEY UPDATE SKIP LOCKED
), inserted AS (
    INSERT INTO trials (session_id, trial_index, data)
    SELECT session_id, trial_index, data::json
    FROM upload JOIN taking ON (taking.id, taking.seed) = (upload.session_id, upload.seed)
    WHERE upload.run >= taking.begun_run
    ON CONFLICT DO NOTHING
    RETURNING session_id, trial_index
), added AS (
    SELECT * FROM upload JOIN inserted USING (session_id, trial_index)
), counted AS (
    UPDATE sessions SET
        status = 'running',
        last_seen_at = now(),
        trials_stored = trials_stored + total.trials,
        trials_reached = greatest(trials_reached, total.reached),
        points = sessions.points + total.points
    FROM (
        SELECT session_id, count(*) AS trials,
            max(trial_index) + 1 AS reached, sum(points) AS points
        FROM added GROUP BY session_id
    ) AS total
    WHERE sessions.id = total.session_id AND id = ANY (ARRAY(SELECT id FROM taking))
), marked AS (
    INSERT INTO due (lane, session_id) SELECT DISTINCT '{Lane.LIVE.name}', session_id FROM added
)
SELECT coalesce(array_agg(position), '{{}}') FROM added
"""
"""Takes `append_parameters`, and gives the positions of the trials that it added."""


def append_parameters(trials: Sequence[ScoredTrial]) -> tuple[str]:
    return (to_json([{"position": at, **trials[at]._asdict()} for at in _first_claims(trials)]),)


def _first_claims(trials: Sequence[ScoredTrial]) -> Iterable[int]:
    """Of two answers to one trial only the first is offered, so that only it counts as added."""
    positions: dict[tuple[int, int], int] = {}
    for position, trial in enumerate(trials):
        positions.setdefault((trial.session_id, trial.trial_index), position)
    return positions.values()
