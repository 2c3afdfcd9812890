"""Where a study uses its own pictures, and which files those are."""

from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from typing import NamedTuple

from pydantic import BaseModel

from yoked.studies.file_store import address_of
from yoked.studies.spec import StudySpec
from yoked.studies.texts import page_pictures
from yoked.tasks.factors import arms_of, factors_of
from yoked.tasks.protocol import AnyTask


class Use(NamedTuple):
    name: str
    path: str
    """Of the page or the setting that names it."""
    in_trials: bool = False
    words: str = ""
    """A description that holds for this use alone."""


class ShownPicture(BaseModel):
    """One of a lab's own pictures for the trials."""

    address: str
    description: str


def uses_of(spec: StudySpec, task: AnyTask) -> Iterator[Use]:
    for path, picture in page_pictures(spec):
        if not picture.is_elsewhere:
            yield Use(picture.name, path, words=picture.words)
    setting, usual = task.picture_setting, task.pictures()
    yield from (Use(name, f"settings.{setting}", in_trials=True) for name in usual)
    for arm in arms_of(task).values() if factors_of(task) else ():
        yield from (Use(name, "factors", in_trials=True) for name in arm.pictures())


def shown_pictures(spec: StudySpec, task: AnyTask) -> list[ShownPicture]:
    """`task` is a session's own."""
    entries = (spec.files[name] for name in task.pictures())
    return [
        ShownPicture(address=address_of(spec.slug, str(e.sha256)), description=e.description)
        for e in entries
    ]


def missing_pictures(spec: StudySpec, task: AnyTask) -> list[Use]:
    return [use for use in uses_of(spec, task) if use.name not in spec.files]


def in_words(spec: StudySpec, missing: list[Use]) -> dict[str, str]:
    """By the path of each page or setting."""
    problems = {}
    for path in dict.fromkeys(use.path for use in missing):
        names = list(dict.fromkeys(use.name for use in missing if use.path == path))
        close = get_close_matches(names[0].lower(), lowered := {n.lower(): n for n in spec.files})
        problems[path] = (
            f"The study has no picture called {' or '.join(names)}."
            + "".join(f" Did you mean {lowered[match]}?" for match in close[:1])
            + " Upload each under Pictures first, or put it beside the study file and use the "
            "command `yoked study`."
        )
    return problems


def repeated_pictures(spec: StudySpec, task: AnyTask) -> Mapping[str, str]:
    """Nobody could tell two such stimuli apart, though the analysis would."""
    names: dict[str | None, str] = {}
    for name in task.pictures():
        if (first := names.setdefault(spec.files[name].sha256 or name, name)) != name:
            problem = f"{first} and {name} are the same picture. Use only one of them."
            return {f"settings.{task.picture_setting}": problem}
    return {}
