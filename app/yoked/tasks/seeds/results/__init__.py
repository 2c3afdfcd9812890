"""A study's results: the paper's analyses, for people and for their twins."""

from collections.abc import Sequence

from yoked.tasks.panels import Panel
from yoked.tasks.records import Learner
from yoked.tasks.seeds.results import difficulty, learning, overview, representations
from yoked.tasks.seeds.results.cohorts import Study
from yoked.tasks.seeds.settings import SeedsSettings


def study_panels(settings: SeedsSettings, learners: Sequence[Learner]) -> list[Panel]:
    study = Study(settings, learners)
    return [
        learning.training(study),
        *([learning.generalisation(study)] if study.tested else []),
        difficulty.distance(study),
        difficulty.interference(study),
        overview.response_times(study),
        *([learning.navigation(study)] if settings.lengths.navigation_trials else []),
        representations.representations(study),
        overview.guessing(study),
        overview.all_measures(study),
    ]
