"""Which of the plant task's trials an adaptive block may replace, and with what."""

from collections.abc import Iterator, Sequence

from yoked.stats.circular import wrap
from yoked.tasks.plants.settings import PlantSettings
from yoked.tasks.records import Json
from yoked.tasks.remix import Opening, Remix


class PlantRemix(Remix):
    together = 2
    staying = ("phase", "block")
    varied = ("plant_set", "plant")
    not_twice_running = "plant"

    def openings(self, phase: str) -> Iterator[Opening]:
        """Blocks that teach may bring back any plant that has been taught.

        What transfer and the exclusion rest on stays fixed, and so every plant is still met.
        """
        settings: PlantSettings = self.task.settings
        stretches = settings.design.stretches
        for at, own in enumerate(stretches):
            if own.phase.name != phase:
                continue
            kept = own.block_trials * (at in settings.design.transfers.values())
            kept = max(kept, (settings.chance_trials + settings.chance_trials % 2) * (at == 0))
            taught = [each for each in stretches[: at + 1] if each.teaches]
            yield Opening(
                range(own.start + own.block_trials, own.stop - kept),
                [
                    i
                    for each in (taught if own.teaches else [own])
                    for i in range(each.start, each.stop)
                ],
            )

    def placed(self, steps: Sequence[Json], places: Sequence[Json]) -> list[Json]:
        """Each takes the feedback noise of its place, which the person has not seen before."""
        placed = super().placed(steps, places)
        for step, place in zip(placed, places, strict=True):
            if None not in (step["feedback_rad"], place["feedback_rad"]):
                noise = place["feedback_rad"] - place["location_rad"]
                step["feedback_rad"] = wrap(step["location_rad"] + noise)
        return placed
