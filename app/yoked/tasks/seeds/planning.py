"""What a seed study can expect: twins as c grows, and the tests from the published statistics."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import count, islice
from math import sqrt
from statistics import fmean

import numpy as np

from yoked.stats.power import Effect, Group
from yoked.tasks.charts import TWIN_COLOURS, Curve, Guide, curve_chart, twin_label
from yoked.tasks.offline import play_offline
from yoked.tasks.panels import Figure
from yoked.tasks.planning import Forecast, Planner, curves_table
from yoked.tasks.protocol import AnyTask
from yoked.tasks.records import Json
from yoked.tasks.seeds.results import published
from yoked.tasks.seeds.stimuli import CONDITIONS
from yoked.tasks.seeds.sweep import SeedSweeper, SeedSweepMeasures

SCHEDULES_PER_GROUP = 100
SIMILARITIES = (0.0, 0.2, 0.4, 0.6, 0.7, 0.8, 0.9)

_SCHEDULES_PER_STEP = 20
_PREDICTED = ("training_accuracy", "test_new_accuracy")
_MEASURES = SeedSweepMeasures.model_fields


class SeedPlanner(Planner):
    def __init__(self, task: AnyTask) -> None:
        self._task = task
        self._sweeper = SeedSweeper(task.settings)
        self._twins = {twin.name: twin for twin in task.twins() if twin.name != "linear"}

    def steps(self) -> Sequence[Callable[[], Json]]:
        return [
            partial(self._simulate, condition, batch)
            for condition in CONDITIONS
            for batch in range(SCHEDULES_PER_GROUP // _SCHEDULES_PER_STEP)
        ]

    def forecast(self, results: Sequence[Json]) -> Forecast:
        included = [each for result in results for each in result["included"]]
        tested = any(phase.name.startswith("test") for phase in self._task.phases())
        curves = {name: self._curves(name, results) for name in _PREDICTED[: 1 + tested]}
        return Forecast(
            predictions=[self._figure(name, own) for name, own in curves.items()],
            predicted_means=[
                curves_table(own, name=name, title=f"{_MEASURES[name].title}, by similarity c")
                for name, own in curves.items()
            ],
            effects=[_training_effect(), *(_test_effects() if tested else ())],
            included_share=fmean(included),
            assumptions=[
                (
                    "People",
                    "They are like Menghi et al.'s 54: training accuracy of 0.604 in Same and "
                    "0.666 in Different, with an SD of 0.078. The sizes of the test effects "
                    "follow from their t and F values.",
                ),
                (
                    "Design",
                    "The study's settings do not change these effects. The paper's people were in "
                    "a laboratory, and had 448 trials in a test. With fewer, or online, expect "
                    "more noise, and so a larger sample.",
                ),
                (
                    "Exclusions",
                    f"Of those who finish, {1 - fmean(included):.0%} are at chance. That is the "
                    f"share among {len(included)} simulated people on this design, and is not "
                    "calibrated on real ones.",
                ),
            ],
        )

    def _simulate(self, condition: str, batch: int) -> Json:
        """Each twin's measures are shaped (schedules, similarities, measures)."""
        task = self._task
        played = (play_offline(task, condition, seed) for seed in count(batch * 1_000))
        whole = (session for session in played if len(session.trials) == task.phase_ends()[-1])
        sessions = list(islice(whole, _SCHEDULES_PER_STEP))
        included = [task.exclusion(session) is None for session in sessions]
        result: Json = {"condition": condition, "included": included}
        for name, twin in self._twins.items():
            own = self._sweeper.point_of(twin)
            points = [own.model_copy(update={"similarity": c}) for c in SIMILARITIES]
            tables = np.array(
                [each.measures for each in self._sweeper.train(twin, sessions, points)]
            )
            result[name] = np.where(np.isnan(tables), np.array(None), tables.round(4)).tolist()
        return result

    def _curves(self, measure: str, results: Sequence[Json]) -> list[Curve]:
        column = list(_MEASURES).index(measure)
        return [
            Curve(
                x=SIMILARITIES,
                values=np.concatenate(
                    [np.array(r[name], float) for r in results if r["condition"] == condition]
                )[..., column],
                series=condition.capitalize(),
                facet=twin_label(twin),
            )
            for name, twin in self._twins.items()
            for condition in CONDITIONS
        ]

    def _figure(self, measure: str, curves: Sequence[Curve]) -> Figure:
        title = str(_MEASURES[measure].title)
        guides = [
            Guide(self._sweeper.point_of(twin).similarity, "This study", twin_label(twin))
            for twin in self._twins.values()
        ]
        groups = [condition.capitalize() for condition in CONDITIONS]
        return Figure(
            name=f"predicted-{measure.replace('_', '-')}",
            title=f"{title}, as the two seeds' features grow alike",
            caption=f"Means with 95% intervals, on {SCHEDULES_PER_GROUP} simulated schedules in "
            "each group. Twins that diverged are left out.",
            spec=curve_chart(
                curves,
                x_title="Similarity c",
                y_title=title,
                colours=dict(zip(groups, TWIN_COLOURS, strict=False)),
                x_domain=(0, 1),
                x_guides=guides,
                points=True,
                height=200,
            ),
        )


def _training_effect() -> Effect:
    groups = [
        Group(
            condition=condition,
            mean=published.PUBLISHED_MEANS["training_accuracy", condition],
            sd=published.TRAINING_SD,
        )
        for condition in ("different", "same")
    ]
    title = "Training accuracy, Different against Same"
    return Effect(name="training_accuracy_by_group", title=title, groups=groups)


def _test_effects() -> list[Effect]:
    """In standard deviations, since the paper gives these tests without their spreads."""

    def groups(different: float, same: float) -> list[Group]:
        means = {"different": different, "same": same}
        return [Group(condition=condition, mean=mean, sd=1) for condition, mean in means.items()]

    d_per_t = sqrt(2 / published.GROUP_SIZE)
    above_chance = published.NEW_AGAINST_CHANCE_T / sqrt(2 * published.GROUP_SIZE)
    return [
        Effect(
            name="test_anova_group_by_novelty",
            title="Test accuracy, group × novelty",
            groups=groups(sqrt(published.GROUP_BY_NOVELTY_F) * d_per_t, 0),
        ),
        Effect(
            name="test_old_accuracy_by_group",
            title="Old test items, Different against Same",
            groups=groups(published.OLD_BY_GROUP_T * d_per_t, 0),
        ),
        Effect(
            name="test_new_accuracy_against_chance",
            title="New test items against chance",
            groups=groups(above_chance, above_chance),
            contrast=(0.5, 0.5),
        ),
    ]
