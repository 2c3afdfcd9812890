"""From a made-up recording with markers, through its epochs and a BIDS export, to `yoked brain`."""

import mne
import numpy as np
import polars as pl
import pytest

from tests.support.datasets import export, table
from tests.support.recordings import eeg_info, epochs_of, save, simulated_dataset
from yoked import api
from yoked.brain.recordings import SIMULATED
from yoked.datasets.importing import import_dataset

RELOADED, BLINKED = 30, 100


def recording_of(epochs, participant):
    """Each trial's epoch lies at its features, amid loud noise. One trial is shown twice."""
    info, data = epochs.info, epochs.get_data()
    rate, trials = int(info["sfreq"]), range(len(data))
    signal = np.random.default_rng(0).normal(0, 100 * data.std(), (data.shape[1], 200 * rate))
    notes = [(RELOADED + 1, 0, f"features/trial={RELOADED}/run=1/{participant}")]
    for trial in trials:
        run = 1 + (trial >= RELOADED)
        second, rest = trial + run, f"/trial={trial}/run={run}/{participant}"
        signal[:, second * rate :][:, : data.shape[2]] = data[trial]
        shown = ((-0.3, "trial"), (0, "features"), (0.4, "response"))
        notes += [(second + after, 0, name + rest) for after, name in shown]
        notes += [(second, 0.1, "BAD_blink")] * (trial == BLINKED)
    raw = mne.io.RawArray(signal, info, first_samp=123)
    return raw.set_annotations(mne.Annotations(*zip(*notes, strict=True)))


@pytest.mark.slow
def test_epochs_cut_at_markers_give_the_maps_of_their_own_trials(engine, yoked_here, tmp_path):
    dataset = simulated_dataset(2, training_repetitions=2, navigation_trials=4)
    with engine.begin() as connection:
        import_dataset(connection, slug="lab", dataset=dataset)
    bids = export(engine, tmp_path / "bids", slug="lab", format="bids", include_simulated=True)
    cut, known, out = (tmp_path / name for name in ("cut", "known", "out"))
    cut.mkdir()
    known.mkdir()
    for session in dataset.sessions:
        who = session.facts.participant
        made = epochs_of(dataset, session, eeg_info(), tmin=0, tmax=0.1)
        recording_of(made, who).save(file := tmp_path / f"{who}_raw.fif")
        raw = mne.io.read_raw(file)
        assert raw.info["description"] == SIMULATED
        epochs = api.epochs_from_markers(raw, "features", tmin=0, tmax=0.1, baseline=None)
        epochs.save(cut / f"{epochs.metadata['participant'].iloc[0]}-epo.fif")
        save(made.drop([BLINKED]), known, who)

    yoked_here("brain", bids, "--epochs", cut, "--out", out, "--twins", "replay")
    coverage = table(out, "recordings").select("phase", "dropped", "repeated").unique()
    assert sorted(coverage.rows()) == [("test", 1, 0), ("training", 0, 0)]
    expected = api.brain(dataset, known, twins=["replay"])
    maps = pl.read_parquet(out / "maps.parquet").partition_by(
        "participant", "phase", "model", "scope", as_dict=True
    )
    assert maps.keys() == expected.maps.rho.keys()
    for key, rows in maps.items():
        own = expected.evoked(*key)
        order = pl.col("channel").cast(pl.String).cast(pl.Enum(own.ch_names))
        found = rows.sort(order, "time_s")["rho"].to_numpy().reshape(own.data.shape)
        np.testing.assert_allclose(found, own.data, atol=2e-4)
