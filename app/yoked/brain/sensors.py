"""The channels of a study's recordings: where they are, and which are near one another."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import mne
import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import QhullError
from scipy.spatial.distance import cdist

from yoked.brain.clusters import Graph
from yoked.brain.searchlight import FEWEST_CHANNELS
from yoked.errors import YokedError
from yoked.printing import brief_fields

KINDS = {"grad": "gradiometers", "mag": "magnetometers", "eeg": "EEG channels"}
"""In order of preference. MNE counts axial gradiometers as `mag`."""


@dataclass(frozen=True, kw_only=True)
class Sensors:
    """Channels that touch and share a neighbourhood, as paired gradiometers do, are one site.

    They would have the same values, so each site is computed and stored once.
    """

    info: mne.Info
    """It holds nothing about any person."""
    kind: str
    times: NDArray[np.float64]
    radius_mm: float
    site_of: NDArray[np.intp]
    """For each channel."""
    neighbourhoods: list[NDArray[np.intp]]
    """For each site, the channels within the radius."""
    graph: Graph

    __repr__ = brief_fields

    @classmethod
    def of(
        cls, infos: Mapping[str, mne.Info], times: Any, *, kind: str | None, radius_mm: float
    ) -> Self:
        """From each file's channels, by the file's name."""
        kind = _kind(infos, kind)
        info = _all_channels(infos, kind)
        near = cdist(positions(info), positions(info)) < radius_mm / 1000
        _require_neighbours(info, near, radius_mm)
        touching = _adjacency(info, kind)
        alike = np.unique(near, axis=0, return_inverse=True)[1]
        count, site_of = connected_components(csr_array(touching & (alike[:, None] == alike)))
        members = site_of == np.arange(count)[:, None]
        return cls(
            info=info,
            kind=kind,
            times=times,
            radius_mm=radius_mm,
            site_of=site_of.astype(np.intp),
            neighbourhoods=[np.flatnonzero(row) for row in near[members.argmax(axis=1)]],
            graph=Graph(csr_array(members @ touching @ members.T), members.sum(axis=1)),
        )

    @property
    def names(self) -> list[str]:
        return list(self.info.ch_names)

    def evoked(self, values: NDArray[Any], comment: str, people: int = 1) -> mne.EvokedArray:
        """From values shaped (sites, times)."""
        return mne.EvokedArray(
            values[self.site_of], self.info, self.times[0], comment, people, verbose="error"
        )


def positions(info: mne.Info) -> NDArray[np.float64]:
    return np.array([channel["loc"][:3] for channel in info["chs"]])


def channels_of(info: mne.Info, kind: str) -> dict[str, Any]:
    both = zip(info["chs"], info.get_channel_types(), strict=True)
    return {channel["ch_name"]: channel for channel, own in both if own == kind}


def _kind(infos: Mapping[str, mne.Info], chosen: str | None) -> str:
    if chosen and chosen not in KINDS:
        raise YokedError(f"The channels must be one of {', '.join(KINDS)}, not {chosen!r}.")
    wanted = [chosen] if chosen else list(KINDS)
    # By any file, so that one without gradiometers does not change everyone's analysis unnoticed.
    found = (kind for kind in wanted if any(channels_of(info, kind) for info in infos.values()))
    if not (kind := next(found, None)):
        raise YokedError(
            f"The epochs have no {' or '.join(KINDS[each] for each in wanted)}. Their channels "
            f"are: {', '.join(next(iter(infos.values())).get_channel_types(unique=True))}."
        )
    return kind


def _all_channels(infos: Mapping[str, mne.Info], kind: str) -> mne.Info:
    """Those of any file, each at its mean position, since caps may have been digitised."""
    files = {file: channels_of(info, kind) for file, info in infos.items()}
    fullest = max(files, key=lambda file: len(files[file]))
    found: dict[str, list[Any]] = {name: [] for name in files[fullest]}
    for file, own in files.items():
        if (shared := len(own.keys() & files[fullest].keys())) <= len(files[fullest]) / 2:
            raise YokedError(
                f"{file} has {shared} of the {len(files[fullest])} {KINDS[kind]} in {fullest}. "
                "All recordings must have the same kind of channels, under the same names."
            )
        for name, channel in own.items():
            placed = np.isfinite(channel["loc"][:3]).all() and channel["loc"][:3].any()
            found.setdefault(name, []).extend([channel] if placed else [])
    if unplaced := [name for name, channels in found.items() if not channels]:
        raise YokedError(
            f"These channels have no position: {', '.join(unplaced)}. Give them one with "
            "epochs.set_montage, or another type with epochs.set_channel_types, and save again."
        )
    info = mne.create_info(list(found), infos[fullest]["sfreq"], kind)
    for new, channels in zip(info["chs"], found.values(), strict=True):
        new.update({key: channels[0][key] for key in ("coil_type", "coord_frame", "unit")})
        new["loc"][:] = channels[0]["loc"]
        new["loc"][:3] = np.mean([channel["loc"][:3] for channel in channels], axis=0)
    if kind != "eeg":
        info["dev_head_t"] = mne.transforms.Transform("meg", "head")
    return info


def _require_neighbours(info: mne.Info, near: NDArray[np.bool_], radius_mm: float) -> None:
    if (near.sum(axis=1) >= FEWEST_CHANNELS).mean() < 0.5:
        reach = np.sort(cdist(positions(info), positions(info)))[:, :FEWEST_CHANNELS].max()
        raise YokedError(
            f"Most channels have fewer than {FEWEST_CHANNELS} within {radius_mm:g} mm, counting "
            "themselves, which is too few for a correlation. A radius of "
            f"{int(reach * 1000) + 1} mm (--radius-mm) gives them all enough."
        )


def _adjacency(info: mne.Info, kind: str) -> NDArray[np.bool_]:
    """MNE's: the template of a known MEG system, and otherwise a triangulation."""
    try:
        matrix, names = mne.channels.find_ch_adjacency(info, kind)
    except (ValueError, RuntimeError, QhullError) as error:
        raise YokedError(f"MNE cannot tell which channels are adjacent: {error}") from error
    if list(names) == info.ch_names:
        return np.asarray(matrix.toarray() != 0)
    places = {_template_name(name): place for place, name in enumerate(names)}
    if strangers := [name for name in info.ch_names if _template_name(name) not in places]:
        raise YokedError(
            f"MNE's template for this MEG system has no channel {strangers[0]}. "
            f"Keep the system's own names, such as {names[0]}."
        )
    order = [places[_template_name(name)] for name in info.ch_names]
    return np.asarray(matrix.toarray()[np.ix_(order, order)] != 0)


def _template_name(name: str) -> str:
    """Without Neuromag's space, or the serial number that CTF adds."""
    return re.sub(r" |-\d+$", "", name)
