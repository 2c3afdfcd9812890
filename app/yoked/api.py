"""Yoked from Python: load files, analyse them, and get twins back as PyTorch models."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from yoked.analysis import training
from yoked.brain.epochs import epochs_from_markers
from yoked.datasets.dataset import Dataset
from yoked.datasets.reading import read_dataset
from yoked.errors import NotFoundError, YokedError
from yoked.extras import require_extra
from yoked.lessons import Lessons
from yoked.models.registry import find_model
from yoked.reports import notebook  # noqa: F401  (so that figures and tables display)
from yoked.reports.analysis import Analysis, analyse
from yoked.reports.figures import FIGURE_FORMATS, render_figure
from yoked.reports.models.comparison import ModelComparison
from yoked.reports.models.offline import compare
from yoked.studies.twins import check_twins
from yoked.studies.validation import bind_task, parse_spec
from yoked.tasks import SessionData, Twin
from yoked.tasks.protocol import AnyTask

if TYPE_CHECKING:
    import torch

    from yoked.brain.results import BrainAnalysis

__all__ = [
    "Analysis",
    "Dataset",
    "ModelComparison",
    "analyse",
    "brain",
    "compare",
    "epochs_from_markers",
    "load",
    "save_figure",
    "twin_lessons",
    "twin_module",
    "with_twins",
]


def load(
    *paths: str | Path, map: str | Path | Mapping[str, Any] | None = None, task: str | None = None
) -> Dataset:
    """Read a Yoked export, or files in a task's own layout, from files, folders or zips.

    Any other table of trials needs a `map`: a TOML file, or a dictionary with the same keys.
    """
    source = Path(map) if isinstance(map, str) else map
    return read_dataset([Path(path) for path in paths], map=source, task=task)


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
    task, chosen, session = _find(dataset, participant, twin, protocol)
    logged = len(session.trials)
    if trials is not None and not 0 <= trials <= logged:
        raise YokedError(f"trials must be from 0 to {logged}, the number that {participant} did.")
    due = training.trials_due(task, chosen, logged if trials is None else trials)
    return training.twin_module(task, chosen, session.first(due))


def twin_lessons(
    dataset: Dataset, participant: str, twin: str = "live", protocol: str = "as_seen"
) -> Lessons:
    """The participant's trials as that twin meets them. Its module takes their `inputs`."""
    task, chosen, session = _find(dataset, participant, twin, protocol)
    return training.Setup.of(task, find_model(chosen.model), chosen).lessons(session)


def with_twins(dataset: Dataset, **twins: Mapping[str, Any]) -> Dataset:
    """The dataset with further twins, each given as its table in a study file would be."""
    spec = dataset.versions[max(dataset.versions)]
    changed = parse_spec(spec.model_dump() | {"twins": {**dataset.named_twins, **twins}})
    check_twins(changed, bind_task(changed), unless_in=spec)
    return replace(dataset, latest_twins=changed.twins)


def brain(dataset: Dataset, epochs: str | Path, **options: Any) -> "BrainAnalysis":
    """Searchlight RSA of the `PARTICIPANT-epo.fif` files in a folder, with cluster tests.

    The options are those of `yoked brain`: `permutations`, `twins` (a list of names), `partial`,
    `channels`, `radius_mm`, `exclusions` and `seed`. The result gives its maps as MNE objects.
    """
    require_extra("brain", "mne", "pandas")
    from yoked.brain.analysis import analyse_recordings

    return analyse_recordings(dataset, epochs, **options)


def _find(
    dataset: Dataset, participant: str, name: str, protocol: str
) -> tuple[AnyTask, Twin, SessionData]:
    sessions = {each.facts.participant: each for each in dataset.sessions if each.facts.condition}
    if not (session := sessions.get(participant)):
        raise NotFoundError(f"{participant!r} has no trials here. See the dataset's sessions.")
    twins = {each.key: each for each in dataset.twins}
    if not (twin := twins.get(f"{name}/{protocol}")):
        raise NotFoundError(f"There is no twin {name}/{protocol}. Choose from: {', '.join(twins)}.")
    return dataset.task_of(session), twin, session.data


def save_figure(
    analysis: "Analysis | ModelComparison | BrainAnalysis",
    name: str,
    file: str | Path,
    *,
    width_mm: float | None = None,
) -> None:
    """Write one of its `figures` as SVG, PNG or PDF, by the file's suffix.

    With `width_mm`, the figure is laid out anew for a journal. The file is exactly that wide, and
    its smallest type is at least 7 pt.
    """
    path = Path(file)
    for file_format in FIGURE_FORMATS:
        if path.suffix.lower() == f".{file_format}":
            content = render_figure(analysis.figures[name].spec, file_format, width_mm)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
            return
    raise YokedError(f"{path.name} must end in one of: {', '.join(FIGURE_FORMATS)}.")
