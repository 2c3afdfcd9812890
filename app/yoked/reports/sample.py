"""Who is in a study's results, who is not, and why."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from yoked.tasks.charts import GREY, HUMAN_COLOUR, themed, twin_label
from yoked.tasks.charts.theme import part
from yoked.tasks.panels import Figure, Panel, Table
from yoked.tasks.protocol import AnyTask
from yoked.tasks.records import Json, Learner, Scalar, TwinSpec

NOT_YET_MEASURED = "not yet measured"

_MOST_NAMED = 60
_LINE_PX = 15
_BOX_WIDTH_PX = 190


@dataclass(frozen=True, kw_only=True)
class Member:
    """Anyone who began the study, whether they come from the database or from a file."""

    participant: str
    condition: str | None
    learner: Learner | None
    """None unless they finished and have been measured."""
    reason: str | None = None
    """Why they have no `learner`, or else why they are excluded."""
    lost_twins: Mapping[str, str] = field(default_factory=dict)
    """`diverged` or `failed`, by the twin's key."""


def analysed(members: Sequence[Member], *, exclusions: bool) -> list[Member]:
    return [member for member in members if member.learner and not (exclusions and member.reason)]


def untrained_twins(task: AnyTask, kept: Sequence[Member]) -> dict[TwinSpec, int]:
    """For how many of these people each twin is still to come, where it is for any."""
    counts = Counter(
        twin
        for twin in task.twins()
        for member in kept
        if member.learner
        and twin.key not in member.learner.twins
        and twin.key not in member.lost_twins
    )
    return dict(counts)


def sample_panel(task: AnyTask, members: Sequence[Member], *, exclusions: bool) -> Panel:
    if not members:
        return Panel(name="sample", title="Sample", waiting_for="Nobody has begun the study yet.")
    kept = analysed(members, exclusions=exclusions)
    unfinished = [member for member in members if not member.learner]
    finished = [member for member in members if member.learner]
    excluded = [member for member in finished if member.reason]
    stages = [
        ("Began", members),
        *((f"Not counted: {reason}", group) for reason, group in _by_reason(unfinished).items()),
        ("Finished", finished),
        *(
            (f"{'Excluded' if exclusions else 'Kept despite'}: {reason}", group)
            for reason, group in _by_reason(excluded).items()
        ),
        ("Analysed", kept),
    ]
    flow = _flow_chart(
        [f"Began: {len(members)}", f"Finished: {len(finished)}", f"Analysed: {len(kept)}"],
        [unfinished, excluded if exclusions else []],
    )
    tables = [
        _counts_table(task.conditions(), stages),
        _exclusions_table(task.exclusion_reasons, excluded),
        _twins_table(task, kept),
    ]
    return Panel(
        name="sample",
        title="Sample",
        note="" if exclusions else "Exclusions are not applied: everyone who finished is analysed.",
        waiting_for=_unfinished_work(task, kept, unfinished),
        figures=[Figure(name="sample-flow", title="From enrolment to analysis", spec=flow)],
        tables=[table for table in tables if table.rows],
    )


def _unfinished_work(task: AnyTask, kept: Sequence[Member], left_out: Sequence[Member]) -> str:
    """A fitted twin that nobody has may never have been asked for; its own panel says so."""
    sentences = []
    if unmeasured := sum(member.reason == NOT_YET_MEASURED for member in left_out):
        sentences.append(
            f"Not yet measured, and so in no figure or test: {unmeasured:,} who finished."
        )
    missing = [
        f"{twin.key} for {count:,} of {len(kept):,} people"
        for twin, count in untrained_twins(task, kept).items()
        if count < len(kept) or not twin.fitted
    ]
    if missing:
        sentences.append(
            f"Still to be trained: {'; '.join(missing)}. A twin is tested once everyone has it."
        )
    return " ".join(sentences)


def _by_reason(members: Sequence[Member]) -> dict[str, list[Member]]:
    reasons = Counter(member.reason for member in members)
    return {
        str(reason).replace("_", " "): [member for member in members if member.reason == reason]
        for reason, _ in reasons.most_common()
    }


def _counts_table(
    conditions: Collection[str], stages: Sequence[tuple[str, Sequence[Member]]]
) -> Table:
    rows: list[list[Scalar]] = []
    for stage, members in stages:
        counts = Counter(member.condition for member in members)
        rows.append([stage, len(members), *(counts[condition] for condition in conditions)])
    header = ["People", "All", *(condition.capitalize() for condition in conditions)]
    return Table(name="sample", title="By condition", header=header, rows=rows)


def _exclusions_table(meanings: Mapping[str, str], excluded: Sequence[Member]) -> Table:
    rows = []
    for reason, group in _by_reason(excluded).items():
        names = ", ".join(member.participant for member in group[:_MOST_NAMED])
        if len(group) > _MOST_NAMED:
            names += f" and {len(group) - _MOST_NAMED} more; the participants table has them all"
        meaning = meanings.get(str(group[0].reason), "Decided by a researcher.")
        rows.append([reason.capitalize(), meaning, names])
    header = ["Reason", "Meaning", "Participants"]
    return Table(
        name="exclusions", title="Who meets an exclusion", header=header, rows=rows, folded=True
    )


def _twins_table(task: AnyTask, kept: Sequence[Member]) -> Table:
    rows: list[list[Scalar]] = []
    for twin in task.twins():
        ready = sum(twin.key in member.learner.twins for member in kept if member.learner)
        lost = Counter(member.lost_twins.get(twin.key) for member in kept)
        diverged, failed = lost["diverged"], lost["failed"]
        if kept and (ready or diverged or failed or not twin.fitted):
            untrained = len(kept) - ready - diverged - failed
            protocol = twin.protocol.replace("_", " ")
            rows.append(
                [twin_label(twin), protocol, ready, diverged, failed, untrained, twin.description]
            )
    header = ["Twin", "Protocol", "In the means", "Diverged", "Failed", "Not yet trained", "About"]
    all_ready = all(row[2] == len(kept) for row in rows)
    title = "Twins of those analysed" + (": none diverged or failed" if all_ready else "")
    return Table(name="twins", title=title, header=header, rows=rows, folded=all_ready)


def _flow_chart(stages: Sequence[str], losses: Sequence[Sequence[Member]]) -> Json:
    """Boxes down the page, with those who were lost between two of them in a box to the side."""
    stem, side = 70, 110
    rows: list[Json] = []
    top = 0.0

    def add_box(left: int, width: int, lines: Sequence[str], colour: str) -> float:
        bottom = top + _LINE_PX * len(lines) + 14
        box = {"x": left, "x2": left + width, "y": top, "y2": bottom, "colour": colour}
        rows.append({"part": "box", **box, "lines": lines})
        return bottom

    for stage, lost in zip(stages, [*losses, None], strict=True):
        stem_top = top = add_box(0, 2 * stem, [stage], HUMAN_COLOUR)
        if lost is None:
            break
        top += 10
        if lost:
            lines = [f"{why.capitalize()}: {len(who)}" for why, who in _by_reason(lost).items()]
            bottom = add_box(side, _BOX_WIDTH_PX, lines, GREY)
            middle = (top + bottom) / 2
            rows.append({"part": "line", "x": stem, "x2": side, "y": middle, "y2": middle})
            top = bottom
        top += 10
        rows.append({"part": "line", "x": stem, "x2": stem, "y": stem_top, "y2": top})

    start = {axis: {"field": axis, "type": "quantitative", "scale": None} for axis in "xy"}
    span = {**start, "x2": {"field": "x2"}, "y2": {"field": "y2"}}
    words = {"type": "text", "align": "left", "baseline": "top", "dx": 10, "dy": 9, "fontSize": 12}
    layers = [
        part("line", {"type": "rule", "color": GREY}, span),
        part(
            "box",
            {"type": "rect", "fill": "white", "cornerRadius": 4, "strokeWidth": 1.3},
            {**span, "stroke": {"field": "colour", "scale": None}},
        ),
        part("box", {**words, "lineHeight": _LINE_PX}, {**start, "text": {"field": "lines"}}),
    ]
    return themed({"width": side + _BOX_WIDTH_PX, "height": top, "layer": layers}, rows)
