"""Ways of learning. They know no task. `docs/models.md` says how to write one."""

from yoked.lessons import Layout
from yoked.models.contract import Cue, Range

__all__ = ["Cue", "Layout", "Range"]
