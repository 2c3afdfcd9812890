import subprocess
import sys
from dataclasses import replace

import mne
import numpy as np
import polars as pl
import pytest
from scipy.stats import spearmanr

from tests.support.datasets import export, table
from tests.support.recordings import eeg_info, epochs_of, save, simulated_dataset
from yoked import api
from yoked.brain.sensors import positions
from yoked.brain.synthetic import Effect, meg_info
from yoked.datasets.importing import import_dataset
from yoked.errors import YokedError
from yoked.studies.validation import parse_spec

SHORT = {"training_repetitions": 2, "navigation_trials": 4}
BRIEF = {"tmin": 0, "tmax": 0.1}


@pytest.fixture(scope="module")
def small():
    return simulated_dataset(2, **SHORT)


@pytest.fixture(scope="module")
def made(small):
    info = eeg_info()
    return {
        each.facts.participant: epochs_of(small, each, info, **BRIEF) for each in small.sessions
    }


@pytest.fixture
def recorded(made, tmp_path):
    """Saves the epochs of p0 and p1, after a change to those of p0."""

    def record(change=lambda epochs: epochs):
        with mne.use_log_level("error"):
            save(change(made["p0"].copy()), tmp_path, "p0")
        save(made["p1"], tmp_path, "p1")
        return tmp_path

    return record


def with_metadata(**columns):
    def change(epochs):
        epochs.metadata = epochs.metadata.assign(**columns)
        return epochs

    return change


@pytest.mark.slow
def test_a_planted_effect_is_found_at_its_place_and_time(tmp_path):
    dataset, info = simulated_dataset(7, **SHORT), meg_info(20)
    effect = Effect(channel="MEG 2113", start_s=0.2, end_s=0.3, size=1.2, phase="test")
    for session in dataset.sessions:
        own = effect if session.facts.condition == "same" else None
        epochs = epochs_of(dataset, session, info, effect=own, tmin=-0.1, tmax=0.5)
        save(epochs, tmp_path, session.facts.participant)
    result = api.brain(dataset, tmp_path, twins=[], permutations=200)
    clusters = result.tables["clusters"].filter(model="stimulus", scope="across")
    found = clusters.filter(pl.col("mass").abs() > clusters["mass"].max() / 4)
    assert found["p"].max() < 0.05
    assert found.select("condition", "phase", "sign").rows() == [
        (condition, phase, 1)
        for phase in ("test", "test - training")
        for condition in ("same", "same - different")
    ]
    assert found["start_s"].is_between(0.15, 0.2).all()
    assert found["end_s"].is_between(0.3, 0.35).all()

    away = np.linalg.norm(
        positions(info) - positions(info)[info.ch_names.index("MEG 2113")], axis=1
    )
    test = result.test("same", "test", "stimulus", "across")
    assert isinstance(test.t, mne.Evoked)
    assert test.mask()[away < 0.05][:, test.t.time_as_index(0.25, use_rounding=True)].all()
    assert np.mean(away[np.nonzero(test.mask())[0]] < 0.09) > 0.9
    mean = result.grand_average("same", "test", "stimulus", "across")
    channel, time = np.unravel_index(mean.data.argmax(), mean.data.shape)
    assert (away[channel] < 0.05, mean.nave) == (True, 7)
    lower, upper = (e.data[channel, time] for e in result.noise_ceiling("same", "test", "across"))
    assert 0.2 < lower < upper
    assert mean.data.max() < upper
    row = found.row(0, named=True)
    assert (row["cluster"], row["p"]) == (1, test.p[0])
    assert row["rho"] == pytest.approx(mean.data[test.labels == 0].mean(), abs=1e-5)
    assert row["channels"].split("; ") == [*np.array(info.ch_names)[(test.labels == 0).any(axis=1)]]
    api.save_figure(result, "same_test_stimulus_across", tmp_path / "figure.svg")
    assert all(words in (tmp_path / "figure.svg").read_text() for words in ("Simulated", "<image"))


def test_the_command_agrees_with_the_exports_matrices(small, made, engine, yoked_here, tmp_path):
    with engine.begin() as connection:
        import_dataset(connection, slug="lab", dataset=small)
    folder, out = (
        export(engine, tmp_path / "export", slug="lab", include_simulated=True),
        tmp_path / "out",
    )
    trials = table(folder, "trials").filter(participant="p2", phase="test_1")
    point = pl.when(domain="conceptual").then(pl.concat_list("water", "sun"))
    trials = trials.with_columns(point=point.otherwise(pl.concat_list("x", "y")))
    empty = trials.filter(domain="spatial", point=pl.lit([40, 26]))["trial_index"].to_list()
    lost = [*empty, 0, trials.filter(domain="conceptual")["trial_index"][0]]
    kept = np.random.default_rng(0).permutation(np.delete(np.arange(len(made["p2"])), lost))
    epochs = made["p2"][kept].drop_channels(["T7"])
    epochs.info["bads"] = ["Cz"]
    epochs.apply_function(lambda values: 0 * values, picks=["O1"])
    for who, own in (made | {"p2": epochs, "stranger": epochs}).items():
        save(own, tmp_path, who)

    said = yoked_here("brain", folder, "--epochs", tmp_path, "--out", out, "--twins", "replay")
    for words in ("simulated", "4 of 736 trials", "Bad channels", "stranger", "can hardly reach"):
        assert words in said.stderr
        assert words in (out / "report.html").read_text()
    coverage = table(out, "recordings").filter(participant="p2")
    assert coverage.select("dropped", "empty_configurations", "bad_channels").rows() == [
        (1, None, "T7; O1; Cz"),
        (3, "spatial (40, 26)", "T7; O1; Cz"),
    ]

    near = np.linalg.norm(positions(epochs.info) - epochs.info["chs"][46]["loc"][:3], axis=1) < 0.04
    assert epochs.ch_names[46] == "Cz"
    near[46] = False
    data = dict(zip(kept, epochs.get_data()[:, near, 1], strict=True))
    means = {
        (domain, *point): np.mean([data[at] for at in own["trial_index"] if at in data], axis=0)
        for (domain, point), own in trials.filter(~pl.col("trial_index").is_in(empty)).group_by(
            "domain", "point"
        )
    }
    twin = table(folder, "rsa_twins_test").filter(participant="p2", twin="replay", scope="across")
    pairs = table(folder, "rsa_models_test").filter(condition="different", scope="across")
    pairs = pairs.with_columns(
        twin_replay_distance=twin["distances"].str.json_decode(pl.List(pl.Float64))[0]
    ).filter(~((pl.col("b_f1") == 40) & (pl.col("b_f2") == 26)))
    neural = [
        1 - np.corrcoef(means["conceptual", *row[:2]], means["spatial", *row[2:]])[0, 1]
        for row in pairs.select("a_f1", "a_f2", "b_f1", "b_f2").rows()
    ]
    maps = pl.read_parquet(out / "maps.parquet")
    assert len(maps) == 4 * 2 * 9 * 64 * 3
    here = maps.filter(participant="p2", phase="test", scope="across", channel="Cz", time_s=0.05)
    assert dict(here.select("model", "rho").rows()) == {
        model: pytest.approx(spearmanr(neural, pairs[f"{model}_distance"]).statistic, abs=2e-4)
        for model in ("stimulus", "relevant", "twin_replay")
    }
    columns = ["condition", "phase", "model", "scope", "start_s", "end_s", "sign", "p"]
    assert table(out, "clusters").columns[:8] == columns
    assert len(pl.read_parquet(out / "noise_ceiling.parquet")) == 2 * 2 * 3 * 64 * 3
    assert {"maps", "noise_ceiling", "clusters"} < set(table(out, "codebook")["table"])


def test_twins_can_be_partial_and_one_without_a_hidden_layer_is_reported(small, recorded):
    dataset, folder = api.with_twins(small, rule={"model": "delta"}), recorded()
    plain, partial = (
        api.brain(dataset, folder, twins=["live", "rule"], partial=each) for each in (False, True)
    )
    key = "p0", "training", "stimulus", "spatial"
    np.testing.assert_allclose(plain.evoked(*key).data, partial.evoked(*key).data, atol=1e-7)
    own = plain.evoked("p0", "test", "twin_live", "across")
    left = partial.evoked("p0", "test", "twin_live_partial", "across")
    assert 0.01 < np.nanmax(abs(own.data - left.data)) < 0.3
    assert "partialled" in partial.methods
    assert "partialled" not in plain.methods
    assert any("Rule twin" in each and "hidden layer" in each for each in plain.notices)
    with pytest.raises(YokedError, match="there are: stimulus, relevant, twin_live"):
        plain.evoked("p0", "test", "twin_rule", "across")


def test_someone_with_no_epochs_in_a_phase_is_left_out_of_its_tests(small, recorded):
    result = api.brain(small, recorded(lambda epochs: epochs[72:]), twins=[])
    assert {contrast.names[:2] for contrast in result.tests} == {("same", "test")}
    assert "No epochs, and so no maps, in training: p0." in result.notices
    assert result.left_out == {"p2": "no recording", "p3": "no recording"}
    result.write(recorded() / "out")


def test_trial_indices_may_be_text_empty_or_repeated(small, recorded):
    clean = api.brain(small, recorded(lambda epochs: epochs[2:]), twins=[])
    indices = [None, None, *map(str, range(2, 188))]
    as_text = api.brain(small, recorded(with_metadata(trial_index=indices)), twins=[])
    key = "p0", "training", "stimulus", "across"
    np.testing.assert_array_equal(as_text.evoked(*key).data, clean.evoked(*key).data)
    assert "Epochs in p0-epo.fif with no trial_index, unused: 2." in as_text.notices
    twice = api.brain(small, recorded(with_metadata(trial_index=[1, *range(1, 188)])), twins=[])
    assert twice.tables["recordings"].select("epochs", "dropped", "repeated").row(0) == (72, 1, 1)


def test_exclusions_apply_unless_they_are_lifted(small, recorded):
    first, *others = small.sessions
    facts = first.facts.model_copy(update={"override_included": False})
    session = type(first)(facts=facts, trials=first.trials, answers=first.answers)
    dataset, folder = replace(small, sessions=[session, *others]), recorded()
    result = api.brain(dataset, folder, twins=[])
    assert (result.left_out["p0"], result.tests) == ("by researcher", {})
    assert result.panels[0].note == "No group has enough people for a test."
    assert api.brain(dataset, folder, twins=[], exclusions=False).maps.groups["same"] == [
        "p0",
        "p1",
    ]


def test_each_cell_of_a_factor_is_a_group(tmp_path):
    levels = {"tested": {"test_repetitions": 2}, "untested": {"test_repetitions": 0}}
    dataset, info = simulated_dataset(2, {"length": levels}, **SHORT), eeg_info()
    for session in dataset.sessions[:4]:
        save(epochs_of(dataset, session, info, **BRIEF), tmp_path, session.facts.participant)
    assert {each.names[:2] for each in api.brain(dataset, tmp_path, twins=[]).tests} == {
        ("same/tested", "training"),
        ("same/untested", "training"),
        ("same/tested - same/untested", "training"),
        ("same/tested", "test"),
        ("same/tested", "test - training"),
    }


def without_metadata(epochs):
    epochs.metadata = None
    return epochs


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (without_metadata, "p0-epo.fif have no trial_index"),
        (
            with_metadata(trial_index=range(1, 189)),
            "is 188, but the trials of p0 run from 0 to 187",
        ),
        (with_metadata(trial_index=0.5), "trial_index is 0.5"),
        (with_metadata(trial_index="first"), "trial_index is first"),
        (with_metadata(trial_index=np.arange(188) // 2), "those of one display"),
        (with_metadata(participant="p1"), "its participant is p1"),
        (lambda epochs: epochs.crop(0, 0.05), "from 0 to 0.05 s at 20 Hz"),
        (lambda epochs: epochs.rename_channels(lambda name: f"x{name}"), "under the same names"),
    ],
)
def test_unfit_epochs_are_refused_with_the_cause(small, recorded, change, message):
    with pytest.raises(YokedError, match=message):
        api.brain(small, recorded(change), twins=[])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"twins": ["lvie"]}, "Choose from: live, replay, linear"),
        ({"twins": [], "partial": True}, "Name at least one"),
        ({"channels": "grad"}, "no gradiometers. Their channels are: eeg"),
        ({"radius_mm": 0.04}, r"A radius of \d\d mm"),
        ({"permutations": 0}, "must be above 0"),
    ],
)
def test_unfit_options_are_refused_with_the_cause(small, recorded, options, message):
    with pytest.raises(YokedError, match=message):
        api.brain(small, recorded(), **options)


@pytest.mark.filterwarnings("ignore")
def test_unfit_files_are_refused_with_the_cause(small, made, tmp_path):
    with pytest.raises(YokedError, match=r"such as p0-epo\.fif"):
        api.brain(small, tmp_path)
    save(made["p0"].copy().set_montage(None), tmp_path, "p0")
    with pytest.raises(YokedError, match="no position: Fp1"):
        api.brain(small, tmp_path)
    save(made["p0"], tmp_path, "p0")
    whole = (file := tmp_path / "p0-epo.fif").read_bytes()
    for content in (b"", b"not a recording", whole[: len(whole) // 2]):
        file.write_bytes(content)
        with pytest.raises(YokedError, match=r"p0-epo\.fif could not be read"):
            api.brain(small, tmp_path)
    plants = replace(
        small, versions={1: parse_spec({"slug": "lab", "title": "A", "task": "plants"})}
    )
    with pytest.raises(YokedError, match="plants has no model matrices"):
        api.brain(plants, tmp_path)


@pytest.mark.slow
def test_mne_loads_only_when_it_is_used():
    code = "import sys, yoked.api, yoked.cli.main; sys.exit('mne' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
