"""A sample's results: the analyses behind Figs. 2–4 of Holton et al. (2025)."""

from collections.abc import Sequence

from yoked.tasks.panels import Panel
from yoked.tasks.plants.results.behaviour import interference_panel, learning_panel, transfer_panel
from yoked.tasks.plants.results.cohorts import people_cohort, twin_cohort
from yoked.tasks.plants.results.networks import geometry_panel, loss_panel, protocol_panel
from yoked.tasks.plants.results.profiles import profiles_panel
from yoked.tasks.plants.settings import PlantSettings
from yoked.tasks.records import Learner


def study_panels(settings: PlantSettings, learners: Sequence[Learner]) -> list[Panel]:
    people = people_cohort(settings, learners)
    live, rich, lazy, published_rich, published_lazy = (
        twin_cohort(settings, learners, key)
        for key in (
            "live/as_seen",
            "rich/as_seen",
            "lazy/as_seen",
            "rich/published",
            "lazy/published",
        )
    )
    return [
        *_departures(settings),
        learning_panel(settings, people, live),
        transfer_panel(settings, people, [live, rich, lazy]),
        interference_panel(settings, people, [live, rich, lazy]),
        profiles_panel(settings, people, rich, lazy),
        loss_panel(settings, rich, lazy),
        geometry_panel(rich, lazy),
        protocol_panel(published_rich, published_lazy),
    ]


def _departures(settings: PlantSettings) -> list[Panel]:
    """With other settings, neither the published values nor "the paper's twins" hold as stated."""
    changed = settings.model_dump(exclude_defaults=True, exclude={"conditions"})
    changed |= {f"twins.{name}": value for name, value in changed.pop("twins", {}).items()}
    if not changed:
        return []
    listed = ", ".join(f"{name} = {value}" for name, value in changed.items())
    note = (
        f"This study departs from the defaults, which follow the paper: {listed}. Published values "
        "are for the defaults, and twins marked as the paper's use this study's settings."
    )
    return [Panel(name="departures", title="Design", note=note)]
