"""Each measure over the grid, beside the people's value."""

from collections.abc import Sequence

import numpy as np

from yoked.analysis.grid import level_text
from yoked.analysis.grid_view import View
from yoked.printing import capitalised
from yoked.reports.results import marked_simulated
from yoked.sweeps.outcome import Outcome
from yoked.tasks.charts import HUMAN_COLOUR, MEANS_KEY, Curve, Sample, curve_chart, means_chart
from yoked.tasks.cohorts import measure_limits
from yoked.tasks.limits import Limits
from yoked.tasks.panels import Figure, Panel, Table
from yoked.tasks.records import Json, Scalar

# From light to dark, and nowhere near the people's blue.
_RAMP = ("#E6A700", "#EE8A12", "#D55E00", "#C23B3B", "#A02060", "#701A6B", "#3F1254", "#000000")
_LOG_RATIO = 20
_MOST_TICKS = 8
_MOST_DIVERGED_ROWS = 100


def sweep_panel(outcome: Outcome, view: View, *, suffix: str = "") -> Panel:
    """`suffix` keeps names apart where several views share a page."""
    title = f"Twins at {view.held_in_words}" if view.held else "Twins over the grid"
    if not outcome.trained[:, view.points()].any():
        note = "None of these twins has been trained."
        return Panel(name=f"sweep{suffix}", title=title, note=note)
    figures = [
        _figure(outcome, view, column, suffix)
        for column in range(len(outcome.measures))
        if np.isfinite(outcome.twins[:, view.points(), column]).any()
    ]
    diverged, trained = int(outcome.diverged.sum()), int(outcome.trained.sum())
    thinned = len(view.points()) > len(_RAMP)
    of_a_paper = any(each.from_paper for each in (view.grid.twin, *view.grid.siblings))
    sizes = ", ".join(
        f"{capitalised(name)} {each.sum():,}" for name, each in outcome.groups.items()
    )
    return Panel(
        name=f"sweep{suffix}",
        title=title,
        note=f"Each point is a mean over sessions ({sizes}), with its 95% interval. Of the sweep's "
        f"{trained:,} twins, {diverged:,} diverged and are left out."
        + " A twin is the published network only at the paper's own settings." * of_a_paper
        + (f" Only {len(_RAMP)} lines are drawn; the tables have them all." if thinned else ""),
        figures=list(map(marked_simulated, figures)) if outcome.sweep.simulated else figures,
        tables=[_diverged_table(outcome)] if diverged else [],
    )


def _figure(outcome: Outcome, view: View, column: int, suffix: str) -> Figure:
    name = outcome.measures[column]
    title = outcome.sweep.version.task.headlines()[name]
    levels = view.grid.levels[view.x]
    continuous = len(levels) > 1 and not isinstance(levels[0], str | bool)
    draw = _curves if continuous else _means
    return Figure(
        name=f"{name.replace('_', '-')}{suffix}",
        title=title,
        caption=f"{outcome.about(name)} {'' if continuous else MEANS_KEY}".strip(),
        spec=draw(outcome, view, column, title),
    )


def _lines(view: View) -> dict[str, tuple[Sequence[int], str]]:
    """Each line's label, with its points and colour."""
    points = view.points().tolist()
    if view.lines is None:
        return {"Twins": (points[0], _RAMP[2])}
    count = min(len(points), len(_RAMP))
    rows, shades = (np.linspace(0, n - 1, count).round().astype(int) for n in (len(points), 7))
    colours = _RAMP if count == len(_RAMP) else [_RAMP[shade] for shade in shades]
    title, levels = view.grid.title(view.lines), view.grid.levels[view.lines]
    return {
        f"{title} {level_text(levels[row])}": (points[row], colour)
        for row, colour in zip(rows, colours, strict=True)
    }


def _people_label(outcome: Outcome) -> str:
    return "Simulated people" if outcome.sweep.simulated else "People"


def _palette(outcome: Outcome, view: View) -> dict[str, str]:
    colours = {label: colour for label, (_, colour) in _lines(view).items()}
    return {_people_label(outcome): HUMAN_COLOUR, **colours}


def _facets(outcome: Outcome, column: int) -> dict[str, np.ndarray]:
    """The conditions in which the measure applies."""
    return {
        capitalised(condition): group
        for condition, group in outcome.groups.items()
        if np.isfinite(outcome.twins[group, :, column]).any()
    }


def _limits(outcome: Outcome, column: int) -> Limits:
    return measure_limits(outcome.sweep.version.task, outcome.measures[column])


def _curves(outcome: Outcome, view: View, column: int, y_title: str) -> Json:
    x = [float(level) for level in view.grid.levels[view.x]]
    curves, limits = [], _limits(outcome, column)
    for facet, group in _facets(outcome, column).items():
        if np.isfinite(people := outcome.people[group, column]).any():
            level = np.column_stack([people, people])
            label = _people_label(outcome)
            curves.append(
                Curve(x=[x[0], x[-1]], values=level, series=label, facet=facet, limits=limits)
            )
        twins = outcome.twins[group, :, column]
        curves += [
            Curve(x=x, values=twins[:, points], series=label, facet=facet, limits=limits)
            for label, (points, _) in _lines(view).items()
        ]
    logarithmic = x[0] > 0 and x[-1] >= _LOG_RATIO * x[0]
    decades = [10.0**power for power in range(-12, 4) if x[0] <= 10.0**power <= x[-1]]
    return curve_chart(
        curves,
        x_title=view.grid.title(view.x) + (f" (at {view.held_in_words})" if view.held else ""),
        y_title=y_title,
        colours=_palette(outcome, view),
        x_domain=(x[0], x[-1]),
        x_log=logarithmic,
        x_ticks=(decades if len(decades) > 1 else x[:_MOST_TICKS]) if logarithmic else (),
        points=True,
        width=320 if len(outcome.groups) > 2 else 220,
        height=190,
    )


def _means(outcome: Outcome, view: View, column: int, y_title: str) -> Json:
    samples, limits = [], _limits(outcome, column)
    for facet, group in _facets(outcome, column).items():
        if np.isfinite(people := outcome.people[group, column]).any():
            label = _people_label(outcome)
            samples.append(
                Sample(values=people, group="People", series=label, facet=facet, limits=limits)
            )
        for label, (points, _) in _lines(view).items():
            for point, level in zip(points, view.grid.levels[view.x], strict=True):
                name = level_text(level) if view.grid.varied else "Twins"
                values = outcome.twins[group, point, column]
                samples.append(
                    Sample(values=values, group=name, series=label, facet=facet, limits=limits)
                )
    return means_chart(samples, y_title=y_title, colours=_palette(outcome, view))


def _diverged_table(outcome: Outcome) -> Table:
    grid = outcome.sweep.grid
    diverged, trained = outcome.diverged.sum(axis=0), outcome.trained.sum(axis=0)
    places = np.flatnonzero(diverged)
    rows: list[list[Scalar]] = [
        [
            *(level_text(grid.points[place][name]) for name in grid.varied),
            int(diverged[place]),
            int(trained[place]),
        ]
        for place in places[:_MOST_DIVERGED_ROWS]
    ]
    more = f" (the first {len(rows)} of {len(places):,} points)" if len(places) > len(rows) else ""
    return Table(
        name="diverged",
        title=f"Where twins diverged{more}",
        header=[*map(grid.title, grid.varied), "Diverged", "Of"],
        rows=rows,
        folded=True,
    )
