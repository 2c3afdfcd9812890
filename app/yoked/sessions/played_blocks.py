"""What became of adaptive blocks: the policy's choice, beside what the trials say was played."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Row, func, select

from yoked.db.tables.choices import choices
from yoked.db.tables.sessions import sessions, trials
from yoked.db.tables.studies import study_versions
from yoked.studies.versions import Version
from yoked.tasks.factors import arms_of
from yoked.tasks.remix import DEFAULT

PLAYED = trials.c.data["played_alternative"].as_integer().label("played")
"""Null until the block's first trial is stored."""
WITH_FIRST_TRIAL = choices.join(sessions).outerjoin(
    trials,
    (trials.c.session_id == choices.c.session_id) & (trials.c.trial_index == choices.c.first_trial),
)
REACHED = choices.c.made_at.is_not(None) | trials.c.trial_index.is_not(None)


class BlockCounts(NamedTuple):
    played: int
    defaults: int
    failed: int
    """Choices that the policy could not make."""
    last_error: str | None


def count_blocks(connection: Connection, *, version: Version, kind: str) -> BlockCounts:
    """Over the sessions of that version's design."""
    alike = select(study_versions.c.id).where(
        study_versions.c.study_id == version.study_id, study_versions.c.design == version.design
    )
    own = (sessions.c.version_id.in_(alike), sessions.c.kind == kind)
    counts = select(func.count(trials.c.trial_index), func.count().filter(PLAYED == DEFAULT))
    played, defaults, failed = connection.execute(
        counts.add_columns(func.count(choices.c.error)).select_from(WITH_FIRST_TRIAL).where(*own)
    ).one()
    # An import brings no stored choices, but its trials still say what was played.
    for arm, task in arms_of(version.task).items():
        imported = counts.select_from(sessions.join(trials)).where(
            *own,
            sessions.c.imported,
            func.coalesce(sessions.c.arm, "") == arm,
            trials.c.trial_index.in_([block.trials.start for block in task.remix.blocks]),
            PLAYED.is_not(None),
        )
        more_played, more_defaults = connection.execute(imported).one()
        played, defaults = played + more_played, defaults + more_defaults
    errors = select(choices.c.error).join(sessions).where(*own, choices.c.error.is_not(None))
    last = connection.scalar(errors.order_by(choices.c.made_at.desc()).limit(1)) if failed else None
    return BlockCounts(played, defaults, failed, last)


def played_blocks(
    connection: Connection, *chosen: ColumnElement[bool]
) -> Sequence[Row[*tuple[Any, ...]]]:
    """Those that have been chosen or begun, in order, with `played`."""
    query = select(choices, PLAYED).select_from(WITH_FIRST_TRIAL).where(REACHED, *chosen)
    return connection.execute(query.order_by(choices.c.session_id, choices.c.first_trial)).all()
