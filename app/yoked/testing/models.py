"""Holds a model to its contract, on made-up lessons of every kind that it says it suits."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from yoked.analysis.failures import as_text
from yoked.errors import YokedError
from yoked.lessons import Floats, Lessons, Probes, Stage
from yoked.models.contract import describe, is_model, is_torch_module
from yoked.models.population import Starts
from yoked.models.registry import Source, find_model, load, named_on_command_line
from yoked.models.running import Curriculum, Point, go_through, start

_TRIALS = 40


def check_model(model: type | str | Path) -> list[str]:
    """Takes a class, a file's path or a model's name. Gives advice on what is sound but slow."""
    try:
        if not isinstance(model, type):
            model = load(find_model(named_on_command_line(str(model))))
        assert is_model(model), "A model has predict and learn methods, or is a torch.nn.Module."
        description = describe(model)
    except (Exception, SystemExit) as error:
        raise AssertionError(as_text(error)) from None
    point = {parameter.name: parameter.default for parameter in description.parameters}
    problems: dict[str, str] = {}
    suited = {
        name: each for name, each in examples().items() if each.layout.kind in description.suits
    }
    for name, lessons in suited.items():
        try:
            found = next(_problems(model, point, lessons), None)
        except (Exception, SystemExit) as error:
            found = as_text(error)
        if found:
            problems.setdefault(found, name)
    if problems:
        raise AssertionError("\n\n".join(f"On {name}: {found}" for found, name in problems.items()))
    advice = [
        f"{each.name} has no Range, so it can be set and swept, but is not fitted."
        for each in description.parameters
        if isinstance(each.default, float) and not each.range
    ]
    layout = next(iter(suited.values())).layout
    if (
        is_torch_module(model)
        and start(model, layout, [point], Starts([(0,)]), "eager").shared_by == "none"
    ):
        advice.append(
            "Sweeps and fits will train it one member at a time, which is slow. To be batched, a "
            "module keeps no state, draws no random numbers in forward, does not branch on its "
            "data, and uses SGD, Adam or AdamW."
        )
    return advice


def advice_on(source: Source) -> list[str]:
    """The same for the command line, which wants no traceback of the check itself."""
    try:
        return check_model(load(source))
    except AssertionError as error:
        raise YokedError(str(error)) from None


def examples() -> dict[str, Lessons]:
    """Each has trials without feedback, and missed ones."""
    random, trial = np.random.default_rng(0), np.arange(_TRIALS)
    features, context = random.uniform(-1, 1, (_TRIALS, 3)), random.integers(2, size=_TRIALS)
    level, told, missed = (features[:, 0] + 1) / 2, trial % 5 != 3, trial % 7 == 5
    angle, two = level * 6, np.where(level > 0.5, "b", "a").astype(object)
    three = np.array(["a", "b", "c"], object)[(level * 3).astype(int)]
    chosen_only = np.where(three[:, None] == ["a", "b", "c"], level[:, None], np.nan)
    none = np.array(None)
    return {
        "a choice of two, with one constant input": Lessons.of(
            "choice",
            options=("a", "b"),
            response=np.where(missed, none, two),
            feedback=np.where(told, two, none),
            correct=two,
        ),
        "a choice of three, in two contexts, with only the chosen option's reward": Lessons.of(
            "choice",
            options=("a", "b", "c"),
            inputs=features,
            context=context,
            contexts=2,
            response=three,
            feedback=chosen_only,
            correct=three,
        ),
        "angles, with one-hot inputs and two questions": Lessons.of(
            "angle",
            inputs=(level * 5).astype(int),
            stimuli=5,
            question=trial % 2,
            questions=2,
            response=np.where(missed, np.nan, angle),
            feedback=np.where(told, angle, np.nan),
            correct=angle,
        ),
        "numbers": Lessons.of(
            "number",
            inputs=features,
            response=np.where(missed, np.nan, level),
            feedback=np.where(told, level, np.nan),
            correct=level,
        ),
    }


def _problems(model: type, point: Point, lessons: Lessons) -> Iterator[str]:
    probes = Probes(lessons.inputs[:4, None], lessons.context[:4])

    def outputs(given: Lessons, cut: int = 0, *, looks: bool = False) -> Floats:
        population = start(model, lessons.layout, [point], Starts([(1, 2)]))
        parts = [part for part in (slice(0, cut), slice(cut, _TRIALS)) if part.stop]
        sizes = [part.stop - part.start for part in parts]
        stages = [
            Stage(p, np.ones((1, n), np.bool_), [n] * looks)
            for p, n in zip(parts, sizes, strict=True)
        ]
        [run] = go_through([population], [Curriculum(given, stages, probes)])
        for activity in run.hidden:
            assert activity.shape[:-1] == (1, 4), (
                "hidden must give one row of units for a stimulus."
            )
        return np.asarray(run.first_pass("outputs")[0])

    whole = outputs(lessons)
    if (spoiled := np.flatnonzero(~np.isfinite(whole).all(axis=1))).size:
        yield (
            f"It predicted NaN or infinity at trial {spoiled[0] + 1}. A target is NaN wherever the "
            "person was shown none, and a response is NaN if they gave none."
        )
    if not np.array_equal(whole, outputs(lessons)):
        yield (
            "Two runs from one seed gave different predictions. Take randomness from the `random` "
            "argument of the constructor, and keep no state in the class or the module."
        )
    if not np.array_equal(whole, outputs(lessons, cut=11, looks=True)):
        yield "It predicted differently after a pause in which its hidden layer was looked at."
    if np.array_equal(whole, outputs(lessons.without_outcomes())):
        yield "Feedback made no difference to its predictions, so it learns nothing."
