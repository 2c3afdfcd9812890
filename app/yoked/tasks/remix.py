"""Makes the alternatives for adaptive blocks, out of the trials of a person's own fixed schedule.

So an alternative holds no stimulus, and shows no outcome, that the fixed design does not.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np

from yoked.lessons import Floats
from yoked.tasks.records import Json

if TYPE_CHECKING:
    from yoked.tasks.protocol import AnyTask

DEFAULT = 0
"""What is played when no choice has arrived. Alternatives count from 1, which is the same block."""

_LEANINGS = (0.1, 0.3, 1.0)
"""Dirichlet concentrations: an alternative leans to some of a column's values, hard or a little.
Evenly drawn ones would be too alike to be worth choosing among."""
_KEENEST = 20.0
"""The weight of one SD of promise in the last alternative, which so takes the best trials."""
_USED, _TWICE_RUNNING, _UNBALANCED = 1e3, 1e4, 1e5
"""Penalties rather than bans, so that a block can be filled from however few trials."""


class Opening(NamedTuple):
    """Trials that may be replaced, and the trials that may take their place."""

    trials: range
    sources: Sequence[int]


class Offer(NamedTuple):
    """One adaptive block of one person."""

    start: int
    alternatives: Sequence[Sequence[int]]
    """Each lists places in the fixed schedule. The first lists the block's own, and is the only
    one until the block is chosen."""

    @property
    def trials(self) -> range:
        return range(self.start, self.start + len(self.alternatives[0]))


class Remix:
    """By default a block is made of any trials of its own phase. A task may say otherwise."""

    together: ClassVar[int] = 1
    """How many trials in a row belong to each other, and so are moved as one."""
    staying: ClassVar[Sequence[str]] = ("phase",)
    """The step's columns that describe its place in the session, and so do not move with it."""
    varied: ClassVar[Sequence[str]] = ()
    """The columns in which alternatives should differ. By default, all the others."""
    balanced: ClassVar[str] = ""
    """A column whose values every alternative has as often as the fixed block does."""
    not_twice_running: ClassVar[str] = ""
    """A column whose value should not follow itself."""
    looking_back: ClassVar[Sequence[str]] = ()
    """Columns that depend on the trial before, and so are left empty at a block's edges."""

    def __init__(self, task: "AnyTask") -> None:
        self.task = task

    def openings(self, phase: str) -> Iterator[Opening]:
        """Sources must not show an outcome that this phase withholds, or withhold one it shows."""
        for each, stop in zip(self.task.phases(), self.task.phase_ends(), strict=True):
            if each.name == phase:
                yield Opening(own := range(stop - each.trials, stop), own)

    def placed(self, steps: Sequence[Json], places: Sequence[Json]) -> list[Json]:
        """The steps, as they are when they stand in for those of the fixed block."""
        return [
            step | {name: place[name] for name in self.staying}
            for step, place in zip(steps, places, strict=True)
        ]

    @cached_property
    def blocks(self) -> list[Opening]:
        """What is left over comes first and stays fixed, as does what has no trials before it."""
        adaptive = self.task.adaptive
        size = adaptive.block_trials
        return [
            Opening(range(start, start + size), sources)
            for phase in self.task.phases()
            if phase.name in adaptive.phases
            for trials, sources in self.openings(phase.name)
            for start in range(trials.start + len(trials) % size, trials.stop, size)
            if start > adaptive.lead_trials
        ]

    @cached_property
    def columns(self) -> Sequence[str]:
        """Those that tell one alternative from another."""
        return self.varied or [
            n for n in self.task.step_model.model_fields if n not in self.staying
        ]

    def steps(self, fixed: Callable[[int], Json], offer: Offer, alternative: int) -> list[Json]:
        """`fixed` gives the step at a place of the fixed schedule."""
        places = list(map(fixed, offer.trials))
        if alternative <= 1:
            return places
        return self.placed(list(map(fixed, offer.alternatives[alternative - 1])), places)

    def with_offers(self, drawn: Sequence[Json]) -> tuple[Sequence[Json], list[Offer]]:
        """The fixed schedule as it is stored, and each of its blocks before it is chosen."""
        edges = {at for block in self.blocks for at in (block.trials.start, block.trials.stop)}
        unknown = dict.fromkeys(self.looking_back)
        return [step | unknown if at in edges else step for at, step in enumerate(drawn)], [
            Offer(block.trials.start, [list(block.trials)]) for block in self.blocks
        ]

    def offer(
        self, fixed: Sequence[Json], block: Opening, seed: int, promise: Floats | None = None
    ) -> Offer:
        """With all its alternatives. `promise` says how much a policy hopes for from each of the
        sources, taking those that go together as one. Later alternatives then heed it more."""
        random = np.random.default_rng([seed, 3, block.trials.start])
        names = {*self.columns, self.balanced, self.not_twice_running} - {""}
        codes = {name: _numbered([step[name] for step in fixed]) for name in names}
        count = self.task.adaptive.alternatives - 1
        firsts = np.array(block.sources)[:: self.together]
        merit = np.zeros((count, len(firsts)))
        for name in self.columns:
            leaning = random.choice(_LEANINGS, (count, 1))
            shares = random.gamma(leaning, size=(count, codes[name].max() + 1))
            merit += np.log(shares + 1e-9)[:, codes[name][firsts]]
        if promise is not None and np.ptp(promise):
            heed = np.arange(1, count + 1)[:, None] / count
            merit += heed * (_KEENEST * (promise - promise.mean()) / promise.std() - merit)
        drawn = self._draw(block, merit, codes, random)
        return Offer(block.trials.start, [list(block.trials), *drawn])

    def _draw(
        self, block: Opening, merit: Floats, codes: dict[str, Any], random: np.random.Generator
    ) -> list[list[int]]:
        """One alternative for each row of merits. Each source is used once, if there are enough."""
        count, firsts = len(merit), np.array(block.sources)[:: self.together]
        # Shuffled, or the browser could pair withheld answers with those of the fixed block.
        places = random.permuted(np.tile(block.trials[:: self.together], (count, 1)), axis=1)
        drawn: list[Any] = []
        for place in places.T:
            now = merit + random.gumbel(size=merit.shape)
            if (own := codes.get(self.balanced)) is not None:
                now -= _UNBALANCED * (own[firsts] != own[place, None])
            if drawn and (own := codes.get(self.not_twice_running)) is not None:
                now -= _TWICE_RUNNING * (own[firsts] == own[drawn[-1], None])
            best = now.argmax(axis=1)
            merit[np.arange(count), best] -= _USED
            drawn.append(firsts[best])
        whole = np.transpose(drawn)[..., None] + np.arange(self.together)
        found: list[list[int]] = whole.reshape(count, -1).tolist()
        return found


def _numbered(values: Sequence[Any]) -> Any:
    numbers = {value: at for at, value in enumerate(dict.fromkeys(values))}
    return np.array([numbers[value] for value in values])
