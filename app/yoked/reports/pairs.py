"""Yoked partners beside their donors."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from yoked.lessons import Floats
from yoked.printing import brief_fields, capitalised
from yoked.reports.adaptive import taught_measures
from yoked.stats.t_tests import paired_t
from yoked.studies.spec import Yoking
from yoked.tasks.charts import HUMAN_COLOUR, Guide, Sample, means_chart
from yoked.tasks.cohorts import Contrast, mean_text, measure_limits
from yoked.tasks.limits import of_difference
from yoked.tasks.panels import HUMAN, Comparison, Figure, Panel, Table
from yoked.tasks.protocol import AnyTask
from yoked.tasks.records import Person, Scalar

_MOST_LISTED = 500
_ALL = "all pairs"
_UNCOMPARED = "Partners could not be compared with their donors."

Pairs = Sequence[tuple[Person, Person]]
"""Each is a donor and a partner."""


@dataclass(frozen=True, kw_only=True)
class Pairing:
    yoking: Yoking
    cells: Collection[str]
    """Those whose people are yoked."""
    yoked_to: Mapping[str, str | None]
    donors: Sequence[Person] | None
    """None where they are in another study's files."""
    donors_task: AnyTask | None = None
    """Where it may differ from the partners'."""
    note: str = ""

    __repr__ = brief_fields

    def methods(self) -> str:
        yoking = self.yoking
        partners = f" with {yoking.factor} = {yoking.partners}" if yoking.partners else ""
        donors = f" with {yoking.factor} = {yoking.donors}" if yoking.donors else ""
        study = f" in the study {yoking.study}" if yoking.study else ""
        return (
            f"Each participant{partners} was yoked to an earlier, included participant{donors}"
            f"{study}. They were given that donor's condition, stimuli and outcomes in the same "
            "order, with no trial drawn or chosen for themselves, and their own responses were "
            "scored. A donor was used again only if their partner dropped out or was excluded. "
            "Partners were compared with their donors by two-sided paired t-tests."
        )


def pairs_panel(
    task: AnyTask, pairing: Pairing, analysed: Sequence[Person], *, exclusions: bool
) -> Panel:
    name, title = "yoked-pairs", "Yoked pairs"
    if pairing.donors is None:
        elsewhere = (
            f"The donors are in the study {pairing.yoking.study}, and not in these files. Import "
            "both studies, or join their participants tables by yoked_to."
        )
        return Panel(name=name, title=title, waiting_for=elsewhere, gist=_UNCOMPARED)
    partners = [person for person in analysed if person.condition in pairing.cells]
    pairs, unpaired = _matched(pairing, partners, exclusions=exclusions)
    by_cell = {c: own for c in pairing.cells if (own := [p for p in pairs if p[1].condition == c])}
    groups = {_ALL: pairs} | (by_cell if len(by_cell) > 1 else {})
    scores = {
        (measure, words): {group: _scores(task, own, measure) for group, own in groups.items()}
        for measure, words in _measures(task, pairing).items()
        if len(_scores(task, pairs, measure))
    }
    tests = [
        Comparison(
            learner=HUMAN,
            name=contrast.name + f"/{group}" * (own is not pairs),
            title=f"People: {contrast.title}" + f" ({group})" * (own is not pairs),
            inference=inference,
            contrast=contrast,
            leads=own is pairs,
        )
        for (measure, words), found in scores.items()
        for contrast in [_contrast(measure, words)]
        for group, own in groups.items()
        if (inference := paired_t(found[group][:, 1], found[group][:, 0]))
    ]
    tables = [_means_table(scores), _unpaired_table(unpaired), _listing(pairs)]
    needed = "Paired tests need two pairs in which both have finished, and scores that vary."
    return Panel(
        name=name,
        title=title,
        note=_note(pairing, pairs),
        figures=[
            _figure(task, measure, words, found) for (measure, words), found in scores.items()
        ],
        tables=[table for table in tables if table.rows],
        comparisons=tests,
        waiting_for="" if tests else needed,
        gist="" if tests else _UNCOMPARED,
    )


def _contrast(measure: str, words: str) -> Contrast:
    title = f"{words[0].lower()}{words[1:]}, partner − donor"
    return Contrast(f"{measure}_partner_vs_donor", title, measure, ("partner", "donor"))


def _measures(task: AnyTask, pairing: Pairing) -> dict[str, str]:
    """The headlines, after whatever the donors' blocks were chosen to improve."""
    taught = taught_measures(pairing.donors_task or task)
    return {name: capitalised(name.replace("_", " ")) for name in taught} | {**task.headlines()}


def _matched(
    pairing: Pairing, partners: Sequence[Person], *, exclusions: bool
) -> tuple[Pairs, Counter[str]]:
    """The pairs, and by reason the partners who are in none."""
    donors = {donor.participant: donor for donor in pairing.donors or ()}
    pairs, unpaired = [], Counter[str]()
    for partner in partners:
        if not (code := pairing.yoked_to.get(partner.participant)):
            unpaired["Was erased"] += 1
        elif not (donor := donors.get(code)):
            unpaired["Was marked as a test, was deleted, or is of another kind"] += 1
        elif donor.obstacle:
            unpaired[capitalised(donor.obstacle.replace("_", " "))] += 1
        elif exclusions and donor.exclusion:
            unpaired["Has since been excluded"] += 1
        else:
            pairs.append((donor, partner))
    return pairs, unpaired


def _scores(task: AnyTask, pairs: Pairs, measure: str) -> Floats:
    """A row for each donor, with their score and their partner's.

    Someone who comes back late can leave a donor with two partners. The donor still counts once.
    """
    found: dict[str, list[tuple[Scalar, ...]]] = defaultdict(list)
    for pair in pairs:
        both = tuple(task.counted(person.summary.measures).get(measure) for person in pair)
        if None not in both:
            found[pair[0].participant].append(both)
    return np.reshape([np.array(own, np.float64).mean(axis=0) for own in found.values()], (-1, 2))


def _note(pairing: Pairing, pairs: Pairs) -> str:
    words = "Each partner had the same trials as their donor, so these tests compare within pairs."
    if pairing.yoking.partners and not pairing.yoking.study:
        words += " The other panels take the cells to be independent."
    if shared := sum(n > 1 for n in Counter(donor.participant for donor, _ in pairs).values()):
        words += f" Donors with more than one partner, whose mean is used: {shared:,}."
    return f"{words} {pairing.note}".strip()


def _figure(task: AnyTask, measure: str, title: str, scores: Mapping[str, Floats]) -> Figure:
    limits = of_difference(measure_limits(task, measure))
    samples = [
        Sample(
            values=own[:, 1] - own[:, 0], group=capitalised(group).replace("/", "\n"), limits=limits
        )
        for group, own in scores.items()
    ]
    return Figure(
        name=f"paired-{measure.replace('_', '-')}",
        title=f"{title}: partner − donor",
        caption="Circles are means with 95% intervals; dots are pairs.",
        spec=means_chart(
            samples,
            y_title="Difference",
            colours={"": HUMAN_COLOUR},
            y_guides=[Guide(0)],
            legend=False,
        ),
    )


def _means_table(scores: Mapping[tuple[str, str], Mapping[str, Floats]]) -> Table:
    return Table(
        name="paired-means",
        title="Pairs: mean ± half its 95% interval",
        header=["Measure", "Pairs", "Donors", "Partners", "Partner − donor"],
        rows=[
            [title, capitalised(group), *map(mean_text, (*own.T, own[:, 1] - own[:, 0]))]
            for (_, title), found in scores.items()
            for group, own in found.items()
            if len(own)
        ],
    )


def _unpaired_table(unpaired: Counter[str]) -> Table:
    return Table(
        name="unpaired",
        title="Partners who are in no pair",
        header=["Their donor", "Partners"],
        rows=unpaired.most_common(),
    )


def _listing(pairs: Pairs) -> Table:
    cut = f" (the first {_MOST_LISTED})" * (len(pairs) > _MOST_LISTED)
    return Table(
        name="pairs",
        title=f"Who is paired with whom{cut}",
        header=["Partner", "Donor", "Partner's group"],
        rows=[[p.participant, d.participant, p.condition] for d, p in pairs[:_MOST_LISTED]],
        folded=True,
    )
