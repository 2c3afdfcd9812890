"""Checks a study against its task before it is stored."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from difflib import get_close_matches
from operator import methodcaller
from typing import Any

from pydantic import ValidationError

from yoked.errors import FieldError, UnavailableError
from yoked.studies.adaptive import block_problems, policy_problems
from yoked.studies.advice import in_plain_words
from yoked.studies.factors import cross, in_every_arm
from yoked.studies.pictures import Use, in_words, missing_pictures, repeated_pictures
from yoked.studies.spec import StudySpec
from yoked.studies.texts import default_texts
from yoked.studies.twins import check_twins, naming_problems, refuse_former_settings
from yoked.studies.versions import Version, targets_of
from yoked.tasks.factors import cells_of, design_of
from yoked.tasks.protocol import AnyTask
from yoked.tasks.registry import task_class

NO_TARGET = "At least one condition needs a target above 0."

_PLACEHOLDER = re.compile(r"\{(\w+)\}")
_TWIN_SETTING = re.compile(r"(twins\..+\..+)\.(?:bool|int|float|str)")

Problems = Iterator[tuple[str, str]]


def parse_shape(document: Mapping[str, Any]) -> StudySpec:
    """The first part of `parse_spec`, which does not yet ask the task."""
    try:
        return StudySpec.model_validate(document)
    except ValidationError as error:
        found = in_plain_words(error).problems
        # A twin's setting fails once for each type that it could have had.
        for path in list(filter(None, map(_TWIN_SETTING.fullmatch, found))):
            del found[path[0]]
            found[path[1]] = "Give one value: a number, a text in quotes, true or false."
        raise FieldError(found) from None


def parse_spec(document: Mapping[str, Any]) -> StudySpec:
    """Raises FieldError, which points at each wrong field."""
    spec = parse_shape(document)
    task = bind_task(spec)
    problems = dict(
        (
            *_target_problems(spec, task),
            *_text_problems(spec, task),
            *_other_problems(spec, task),
            *naming_problems(spec, task),
        )
    )
    texts = default_texts(type(task)) | spec.texts
    problems |= in_every_arm(task, lambda arm: arm.problems(texts)) | in_every_arm(
        task, block_problems
    )
    if problems:
        raise FieldError(problems)
    return spec


def bind_task(spec: StudySpec, reading: str = "") -> AnyTask:
    try:
        task = task_class(spec.task)
        refuse_former_settings(task, spec)
        plain = task(task.settings_model.model_validate(spec.settings))
        plain.with_reading(reading, excludes_early_ends=spec.early_ends == "exclude")
        return cross(plain, spec.factors)
    except UnavailableError as error:
        raise FieldError({"task": str(error)}) from None
    except ValidationError as error:
        raise in_plain_words(error, under="settings") from None


def check_design(spec: StudySpec, *, unless_in: Version | None = None) -> None:
    """What only a new or changed design, twin or page is held to."""
    task = bind_task(spec)
    check_pictures(
        spec, task, spared=missing_pictures(unless_in.spec, unless_in.task) if unless_in else ()
    )
    redesigned = unless_in is None or design_of(unless_in.task) != design_of(task)
    for find in (methodcaller("objections"), policy_problems) if redesigned else ():
        if problems := in_every_arm(task, find):
            raise FieldError(problems)
    check_twins(spec, task, unless_in=unless_in.spec if unless_in else None)


def check_pictures(spec: StudySpec, task: AnyTask, *, spared: Collection[Use] = ()) -> None:
    """A page from before studies had pictures may name one, and is `spared`."""
    if missing := [use for use in missing_pictures(spec, task) if use not in spared]:
        raise FieldError(in_words(spec, missing))
    if problems := in_every_arm(task, lambda arm: repeated_pictures(spec, arm)):
        raise FieldError(problems)


def _target_problems(spec: StudySpec, task: AnyTask) -> Problems:
    cells = cells_of(task)
    known = dict.fromkeys([*(cell.condition for cell in cells.values()), *cells])
    for name in spec.targets.keys() - known.keys():
        listed = f"The conditions{' and cells' * bool(spec.factors)} are {', '.join(known)}."
        yield f"targets.{name}", listed
    wanted = sum(targets_of(spec, task).values()) if spec.targets else 0
    if spec.targets and not wanted and spec.targets.keys() <= known.keys():
        yield "targets", NO_TARGET
    if spec.max_enrolments is not None and spec.max_enrolments < wanted:
        yield "max_enrolments", f"It is below the {wanted} people that the targets ask for."


def _text_problems(spec: StudySpec, task: AnyTask) -> Problems:
    defaults = default_texts(type(task))
    for key, words in spec.texts.items():
        if key not in defaults:
            yield f"texts.{key}", f"No text has this key.{_suggestion(key, defaults)}"
            continue
        known = set(_PLACEHOLDER.findall(defaults[key]))
        if unknown := set(_PLACEHOLDER.findall(words)) - known:
            allowed = ", ".join(f"{{{name}}}" for name in sorted(known)) or "none"
            yield (
                f"texts.{key}",
                f"{{{min(unknown)}}} is not a placeholder. This text has {allowed}.",
            )


def _suggestion(key: str, known: Iterable[str]) -> str:
    return "".join(f" Did you mean {match}?" for match in get_close_matches(key, known, n=1))


def _other_problems(spec: StudySpec, task: AnyTask) -> Problems:
    taken = {question.key for question in task.questions}
    for position, question in enumerate(spec.questionnaire):
        if question.key in taken:
            yield f"questionnaire.{position}.key", f"Another question has the key {question.key}."
        taken.add(question.key)
    if task.open_ended and (spec.lab.markers or spec.lab.photodiode != "none"):
        yield "lab", "Yoked cannot see an uploaded experiment's displays, to mark or flash them."
    if task.open_ended and spec.lab.keys:
        yield "lab", "An uploaded experiment reads its own keys. Set the box's in its code."
    if spec.early_ends != "undecided" and not task.open_ended:
        yield "early_ends", "Only an uploaded experiment can end early. Remove this."
    if spec.map and not task.open_ended:
        yield "map", "Only an uploaded experiment has a map. Remove [map]."
    elif spec.map and spec.map.condition not in ("", "condition", "yoked_condition"):
        yield "map.condition", "Yoked assigns the conditions. List them under [settings] instead."
    if spec.pay.bonus_per_point and not spec.pay.bonus_cap:
        yield "pay.bonus_cap", "A bonus needs a cap above 0."
