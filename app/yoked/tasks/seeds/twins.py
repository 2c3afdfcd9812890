"""Trains twins on logged trials. Importing this loads the network engine."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from yoked.networks.classifier import Classifier, Lesson, Training
from yoked.stats.rsa import correlation_distances, rank_correlations
from yoked.tasks.records import Json, Scalar, SessionData, Summary, TrainedTwin, TwinSpec
from yoked.tasks.seeds import similarity
from yoked.tasks.seeds.encoding import INPUTS, encode
from yoked.tasks.seeds.measures import Array, Design, Mask, summarise_accuracy, where
from yoked.tasks.seeds.settings import SeedsSettings
from yoked.tasks.seeds.stimuli import CONDITIONS

if TYPE_CHECKING:
    import torch

_WEIGHTS_STREAM = 2
"""Keeps the starting weights independent of the schedule, which is drawn from the same seed."""


@dataclass(frozen=True)
class _Trials:
    """A session as a network meets it."""

    session: SessionData
    inputs: NDArray[np.float32]
    grows: Mask
    training: Mask
    test: Mask
    missed: Mask


class Trainer:
    """One kind of twin, for any number of sessions."""

    def __init__(self, settings: SeedsSettings, twin: TwinSpec) -> None:
        self._settings = settings
        self._network = settings.twins.network(twin)
        self._classifier = Classifier(
            inputs=INPUTS,
            width=self._network.hidden_units,
            layers=self._network.hidden_layers,
            activation=self._network.architecture,
        )

    def train(self, sessions: Sequence[SessionData]) -> list[TrainedTwin]:
        cohort = [self._read(session) for session in sessions]
        return list(map(self._answer, cohort, self._learn(cohort)))

    def module(self, session: SessionData) -> "torch.nn.Module":
        """It takes the six inputs that `encode` gives, and returns the probability of growing."""
        (training,) = self._learn([self._read(session)])
        return self._classifier.as_module(training.weights)

    def starting_weights(self, seed: int) -> NDArray[np.float32]:
        random = np.random.default_rng([seed, _WEIGHTS_STREAM])
        return self._classifier.glorot_weights(random, self._network.init_scale)

    def _read(self, session: SessionData) -> _Trials:
        trials = session.trials
        columns = [trials.get_column(name).to_numpy() for name in ("water", "sun", "x", "y")]
        training = where(trials, "phase", "training")
        return _Trials(
            session,
            encode(self._network, np.stack(columns, axis=1), where(trials, "domain", "spatial")),
            grows=where(trials, "outcome", "grow"),
            training=training,
            test=~training & ~where(trials, "phase", "navigation"),
            missed=where(trials, "missed", True),
        )

    def _learn(self, cohort: Sequence[_Trials]) -> list[Training]:
        lessons = [
            Lesson(
                weights=self.starting_weights(trials.session.seed),
                inputs=trials.inputs[trials.training],
                # "Too slow" told the participant nothing, so the twin is told nothing.
                targets=np.where(trials.missed, np.float32("nan"), trials.grows)[trials.training],
            )
            for trials in cohort
        ]
        return self._classifier.train_cohort(
            lessons,
            passes=self._network.passes,
            learning_rate=self._network.learning_rate,
            intervals=self._settings.twins.checkpoints,
        )

    def _answer(self, trials: _Trials, training: Training) -> TrainedTwin:
        p_grow = np.full(len(trials.grows), np.nan)
        p_grow[trials.training] = training.outputs[0]
        p_grow[trials.test] = self._classifier.outputs(training.weights, trials.inputs[trials.test])
        accuracy = np.where(np.isnan(p_grow), np.nan, (p_grow > 0.5) == trials.grows)
        return TrainedTwin(
            answers={"accuracy": accuracy, "p_grow": p_grow},
            summarise=partial(self._summarise, trials, training, accuracy),
            diverged=not np.isfinite(training.weights).all(),
        )

    def _summarise(self, trials: _Trials, training: Training, accuracy: Array) -> Summary:
        every_pass = np.tile(np.flatnonzero(trials.training), len(training.outputs))
        rows = np.concatenate([every_pass, np.flatnonzero(trials.test)])
        learning = (training.outputs.ravel() > 0.5) == trials.grows[every_pass]
        correct = np.concatenate([learning, accuracy[trials.test] == 1]).astype(np.float64)
        design = Design.of(trials.session.trials).take(rows)
        behaviour = summarise_accuracy(self._settings, design, correct)
        geometry = self._geometry(training, trials.session.condition)
        return Summary(
            {**behaviour.measures, **geometry.measures}, behaviour.detail | geometry.detail
        )

    def _geometry(self, training: Training, condition: str) -> Summary:
        activity = [self._classifier.mean_activity(at, self._probes) for at in training.snapshots]
        matrices = correlation_distances(np.stack(activity))
        measures: dict[str, Scalar] = {}
        detail: Json = {"rsa": {}, "dissimilarities": {}}
        for scope, (a, b) in similarity.scope_pairs(len(self._probes) // 2).items():
            distances = matrices[:, a, b]
            detail["dissimilarities"][scope] = similarity.pack(distances[-1])
            curves = rank_correlations(distances, self._models[condition][scope]).T
            for model, curve in zip(similarity.MODELS, curves, strict=True):
                measures[f"rsa_{model}_{scope}"] = _known(curve)[-1]
                detail["rsa"][f"{model}_{scope}"] = _known(curve.round(3))
        return Summary(measures, detail)

    @cached_property
    def _probes(self) -> NDArray[np.float32]:
        return encode(self._network, *similarity.probes(self._settings.stimuli))

    @cached_property
    def _models(self) -> dict[str, dict[str, Array]]:
        sets = self._settings.stimuli
        return {condition: similarity.model_distances(sets, condition) for condition in CONDITIONS}


def _known(values: Array) -> list[float | None]:
    return [value if value == value else None for value in values.tolist()]
