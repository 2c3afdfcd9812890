"""The tables and the report of a sweep of designs. What takes a `Config` can run apart."""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from pydantic import Field

from yoked.config import Config
from yoked.datasets.table import FileTable
from yoked.datasets.writers import write_csv
from yoked.db.engine import temporary_engine
from yoked.reports.folder import write_folder
from yoked.reports.report import report_html
from yoked.studies.store import get_study
from yoked.sweeps.designs.findings import SIZES, Findings, Tried, read_findings
from yoked.sweeps.designs.panels import design_panels
from yoked.sweeps.designs.store import get_design_sweep
from yoked.sweeps.designs.wording import notices_of
from yoked.tasks.columns import Schema
from yoked.tasks.panels import Panel
from yoked.tasks.records import Json

TableName = Literal["designs", "recovery", "predictions"]


class DesignKey(Schema):
    kind: Literal["simulated"] = Field(description="No row is about real people.")
    design: int = Field(description="The design's number in this sweep.")
    settings: str = Field(description="How it differs from the study's design.")


class DesignRow(Schema):
    minutes: float = Field(description="What one person takes, with the pages around the trials.")
    people: int | None = Field(
        description="Included people needed in each condition, so that every model is recovered "
        "90% of the time, with a margin for the simulation's error. Empty if 200 may be too few."
    )
    chance: float = Field(description="The hardest model's recovery, with them or at the targets.")
    hardest: str = Field(description="The model that is recovered least often.")
    finishers: int = Field(description="All who would have to finish, the excluded too.")


class RecoveryRow(Schema):
    people: int = Field(description="Included people in each condition.")
    true_model: str = Field(description="The model that everyone follows.")
    best_model: str = Field(description="A model or baseline that is fitted to them.")
    share: float = Field(description="Of such studies, those in which it comes first.")


class PredictionRow(Schema):
    condition: str = Field(description="The condition or, with factors, the cell.")
    measure: str = Field(description="Named as in the table of participants.")
    model: str = Field(description="The model whose people these are.")
    simulated: int = Field(description="How many of them are included and have the measure.")
    mean: float = Field(description="Their mean.")
    sd: float = Field(description="Their standard deviation.")


def _key(tried: Tried) -> Json:
    return {"kind": "simulated", "design": tried.number, "settings": tried.design.words}


def design_rows(findings: Findings) -> Iterator[Json]:
    for each in findings.standings:
        own = {name: value for name, value in each._asdict().items() if name != "tried"}
        yield _key(each.tried) | {"minutes": each.tried.design.minutes} | own


def design_table(findings: Findings, name: TableName) -> FileTable:
    recovery = (
        _key(tried) | {"people": size, "true_model": true, "best_model": best, "share": share}
        for tried in findings.tried
        for true in tried.scores
        for size in SIZES
        for best, share in tried.winners(true, size).items()
    )
    predictions = (
        _key(tried)
        | {"condition": cell, "measure": measure, "model": model}
        | {"simulated": own.simulated, "mean": own.mean, "sd": own.sd}
        for tried in findings.tried
        for (measure, cell, model), own in tried.expected.items()
    )
    tables: dict[TableName, tuple[str, type[Schema], Iterator[Json]]] = {
        "designs": ("design, best first", DesignRow, design_rows(findings)),
        "recovery": ("design, sample size and pair of models", RecoveryRow, recovery),
        "predictions": ("design, condition, measure and model", PredictionRow, predictions),
    }
    about, columns, rows = tables[name]
    return FileTable.of_rows(name, f"One row for each {about}.", (DesignKey, columns), rows)


def write_findings(folder: Path, findings: Findings) -> None:
    sweep = findings.sweep
    report = report_html(
        title=f"Sweep {sweep.id}: {sweep.version.spec.title}",
        panels=design_panels(findings),
        notices=notices_of(sweep),
    )
    names: list[TableName] = ["designs", "recovery", "predictions"]
    write_folder(folder, report=report, tables=[design_table(findings, each) for each in names])


def stored_panels(config: Config, slug: str, sweep_id: int) -> list[Panel]:
    return design_panels(_read(config, slug, sweep_id))


def write_table(config: Config, slug: str, sweep_id: int, name: TableName, file: Path) -> None:
    write_csv(design_table(_read(config, slug, sweep_id), name).batches(), file)


def _read(config: Config, slug: str, sweep_id: int) -> Findings:
    with temporary_engine(config) as engine, engine.connect() as connection:
        sweep = get_design_sweep(connection, sweep_id, study=get_study(connection, slug))
        return read_findings(connection, sweep)
