"""Reads people's epochs, and keeps their mean for each configuration in a temporary file."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import mne
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from yoked.brain.sensors import Sensors, channels_of
from yoked.errors import NotFoundError, YokedError

SUFFIX = "-epo.fif"
SIMULATED = "Simulated by Yoked"
"""The description in a recording that no brain made."""

_SUFFIXES = (SUFFIX, f"{SUFFIX}.gz", "_epo.fif", "_epo.fif.gz")
_EPOCHS_AT_ONCE = 16


def find_recordings(folder: Path) -> dict[str, Path]:
    """By participant."""
    if not folder.is_dir():
        raise NotFoundError(f"{folder} is not a folder. Name the one with the {SUFFIX} files.")
    found: dict[str, Path] = {}
    for file in sorted(folder.iterdir()):
        for suffix in _SUFFIXES:
            if file.name.endswith(suffix) and not file.name.startswith("."):
                who = file.name.removesuffix(suffix)
                if found.setdefault(who, file) != file:
                    raise YokedError(f"Both {found[who]} and {file.name} are of {who}. Keep one.")
    return found


@contextmanager
def _reading(file: Path) -> Iterator[None]:
    try:
        yield
    # MNE has no error of its own for a damaged file, and raises whatever it happens to meet.
    except Exception as error:
        raise YokedError(
            f"{file.name} could not be read as epochs ({error}). Save it again with epochs.save."
        ) from error


class Recording:
    """One person's epochs, which stay on the disk."""

    def __init__(self, file: Path, participant: str, trials: int) -> None:
        with _reading(file):
            self._epochs = mne.read_epochs(file, preload=False)
        self.file, self.info, self.times = file, self._epochs.info, self._epochs.times
        self.simulated = self.info["description"] == SIMULATED
        self.trials = _trials_of(self._epochs.metadata, file.name, participant, trials)
        """For each epoch, its `trial_index`, or -1 if it has none."""

    def means(self, sensors: Sensors, configurations: NDArray[np.intp], count: int) -> Any:
        """Shaped (channels, times, configurations), given each epoch's configuration or -1.

        Absent channels, and configurations without an epoch, are NaN.
        """
        own = channels_of(self.info, sensors.kind)
        places = [place for place, name in enumerate(sensors.names) if name in own]
        picks = [self.info.ch_names.index(sensors.names[place]) for place in places]
        means = np.full((count, len(sensors.names), len(self.times)), np.nan, np.float32)
        for configuration in np.unique(configurations[configurations >= 0]):
            epochs = np.flatnonzero(configurations == configuration)
            pieces = np.split(epochs, range(_EPOCHS_AT_ONCE, len(epochs), _EPOCHS_AT_ONCE))
            with _reading(self.file):
                total: Any = sum(self._epochs.get_data(item=each).sum(axis=0) for each in pieces)
            means[configuration, places] = total[picks] / len(epochs)
        return means.transpose(1, 2, 0)


def _trials_of(metadata: Any, file: str, participant: str, trials: int) -> NDArray[np.intp]:
    if metadata is None or "trial_index" not in metadata:
        raise YokedError(
            f"The metadata of {file} have no trial_index. Give each epoch its trial's place in "
            "the session, from 0, as in the export's trials table."
        )
    named = metadata["participant"].dropna().astype(str) if "participant" in metadata else []
    if others := sorted(set(named) - {participant}):
        raise YokedError(
            f"The metadata of {file} say that its participant is {others[0]}. "
            "Name each file after the participant whose epochs it holds."
        )
    given = metadata["trial_index"]
    indices = pd.to_numeric(given, errors="coerce").to_numpy(float, na_value=np.nan)
    if (wrong := given.notna().to_numpy() & ~np.isin(indices, np.arange(trials))).any():
        raise YokedError(
            f"{file} has an epoch whose trial_index is {given[wrong].iloc[0]}, but the trials of "
            f"{participant} run from 0 to {trials - 1}."
        )
    known = indices[~np.isnan(indices)]
    if not len(known):
        raise YokedError(f"No epoch in {file} has a trial_index. Give each its trial's.")
    if (np.unique(known, return_counts=True)[1] > 1).mean() > 0.5:
        raise YokedError(
            f"Most trials in {file} have several epochs. Keep those of one display only."
        )
    return np.asarray(np.nan_to_num(indices, nan=-1), np.intp)


def require_same_times(recordings: Mapping[str, Recording]) -> None:
    def span(each: Recording) -> str:
        return f"{each.times[0]:g} to {each.times[-1]:g} s at {each.info['sfreq']:g} Hz"

    first, *others = recordings.values()
    for each in others:
        if each.times.shape != first.times.shape or abs(each.times - first.times).max() > 1e-6:
            raise YokedError(
                f"The epochs of {each.file.name} run from {span(each)}, but those of "
                f"{first.file.name} from {span(first)}. Crop and resample them all alike."
            )


@dataclass(frozen=True)
class StoredMeans:
    """A study's means take gigabytes, and a searchlight needs only a few channels at a time."""

    file: IO[bytes]
    start: int
    shape: tuple[int, ...]
    """Of one channel."""

    @classmethod
    def add(cls, file: IO[bytes], means: NDArray[np.float32]) -> "StoredMeans":
        start = file.seek(0, 2)
        try:
            file.write(means.tobytes())
            file.flush()
        except OSError as error:
            raise YokedError(
                f"The mean responses could not be stored: {error.strerror}. They need room in the "
                "temporary folder, which TMPDIR names."
            ) from error
        return cls(file, start, means.shape[1:])

    def read(self, channels: NDArray[np.intp]) -> NDArray[np.float32]:
        size, parts = 4 * int(np.prod(self.shape)), []
        for channel in channels.tolist():
            self.file.seek(self.start + channel * size)
            parts.append(self.file.read(size))
        return np.frombuffer(b"".join(parts), np.float32).reshape(-1, *self.shape)
