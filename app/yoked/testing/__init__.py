"""Checks for the author of a model or a task. Their AssertionErrors say what to mend."""

from yoked.testing.models import check_model
from yoked.testing.tasks import check_task

__all__ = ["check_model", "check_task"]
