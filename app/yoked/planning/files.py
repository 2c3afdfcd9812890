"""A plan as a folder."""

from collections.abc import Mapping
from pathlib import Path

from yoked.analysis.forecast import Forecast
from yoked.analysis.sample_sizes import Aim, Need, needs
from yoked.datasets.table import FileTable
from yoked.planning.panels import plan_panels
from yoked.reports.folder import write_folder
from yoked.reports.report import report_html


def write_plan(
    folder: Path, *, title: str, forecast: Forecast, targets: Mapping[str, int], aim: Aim
) -> None:
    report = report_html(
        title=f"A plan for {title}",
        panels=plan_panels(forecast, targets=targets, aim=aim),
        notices=["From simulations and published results. No participants' data were used."],
    )
    rows = (vars(need) | vars(aim) for need in needs(forecast, targets=targets, aim=aim))
    table = FileTable.of_rows("power", "One row for each main test.", (Need, Aim), rows)
    write_folder(folder, report=report, tables=[table])
