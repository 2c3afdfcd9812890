"""What a task gives a model, and what comes back. Tasks and models know only this of each other."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from yoked.printing import brief_fields
from yoked.stats import circular

ResponseKind = Literal["choice", "angle", "number"]
Floats = NDArray[Any]
"""Of single or double precision."""
Indices = NDArray[np.int64]
Mask = NDArray[np.bool_]


@dataclass(frozen=True, kw_only=True)
class Layout:
    """The sizes that a model is built for, and what its outputs mean.

    A model answers with `size` numbers, which estimate the target. For a choice they are each
    option's worth, from 0 to 1. For an angle they are its cosine and sine. A number is scaled so
    that `bounds` become 0 and 1.
    """

    kind: ResponseKind
    features: int
    contexts: int = 1
    questions: int = 1
    options: tuple[str, ...] = ()
    bounds: tuple[float, float] = (0.0, 1.0)
    one_hot: bool = False
    """Whether exactly one feature is on in each trial."""

    def __deepcopy__(self, _memo: object) -> Self:
        return self

    @property
    def inputs(self) -> int:
        """The features and then, if there are several contexts, one input for each."""
        return self.features + (self.contexts if self.contexts > 1 else 0)

    @property
    def size(self) -> int:
        return {"choice": len(self.options), "angle": 2, "number": 1}[self.kind]

    @property
    def outputs(self) -> int:
        """A network's: `size` for the first question, then for the second, and so on."""
        return self.questions * self.size

    @property
    def neutral(self) -> float:
        """Each output of a model that knows nothing."""
        return {"choice": 1 / self.size, "angle": 0.0, "number": 0.5}[self.kind]

    def as_outputs(self, answers: Floats) -> Floats:
        """Each answer as a row of outputs, which is NaN where the answer is."""
        if self.kind == "angle":
            return np.concatenate([np.cos(answers)[..., None], np.sin(answers)[..., None]], axis=-1)
        if self.kind == "number":
            return answers[..., None]
        rows = np.eye(self.size + 1, self.size)
        rows[-1] = np.nan
        return rows.take(np.fmin(answers, self.size).astype(np.intp), axis=0)

    def accuracy(self, answers: Floats, correct: Floats) -> Floats:
        """From 0 to 1, and NaN where no answer is right."""
        if self.kind == "angle":
            return circular.accuracy(np.asarray(answers - correct, np.float64))
        return np.asarray(1 - np.minimum(abs(answers - correct), 1))

    def response(self, answer: float) -> str | float:
        """An answer as the task's response column holds it."""
        if self.kind == "choice":
            return self.options[int(answer)]
        low, high = self.bounds
        within = min(max(answer, 0), 1)
        return circular.wrap(answer) if self.kind == "angle" else low + within * (high - low)


@dataclass(frozen=True)
class Lessons:
    """The trials of one session that a model can learn from. Each array has a row for each.

    An answer is an option's position, an angle in radians or a scaled number, and NaN is none.
    """

    layout: Layout
    trial: Indices
    """Each lesson's row in the table of trials that it was made from."""
    inputs: NDArray[np.float32]
    context: Indices
    question: Indices
    targets: NDArray[np.float32]
    """The outcome, as outputs, as far as the person was shown it. The rest is NaN."""
    responses: Floats
    """The person's answers. A model is handed one only after it has predicted that trial."""
    correct: Floats
    """The right answers. They score a model, and are never handed to it."""
    anchors: Floats
    """An angle or number that had just been shown, and that the answer can be measured from."""
    elapsed_hours: Floats | None = None
    """The wait between visits since the lesson before, and so 0 within one. None without visits."""

    __repr__ = brief_fields

    def __len__(self) -> int:
        return len(self.trial)

    def __getitem__(self, rows: slice | NDArray[Any]) -> Self:
        if isinstance(rows, slice) and rows == slice(None):
            return self
        layout, *columns = vars(self).values()
        chosen: list[Any] = [None if each is None else each[rows] for each in columns]
        return type(self)(layout, *chosen)

    def without_outcomes(self) -> Self:
        """The same questions, from which there is nothing to learn."""
        return replace(self, targets=self.targets * np.nan, responses=self.responses * np.nan)

    @classmethod
    def of(
        cls,
        kind: ResponseKind,
        *,
        response: ArrayLike,
        feedback: ArrayLike,
        correct: ArrayLike,
        options: Sequence[str] = (),
        bounds: tuple[float, float] = (0.0, 1.0),
        inputs: ArrayLike | None = None,
        stimuli: int = 0,
        context: ArrayLike = 0,
        contexts: int = 1,
        context_levels: tuple[float, float] = (0.0, 1.0),
        question: ArrayLike = 0,
        questions: int = 1,
        anchors: ArrayLike = np.nan,
        asked: ArrayLike | None = None,
    ) -> Self:
        """From columns with a value for each trial, in which null or NaN means none.

        `feedback` is the answer that was shown to be right. For a choice it may instead have a
        column for each option, with what that option was shown to earn, from 0 to 1.
        `inputs` has a column for each feature, and is by default one constant. With `stimuli`, it
        is instead the number of the stimulus shown. `asked` picks the trials that are lessons.
        """
        rows = np.arange(len(np.asarray(response))) if asked is None else np.flatnonzero(asked)

        def column(values: ArrayLike) -> NDArray[Any]:
            array = np.asarray(values)
            return array.take(rows, axis=0) if array.ndim else np.full(len(rows), array)

        def answers(values: ArrayLike) -> Floats:
            if kind == "choice":
                return _positions(column(values), options)
            (low, high), given = bounds, np.asarray(column(values), np.float64)
            return given if bounds == (0, 1) else (given - low) / (high - low)

        features = column(1.0 if inputs is None else inputs)
        if stimuli:
            features = np.eye(stimuli, dtype=np.float32).take(features.astype(np.int64), axis=0)
        elif features.ndim == 1:
            features = features[:, None]
        layout = Layout(
            kind=kind,
            features=features.shape[1],
            contexts=contexts,
            questions=questions,
            options=tuple(options),
            bounds=bounds,
            one_hot=bool(stimuli),
        )
        context = column(context).astype(np.int64)
        if contexts > 1:
            shown = np.where(np.eye(contexts), *context_levels[::-1]).take(context, axis=0)
            features = np.concatenate([features, shown], axis=1)
        rewarded = np.ndim(feedback) == 2
        targets = column(feedback) if rewarded else layout.as_outputs(answers(feedback))
        return cls(
            layout,
            rows,
            np.ascontiguousarray(features, np.float32),
            context,
            column(question).astype(np.int64),
            np.ascontiguousarray(targets, np.float32),
            answers(response),
            answers(correct),
            np.full(len(rows), np.nan) if kind == "choice" else answers(anchors),
        )


def _positions(values: NDArray[Any], options: Sequence[str]) -> Floats:
    positions = np.full(len(values), np.nan)
    for at, option in enumerate(options):
        np.putmask(positions, values == option, at)
    if strangers := set(values[np.isnan(positions)].tolist()) - {None}:
        raise ValueError(
            f"{min(map(repr, strangers))} is none of the options: {', '.join(options)}."
        )
    return positions


class Stage(NamedTuple):
    """Lessons that a model goes through one or more times before it goes on."""

    rows: slice
    recorded: Mask
    """A row for each pass and a column for each lesson: whether to keep that step's answer.
    The first pass is always kept."""
    looks: Sequence[int] = ()
    """After how many of its steps the hidden layer is looked at."""
    probes: "Probes | None" = None
    """For these looks, in place of the usual ones."""


class Probes(NamedTuple):
    """Stimuli to which a hidden layer's response is wanted. A model does not learn from them."""

    inputs: NDArray[np.float32]
    """Shaped (probes, examples, inputs). Activity is averaged over a probe's examples."""
    context: Indices
    any_basis: bool = False
    """Whether the layer may be rotated, because only distances and angles in it are used."""


class Trace(NamedTuple):
    """What the members of a population did in one stage. The first axis runs over them."""

    outputs: Floats
    """At each recorded step, before learning from it."""
    answers: Floats
    loss: Floats
    """For each pass, half the squared error, averaged over the lessons that had a target.
    It is NaN in a stage that has looks before its end."""


@dataclass(frozen=True, kw_only=True)
class Run:
    """One or more members of a model, taken through one session's lessons."""

    lessons: Lessons
    stages: Sequence[Stage]
    traces: Sequence[Trace]
    hidden: Sequence[Floats]
    """For each look, shaped (members, probes, units). Empty if the model has no hidden layer."""
    anchored: bool
    """Whether the model measures its answers from the anchors."""

    def of_members(self, kept: Mask) -> Self:
        traces = [Trace(*(array[kept] for array in trace)) for trace in self.traces]
        return replace(self, traces=traces, hidden=[look[kept] for look in self.hidden])

    def first_pass(self, field: Literal["outputs", "answers"] = "answers") -> Floats:
        """For each lesson, from when the members first met it."""
        parts = zip(self.stages, self.traces, strict=True)
        firsts = [getattr(trace, field)[:, : stage.recorded.shape[1]] for stage, trace in parts]
        return np.concatenate(firsts, axis=1) if firsts[1:] else np.asarray(firsts[0])
