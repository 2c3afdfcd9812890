"""`yoked brain` against mne-rsa and MNE, on simulated recordings, with one thread for each.

The searchlight is one person's training: 36 configurations, 204 gradiometers and 501 times. Yoked
correlates the six model matrices; mne-rsa is given only one.

The cluster test is of 27 people's maps, with 1,000 permutations. It is timed as MNE does it, and
as `yoked brain` does it, which adds the mirrored test but takes paired gradiometers together.

The whole analysis has 54 people with the paper's 1,216 trials, and three twins each. A person's
epochs take half a gigabyte, so each group shares two recordings. That makes most tests significant,
which is the most work for the report. It needs 5 GB in the temporary folder.
"""

import os
import re
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any
from unittest.mock import patch

import mne
import numpy as np
from scipy.spatial.distance import pdist

from benchmarks.figure import Figure, best_seconds
from tests.support.recordings import epochs_of, save, simulated_dataset
from yoked import api
from yoked.brain.chance import mirror, quantiles
from yoked.brain.clusters import Graph, against_zero
from yoked.brain.searchlight import Responses, searchlight
from yoked.brain.sensors import Sensors
from yoked.brain.synthetic import Effect, meg_info, smooth_noise
from yoked.datasets.dataset import RecordedSession
from yoked.tasks.seeds import similarity
from yoked.tasks.seeds.settings import SeedsSettings

TIMES = np.arange(-125, 376) / 250
GROUP = 27
PERMUTATIONS = 1000
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS"), "1")


def run() -> Iterator[Figure]:
    ours, peer = _apart(time_searchlight)
    yield _against("Searchlight for one person, against mne-rsa", ours, peer, 60)
    plain, whole, peer = _apart(time_clusters)
    yield _against("Cluster test of 27 people, against MNE", plain, peer, 10)
    yield _against("The same with the mirrored test, as `yoked brain` runs it", whole, peer, 10)
    with TemporaryDirectory() as folder:
        _apart(record, Path(folder))
        seconds, peak_gb = _apart(analyse, Path(folder))
    yield Figure(
        "The whole analysis of 54 people, with its report",
        f"{peak_gb:.2f} GB, in {seconds:.0f} s",
        "under 2 GB",
        peak_gb < 2,
    )


def _against(what: str, ours: float, peer: float, target: int) -> Figure:
    measured = f"{peer / ours:.0f}× faster ({ours:.2f} s against {peer:.1f} s)"
    return Figure(what, measured, f"{target}×", peer / ours >= target)


def _apart(work: Callable[..., Any], *arguments: Path) -> Any:
    with (
        patch.dict(os.environ, _ONE_THREAD, MNE_LOGGING_LEVEL="error"),
        ProcessPoolExecutor(1, mp_context=get_context("spawn")) as pool,
    ):
        return pool.submit(work, *arguments).result()


def _sensors() -> Sensors:
    return Sensors.of({"simulated": meg_info()}, TIMES, kind="grad", radius_mm=40)


def time_searchlight() -> tuple[float, float]:
    import mne_rsa

    sensors, settings = _sensors(), SeedsSettings()
    geometry = similarity.geometries(settings, "same")["training"]
    means = smooth_noise(sensors.info, 36, len(TIMES), np.random.default_rng(0))
    person = Responses(
        read=means.transpose(1, 2, 0).copy().__getitem__,
        good=np.ones(204, np.bool_),
        present=np.ones(36, np.bool_),
        models=geometry.models,
    )
    evokeds = [mne.EvokedArray(each, sensors.info, TIMES[0]) for each in means]
    model = pdist(similarity.configurations(settings.stimuli, "training"))
    return (
        best_seconds(
            lambda: searchlight([person], geometry.scopes, sensors.neighbourhoods, len(TIMES))
        ),
        best_seconds(
            lambda: mne_rsa.rsa_evokeds(evokeds, model, spatial_radius=0.04, temporal_radius=0),
            repeats=1,
        ),
    )


def time_clusters() -> tuple[float, float, float]:
    sensors = _sensors()
    noise = smooth_noise(sensors.info, GROUP, len(TIMES), np.random.default_rng(0))
    by_site = noise[:, ::2] / np.float32(10)
    by_channel, chances = by_site[:, sensors.site_of], [quantiles(by_site[0])]
    for_mne = np.ascontiguousarray(by_channel.transpose(0, 2, 1), np.float64)
    adjacency, _ = mne.channels.find_ch_adjacency(sensors.info, "grad")
    every_channel = Graph(adjacency, np.ones(204, np.intp))

    def whole() -> None:
        mirrored = mirror(by_site, chances)
        against_zero(by_site, sensors.graph, permutations=PERMUTATIONS, seed=0, mirrored=mirrored)

    def peer() -> None:
        mne.stats.spatio_temporal_cluster_1samp_test(
            for_mne, n_permutations=PERMUTATIONS, adjacency=adjacency
        )

    plain = best_seconds(
        lambda: against_zero(by_channel, every_channel, permutations=PERMUTATIONS, seed=0)
    )
    return plain, best_seconds(whole), best_seconds(peer, repeats=2)


def record(folder: Path) -> None:
    originals = simulated_dataset(2, preset="paper")
    effect = Effect(channel="MEG 2113", start_s=0.2, end_s=0.6)
    for session in originals.sessions:
        epochs = epochs_of(originals, session, meg_info(), effect=effect, tmin=-0.5, tmax=1.5)
        save(epochs, folder, session.facts.participant)


def analyse(folder: Path) -> tuple[float, float]:
    """The seconds that it takes, and the peak memory in GB."""
    originals, sessions = simulated_dataset(2, preset="paper"), []
    (linked := folder / "linked").mkdir()
    for number in range(2 * GROUP):
        own = originals.sessions[number // GROUP * 2 + number % 2]
        (linked / f"s{number}-epo.fif").symlink_to(folder / f"{own.facts.participant}-epo.fif")
        facts = own.facts.model_copy(update={"participant": f"s{number}"})
        sessions.append(RecordedSession(facts=facts, trials=own.trials, answers=own.answers))
    began = perf_counter()
    api.brain(replace(originals, sessions=sessions), linked).write(folder / "results")
    peak_kb = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]
    return perf_counter() - began, int(peak_kb) * 1024 / 1e9
