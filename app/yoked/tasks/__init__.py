"""What a task must provide, and the tasks that ship with Yoked. They know no model's code."""

from yoked.lessons import Lessons
from yoked.tasks.adaptive import AdaptiveSettings
from yoked.tasks.cohorts import Cohorts, Contrast
from yoked.tasks.columns import Response, Schema, Step, Trial
from yoked.tasks.file_names import FileName
from yoked.tasks.panels import Figure, Panel, Table, Term
from yoked.tasks.protocol import Performance, Task
from yoked.tasks.records import Choice, Flag, Json, Phase, SessionData, Summary
from yoked.tasks.remix import Opening, Remix
from yoked.tasks.twins import Twin

__all__ = [
    "AdaptiveSettings",
    "Choice",
    "Cohorts",
    "Contrast",
    "Figure",
    "FileName",
    "Flag",
    "Json",
    "Lessons",
    "Opening",
    "Panel",
    "Performance",
    "Phase",
    "Remix",
    "Response",
    "Schema",
    "SessionData",
    "Step",
    "Summary",
    "Table",
    "Task",
    "Term",
    "Trial",
    "Twin",
]
