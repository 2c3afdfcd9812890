"""How a study's adaptive blocks were chosen, and how often a default stood in."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from yoked.analysis.people import BLOCKS
from yoked.analysis.policies import policy_models
from yoked.tasks.adaptive import DISCRIMINATE, RANDOM, TEACH
from yoked.tasks.factors import arms_of, cells_of
from yoked.tasks.panels import Panel, Table
from yoked.tasks.protocol import AnyTask
from yoked.tasks.records import Person, Scalar


def adaptive_panels(task: AnyTask, analysed: Sequence[Person]) -> list[Panel]:
    counts: dict[str | None, list[Sequence[int]]] = {name: [] for name in task.conditions()}
    for person in analysed:
        if own := person.summary.detail.get(BLOCKS):
            counts[person.condition].append(own)
    rows: list[list[Scalar]] = [
        [name, len(own), int(played), int(defaults), f"{defaults / played:.1%}"]
        for name, own in counts.items()
        if own
        for played, defaults in [np.sum(own, axis=0)]
    ]
    if not rows:
        return []
    table = Table(
        name="defaults",
        title="Blocks that were played",
        header=["Group", "People", "Adaptive blocks", "Defaults", "Share of defaults"],
        rows=rows,
    )
    note = (
        "People were shown different trials in these blocks, so a measure that rests on them "
        "reflects the policy as well as the person. A default is the fixed design's block, played "
        "because no choice had arrived. Each one weakens the manipulation."
    )
    played, defaults = np.sum([each for own in counts.values() for each in own], axis=0)
    gist = (
        f"In {defaults:,} of the {played:,} adaptive blocks, no choice arrived in time and the "
        "fixed design's block was played."
    ) * bool(defaults)
    title = "Adaptive blocks"
    return [Panel(name="adaptive-blocks", title=title, note=note, gist=gist, tables=[table])]


def taught_measures(task: AnyTask) -> list[str]:
    """Those that blocks were chosen to improve."""
    policies = (arm.adaptive for arm in arms_of(task).values())
    return [each.measure for each in policies if each.phases and each.policy == TEACH]


def policies_in_words(
    task: AnyTask, sources: Mapping[str, str], yoked: Collection[str] = ()
) -> str:
    """For the methods. Empty for a fixed design. Nothing is chosen in the `yoked` cells."""
    own = {cell.arm for name, cell in cells_of(task).items() if name not in yoked}
    sentences = [
        f"In {f'the arm {name}, in ' * bool(name)}{_blocks_in_words(arm)}"
        for name, arm in arms_of(task).items()
        if arm.adaptive.phases and name in own
    ]
    if sentences:
        sentences.append("If no choice had arrived in time, the fixed design's block was played.")
    if sentences and sources:
        digests = "; ".join(f"{name}, {digest}" for name, digest in sources.items())
        sentences.append(f"The source digests were: {digests}.")
    return " ".join(sentences)


def _blocks_in_words(task: AnyTask) -> str:
    adaptive = task.adaptive
    fitted = f"a posterior over the models {', '.join(policy_models(task))}"
    told = "which model" if adaptive.aim == "models" else "which parameters"
    how = {
        RANDOM: "at random",
        DISCRIMINATE: f"as the one expected to tell most about {told} fitted them, under {fitted}",
        TEACH: f"as the one after which their {adaptive.measure} was expected to be "
        f"{'highest' if adaptive.better == 'higher' else 'lowest'}, under {fitted}",
    }.get(adaptive.policy, f"by the policy {adaptive.policy}")
    leaning = " and drawn with a leaning towards the trials that would tell most"
    return (
        f"the phase{'s' * (len(adaptive.phases) > 1)} {', '.join(adaptive.phases)}, "
        f"{len(task.remix.blocks)} blocks of {adaptive.block_trials} trials were each chosen for "
        f"the participant from {adaptive.alternatives} alternatives, {how}. The alternatives were "
        f"made of the fixed design's trials{leaning * (adaptive.policy == DISCRIMINATE)}, so a "
        "trial could come more or less often than in that design. A choice rested on "
        f"their responses up to {adaptive.lead_trials} trials before its block."
    )
