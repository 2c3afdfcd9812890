"""Who is in a study's results, who is not, and why."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence

from yoked.analysis.failures import gist
from yoked.printing import capitalised, counted
from yoked.tasks.charts import GREY, HUMAN_COLOUR, themed
from yoked.tasks.charts.theme import part
from yoked.tasks.panels import Figure, Panel, Table
from yoked.tasks.protocol import AnyTask
from yoked.tasks.records import Json, Person, Scalar
from yoked.tasks.twins import Twin
from yoked.twins.read import NOT_YET_MEASURED

_MOST_NAMED = 60
_LINE_PX = 15
_BOX_WIDTH_PX = 190


def analysed(people: Sequence[Person], *, exclusions: bool) -> list[Person]:
    return [each for each in people if not (each.obstacle or (exclusions and each.exclusion))]


def untrained_twins(twins: Sequence[Twin], kept: Sequence[Person]) -> Counter[str]:
    """For how many of these people each twin is still to come, where it is for any."""
    return Counter(twin.key for twin in twins for person in kept if twin.key not in person.twins)


def sample_panel(
    task: AnyTask,
    twins: Sequence[Twin],
    members: Sequence[Person],
    *,
    exclusions: bool,
    simulated: bool = False,
) -> Panel:
    if not members:
        nobody = "Nobody has begun the study yet."
        return Panel(name="sample", title="Sample", waiting_for=nobody, gist=nobody)
    kept = analysed(members, exclusions=exclusions)
    unfinished = [member for member in members if member.obstacle]
    finished = [member for member in members if not member.obstacle]
    excluded = [member for member in finished if member.exclusion]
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
        _shares_table(task.conditions(), finished, applied=exclusions),
        _exclusions_table(task.exclusion_reasons, excluded),
        _twins_table(twins, kept),
    ]
    behind = untrained_twins([twin for twin in twins if not twin.fitted], kept)
    gist = [
        _who_counts(members, len(kept), simulated=simulated),
        *["Exclusions are not applied."] * (not exclusions),
        *["Some twins are still to be trained, and are not yet tested."] * bool(behind),
    ]
    return Panel(
        name="sample",
        title="Sample",
        note="" if exclusions else "Exclusions are not applied: everyone who finished is analysed.",
        waiting_for=_unfinished_work(twins, kept, unfinished),
        gist=" ".join(gist),
        figures=[Figure(name="sample-flow", title="From enrolment to analysis", spec=flow)],
        tables=[table for table in tables if table.rows],
    )


def _who_counts(members: Sequence[Person], kept: int, *, simulated: bool) -> str:
    def people(count: int) -> str:
        kind = "simulated " * simulated
        return counted(count, f"{kind}person", f"{kind}people")

    unmeasured = sum(each.obstacle == NOT_YET_MEASURED for each in members)
    finished = sum(not each.obstacle for each in members)
    left_out = {
        "excluded": finished - kept,
        "not yet measured": unmeasured,
        "without a finished session": len(members) - finished - unmeasured,
    }
    others = ", ".join(f"{count:,} {why}" for why, count in left_out.items() if count)
    if not kept:
        return f"There are no results yet from the {people(len(members))} who began ({others})."
    return f"These results are from {people(kept)}" + (
        f", of the {len(members):,} who began ({others})." if others else "."
    )


def _unfinished_work(
    twins: Sequence[Twin], kept: Sequence[Person], left_out: Sequence[Person]
) -> str:
    sentences = []
    if unmeasured := sum(member.obstacle == NOT_YET_MEASURED for member in left_out):
        sentences.append(
            f"Not yet measured, and so in no figure or test: {unmeasured:,} who finished."
        )
    missing = [
        f"the {name} twin ({protocol}) for {count:,} of {len(kept):,} people"
        for key, count in untrained_twins(twins, kept).items()
        for name, _, protocol in [key.replace("as_seen", "as seen").rpartition("/")]
    ]
    if missing:
        sentences.append(
            f"Still to be trained: {'; '.join(missing)}. A twin is tested once everyone has it."
        )
    return " ".join(sentences)


def _by_reason(members: Sequence[Person]) -> dict[str, list[Person]]:
    """The commonest first."""
    groups = defaultdict(list)
    for member in members:
        groups[str(member.obstacle or member.exclusion).replace("_", " ")].append(member)
    return dict(sorted(groups.items(), key=lambda group: -len(group[1])))


def _counts_table(
    conditions: Collection[str], stages: Sequence[tuple[str, Sequence[Person]]]
) -> Table:
    rows: list[list[Scalar]] = []
    for stage, members in stages:
        counts = Counter(member.condition for member in members)
        rows.append([stage, len(members), *(counts[condition] for condition in conditions)])
    header = ["People", "All", *(capitalised(condition) for condition in conditions)]
    return Table(name="sample", title="By condition", header=header, rows=rows)


def _shares_table(
    conditions: Collection[str], finished: Sequence[Person], *, applied: bool
) -> Table:
    """A rule that takes more from one group than from another biases their comparison."""
    rows: list[list[Scalar]] = []
    for condition in conditions:
        if own := [member for member in finished if member.condition == condition]:
            excluded = sum(bool(member.exclusion) for member in own)
            rows.append([capitalised(condition), len(own), excluded, f"{excluded / len(own):.0%}"])
    header = ["Group", "Finished", "Excluded" if applied else "Would be excluded", "Share"]
    return Table(name="exclusions-by-group", title="Exclusions by group", header=header, rows=rows)


def _exclusions_table(meanings: Mapping[str, str], excluded: Sequence[Person]) -> Table:
    rows = []
    for reason, group in _by_reason(excluded).items():
        names = ", ".join(member.participant for member in group[:_MOST_NAMED])
        if len(group) > _MOST_NAMED:
            names += f" and {len(group) - _MOST_NAMED} more; the participants table has them all"
        meaning = meanings.get(str(group[0].exclusion), "Decided by a researcher.")
        rows.append([capitalised(reason), meaning, names])
    header = ["Reason", "Meaning", "Participants"]
    return Table(
        name="exclusions", title="Who meets an exclusion", header=header, rows=rows, folded=True
    )


def _twins_table(twins: Sequence[Twin], kept: Sequence[Person]) -> Table:
    rows: list[list[Scalar]] = []
    for twin in twins:
        records = [person.twins[twin.key] for person in kept if twin.key in person.twins]
        errors = [record.error for record in records if record.error]
        diverged, untrained = sum(record.diverged for record in records), len(kept) - len(records)
        about = f"It failed: {gist(errors[0])}" if errors else twin.description
        if kept and (records or not twin.fitted):
            counts = [len(records) - diverged - len(errors), diverged, len(errors), untrained]
            rows.append([twin.label, twin.protocol.replace("_", " "), *counts, about])
    header = ["Twin", "Protocol", "In the means", "Diverged", "Failed", "Not yet trained", "About"]
    all_ready = all(row[2] == len(kept) for row in rows)
    title = "Twins of those analysed" + (": none diverged or failed" if all_ready else "")
    return Table(name="twins", title=title, header=header, rows=rows, folded=all_ready)


def _flow_chart(stages: Sequence[str], losses: Sequence[Sequence[Person]]) -> Json:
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
            lines = [f"{capitalised(why)}: {len(who)}" for why, who in _by_reason(lost).items()]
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
