"""A sweep's panels and files. Those that take a `Config` can run in another process."""

from collections.abc import Mapping
from itertools import islice
from pathlib import Path

from yoked.analysis.grid import level_text
from yoked.analysis.grid_view import choose_view
from yoked.config import Config
from yoked.datasets.writers import write_csv
from yoked.db.engine import temporary_engine
from yoked.reports.report import report_html
from yoked.sweeps.figures import sweep_panel
from yoked.sweeps.outcome import Outcome, read_outcome
from yoked.sweeps.store import Sweep
from yoked.sweeps.tables import TableName, sweep_tables
from yoked.sweeps.wording import sample_in_words, sample_notices
from yoked.tasks.panels import Panel

_MOST_VIEWS_IN_REPORT = 4


def stored_panel(config: Config, sweep_id: int, choices: Mapping[str, str]) -> Panel:
    outcome = _read(config, sweep_id)
    return sweep_panel(outcome, choose_view(outcome.sweep.grid, choices))


def write_table(config: Config, sweep_id: int, name: TableName, file: Path) -> None:
    write_csv(sweep_tables(_read(config, sweep_id))[name].batches(), file)


def sweep_report(outcome: Outcome) -> str:
    sweep = outcome.sweep
    views = choose_view(sweep.grid, {}).parallel_views()
    panels = [
        sweep_panel(outcome, view, suffix=f"-{number}")
        for number, view in enumerate(islice(views, _MOST_VIEWS_IN_REPORT), start=1)
    ]
    notices = [grid_in_words(sweep), *sample_notices(sweep)]
    if sweep.simulated:
        notices.append("These participants are simulated. Nothing here is about people.")
    if next(views, None):
        notices.append(
            "Not every plane of the grid is drawn. The tables and the dashboard have all."
        )
    title = f"Sweep {sweep.id}: {sweep.version.spec.title}"
    return report_html(title=title, panels=panels, notices=notices)


def grid_in_words(sweep: Sweep) -> str:
    grid = sweep.grid
    settings = "; ".join(
        f"{grid.title(name).lower()} {', '.join(map(level_text, levels))}"
        for name, levels in grid.levels.items()
    )
    return f"From the twin {grid.twin.key}, on {sample_in_words(sweep)}: {settings}."


def _read(config: Config, sweep_id: int) -> Outcome:
    with temporary_engine(config) as engine:
        return read_outcome(engine, sweep_id)
