"""Which of the seed task's trials an adaptive block may replace, and with what."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from yoked.tasks.records import Json
from yoked.tasks.remix import Opening, Remix


class SeedRemix(Remix):
    staying = ("phase", "block", "switched")
    varied = ("domain", "congruent", "boundary_distance", "novelty")
    # Otherwise someone who always gave one answer could escape the exclusion.
    balanced = "outcome"
    looking_back = ("switched",)

    def openings(self, phase: str) -> Iterator[Opening]:
        """Blocked training stays blocked: each seed's half draws on its own trials."""
        for whole, _ in () if phase == "navigation" else super().openings(phase):
            length = len(whole) // len(self.task.strands(phase))
            for start in whole[::length]:
                yield Opening(own := range(start, start + length), own)

    def placed(self, steps: Sequence[Json], places: Sequence[Json]) -> list[Json]:
        placed = super().placed(steps, places)
        for before, step in pairwise(placed):
            if step["switched"] is not None:
                step["switched"] = step["domain"] != before["domain"]
        return placed
