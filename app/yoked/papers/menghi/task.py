"""The seed task with all that Menghi et al.'s paper adds to it."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

from yoked.papers.menghi import difficulty, learning, overview, published, representations
from yoked.papers.menghi.comparisons import main_tests
from yoked.papers.menghi.methods import methods, tests_in_words
from yoked.papers.menghi.session_charts import session_panels
from yoked.tasks import Cohorts, Panel, SessionData, Twin
from yoked.tasks.cohorts import Contrast
from yoked.tasks.outlook import Outlook
from yoked.tasks.protocol import Replication
from yoked.tasks.records import Person
from yoked.tasks.seeds.task import SeedsTask


class MenghiTask(SeedsTask):
    published = published.PUBLISHED

    def outlook(self) -> Outlook:
        effects = published.effects(tested=self.settings.tested)
        about_people = published.about_people(self.settings)
        return replace(super().outlook(), effects=effects, about_people=about_people)

    def tests_to_plan(self) -> Sequence[Contrast]:
        return list(main_tests(tested=self.settings.tested))

    def departures(self) -> Sequence[str]:
        return published.departures(self.settings)

    def session_panels(
        self, session: SessionData, person: Person, twins: Sequence[Twin]
    ) -> Sequence[Panel]:
        return session_panels(self, session, person, twins)

    def study_panels(self, sample: Cohorts) -> Sequence[Panel]:
        return [
            learning.training(sample),
            *([learning.generalisation(sample)] if self.settings.tested else []),
            difficulty.distance(sample),
            difficulty.interference(sample),
            overview.response_times(sample),
            *([learning.navigation(sample)] if self.settings.lengths.navigation_trials else []),
            representations.representations(sample),
            overview.guessing(sample),
            overview.all_measures(sample),
        ]

    def methods(self) -> str:
        return methods(self.settings)

    def tests_in_words(self, conditions: Collection[str]) -> str:
        return tests_in_words(conditions)

    @classmethod
    def replications(cls) -> Sequence[Replication]:
        about = "Menghi et al.'s Fig. 6: how feature similarity slows learning of a shared rule."
        return [Replication(name="menghi", description=about, run=_replicate)]


def _replicate(seed: int, progress: Callable[[float], None]) -> Sequence[Panel]:
    from yoked.papers.menghi.replication import panels, simulate

    return panels(simulate(seed, progress))
