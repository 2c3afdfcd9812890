"""Which of two doors hides the coin? For one group, the better door changes halfway."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl

from yoked.tasks.charts import MEANS_KEY, Curve, Sample, curve_chart, means_chart
from yoked.tasks.panels import Figure, Panel
from yoked.tasks.protocol import Performance, Task
from yoked.tasks.records import (
    Choice,
    Json,
    Learner,
    Phase,
    SessionData,
    Summary,
    TrainedTwin,
    TwinRecord,
    TwinSpec,
)
from yoked_doors import columns
from yoked_doors.columns import Door, DoorsResponse, DoorsSettings, DoorsStep, DoorsTrial
from yoked_doors.twin import forecast

OTHER: dict[Door, Door] = {"left": "right", "right": "left"}
LIVE = TwinSpec(name="live", pace="trial", description="One sigmoid unit that follows the coin.")


class DoorsTask(Task[DoorsSettings, DoorsStep, DoorsResponse]):
    name = "doors"
    title = "Two doors and a coin"
    static_dir = Path(__file__).with_name("static")
    texts_file = Path(__file__).with_name("texts.toml")

    settings_model = DoorsSettings
    step_model = DoorsStep
    response_model = DoorsResponse
    trial_model = DoorsTrial
    measures_model = twin_measures_model = columns.DoorsMeasures
    twin_trial_model = columns.DoorsTwinTrial

    checks = (Choice("check_coin", ("one", "both"), correct="one"),)

    def conditions(self) -> Sequence[str]:
        return ("stable", "reversing")

    def phases(self) -> Sequence[Phase]:
        return [Phase(name, self.settings.phase_trials) for name in ("early", "late")]

    def draw_schedule(self, condition: str, seed: int) -> Sequence[DoorsStep]:
        random = np.random.default_rng(seed)
        better: Door = "left" if random.random() < 0.5 else "right"
        steps = []
        for phase in self.phases():
            for usual in random.random(phase.trials) < self.settings.reliability:
                coin = better if usual else OTHER[better]
                steps.append(DoorsStep(phase=phase.name, better=better, coin=coin))
            if condition == "reversing":
                better = OTHER[better]
        return steps

    def shortened(self) -> Self:
        return type(self)(self.settings.model_copy(update={"phase_trials": 2}))

    def briefing(self) -> Json:
        return {"feedback_ms": self.settings.feedback_ms}

    def reveal(self, step: DoorsStep) -> Json:
        return {"coin": step.coin}

    def score(self, step: DoorsStep, response: DoorsResponse) -> DoorsTrial:
        return DoorsTrial(
            **vars(step),
            **vars(response),
            accuracy=float(response.choice == step.better),
            points=int(response.choice == step.coin),
        )

    def simulate(self, shown: Sequence[Json], random: np.random.Generator) -> Performance:
        """Opens the door that hid the last coin."""
        choices = ["left", *(step["coin"] for step in shown[:-1])]
        responses = [
            DoorsResponse(
                trial_index=index, choice=choice, input="simulated", rt_ms=random.gamma(9, 70)
            )
            for index, choice in enumerate(choices)
        ]
        return Performance(responses=responses, answers={})

    def summarise(self, session: SessionData) -> Summary:
        by_phase = session.trials.group_by("phase").agg(pl.mean("accuracy"))
        return Summary({f"{phase}_accuracy": mean for phase, mean in by_phase.iter_rows()})

    def twins(self) -> Sequence[TwinSpec]:
        return [LIVE]

    def train(self, twin: TwinSpec, sessions: Sequence[SessionData]) -> Sequence[TrainedTwin]:
        return [self._train_one(session) for session in sessions]

    def _train_one(self, session: SessionData) -> TrainedTwin:
        trials = session.trials
        p_right = forecast(trials["coin"].to_numpy() == "right", self.settings.learning_rate)
        accuracy = ((p_right > 0.5) == (trials["better"].to_numpy() == "right")).astype(float)
        as_twin = replace(session, trials=trials.with_columns(accuracy=accuracy))
        return TrainedTwin(
            answers={"accuracy": accuracy, "p_right": p_right},
            summarise=lambda: self.summarise(as_twin),
        )

    def session_panels(
        self, session: SessionData, twins: Mapping[str, TwinRecord]
    ) -> Sequence[Panel]:
        accuracies = {"Person": session.trials["accuracy"].to_numpy()}
        if LIVE.key in twins:
            accuracies["Twin"] = twins[LIVE.key].answers["accuracy"]
        curves = [
            Curve(x=range(1, len(accuracy) + 1), values=np.cumsum(accuracy)[None], series=learner)
            for learner, accuracy in accuracies.items()
        ]
        chart = curve_chart(curves, x_title="Trial", y_title="Times opened so far")
        figure = Figure(name="choices", title="The better door", spec=chart)
        return [Panel(name="learning", title="Learning", figures=[figure])]

    def study_panels(self, learners: Sequence[Learner]) -> Sequence[Panel]:
        samples = []
        for condition in self.conditions():
            group = [learner for learner in learners if learner.condition == condition]
            people = [learner.summary for learner in group]
            twins = [learner.twins[LIVE.key] for learner in group if LIVE.key in learner.twins]
            for series, summaries in (("People", people), ("Twins", twins)):
                late = np.array([each.measures["late_accuracy"] for each in summaries], float)
                samples.append(Sample(values=late, group=condition, series=series))
        chart = means_chart(samples, y_title="Accuracy", y_domain=(0, 1))
        figure = Figure(name="late", title="The second half", caption=MEANS_KEY, spec=chart)
        return [Panel(name="reversal", title="The cost of a reversal", figures=[figure])]
