"""Made-up lessons, and ways to take a model through them."""

from functools import cache

import numpy as np

from yoked.analysis.players import finisher
from yoked.lessons import Lessons
from yoked.models.contract import describe
from yoked.models.population import Starts
from yoked.models.registry import find_model, load
from yoked.models.running import start
from yoked.tasks.plants.settings import PlantSettings
from yoked.tasks.plants.task import PlantsTask
from yoked.tasks.seeds.settings import SeedsSettings
from yoked.tasks.seeds.task import SeedsTask

TRIALS = 48
TASKS = {"plants": PlantsTask(PlantSettings()), "seeds": SeedsTask(SeedsSettings())}


def _made_up():
    random, trial = np.random.default_rng(5), np.arange(TRIALS)
    features, context = random.uniform(-1, 1, (TRIALS, 4)), random.integers(2, size=TRIALS)
    features[::3, 1] = 0
    level, told = (features[:, 0] + 1) / 2, trial % 5 != 3
    shown = {"inputs": features, "context": context, "contexts": 2}
    asked = {"question": random.integers(2, size=TRIALS), "questions": 2}

    def choice(options, *, chosen_only=False, **more):
        right = np.array(options, object)[(level * len(options)).astype(int)]
        chosen = random.choice(options, TRIALS).astype(object)
        rewards = np.where(chosen[:, None] == options, (chosen == right)[:, None], np.nan)
        feedback = rewards if chosen_only else np.where(told, right, None)
        given = {"response": chosen, "feedback": feedback, "correct": right}
        return Lessons.of("choice", options=options, **given, **more)

    def amount(kind, right, **more):
        feedback = np.where(told, right, np.nan)
        return Lessons.of(kind, response=right / 2, feedback=feedback, correct=right, **more)

    return {
        "two options": choice(["a", "b"], **shown),
        "two-armed bandit": choice(["a", "b"], chosen_only=True, **shown, **asked),
        "three options": choice(["a", "b", "c"], **shown, **asked),
        "three-armed bandit": choice(["a", "b", "c"], chosen_only=True, **shown),
        "angles": amount("angle", 6 * level, **shown, **asked),
        "one-hot angles": amount("angle", 6 * level, inputs=(level * 5) // 1, stimuli=5, **asked),
        "numbers": amount("number", level, inputs=features),
    }


LESSONS = _made_up()


@cache
def session_of(task, condition=None, seed=0):
    task = TASKS[task]
    return finisher(task, condition or task.conditions()[-1], seed, quickly=False)


def started(model, lessons, *changes, seeds=None, batching=None):
    """A member for each set of changes to the defaults."""
    model = load(find_model(model)) if isinstance(model, str) else model
    defaults = {each.name: each.default for each in describe(model).parameters}
    points = [defaults | each for each in changes or [{}]]
    starts = Starts([(seed,) for seed in seeds or [0] * len(points)])
    return start(model, lessons.layout, points, starts, batching)


def taught(population, lessons, passes=1):
    """Each member's outputs at every step."""
    return population.teach(lessons, np.ones((passes, len(lessons)), np.bool_))[0]
