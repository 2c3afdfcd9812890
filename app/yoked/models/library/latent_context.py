"""Inference over hidden causes."""

from typing import Annotated

import numpy as np

from yoked.lessons import Floats, Layout, Lessons
from yoked.models.compiled import Compiled
from yoked.models.contract import PerMember, Range
from yoked.models.library.delta import Habit, HabitRate, Rate, Shared, saliences

_MOST_RULES = 3


class LatentContext(Compiled):
    """Keeps several rules, and infers which one each trial follows. A small change is lumped into
    an old rule, and overwrites it. A large one is split off into a new rule."""

    kernel = "latent_context"

    def __init__(
        self,
        layout: Layout,
        learning_rate: Rate = 0.2,
        noise: Annotated[
            PerMember,
            Range(0.01, 10, "The SD expected of outcomes under one rule.", fit=(0.2, 0.6)),
        ] = 0.3,
        habit: Habit = 0.0,
        recognition: Annotated[
            PerMember,
            Range(0, 100, "How strongly a stimulus calls up its usual rule.", fit=False),
        ] = 60.0,
        novelty: Annotated[
            PerMember,
            Range(0, 100, "The prior weight of a new rule.", log=True, fit=False),
        ] = 1.0,
        stickiness: Annotated[
            PerMember, Range(0, 0.99, "The prior chance that the last rule still holds.", fit=False)
        ] = 0.9,
        shared: Shared = 0.3,
        habit_rate: HabitRate = 0.1,
    ) -> None:
        # Each question has rules of its own.
        rules = (len(noise), layout.questions, _MOST_RULES)
        weights = np.zeros((*rules, layout.size, layout.features + 1))
        state = [saliences(layout, shared, 0 * shared), weights, weights.copy(), np.zeros(rules)]
        state += [np.zeros((*rules, cues)) for cues in (layout.features, layout.contexts)]
        state.append(np.zeros(rules[:2], np.int64))
        own = [noise, novelty, stickiness, recognition]
        super().__init__(layout, [learning_rate, habit, habit_rate, *own], state)

    def columns(self, lessons: Lessons) -> tuple[Floats, ...]:
        """With the stimulus shown, or −1 where features vary by degrees and none is recognised."""
        shown = lessons.inputs[:, : self.layout.features].argmax(axis=1)
        return *super().columns(lessons), np.where(self.layout.one_hot, shown, -1)
