"""A plan, as the dashboard, the report and the terminal show it."""

from collections.abc import Mapping, Sequence

from yoked.analysis.forecast import Forecast
from yoked.analysis.sample_sizes import Aim, Need, needs, planned_effects
from yoked.printing import capitalised
from yoked.reports.results import marked_simulated
from yoked.reports.wording import format_number
from yoked.stats.power import LARGEST_SAMPLE, AssumedEffect, power
from yoked.tasks.charts import HUMAN_COLOUR, Curve, Guide, curve_chart
from yoked.tasks.panels import Figure, Panel, Table

_CURVE_POINTS = 40
_SHORTEST_AXIS = 200


def plan_panels(forecast: Forecast, *, targets: Mapping[str, int], aim: Aim) -> list[Panel]:
    return [
        _sample_panel(forecast, targets, aim),
        Panel(
            name="predictions",
            title="What the twins predict",
            note="From simulated schedules with this study's settings. No participant's data is "
            "used.",
            figures=list(map(marked_simulated, forecast.predictions)),
            tables=forecast.predicted_means,
        ),
        *_curves_panel(forecast, targets, aim),
    ]


def assumptions(forecast: Forecast, aim: Aim) -> list[tuple[str, str]]:
    method = (
        f"Power comes from the noncentral t and F distributions, at α = {aim.alpha:g} for each "
        "test, with no correction for making several. It takes the expected numbers to be "
        "excluded, and group means to be normally distributed."
    )
    caution = (
        "Effects from one published sample, or from a simulation, tend to be too large. "
        "Those who drop out or fail the checks are not counted."
    )
    return [*forecast.assumptions, ("Method", method), ("Caution", caution)]


def _sample_panel(forecast: Forecast, targets: Mapping[str, int], aim: Aim) -> Panel:
    title = f"The sample for {aim.power * 100:g}% power"
    assumed = Table(
        name="assumptions",
        title="Assumptions",
        header=["About", "What is assumed"],
        rows=assumptions(forecast, aim),
    )
    tables = [*_unplanned_table(forecast, targets), assumed]
    if not planned_effects(forecast, targets):
        note = "None of the task's main tests can be made with this design and these targets."
        return Panel(name="sample", title=title, note=note, tables=tables)
    wanted = ", ".join(f"{count:,} in {capitalised(name)}" for name, count in targets.items())
    return Panel(
        name="sample",
        title=title,
        note="Numbers are for each condition that the test uses. Set the study's targets to the "
        f"number included, and budget for the finishers: {forecast.included_share:.0%} of "
        f"them are expected to be included. The targets are now {wanted}.",
        tables=[_needs_table(needs(forecast, targets=targets, aim=aim)), *tables],
    )


def _unplanned_table(forecast: Forecast, targets: Mapping[str, int]) -> list[Table]:
    planned = {effect.name for effect in planned_effects(forecast, targets)}
    rows = [
        [effect.title, ", ".join(dict.fromkeys(unrun))]
        for effect in forecast.effects
        if effect.name not in planned
        and (unrun := [g.condition for g in effect.groups if g.condition not in targets])
    ]
    title, header = "Tests that these targets do not allow", ["Test", "It needs a target for"]
    return [Table(name="unplanned", title=title, header=header, rows=rows)] * bool(rows)


def _curves_panel(forecast: Forecast, targets: Mapping[str, int], aim: Aim) -> list[Panel]:
    effects = planned_effects(forecast, targets)
    if not effects:
        return []
    longest = max(_SHORTEST_AXIS, 2 * max(targets.values()))
    figures = [_power_figure(effect, longest, aim) for effect in effects]
    note = "The dashed line marks the power that is asked for."
    return [Panel(name="power", title="Power by sample size", note=note, figures=figures)]


def _needs_table(found: Sequence[Need]) -> Table:
    def people(count: int | None) -> str:
        return f"{count:,}" if count else f"over {LARGEST_SAMPLE:,}"

    return Table(
        name="needs",
        title="People in each condition",
        header=[
            "Test",
            "Effect",
            "Included",
            "Finishers",
            "If the effect is ¼ smaller",
            "Power at targets",
        ],
        rows=[
            [
                need.title + (" (one-sided)" if need.sides == 1 else ""),
                f"{need.effect_name} = {format_number(need.effect_size)}",
                *map(people, (need.included, need.finishers, need.finishers_if_smaller)),
                "over 99%" if need.power_at_targets > 0.99 else f"{need.power_at_targets:.0%}",
            ]
            for need in found
        ],
    )


def _power_figure(effect: AssumedEffect, longest: int, aim: Aim) -> Figure:
    sizes = [longest * (step + 1) // _CURVE_POINTS for step in range(_CURVE_POINTS)]
    conditions = [group.condition for group in effect.groups]
    powers = [power(effect, dict.fromkeys(conditions, n), alpha=aim.alpha) for n in sizes]
    return Figure(
        name=f"power-{effect.name.replace('_', '-')}",
        title=effect.title,
        spec=curve_chart(
            [Curve(x=sizes, values=[powers])],
            x_title="Included in each condition",
            y_title="Power",
            colours={"": HUMAN_COLOUR},
            x_domain=(0, longest),
            y_domain=(0, 1),
            y_guides=[Guide(aim.power)],
            width=270,
            height=130,
        ),
    )
