"""Simulated sessions of the seed task, with simulated epochs."""

from pathlib import Path
from typing import Any

import mne

from yoked.analysis.players import finisher
from yoked.brain.synthetic import simulate_epochs
from yoked.datasets.columns import Participation
from yoked.datasets.dataset import Dataset, RecordedSession
from yoked.studies.validation import bind_task, parse_spec
from yoked.tasks.factors import cells_of


def simulated_dataset(people_a_group: int, factors: Any = None, **settings: Any) -> Dataset:
    """Nobody is excluded. People are called p0, p1, …, a group after another."""
    study = {"slug": "lab", "title": "In the lab", "task": "seeds", "factors": factors or {}}
    spec = parse_spec(study | {"settings": {"chance_threshold": 0, **settings}})
    sessions: list[RecordedSession] = []
    for cell in cells_of(bind_task(spec)).values():
        for _ in range(people_a_group):
            data = finisher(cell.task, cell.condition, len(sessions), quickly=False)
            facts = Participation(
                participant=f"p{len(sessions)}",
                kind="simulated",
                status="finished",
                condition=cell.condition,
                seed=data.seed,
            )
            sessions.append(
                RecordedSession(facts=facts, trials=data.trials, answers=data.answers, arm=cell.arm)
            )
    return Dataset(versions={1: spec}, sessions=sessions)


def epochs_of(
    dataset: Dataset, session: RecordedSession, info: mne.Info, **options: Any
) -> mne.EpochsArray:
    return simulate_epochs(dataset.task_of(session), session.data, info, **options)


def save(epochs: mne.BaseEpochs, folder: Path, participant: str) -> None:
    epochs.save(folder / f"{participant}-epo.fif", overwrite=True, verbose="error")


def eeg_info() -> mne.Info:
    cap = mne.channels.make_standard_montage("biosemi64")
    return mne.create_info(cap.ch_names, 20, "eeg").set_montage(cap)
