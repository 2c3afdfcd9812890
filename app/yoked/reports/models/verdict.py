"""The comparison in words."""

from yoked.analysis.subjects import ALL_BASELINES, held_out_in_words
from yoked.fitting.fit import WEIGHTS
from yoked.reports.models.standings import Lead, Standings
from yoked.tasks.protocol import AnyTask

ENOUGH_TO_TELL = 0.9
YOKED_CHOICES = (
    " Feedback was for the chosen option alone, so it showed a model what the person had chosen "
    "once that trial had been predicted, and simulations learnt from the person's choices."
)


def nats(value: float) -> str:
    return f"{value:z.3f}".replace("-", "−")


def chance_text(chance: float) -> str:
    """Rounded down, so that it never looks enough when it is not."""
    return f"{min(int(100 * chance), 99)}%"


def interval(lead: Lead) -> str:
    return f"{nats(lead.mean - lead.margin)} to {nats(lead.mean + lead.margin)}"


def with_interval(lead: Lead) -> str:
    return f"{nats(lead.mean)} ({interval(lead)})" if lead.n > 1 else nats(lead.mean)


def verdict(standings: Standings, *, show_p: bool = True) -> str:
    """One sentence: which model wins, by how much, and whether this design can tell.

    Without `show_p`, no word of it depends on whether a lead is significant.
    """
    winner, rival, people = standings.models[0], standings.rival, len(standings.people)
    lead, baseline = standings.lead(winner, rival), standings.baselines[0]
    whose = f"{people:,} people's" if people > 1 else "one person's"
    if winner in ALL_BASELINES:
        opening = f"A baseline {'wins' if show_p and lead.is_clear else 'comes first'}: {winner}"
        second = rival if rival in ALL_BASELINES else f"the best learning model, {rival}"
    else:
        opening = f"The model {winner}"
        second = f"the baseline {rival}" if rival in ALL_BASELINES else rival
    doubts = [
        *[f"95% interval {interval(lead)}"] * (people > 1),
        *["which could be chance"] * (show_p and not lead.is_clear),
    ]
    bracket = f" ({', '.join(doubts)})" * bool(doubts)
    unclear = baseline not in (winner, rival) and not standings.lead(winner, baseline).is_clear
    unclear &= show_p
    if (chance := standings.chance_of_telling(winner, rival)) is None:
        design = f"no simulation has yet shown whether this design can tell {winner} from {rival}"
    else:
        able = "can" if chance >= ENOUGH_TO_TELL else "cannot be relied on to"
        design = f"this design {able} tell {winner} from {rival}"
    return (
        f"{opening} forecasts {whose} held-out answers best, {nats(lead.mean)} nats a trial ahead "
        f"of {second}{bracket}"
        f"{f', though not clearly ahead of the baseline {baseline}' * unclear}; {design}."
    )


def method(task: AnyTask, standings: Standings) -> str:
    chosen = (
        "That weight was set by the researcher."
        if standings.given_weight is not None
        else f"That weight was the best of {', '.join(map(str, WEIGHTS[:-1]))} and 1 at "
        "forecasting the later half of the fitting trials from the earlier half."
    )
    return (
        f"Each model was fitted to each person and scored on {held_out_in_words(task)}, "
        "in which it got the feedback that the person saw and none of their answers. The posterior "
        "was computed over a fixed Sobol sample of the model's parameters and of a readout that "
        f"all models shared, with log-likelihoods multiplied by {WEIGHTS[standings.weight]:g} "
        f"to allow for any tendency of people to repeat their own errors. {chosen} Scores are "
        "the mean log predictive "
        "density of the answered trials, in nats over guessing, with intervals paired by person. "
        "Random-effects model selection (Stephan et al. 2009; Rigoux et al. 2014) took as its "
        "evidence each person's held-out log-likelihood, with the same weight. Simulations used "
        "each person's likeliest parameters, and the feedback that the person saw. Models with a "
        "habit also learnt from the person's answers in the fitting trials, which networks do not."
        + YOKED_CHOICES
        * standings.shows_choices
    )
