"""Whether the study's own schedules can tell models apart, and pin their parameters down."""

from collections import Counter

import numpy as np
from scipy import stats

from yoked.reports.models.charts import confusion_chart, scatter_chart
from yoked.reports.models.standings import Standings
from yoked.reports.models.verdict import ENOUGH_TO_TELL, chance_text
from yoked.tasks.panels import Figure, Panel, Table
from yoked.tasks.records import Scalar

_FEWEST_FOR_A_CORRELATION = 5
Pairs = dict[str, list[tuple[float, float]]]


def confusion(standings: Standings) -> dict[str, dict[str, float]]:
    """For each true model, the share of its simulated people whom each model forecasts best."""
    shares = {}
    for origin in standings.models:
        if best := Counter(standings.best_for(each) for _, each in standings.simulated(origin)):
            shares[origin] = {model: best[model] / best.total() for model in standings.models}
    return shares


def true_and_fitted(standings: Standings, model: str) -> Pairs:
    pairs: Pairs = {}
    for origin, refits in standings.simulated(model):
        for name, true in origin.likeliest.items():
            pairs.setdefault(name, []).append(
                (true, refits[model].parameters[name][standings.weight])
            )
    return pairs


def recovery_panel(standings: Standings) -> Panel:
    name, title = "recovery", "Can this design tell?"
    if not (shares := confusion(standings)):
        return Panel(name=name, title=title, note="No people have been simulated to find out.")
    winner, rival = standings.models[0], standings.rival
    note = (
        f"Each fitted model was simulated on the trials of {len(standings.simulated(winner))} "
        "people, and every model was then fitted to those simulated people."
    )
    if (chance := standings.chance_of_telling(winner, rival)) is not None:
        note += (
            f" Whichever of {winner} and {rival} were true, a study of this size would rank it "
            f"above the other with a probability of at least {chance_text(chance)}. "
            f"It needs {ENOUGH_TO_TELL:.0%} to count as telling them apart."
        )
    figures = [
        Figure(
            name="model-recovery",
            title="Model recovery, in simulated people",
            caption="The percentage of each row's people whom each column's model forecasts best.",
            spec=confusion_chart(shares),
        )
    ]
    if standings.learners and (pairs := true_and_fitted(standings, standings.learners[0])):
        figures.append(
            Figure(
                name="parameter-recovery",
                title=f"Parameter recovery for {standings.learners[0]}, in simulated people",
                spec=scatter_chart(pairs),
            )
        )
    rows: list[list[Scalar]] = [
        [model, parameter, _rank_correlation(own)]
        for model in standings.learners
        for parameter, own in true_and_fitted(standings, model).items()
    ]
    table = Table(
        name="parameter-recovery",
        title="Parameter recovery for every model",
        header=["Model", "Parameter", "Rank correlation, true with fitted"],
        rows=rows,
        folded=True,
    )
    return Panel(name=name, title=title, note=note, figures=figures, tables=[table])


def _rank_correlation(pairs: list[tuple[float, float]]) -> str | None:
    values = np.array(pairs)
    if len(values) < _FEWEST_FOR_A_CORRELATION or not np.ptp(values, axis=0).all():
        return None
    return f"{stats.spearmanr(values).statistic:z.2f}".replace("-", "−")
