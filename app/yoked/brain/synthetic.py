"""Made-up epochs with a known effect, for trying the analysis and for checking it."""

from dataclasses import dataclass

import mne
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.distance import cdist

from yoked.brain.recordings import SIMULATED
from yoked.brain.sensors import positions
from yoked.tasks.geometry import Distances, Geometry
from yoked.tasks.protocol import AnyTask
from yoked.tasks.records import SessionData

_NOISE_WIDTH_M = 0.025
_NOISE_WIDTH_S = 0.015
_TYPICAL_SIZE = 1e-12


@dataclass(frozen=True, kw_only=True)
class Effect:
    """Responses that are more alike for configurations that are nearer in a model."""

    channel: str
    radius_mm: float = 50
    start_s: float
    end_s: float
    size: float = 0.5
    """Against the noise of one epoch."""
    model: str | None = None
    """By default, the task's first."""
    phase: str | None = None
    """By default, all."""


def meg_info(sfreq: float = 250) -> mne.Info:
    """The 204 gradiometers of a Neuromag system."""
    whole = mne.channels.read_meg_canonical_info("neuromag", verbose="error")
    real = mne.pick_info(whole, mne.pick_types(whole, meg="grad"))
    info = mne.create_info(real.ch_names, sfreq, "grad")
    info["dev_head_t"] = real["dev_head_t"]
    for channel, known in zip(info["chs"], real["chs"], strict=True):
        channel.update({key: known[key] for key in ("loc", "coil_type")})
    return info


def smooth_noise(
    info: mne.Info, count: int, times: int, random: np.random.Generator
) -> NDArray[np.float32]:
    """Shaped (count, channels, times), of unit variance, and correlated in space and in time."""
    near = np.exp(-0.5 * np.square(cdist(positions(info), positions(info)) / _NOISE_WIDTH_M))
    # Paired gradiometers share a position, but not their noise.
    near += np.eye(len(near))
    soon = gaussian_filter1d(np.eye(times), _NOISE_WIDTH_S * info["sfreq"])
    across, along = (m / np.linalg.norm(m, axis=1, keepdims=True) for m in (near, soon))
    white = random.standard_normal((count, len(near), times), np.float32)
    return np.asarray(across.astype(np.float32) @ white @ along.T.astype(np.float32))


def simulate_epochs(
    task: AnyTask,
    session: SessionData,
    info: mne.Info,
    *,
    effect: Effect | None = None,
    tmin: float = -0.2,
    tmax: float = 0.8,
) -> mne.EpochsArray:
    """An epoch for each of the session's trials. The same session gives the same noise."""
    random, info = np.random.default_rng([session.seed, 5]), info.copy()
    times = np.arange(round(tmin * info["sfreq"]), round(tmax * info["sfreq"]) + 1) / info["sfreq"]
    data = smooth_noise(info, len(session.trials), len(times), random)
    for phase, geometry in task.geometries(session.condition).items():
        if effect and effect.phase in (None, phase):
            centre = positions(info)[info.ch_names.index(effect.channel)]
            near = np.linalg.norm(positions(info) - centre, axis=1) < effect.radius_mm / 1000
            during = (times >= effect.start_s) & (times <= effect.end_s)
            model = geometry.models[effect.model or next(iter(geometry.models))]
            patterns = effect.size * near * patterns_of(geometry, model, len(near), random)
            for epoch, shown in zip(data, geometry.shown(session.trials), strict=True):
                epoch[:, during] += patterns[shown, :, None] * (shown >= 0)
    info["description"] = SIMULATED
    metadata = pd.DataFrame({"trial_index": np.arange(len(data))})
    return mne.EpochsArray(
        data * _TYPICAL_SIZE, info, tmin=times[0], metadata=metadata, verbose="error"
    )


def patterns_of(
    geometry: Geometry, model: Distances, channels: int, random: np.random.Generator
) -> NDArray[np.float64]:
    """Shaped (configurations, channels), with correlations that fall with the model's distance."""
    count = len(geometry.configurations)
    distances = np.where(np.eye(count), 0, np.inf)
    for scope, (first, second) in geometry.scopes.items():
        distances[first, second] = distances[second, first] = model[scope]
    likeness = np.exp(-0.5 * np.square(distances / distances[np.isfinite(distances)].mean()))
    variances, axes = np.linalg.eigh(likeness)
    mixing = axes * np.sqrt(np.maximum(variances, 0))
    return np.asarray(mixing @ random.standard_normal((count, channels)))
