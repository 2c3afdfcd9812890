"""Where each of a study's settings stands in the form. One that is not named is folded in Study."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from yoked.lab.settings import LabSettings
from yoked.recruitment.links import RECRUITERS
from yoked.studies.questionnaire import QuestionSpec
from yoked.studies.recruiting import PaySettings, RecruiterSettings
from yoked.studies.spec import StudySpec, Yoking
from yoked.studies.texts import default_texts
from yoked.tasks.protocol import AnyTask
from yoked.web.dashboard.study_form.fields import Field, default_of
from yoked.web.dashboard.study_form.generating import group_of, part_of
from yoked.web.dashboard.study_form.overrides import factors_part
from yoked.web.dashboard.study_form.parts import Part, Values
from yoked.web.dashboard.study_form.rows import Rows
from yoked.web.dashboard.study_form.targets import Targets

TARGETS = Targets(
    path="targets",
    label="Targets",
    help="Usable finishers wanted in each condition. One that is left empty is not run.",
)

_FIRST = ("title", "consent", "debrief")
_LIMITS = ("max_enrolments", "timeout_minutes", "max_gap_minutes", "check_attempts")
_ELSEWHERE = (
    "slug",
    "task",
    "settings",
    "factors",
    "yoking",
    "files",
    "twins",
    "map",
    "early_ends",
    "targets",
    "texts",
    "questionnaire",
    "recruiter",
    "pay",
    "lab",
)
_QUESTION = ("prompt", "key", "type", "minimum", "maximum", "required", "options")

# Where the dashboard can say it better than the schema.
_ADJUSTMENTS: dict[str, dict[str, Any]] = {
    "consent": {
        "control": "page",
        "default": None,
        "required": True,
        "help": "In Markdown. To show a picture, first add it under Pictures.",
    },
    "debrief": {"control": "page"},
    "title": {"help": "Participants see it, so it should not give the hypothesis away."},
    "meet_twin": {"label": "Meet your twin"},
    "lab.only": {"label": "In the lab only"},
    "lab.keys": {"label": "Button box"},
    "yoking.study": {
        "label": "Donors' study",
        "help": "Its name in the link. Each partner gets the trials of one of its finishers. Leave "
        "it empty for donors from this study, and fill in the other three.",
    },
    "yoking.donors": {"label": "Donors' level"},
    "yoking.partners": {"label": "Partners' level"},
    "recruiter.sona_credit_url": {"label": "SONA credit URL"},
    "recruiter.name": {
        "label": "Recruiter",
        "help": "Who sends the participants.",
        "options": {name: recruiter.title for name, recruiter in RECRUITERS.items()},
    },
    "questionnaire.options": {
        "control": "options",
        "help": "One a line. To store something shorter than the label, write `value = Label`.",
    },
}


@dataclass(frozen=True)
class Fold:
    title: str
    parts: Sequence[Part]
    needed_by: Part | None = None
    """It is open while this part is not at its default."""

    def changed(self, values: Values) -> list[str]:
        """The labels of the parts that differ from their defaults."""
        return [p.label for p in self.parts if p.applies(values) and not p.is_default(values)]

    def is_open(self, values: Values, stored: Values, problems: Values) -> bool:
        """Errors and unsaved edits are never out of sight."""
        paths = [inner.path for part in self.parts for inner in part.walk(values)]
        needed = self.needed_by and not self.needed_by.is_default(values)
        return bool(needed) or any(p in problems or values.get(p) != stored.get(p) for p in paths)


@dataclass(frozen=True)
class Section:
    name: str
    title: str
    shown: Sequence[Part]
    fold: Fold | None = None
    help: str = ""

    @property
    def parts(self) -> list[Part]:
        return [*self.shown, *(self.fold.parts if self.fold else ())]


def sections_of(task: AnyTask) -> list[Section]:
    others = [name for name in StudySpec.model_fields if name not in _FIRST + _LIMITS + _ELSEWHERE]
    more = Fold("Devices, language and other options", _study_parts(others))
    if not task.playable:
        return [Section("study", "Study", _study_parts(["title"]), more)]
    recruiter, *details = _adjusted(group_of(RecruiterSettings, "recruiter").inside({}))
    lab = _adjusted(group_of(LabSettings, "lab").inside({}))
    lab.sort(key=lambda part: part.kind == "group")
    details.sort(key=lambda part: part.kind == "group")
    pay = _adjusted(group_of(PaySettings, "pay").inside({}))
    later_pay = [part for part in pay if part.path == "pay.later_reward"]
    pay = [part for part in pay if part not in later_pay]
    early_ends = _study_parts(["early_ends"] * task.open_ended)
    return [
        Section("study", "Study", _study_parts(_FIRST), more),
        _design(task),
        Section("sample", "Sample", [TARGETS, *early_ends], Fold("Limits", _study_parts(_LIMITS))),
        Section("pay", "Pay", pay, Fold("Pay for later visits", later_pay)),
        Section(
            "recruiter", "Recruiter", [recruiter], Fold("Codes and addresses", details, recruiter)
        ),
        _yoking(),
        Section("lab", "Lab", [], Fold("Button box, breaks, photodiode and markers", lab)),
        Section("questionnaire", "Questionnaire", [], Fold("Closing questions", [_questions()])),
        Section("texts", "Wording", [], Fold("Every other text", list(_texts(task)))),
    ]


def _adjusted(parts: Iterable[Part]) -> list[Part]:
    return [replace(part, **_ADJUSTMENTS.get(part.path, {})) for part in parts]


def _study_parts(names: Iterable[str]) -> list[Part]:
    return _adjusted(part_of(name, StudySpec.model_fields[name]) for name in names)


def _design(task: AnyTask) -> Section:
    settings = group_of(task.settings_model, "settings")
    parts = {part.name: part for part in settings.inside({})}
    # Pictures and experiments have pages of their own.
    parts.pop(task.picture_setting, None)
    parts.pop("files" if task.open_ended else "", None)
    for name, shorthands in task.shorthands.items():
        if isinstance(rows := parts[name], Rows):
            parts[name] = replace(rows, shorthands=shorthands)
            parts |= {each: replace(parts[each], unless=rows.path) for each in shorthands}
    factors = factors_part(replace(settings, parts=list(parts.values())))
    common = [
        parts.pop(each)
        for name in task.common_settings or list(parts)
        for each in (name, *task.shorthands.get(name, ()))
        if each in parts
    ]
    rest = sorted(parts.values(), key=lambda part: part.kind != "field")
    return Section(
        "settings",
        "Design",
        [*common, factors],
        Fold("More settings of the task", rest) if rest else None,
        "Sessions with different designs are never pooled. Twins have a page of their own.",
    )


def _yoking() -> Section:
    parts = _adjusted(group_of(Yoking, "yoking").inside({}))
    return Section("yoking", "Yoking", [], Fold("Give people the trials of earlier ones", parts))


def _questions() -> Rows:
    question = group_of(QuestionSpec, "questionnaire")
    parts = {part.name: part for part in _adjusted(question.inside({}))}
    return Rows(
        path="questionnaire",
        label="Questions",
        noun="question",
        help="Asked after the task's own questions.",
        default=default_of(StudySpec.model_fields["questionnaire"]),
        item=replace(question, parts=[*map(parts.pop, _QUESTION), *parts.values()]),
    )


def _texts(task: AnyTask) -> Iterator[Field]:
    for key, words in default_texts(type(task)).items():
        control: Any = "page" if key.endswith("_page") else "line"
        yield Field(path=f"texts.{key}", label=key, control=control, default=words.strip())
