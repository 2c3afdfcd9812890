"""Where each of a study's settings stands in the form. One that is not named goes under Study."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from yoked.recruitment.links import RECRUITERS
from yoked.studies.questionnaire import QuestionSpec
from yoked.studies.recruiting import PaySettings, RecruiterSettings
from yoked.studies.spec import StudySpec
from yoked.studies.texts import default_texts
from yoked.studies.versions import Version
from yoked.web.dashboard.labels import label
from yoked.web.dashboard.study_form.fields import Field, Group, field_of, groups_of

_SAMPLE = ("max_enrolments", "timeout_minutes", "max_gap_minutes", "check_attempts")
_PAGES = ("consent", "debrief")
_ELSEWHERE = (
    "slug",
    "task",
    "settings",
    "factors",
    "twins",
    "targets",
    "texts",
    "questionnaire",
    "recruiter",
    "pay",
)

# Where the dashboard can say it better than the schema.
_ADJUSTMENTS: dict[str, dict[str, Any]] = {
    "consent": {"control": "page", "default": None, "required": True},
    "debrief": {"control": "page"},
    "title": {"help": "Participants see it, so it should not give the hypothesis away."},
    "meet_twin": {"label": "Meet your twin"},
    "recruiter.sona_credit_url": {"label": "SONA credit URL"},
    "recruiter.name": {
        "label": "Recruiter",
        "options": {name: recruiter.title for name, recruiter in RECRUITERS.items()},
    },
}


@dataclass(frozen=True)
class Section:
    name: str
    title: str
    help: str
    groups: list[Group]


def sections_of(version: Version) -> list[Section]:
    task = version.task
    general = [name for name in StudySpec.model_fields if name not in _SAMPLE + _PAGES + _ELSEWHERE]
    sections = [
        Section("study", "Study", "", [_study_fields(general)]),
        Section("pages", "Consent and debrief", "", [_study_fields(_PAGES)]),
        Section("sample", "Sample", "", [_targets(version), _study_fields(_SAMPLE, "Limits")]),
        Section("recruiter", "Recruiter", "", groups_of(RecruiterSettings, "recruiter")),
        Section("pay", "Pay", "", groups_of(PaySettings, "pay")),
        Section("questionnaire", "Questionnaire", "Asked after the task's own questions.", []),
        Section(
            "settings",
            "Task",
            "These make up the design. Sessions with different designs are never pooled. "
            "Twins have a tab of their own.",
            groups_of(task.settings_model, "settings"),
        ),
        Section(
            "texts",
            "Wording",
            "Every other word that participants see. Leave a box empty to keep the default, and "
            "keep each {placeholder}. Pages are written in Markdown.",
            [_texts(version)],
        ),
    ]
    if not task.playable:
        sections = sections[:1]
    for group in (group for section in sections for group in section.groups):
        group.fields[:] = [replace(f, **_ADJUSTMENTS.get(f.path, {})) for f in group.fields]
    return sections


def question_fields(row: str) -> dict[str, Field]:
    fields = {
        name: field_of(f"questionnaire.{row}.{name}", info)
        for name, info in QuestionSpec.model_fields.items()
    }
    help = "One a line. To store something shorter than the label, write `value = Label`."
    return fields | {
        "options": replace(fields["options"], control="options", help=help),
        "type": replace(fields["type"], default=None),
    }


def _study_fields(names: Iterable[str], title: str = "") -> Group:
    fields = [field_of(name, StudySpec.model_fields[name]) for name in names]
    return Group(path="", title=title, fields=fields)


def _targets(version: Version) -> Group:
    usual = (
        ()
        if version.spec.factors
        else type(version.task)(version.task.settings_model()).conditions()
    )
    fields = [
        Field(path=f"targets.{condition}", label=label(condition), control="number")
        for condition in dict.fromkeys([*usual, *version.task.conditions()])
    ]
    help = "Usable finishers wanted in each condition. One that is left empty is not run."
    return Group(path="targets", title="Targets", help=help, fields=fields)


def _texts(version: Version) -> Group:
    fields = [
        Field(
            path=f"texts.{key}",
            label=key,
            control="page" if key.endswith("_page") else "line",
            default=words.strip(),
        )
        for key, words in default_texts(type(version.task)).items()
    ]
    return Group(path="texts", fields=fields)
