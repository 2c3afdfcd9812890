"""A picture of one arm's phases, as bars whose places are percentages of its width."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, cycle

from yoked.tasks.protocol import AnyTask
from yoked.web.dashboard.labels import label

_GAP, _WAIT, _LEAST_WIDTH, _STRIPE, _LETTER = 1.0, 19.0, 2.0, 1.6, 2.7


@dataclass(frozen=True)
class Stripe:
    left: float
    width: float
    colour: int | None
    """The strand's number, by its first appearance."""


@dataclass(frozen=True)
class Bar:
    """A phase, or a wait, which has no stripes."""

    left: float
    width: float
    title: str
    about: str
    stripes: tuple[Stripe, ...]

    @property
    def fits_title(self) -> bool:
        return len(self.title) * _LETTER <= self.width + _GAP


def sketch_of(task: AnyTask) -> tuple[Bar, ...]:
    phases = () if task.open_ended else task.phases()
    waits = sum(phase.wait_hours is not None for phase in phases)
    wait = min(_WAIT, 2 * _WAIT / max(waits, 1))
    room = 100 - waits * (wait + _GAP) - (len(phases) - 1) * _GAP
    trials = sum(phase.trials for phase in phases) or 1
    shares = [max(100 * phase.trials / trials, _LEAST_WIDTH) for phase in phases]
    strands = [task.strands(phase.name) for phase in phases]
    colours = list(dict.fromkeys(name for parts in strands for part in parts for name in part))
    bars, left = [], 0.0
    for phase, share, parts in zip(phases, shares, strands, strict=True):
        if phase.wait_hours:
            least, most = phase.wait_hours
            about = f"A wait of {least:g} to {most:g} hours"
            bars.append(Bar(left, wait, f"{least:g}–{most:g} h", about, ()))
            left += wait + _GAP
        width = room * share / sum(shares)
        shown = ", then ".join(" mixed with ".join(map(label, part)) for part in parts)
        about = f"{label(phase.name)}: {phase.trials:,} trials{f' of {shown}' if shown else ''}"
        numbered = [[colours.index(name) for name in part] for part in parts]
        stripes = tuple(_stripes(left, width, numbered or [[None]]))
        bars.append(Bar(left, width, label(phase.name), about, stripes))
        left += width + _GAP
    return tuple(bars)


def _stripes(left: float, width: float, parts: Sequence[Sequence[int | None]]) -> Iterator[Stripe]:
    width /= len(parts)
    for at, colours in enumerate(parts):
        rounds = max(round(width / _STRIPE / len(colours)), 1) if len(colours) > 1 else 1
        count = rounds * len(colours)
        edges = accumulate([width / count] * (count - 1), initial=left + at * width)
        for edge, colour in zip(edges, cycle(colours)):
            yield Stripe(edge, width / count, colour)
