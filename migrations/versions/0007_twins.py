"""Twins leave the design: each has a digest, and designs that differed only in them become one.

The stored settings stay as they were written. They are parted into design and twins when read.
"""

import json
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    # No digest is empty, so the worker trains every stored twin again.
    op.add_column("twins", sa.Column("digest", sa.Text(), nullable=False, server_default=""))
    op.add_column("twins", sa.Column("seconds_per_trial", sa.Double(), nullable=True))
    op.drop_column("twins", "engine_version")
    op.add_column("due", sa.Column("twin", sa.Text(), nullable=True))
    op.add_column("sweeps", sa.Column("definition", sa.JSON(none_as_null=True), nullable=True))
    op.add_column("sweeps", sa.Column("digest", sa.Text(), nullable=True))
    op.add_column("plans", sa.Column("digest", sa.Text(), nullable=False, server_default=""))
    op.drop_column("plans", "engine_version")
    op.execute("UPDATE plans SET error = 'Yoked was updated.' WHERE steps_done < steps")
    op.execute(
        "DELETE FROM procrastinate_jobs "
        "WHERE task_name IN ('advance_phase', 'advance_fit', 'plan', 'sweep')"
    )
    _merge_designs()


def _merge_designs() -> None:
    """Each keeps the key of its earliest version."""
    connection, first = op.get_bind(), dict[tuple[int, str], str]()
    versions = "SELECT id, study_id, design, spec::text, settings::text FROM study_versions"
    for row in connection.execute(sa.text(f"{versions} ORDER BY id")).all():
        settings = _design_of(json.loads(row.spec)["task"], json.loads(row.settings))
        same = [(row.study_id, json.dumps(settings, sort_keys=True)), (row.study_id, row.design)]
        design = next((first[each] for each in same if each in first), row.design)
        first.update(dict.fromkeys(same, design))
        update = sa.text("UPDATE study_versions SET design = :design WHERE id = :id")
        connection.execute(update, {"design": design, "id": row.id})


def _design_of(task_name: str, settings: dict[str, Any]) -> dict[str, Any]:
    from yoked.errors import UnavailableError
    from yoked.studies.twins import with_twins_moved
    from yoked.tasks.registry import task_class

    try:
        task = task_class(task_name)
        design = with_twins_moved(task, settings)[0]
        full: dict[str, Any] = task.settings_model(**design).model_dump(mode="json")
    except (UnavailableError, ValueError):
        return {name: value for name, value in settings.items() if name != "twins"}
    return full
