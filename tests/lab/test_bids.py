"""The BIDS export, as mne-bids reads it."""

import json
import shutil

import mne
import mne_bids
import numpy as np
import polars as pl
import pytest

from tests.support.datasets import all_text, export, table
from tests.support.lab_sessions import admitted, logged, start_in_lab
from tests.support.studies import Person, make_study, query
from tests.support.visits import NIGHT, pass_hours
from yoked import api
from yoked.brain.epochs import epochs_from_markers
from yoked.datasets.bids import subject_labels
from yoked.datasets.reading import read_dataset

NOON_MS = 1.8e12


def read_events(file):
    return pl.read_csv(file, separator="\t", null_values="n/a")


def test_a_lab_session_is_on_one_clock_and_becomes_epochs(engine, client, tmp_path):
    person = admitted(start_in_lab(engine, client, make_study(engine, task="seeds")))
    first, second = person.responses[:2]
    before = logged(
        1,
        NOON_MS,
        *[("trial", 0, 5000), ("fixation", 0, 5000), ("features", 0, 6000)],
        *[("response", 0, 6700), ("feedback", 0, 6710), ("trial", 1, 7500), ("features", 1, 8500)],
    )
    after = logged(
        2, NOON_MS + 20_000, ("trial", 1, 3000), ("features", 1, 4000), ("response", 1, 4400)
    )
    person.send(first | {"onset_ms": 5000, "rt_ms": 700}, events=before)
    person.post("runs")
    person.send(second | {"run": 2, "onset_ms": 3000, "rt_ms": 400}, events=after)

    root = export(engine, tmp_path / "bids", format="bids", wait=False)
    code = person.state["participant"]
    (subject,) = mne_bids.get_entity_vals(root, "subject")
    assert subject == code.replace("-", "")
    path = mne_bids.BIDSPath(subject=subject, task="seeds", root=root)
    file = path.copy().update(datatype="beh", suffix="events", extension=".tsv").fpath
    rows = read_events(file)
    columns = ("trial_type", "onset", "duration", "trial_index", "answered", "response_time")
    assert rows[columns].rows() == [
        ("trial", 0, 2.5, 0, True, 0.7),
        ("fixation", 0, 1, 0, True, 0.7),
        ("features", 1, 0.71, 0, True, 0.7),
        ("response", 1.7, 0, 0, True, 0.7),
        ("feedback", 1.71, 0.79, 0, True, 0.7),
        ("trial", 2.5, None, 1, False, None),
        ("features", 3.5, None, 1, False, None),
        ("trial", 18, None, 1, True, 0.4),
        ("features", 19, None, 1, True, 0.4),
        ("response", 19.4, 0, 1, True, 0.4),
    ]
    assert rows["marker"][-2] == f"features/trial=1/run=2/{code}"
    assert not rows["onset_estimated"].any()
    assert json.loads(file.with_suffix(".json").read_text()).keys() == {"TaskName", *rows.columns}
    assert read_dataset([root]).sessions[0].trial_count == 2

    # A recording that began with the first event, and whose signal is its own clock.
    info = mne.create_info(["Cz"], 100, "misc")
    recording = path.copy().update(datatype="meg", suffix="meg", extension=".fif").mkdir()
    mne.io.RawArray(np.arange(2500)[None] / 100, info).save(recording.fpath)
    for each in file.parent.iterdir():
        shutil.copy(each, recording.directory)
    raw = mne_bids.read_raw_bids(recording, verbose="error")
    epochs = epochs_from_markers(raw, "features", tmin=0, tmax=0.1, baseline=None)
    assert epochs.get_data()[:, 0, 0] == pytest.approx([1, 19])
    assert epochs.metadata["trial_index"].tolist() == [0, 1]


@pytest.mark.parametrize("origins", [(), (NOON_MS, NOON_MS - 3_600_000)], ids=["absent", "wrong"])
def test_without_a_sound_clock_a_reload_lasts_as_the_server_timed_it(
    engine, client, tmp_path, origins
):
    person = Person(client, make_study(engine)).start()
    person.send(person.responses[0] | {"onset_ms": 9000})
    person.post("runs")
    query(engine, "UPDATE events SET value = 60000 WHERE name = 'returned'")
    clocks = [logged(run, ms)[0] for run, ms in enumerate(origins, 1)]
    person.send(person.responses[1] | {"run": 2, "onset_ms": 2000}, events=clocks)
    (file,) = export(engine, tmp_path / "bids", format="bids", wait=False).glob("sub-*/beh/*.tsv")
    rows = read_events(file)["trial_type", "onset", "onset_estimated", "marker"].rows()
    assert rows == [("trial", 0, False, None), ("trial", 62, True, None)]


def test_each_visit_is_a_session_with_its_own_zero(engine, client, tmp_path):
    person = Person(client, make_study(engine, short=False, settings=NIGHT)).start().play()
    first = len(person.responses)
    person.post("finish", {"answers": {}, "visit": 1})
    pass_hours(engine, 24)
    person.post("visits")
    person.start().play(first, first + 2)
    root = export(engine, tmp_path / "bids", format="bids", wait=False)
    one, two = (read_events(*root.glob(f"sub-*/ses-{n}/beh/*_ses-{n}_*.tsv")) for n in (1, 2))
    assert one["trial_index"].to_list() == list(range(first))
    assert (two["trial_index"].to_list(), two["onset"][0]) == ([first, first + 1], 0)


def test_simulated_people_are_marked_and_no_date_is_published(engine, client, tmp_path):
    study = make_study(engine)
    empty = export(engine, tmp_path / "empty", format="bids", wait=False)
    assert read_events(empty / "participants.tsv").is_empty()
    Person.simulated(engine, client, study).complete()
    root = export(engine, tmp_path / "bids", format="bids", wait=False)
    people = read_events(root / "participants.tsv")
    assert people["participant_id"].to_list() == [each.name for each in root.glob("sub-*")]
    assert people["kind"].to_list() == ["simulated"]
    assert not [name for name in people.columns if name.endswith("_at")]
    for file in (root / "dataset_description.json", *root.glob("sub-*/beh/*.json")):
        assert "SIMULATED" in file.read_text()


def test_no_file_says_when_someone_came_or_what_they_typed(engine, client, tmp_path):
    study = make_study(engine, questionnaire=[{"key": "comment", "prompt": "Anything else?"}])
    person = Person(client, study).start()
    person.post("runs")
    person.send(events=[logged(1, NOON_MS)[0], logged(2, NOON_MS + 20_000)[0]])
    person.play().finish(comment="TYPED")
    query(engine, "UPDATE sessions SET consented_at = '1999-01-02', finished_at = '1999-01-03'")
    telling = ("TYPED", "1999-01-02", "1999-01-03", str(int(NOON_MS)))

    public = export(engine, tmp_path / "public", format="bids", wait=False)
    assert not [each for each in telling if each in all_text(public)]
    clocks = table(public / "sourcedata", "events").filter(name="clock_origin")
    assert clocks["value"].to_list() == [0, 20_000]
    private = export(engine, tmp_path / "private", format="bids", wait=False, identifiers=True)
    assert all(each in all_text(private) for each in telling)
    assert ["NOT PUBLISH" in (each / "README").read_text() for each in (public, private)] == [0, 1]
    one, other = (api.analyse(read_dataset([each])).people for each in (public, private))
    assert one == other


def test_labels_are_letters_and_digits_and_never_shared():
    labels = subject_labels(["p-2b3", "a_1", "a-1", "A1", "被験者", "../x"])
    assert (labels["p-2b3"], labels["../x"]) == ("p2b3", "x")
    assert all(label.isascii() and label.isalnum() for label in labels.values())
    assert len({label.lower() for label in labels.values()}) == 6
