"""The comparison in words."""

from yoked.analysis.subjects import ALL_BASELINES, held_out_in_words
from yoked.fitting.fit import WEIGHTS
from yoked.reports.models.standings import Lead, Standings
from yoked.tasks.protocol import AnyTask

ENOUGH_TO_TELL = 0.9


def nats(value: float) -> str:
    return f"{value:z.3f}".replace("-", "−")


def interval(lead: Lead) -> str:
    return f"{nats(lead.mean - lead.margin)} to {nats(lead.mean + lead.margin)}"


def with_interval(lead: Lead) -> str:
    return f"{nats(lead.mean)} ({interval(lead)})" if lead.n > 1 else nats(lead.mean)


def verdict(standings: Standings) -> str:
    """One sentence: which model wins, by how much, and whether this design can tell."""
    winner, rival = standings.models[0], standings.rival
    lead, people = standings.lead(winner, rival), len(standings.people)
    whose = f"{people:,} people's" if people > 1 else "one person's"
    opening = f"The model {winner} forecasts {whose} held-out answers best"
    second = f"the baseline {rival}" if rival in ALL_BASELINES else rival
    if winner in ALL_BASELINES:
        opening = f"A baseline wins: {winner} forecasts {whose} held-out answers best"
        second = second if rival in ALL_BASELINES else f"{rival}, the best model that learns"
    spread = f" (95% interval {interval(lead)})" if people > 1 else ""
    doubt = "" if lead.is_clear else ", which could be chance"
    chance = standings.chance_of_telling(winner, rival)
    if chance is None:
        design = "whether this design can tell the two apart has not been simulated"
    else:
        able = "can" if chance >= ENOUGH_TO_TELL else "cannot be relied on to"
        design = f"this design {able} tell the two apart"
    return (
        f"{opening}, {nats(lead.mean)} nats a trial ahead of {second}{spread}{doubt}, and {design}."
    )


def method(task: AnyTask, standings: Standings) -> str:
    chosen = (
        "That weight was set by the researcher."
        if standings.given_weight is not None
        else f"That weight was the best of {', '.join(f'{each:g}' for each in WEIGHTS)} at "
        "forecasting the later half of the fitting trials from the earlier half."
    )
    return (
        f"Each model was fitted to each person and scored on {held_out_in_words(task)}, "
        "in which it got the feedback that the person saw and none of their answers. The posterior "
        "was computed over a fixed Sobol sample of the model's parameters and of a readout that "
        f"all models shared, with log-likelihoods multiplied by {WEIGHTS[standings.weight]:g} "
        f"because people repeat their own errors. {chosen} Scores are the mean log predictive "
        "density of the answered trials, in nats over guessing, with intervals paired by person. "
        "Random-effects model selection (Stephan et al. 2009; Rigoux et al. 2014) took as its "
        "evidence each person's held-out log-likelihood, with the same weight. Simulations used "
        "each person's likeliest parameters, and the feedback that the person saw."
    )
