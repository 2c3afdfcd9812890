"""Trains twins for benchmarks."""

import os
from collections.abc import Iterable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any
from unittest.mock import patch

from yoked.analysis.training import train
from yoked.tasks.protocol import AnyTask
from yoked.tasks.records import SessionData
from yoked.tasks.twins import Twin

EXAMPLES = Path(__file__).parents[1] / "examples" / "models"


def with_example_models() -> AbstractContextManager[object]:
    return patch.dict(os.environ, YOKED_MODELS_DIR=str(EXAMPLES))


def train_each(
    task: AnyTask,
    twin: Twin,
    sessions: Iterable[SessionData],
    *,
    summarise: bool = False,
    **options: Any,
) -> None:
    """Raises if one fails, since that would be no time to report."""
    for session in sessions:
        record = train(task, twin, session, summarise=summarise, **options)
        if not record.is_sound:
            raise RuntimeError(record.error or f"The twin {twin.key} diverged.")
