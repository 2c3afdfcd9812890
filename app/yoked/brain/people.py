"""Who is analysed, and each one's mean responses and models."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import numpy as np
from pydantic import Field

from yoked.analysis.failures import gist
from yoked.analysis.training import train
from yoked.brain.recordings import SUFFIX, Recording, StoredMeans, find_recordings
from yoked.brain.searchlight import Responses
from yoked.brain.sensors import Sensors
from yoked.datasets.dataset import Dataset, RecordedSession
from yoked.errors import NotFoundError, YokedError
from yoked.reports.analysis import assessed
from yoked.tasks.columns import Schema
from yoked.tasks.geometry import Geometry
from yoked.tasks.twins import AS_SEEN, Twin


class Coverage(Schema):
    participant: str = Field(description="As in the export.")
    condition: str = Field(description="The person's group.")
    phase: str = Field(description="The part of the session whose epochs were averaged.")
    trials: int = Field(description="The person's trials in that phase.")
    epochs: int = Field(description="The epochs that were averaged.")
    dropped: int = Field(description="Trials that have no epoch.")
    repeated: int = Field(description="Trials that have several epochs. All of them were used.")
    empty_configurations: str | None = Field(
        description="Those with no epoch, parted by semicolons. Their pairs were left out."
    )
    bad_channels: str | None = Field(
        description="Those that are marked bad, absent, flat or not finite, parted by semicolons. "
        "They were left out of every neighbourhood."
    )


@dataclass(frozen=True, kw_only=True)
class Roster:
    sessions: Mapping[str, RecordedSession]
    recordings: Mapping[str, Recording]
    left_out: Mapping[str, str]
    """Why, by participant."""


def roster_of(dataset: Dataset, folder: Path, *, exclusions: bool) -> Roster:
    files = find_recordings(folder)
    known = {session.facts.participant: session for session in dataset.sessions}
    if not files.keys() & known.keys():
        example = f", such as {next(iter(known))}{SUFFIX}" if known else ""
        raise NotFoundError(
            f"No file in {folder} is named after a participant of these data. "
            f"Call each person's epochs PARTICIPANT{SUFFIX}{example}."
        )
    sessions = {}
    left_out = dict.fromkeys(sorted(files.keys() - known.keys()), "not among these sessions")
    for who, session in known.items():
        person = assessed(dataset, session) if who in files else None
        if not person:
            left_out[who] = "no recording"
        elif reason := person.obstacle or (person.exclusion if exclusions else None):
            left_out[who] = reason.replace("_", " ")
        else:
            sessions[who] = session
    if not sessions:
        reasons = "; ".join(f"{who}: {left_out[who]}" for who in files)
        raise YokedError(
            f"Everyone with a recording is left out ({reasons}). "
            "--no-exclusions keeps those who finished."
        )
    recordings = {who: Recording(files[who], who, own.trial_count) for who, own in sessions.items()}
    return Roster(sessions=sessions, recordings=recordings, left_out=left_out)


def twins_by_model(
    dataset: Dataset, names: Sequence[str] | None, *, partial: bool
) -> dict[str, Twin]:
    """By their `model` in the tables."""
    twins = [twin for twin in dataset.twins if not twin.fitted]
    known = dict.fromkeys(twin.name for twin in twins)
    if strangers := [name for name in names or () if name not in known]:
        raise NotFoundError(f"There is no twin {strangers[0]!r}. Choose from: {', '.join(known)}.")
    return {
        f"twin_{twin.name}{f'_{twin.protocol}' * (twin.protocol != AS_SEEN)}"
        + "_partial" * partial: twin
        for twin in twins
        if names is None or twin.name in names
    }


@dataclass(frozen=True, kw_only=True)
class Averaged:
    """One person, ready for the searchlight."""

    participant: str
    cell: str
    geometries: Mapping[str, Geometry]
    responses: Mapping[str, Responses]
    coverage: Sequence[Coverage]
    notices: Sequence[str]


def average(
    dataset: Dataset,
    session: RecordedSession,
    recording: Recording,
    sensors: Sensors,
    twins: Mapping[str, Twin],
    *,
    partial: bool,
    store: IO[bytes],
) -> Averaged:
    task, data = dataset.task_of(session), session.data
    records = {model: train(task, twin, data) for model, twin in twins.items()}
    notices = [
        f"The twin {twins[model].name} of {data.participant} is left out. "
        + (f"It failed: {gist(record.error)}" if record.error else "It diverged.")
        for model, record in records.items()
        if not record.is_sound
    ]
    if nameless := (recording.trials < 0).sum():
        notices.append(f"Epochs in {recording.file.name} with no trial_index, unused: {nameless}.")
    geometries, responses, coverage = task.geometries(data.condition), {}, []
    for phase, geometry in geometries.items():
        shown = geometry.shown(session.trials)
        of_epochs = np.where(recording.trials < 0, -1, shown[recording.trials])
        present = np.isin(np.arange(len(geometry.configurations)), of_epochs)
        means = recording.means(sensors, of_epochs, len(present))
        good = ~np.isin(sensors.names, recording.info["bads"])
        if present.any():
            ranges = np.ptp(means[..., present], axis=(1, 2))
            good &= np.isfinite(ranges) & (ranges > 0)
            own = {model: geometry.of_twin(record.summary) for model, record in records.items()}
            responses[phase] = Responses(
                read=StoredMeans.add(store, means).read,
                good=good,
                present=present,
                models={**geometry.models, **own},
                partial=own.keys() if partial else (),
            )
        epochs = np.bincount(recording.trials[of_epochs >= 0], minlength=len(shown))[shown >= 0]
        coverage.append(
            Coverage(
                participant=data.participant,
                condition=data.cell,
                phase=phase,
                trials=len(epochs),
                epochs=int(epochs.sum()),
                dropped=int((epochs == 0).sum()),
                repeated=int((epochs > 1).sum()),
                empty_configurations="; ".join(np.array(geometry.configurations)[~present]) or None,
                bad_channels="; ".join(np.array(sensors.names)[~good]) or None,
            )
        )
    return Averaged(
        participant=data.participant,
        cell=data.cell,
        geometries=geometries,
        responses=responses,
        coverage=coverage,
        notices=notices,
    )
