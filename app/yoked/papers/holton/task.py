"""The plant task with all that Holton et al.'s paper adds to it."""

from collections.abc import Collection, Mapping, Sequence
from functools import partial

from yoked.papers.holton import behaviour, further, networks, profiles, published
from yoked.papers.holton.files import HoltonFormat
from yoked.papers.holton.fit.columns import FITTED, PlantFit
from yoked.papers.holton.fit.results_panels import fit_panels
from yoked.papers.holton.fit.session_panel import fit_panel
from yoked.papers.holton.methods import methods, tests_in_words
from yoked.papers.holton.replication import replicate
from yoked.papers.holton.session_charts import session_panels
from yoked.tasks import Cohorts, Panel, SessionData, Summary, Twin
from yoked.tasks.formats import FileFormat
from yoked.tasks.plants.settings import PlantSettings
from yoked.tasks.plants.task import PlantsTask
from yoked.tasks.protocol import Replication
from yoked.tasks.records import Person


class HoltonTask(PlantsTask):
    default_twins = (*PlantsTask.default_twins, FITTED)
    fit_model = PlantFit
    published = published.PUBLISHED

    def fit(self, session: SessionData) -> tuple[Summary, Mapping[str, float] | None]:
        from yoked.papers.holton.fit.twin import fit

        return fit(self, session)

    def session_panels(
        self, session: SessionData, person: Person, twins: Sequence[Twin]
    ) -> Sequence[Panel]:
        panels = session_panels(self.settings, session, person, twins)
        return [*panels, *[fit_panel(person, twins)] * self.settings.has_papers_course]

    def departures(self) -> Sequence[str]:
        return published.departures(self.settings)

    def study_panels(self, sample: Cohorts) -> Sequence[Panel]:
        return [
            behaviour.learning_panel(sample),
            *behaviour.transfer_panel(sample),
            *behaviour.interference_panel(sample),
            *further.shift_panel(sample),
            *further.measures_panel(sample),
            *profiles.profiles_panel(sample),
            networks.loss_panel(sample, "as_seen"),
            networks.geometry_panel(sample, "as_seen"),
            networks.protocol_panel(sample),
            *(fit_panels(sample) if self.settings.has_papers_course else ()),
        ]

    def methods(self) -> str:
        return methods(self.settings)

    def tests_in_words(self, conditions: Collection[str]) -> str:
        return tests_in_words(self.settings, conditions)

    @classmethod
    def formats(cls) -> Sequence[FileFormat]:
        return (HoltonFormat(),)

    @classmethod
    def replications(cls) -> Sequence[Replication]:
        description = "The network results of Holton et al. (2025), Figs. 2–4"
        run = partial(replicate, cls(PlantSettings()))
        return [Replication(name="holton", description=description, run=run)]
