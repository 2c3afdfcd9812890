"""Which of two doors hides the coin? For one group, the better door changes halfway."""

from typing import Literal

import numpy as np
import polars as pl
from pydantic import Field

from yoked.tasks import AdaptiveSettings, Choice, Json, Lessons, Phase, Response, Step, Task, Trial

DOORS = ("left", "right")


class DoorsSettings(AdaptiveSettings):
    phase_trials: int = Field(30, ge=1, le=500, description="Trials in each half.")
    reliability: float = Field(0.8, ge=0.5, le=1, description="How often the better door wins.")
    feedback_ms: int = Field(700, ge=50, le=10_000, description="How long a coin shows.")


class DoorsStep(Step):
    better: Literal["left", "right"] = Field(description="The door that more often hides the coin.")
    coin: Literal["left", "right"] = Field(description="The door that hides it on this trial.")


class DoorsResponse(Response):
    choice: Literal["left", "right"] = Field(description="The door opened.")


class DoorsTask(Task[DoorsSettings, DoorsStep, DoorsResponse]):
    name, title, answer_column = "doors", "Two doors and a coin", "choice"
    settings_model, step_model, response_model = DoorsSettings, DoorsStep, DoorsResponse
    checks = (Choice("check_coin", ("one", "both"), correct="one"),)
    moved_settings = dict.fromkeys(["learning_rate"], ())  # Version 1.0 stored this one.

    def conditions(self) -> list[str]:
        return ["stable", "reversing"]

    def phases(self) -> list[Phase]:
        return [Phase(name, self.settings.phase_trials) for name in ("early", "late")]

    def draw_schedule(self, condition: str, seed: int) -> list[DoorsStep]:
        random = np.random.default_rng(seed)
        better, other = DOORS if random.random() < 0.5 else DOORS[::-1]
        steps = []
        for phase in self.phases():
            for usual in random.random(phase.trials) < self.settings.reliability:
                coin = better if usual else other
                steps.append(DoorsStep(phase=phase.name, better=better, coin=coin))
            if condition == "reversing":
                better, other = other, better
        return steps

    def briefing(self) -> Json:
        return {"feedback_ms": self.settings.feedback_ms}

    def reveal(self, step: DoorsStep) -> Json:
        return {"coin": step.coin}

    def score(self, step: DoorsStep, response: DoorsResponse) -> Trial:
        right, found = response.choice == step.better, response.choice == step.coin
        return self.scored(step, response, accuracy=right, points=found)

    def lessons(self, trials: pl.DataFrame) -> Lessons:
        choice, coin, better = trials["choice", "coin", "better"]
        return Lessons.of("choice", options=DOORS, response=choice, feedback=coin, correct=better)
