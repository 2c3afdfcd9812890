"""Exports and imports as the web server asks for them, each in a child process."""

from pathlib import Path

from yoked.config import Config
from yoked.datasets.exporting import Exported, ExportOptions, export_study
from yoked.datasets.importing import Imported, import_dataset, record_import
from yoked.datasets.preview import Preview, preview_tables
from yoked.datasets.reading import read_dataset
from yoked.db.engine import temporary_engine
from yoked.tasks.table.map import TableMap
from yoked.twins.advance import catch_up


def train_twins(config: Config, session_ids: list[int]) -> None:
    with temporary_engine(config) as engine:
        catch_up(engine, session_ids)


def export_file(
    config: Config, slug: str, out: Path, options: ExportOptions, actor: str
) -> Exported:
    with temporary_engine(config) as engine:
        return export_study(engine, slug=slug, out=out, options=options, actor=actor)


def preview_folder(folder: Path) -> Preview:
    return preview_tables(sorted(folder.iterdir()), under=folder)


def check_folder(folder: Path, source: TableMap) -> list[str]:
    """What an import with this map would find. It stores nothing."""
    dataset = read_dataset(sorted(folder.iterdir()), map=source, under=folder)
    task, counts = dataset.task, dataset.versions[1].targets
    groups = ", ".join(f"{name} ({counts[name]:,})" for name in task.conditions())
    phases = ", ".join(f"{phase.name} ({phase.trials:,})" for phase in task.phases())
    return [
        f"People in each condition: {groups}.",
        f"The most trials in each phase: {phases}.",
        *dataset.notes,
    ]


def import_folder(
    config: Config,
    slug: str,
    folder: Path,
    actor: str,
    source: TableMap | None = None,
    task: str | None = None,
) -> Imported:
    """A worker then computes the measures and twins."""
    dataset = read_dataset(sorted(folder.iterdir()), map=source, task=task, under=folder)
    with temporary_engine(config) as engine, engine.begin() as connection:
        import_dataset(connection, slug=slug, dataset=dataset, actor=actor)
        return record_import(connection, slug=slug, dataset=dataset, actor=actor)
