"""What a sweep of designs rests on, in the words that its page, report and command all use."""

from collections.abc import Iterator

from yoked.reports.models.verdict import ENOUGH_TO_TELL, chance_text
from yoked.studies.yoking import partner_cells
from yoked.sweeps.designs.findings import SIZES, DesignRecovery, Findings
from yoked.sweeps.designs.store import DesignSweep
from yoked.tasks.factors import arms_of

ALL_SIMULATED = "Everyone here is simulated. These are the models' predictions, and not findings."


def sweep_in_words(sweep: DesignSweep) -> str:
    count, own = len(sweep.designs), sweep.definition
    return (
        f"{count} design{'s' * (count > 1)}, played by {', '.join(own.models)}, with "
        f"{'up to ' * bool(own.pilot)}{own.people:,} simulated people of each in every condition."
    )


def notices_of(sweep: DesignSweep) -> list[str]:
    partial = f"Only {sweep.steps_done:,} of its {sweep.steps:,} simulations were done."
    stopped = sweep.status in ("cancelled", "failed")
    return [sweep_in_words(sweep), ALL_SIMULATED, *[partial] * stopped]


def where_people_come_from(sweep: DesignSweep) -> str:
    own = sweep.definition
    whom = (
        f"one of {own.pilot_people:,} real people in the study {own.pilot}, each of whom is used "
        "once for a model and design"
        if own.pilot
        else "one of the task's simulated players, and so to no real person"
    )
    return f"Each simulated person has a model's likeliest parameters for {whom}."


def assumptions(findings: Findings) -> Iterator[tuple[str, str]]:
    sweep = findings.sweep
    yield (
        "People",
        f"{where_people_come_from(sweep)} They play a fresh schedule, and are measured and "
        "excluded as real people are.",
    )
    if any(arm.remix.blocks for each in sweep.designs for arm in arms_of(each.task).values()):
        yield (
            "Adaptive blocks",
            "The policy chooses them from each simulated person's own answers. No choice is ever "
            "late, as it can be for real people.",
        )
    if any(partner_cells(each.spec, each.task) for each in sweep.designs):
        yield (
            "Yoking",
            "It is not simulated. People in yoked cells get schedules of their own, and not a "
            "donor's.",
        )
    if findings.untried:
        yield "Left out", _untried_in_words(findings)


def _untried_in_words(findings: Findings) -> str:
    return (
        f"Too few of the people simulated from {', '.join(findings.untried)} pass the exclusions. "
        "Such a model is fitted as a rival, but is not tried as the true one, so nothing here says "
        "how often it would be recovered."
    )


def best_in_words(findings: Findings) -> str:
    words = _recovery_in_words(findings.standings[0])
    return f"{words} {_untried_in_words(findings)}" if findings.untried else words


def _recovery_in_words(recovery: DesignRecovery) -> str:
    chance = chance_text(recovery.chance)
    if recovery.people:
        return (
            f"With {recovery.people} included people in each condition, even the model that is "
            f"hardest to recover would come first in about {chance} of the studies in which it "
            "is true, after a margin for the simulation's error."
        )
    words = (
        f"Given its own error, the simulation does not show that even {SIZES[-1]} people in each "
        f"condition would recover every model {ENOUGH_TO_TELL:.0%} of the time. Its best guess is "
        f"that, at the study's targets, {recovery.hardest} would come first in {chance} of the "
        "studies in which it is true"
    )
    tried = recovery.tried
    if recovery.hardest not in tried.scores:
        return f"{words}, as too few of its people pass the exclusions."
    winners = tried.winners(recovery.hardest, list(tried.design.targets.values()))
    rival = max(winners.keys() - {recovery.hardest}, key=lambda name: (winners[name], name))
    return (
        f"{words}. It is most often taken for {rival}. Simulate more people, try other settings, "
        "or compare fewer models."
    )
