"""Yoked from Python: load files, analyse them, and get twins back as PyTorch models."""

from pathlib import Path
from typing import TYPE_CHECKING

from yoked.datasets.dataset import Dataset
from yoked.datasets.reading import read_dataset
from yoked.errors import NotFoundError, YokedError
from yoked.reports.analysis import Analysis, analyse
from yoked.reports.figures import FIGURE_FORMATS, find_figure, render_figure
from yoked.twins.derive import first_trials, trials_due

if TYPE_CHECKING:
    import torch

__all__ = ["Analysis", "Dataset", "analyse", "load", "save_figure", "twin_module"]


def load(*paths: str | Path) -> Dataset:
    """Read a Yoked export, or files in a task's own layout, from files, folders or zips."""
    return read_dataset([Path(path) for path in paths])


def twin_module(
    dataset: Dataset,
    participant: str,
    twin: str = "live",
    protocol: str = "as_seen",
    *,
    trials: int | None = None,
) -> "torch.nn.Module":
    """A participant's twin, trained on all their trials or on the first `trials`.

    A twin that learns a phase at a time is given the whole phases among them.
    """
    sessions = {each.facts.participant: each for each in dataset.sessions if each.facts.condition}
    if participant not in sessions:
        raise NotFoundError(f"{participant!r} has no trials here. See the dataset's sessions.")
    session = sessions[participant]
    task = dataset.tasks[session.facts.study_version]
    twins = {(each.name, each.protocol): each for each in task.twins()}
    if not (spec := twins.get((twin, protocol))):
        known = ", ".join(each.key for each in twins.values())
        raise NotFoundError(f"There is no twin {twin}/{protocol}. Choose from: {known}.")
    logged = len(session.data.trials)
    if trials is not None and not 0 <= trials <= logged:
        raise YokedError(f"trials must be from 0 to {logged}, the number that {participant} did.")
    due = trials_due(task, spec, logged if trials is None else trials)
    return task.twin_module(spec, first_trials(session.data, due))


def save_figure(analysis: Analysis, name: str, file: str | Path) -> None:
    """Write one figure as SVG, PNG or PDF, by the file's suffix."""
    path = Path(file)
    for file_format in FIGURE_FORMATS:
        if path.suffix.lower() == f".{file_format}":
            path.write_bytes(render_figure(find_figure(analysis.panels, name).spec, file_format))
            return
    raise YokedError(f"{path.name} must end in one of: {', '.join(FIGURE_FORMATS)}.")
