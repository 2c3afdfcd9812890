"""A study's `[twins.NAME]` tables: checking them, and moving former settings into them."""

import re
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from typing import Any

import tomli_w
from pydantic import ValidationError

from yoked.analysis.failures import ModelError
from yoked.analysis.settings import cost_problems, schema_for
from yoked.errors import FieldError, YokedError
from yoked.models.registry import LIBRARY, model_names
from yoked.studies.advice import in_plain_words
from yoked.studies.spec import StudySpec
from yoked.tasks.factors import arms_of
from yoked.tasks.protocol import AnyTask
from yoked.tasks.twins import Twin

MOST_ADDED = 12

Problems = Iterator[tuple[str, str]]


def naming_problems(spec: StudySpec, task: AnyTask) -> Problems:
    """Those that can be found without the models."""
    defaults = {twin.name: twin for twin in task.default_twins}
    taken = {name.casefold(): name for name in reversed([*defaults, *spec.twins])}
    if len(spec.twins.keys() - defaults.keys()) > MOST_ADDED:
        yield "twins", f"A study may add at most {MOST_ADDED} twins. To try many, make a sweep."
    for name, table in spec.twins.items():
        path, own = f"twins.{name}", defaults.get(name)
        if not re.fullmatch(r"\w([\w -]{0,38}\w)?", name):
            yield path, "Name a twin with up to 40 letters, digits, spaces, - and _."
        elif taken[name.casefold()] != name:
            yield (
                path,
                f"Another twin is called {taken[name.casefold()]}. Spell it so, or rename it.",
            )
        elif own and own.fitted and table:
            yield path, "This twin's settings are fitted to each person, and cannot be set."
        elif own and "protocol" in table:
            yield f"{path}.protocol", "A twin of the task keeps its protocol. Add one of your own."
        elif table.get("protocol", task.protocols[0]) not in task.protocols:
            yield f"{path}.protocol", f"Choose from: {', '.join(task.protocols)}."
        elif not re.fullmatch(
            r"[^/\\\0]{1,100}", str(table.get("model", own.model if own else ""))
        ):
            yield f"{path}.model", f"Name its model, one of: {', '.join(model_names())}."


def check_twins(spec: StudySpec, task: AnyTask, *, unless_in: StudySpec | None = None) -> None:
    """Holds new and changed twins to their models. The rest must not stand in an edit's way."""
    changed = {
        n for n, table in spec.twins.items() if not unless_in or unless_in.twins.get(n) != table
    }
    redesigned = unless_in is not None and (unless_in.settings, unless_in.factors) != (
        spec.settings,
        spec.factors,
    )
    problems: dict[str, str] = {}
    for twin in task.twins(spec.twins):
        if twin.name in changed:
            problems.update(_model_problems(task, twin))
        if twin.name in changed or redesigned:
            for arm in arms_of(task).values():
                problems.update((f"twins.{twin.name}", each) for each in cost_problems(arm, twin))
    if problems:
        raise FieldError(problems)


def _model_problems(task: AnyTask, twin: Twin) -> Problems:
    path = f"twins.{twin.name}"
    if twin.added and twin.model in LIBRARY and f"{twin.model}.py" in model_names():
        yield (
            f"{path}.model",
            f"{twin.model} is both a model of Yoked's and a file of yours. Write {twin.model}.py "
            "for yours, or rename the file to use Yoked's.",
        )
        return
    try:
        schema = schema_for(task, twin.model)
        schema(**twin.settings)
    except ModelError as error:
        yield f"{path}.model", f"This model cannot be loaded.\n{error}"
    except YokedError as error:
        yield f"{path}.model", str(error)
    except ValidationError as error:
        yield from in_plain_words(error, under=path).problems.items()
        known = list(schema.model_fields)
        for name in twin.settings.keys() - set(known):
            guess = "".join(f"Did you mean {m}? " for m in get_close_matches(name, known, n=1))
            yield f"{path}.{name}", f"{guess}The settings of this twin are: {', '.join(known)}."


def with_twins_moved(
    task: type[AnyTask], settings: Mapping[str, Any]
) -> tuple[dict[str, Any], dict[str, dict[str, Any]]]:
    """Settings as format 1 kept them, parted into the design and the twins that differ."""
    design, twins = dict(settings), dict[str, dict[str, Any]]()
    usual = {twin.name: twin.settings for twin in task.default_twins}
    for path, places in task.moved_settings.items():
        *parents, last = path.split(".")
        tables = [design]
        for key in parents:
            if isinstance(inner := tables[-1].get(key), dict):
                inner = tables[-1][key] = dict(inner)
            tables.append(inner if isinstance(inner, dict) else {})
        if (value := tables[-1].pop(last, None)) is not None:
            for name, setting in (place.split(".") for place in places):
                if usual.get(name, {}).get(setting) != value:
                    twins.setdefault(name, {})[setting] = value
        for table, key in reversed(list(zip(tables, parents, strict=False))):
            if table.get(key) == {}:
                del table[key]
    return design, twins


def upgraded(task: type[AnyTask], spec: StudySpec, settings: Mapping[str, Any]) -> StudySpec:
    """A stored spec, whose `settings` in full may be those of format 1."""
    design, twins = with_twins_moved(task, settings)
    if design == settings:
        return spec
    own = with_twins_moved(task, spec.settings)[0]
    return spec.model_copy(update={"settings": own, "twins": twins | spec.twins})


def refuse_former_settings(task: type[AnyTask], spec: StudySpec) -> None:
    design, twins = with_twins_moved(task, spec.settings)
    former = "twins" in spec.settings and "twins" not in task.settings_model.model_fields
    if former or design != spec.settings:
        path = "settings.twins" if former else "settings"
        gone = "[settings.twins]" if former else ", ".join(spec.settings.keys() - design.keys())
        instead = f", and write this in its place:\n\n{tomli_w.dumps({'twins': twins})}"
        raise FieldError(
            {
                path: "Twins are no longer part of the design, and their settings now go under "
                f"[twins.NAME]. Remove {gone}{instead if twins else '.'}"
            }
        )
