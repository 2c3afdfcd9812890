"""The settings of a seed twin that can be swept, and the measures that a sweep keeps."""

from collections.abc import Mapping, Sequence
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from yoked.tasks.columns import Model
from yoked.tasks.records import SessionData, TrainedTwin, TwinSpec
from yoked.tasks.seeds.schedule import phases
from yoked.tasks.seeds.settings import SeedsSettings
from yoked.tasks.seeds.twin_settings import Architecture, LearningRate, Passes, twin_specs
from yoked.tasks.sweeping import Effort, Level, Sweeper, Swept

_WEIGHT_STEP_SECONDS = 6e-10
_MEASURES_SECONDS = 2e-3


class SeedPoint(Model):
    architecture: Annotated[Architecture, Field(title="Architecture")]
    passes: Annotated[Passes, Field(title="Passes")]
    width: int = Field(ge=2, le=1000, title="Width", description="Units in each hidden layer.")
    learning_rate: Annotated[LearningRate, Field(title="Learning rate")]
    init_scale: float = Field(
        gt=0, le=100, title="Initial scale", description="Multiplies the Glorot starting weights."
    )
    similarity: float = Field(
        ge=0,
        le=1,
        title="Similarity c",
        description="The cosine between the inputs for water and x, and for sun and y.",
    )


class SeedSweepMeasures(Model):
    training_accuracy: float | None = Field(
        title="Training accuracy", description="Share right in training, over all passes."
    )
    test_old_accuracy: float | None = Field(
        title="Test accuracy, old items", description="Share right on trained configurations."
    )
    test_new_accuracy: float | None = Field(
        title="Test accuracy, new items", description="Share right on untrained configurations."
    )
    rsa_stimulus_across: float | None = Field(
        title="Stimulus-bound similarity",
        description="Spearman correlation of the trained hidden layer with the stimulus-bound "
        "model, across the two seeds.",
    )
    rsa_relevant_across: float | None = Field(
        title="Task-relevant similarity",
        description="Spearman correlation of the trained hidden layer with the task-relevant "
        "model, across the two seeds.",
    )


class SeedSweeper(Sweeper[SeedPoint]):
    point_model = SeedPoint
    measures_model = SeedSweepMeasures
    suggested: ClassVar[Mapping[str, Sequence[Level]]] = {
        "passes": (3, 10),
        "similarity": (0.0, 0.2, 0.4, 0.6, 0.7, 0.8, 0.9),
    }

    def __init__(self, settings: SeedsSettings) -> None:
        self.settings = settings
        self._training_trials = phases(settings)[0].trials

    def twins(self) -> Sequence[TwinSpec]:
        return sorted(twin_specs(self.settings.twins), key=lambda twin: twin.name != "replay")

    def point_of(self, twin: TwinSpec) -> SeedPoint:
        network = self.settings.twins.network(twin)
        return SeedPoint(
            **network.model_dump(include=set(SeedPoint.model_fields)),
            width=network.hidden_units,
            similarity=network.feature_similarity,
        )

    def effort(self, point: SeedPoint) -> Effort:
        layers = max(self.settings.twins.network(twin).hidden_layers for twin in self.twins())
        weights = point.width * (9 + (layers - 1) * point.width)
        steps = point.passes * self._training_trials
        return Effort(seconds_each=steps * weights * _WEIGHT_STEP_SECONDS + _MEASURES_SECONDS)

    def train(
        self, twin: TwinSpec, sessions: Sequence[SessionData], points: Sequence[SeedPoint]
    ) -> Sequence[Swept]:
        from yoked.tasks.seeds.twins import Trainer

        shape = (len(sessions), len(points))
        tables = np.full((*shape, len(SeedSweepMeasures.model_fields)), np.nan)
        diverged = np.zeros(shape, np.bool_)
        for column, point in enumerate(points):
            trained = Trainer(self._settings_at(twin, point), twin).train(sessions)
            tables[:, column] = list(map(_measures, trained))
            diverged[:, column] = [each.diverged for each in trained]
        return list(map(Swept, tables, diverged))

    def _settings_at(self, twin: TwinSpec, point: SeedPoint) -> SeedsSettings:
        changes = point.model_dump(exclude={"width", "similarity"})
        changes |= {"hidden_units": point.width, "feature_similarity": point.similarity}
        network = self.settings.twins.network(twin).model_copy(update=changes)
        # Only the trained network's similarity is kept, so no earlier one is worked out.
        twins = self.settings.twins.model_copy(update={twin.name: network, "checkpoints": 1})
        return self.settings.model_copy(update={"twins": twins})


def _measures(twin: TrainedTwin) -> list[object]:
    measures = {} if twin.diverged else twin.summarise().measures
    return [measures.get(name) for name in SeedSweepMeasures.model_fields]
