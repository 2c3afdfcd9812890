"""A lab's model reaches everyone and everything, whenever it is added."""

import numpy as np
import polars as pl
import pytest
import torch

from tests.support.dashboard import SETTINGS, STUDY, latest, save
from tests.support.plant_players import TASK, play
from tests.support.studies import Person, make_study, query
from tests.twins.lab import FEW_PLANNED, MEAN, TWINS, add_twin, drawn, statuses, work
from yoked import api
from yoked.analysis.panels import session_panels
from yoked.analysis.training import Excerpt, follow_together, train
from yoked.datasets.exporting import ExportOptions, export_study
from yoked.db.queue import Lane
from yoked.models.registry import find_model, model_names
from yoked.testing import check_model
from yoked.twins.advance import advance_lane
from yoked.twins.derive import RecentTrials
from yoked.twins.read import read_session

API = "/api/studies/study"
INCLUDE_FINISHERS = """UPDATE sessions SET override_included = true, override_reason = 'Kept.'
    WHERE status = 'finished'"""


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


def figures_of(panels):
    return [figure["spec"] for panel in panels for figure in panel["figures"]]


@pytest.mark.parametrize(
    ("task", "model", "parameter"),
    [
        ("doors", "kalman", "drift"),
        slow("plants", "kalman", "drift"),
        slow("seeds", "kalman", "drift"),
        *(slow(task, "tanh_net", "gain") for task in ("doors", "plants", "seeds")),
    ],
)
def test_a_twin_added_to_a_running_study_reaches_everyone_and_everything(
    folder, install, engine, client, signed_in, tmp_path, task, model, parameter
):
    install(FEW_PLANNED)
    study, researcher = make_study(engine, task=task), signed_in()
    past = [Person(client, study, seed=seed).complete() for seed in range(4)]
    present = Person(client, study).start().play(0, -3)
    work(engine)
    query(engine, INCLUDE_FINISHERS)
    counts = researcher.get(f"{API}/counts").json()

    assert add_twin(researcher, "Élan 2", model).status_code == 200
    work(engine)
    label, key = f"Élan 2 twin ({model})", "Élan 2/as_seen"
    assert statuses(researcher)["Élan 2"]["trained"] == 5
    assert latest(engine).version.design == study.version.design
    assert researcher.get(f"{API}/counts").json() == counts

    # On a busy machine it may have been timed as too slow to be live.
    query(engine, "UPDATE twins SET seconds_per_trial = NULL")
    present.play(-3, -1)
    for lane in (Lane.LIVE, Lane.LAB):
        advance_lane(engine, lane, RecentTrials())
    session = present.session(engine)
    with engine.connect() as connection:
        data, person, twins = read_session(connection, session)
    assert person.twins[key].trials_seen == len(present.responses) - 1
    panels = session_panels(session.task, data, person, twins)
    assert label in drawn(figure.spec for panel in panels for figure in panel.figures)
    assert label in drawn(figures_of(researcher.get(f"{API}/results").json()["panels"]))

    asked = {"twin": "Élan 2", "grid": {parameter: [0.2, 0.4]}}
    sweep = researcher.post(f"{API}/sweeps", json=asked).json()
    researcher.post(f"{API}/plan").raise_for_status()
    work(engine)
    swept = researcher.get(f"{API}/sweeps/{sweep['id']}").json()
    assert (swept["status"], swept["twins_done"]) == ("finished", 8)
    assert label in drawn(figures_of(researcher.get(f"{API}/plan").json()["panels"]))

    out = tmp_path / "export"
    export_study(engine, slug="study", out=out, options=ExportOptions(), actor="test")
    name = past[0].session(engine).participant
    rows = pl.read_csv(out / "twin_trials.csv", schema_overrides={"participant": pl.String})
    rows = rows.filter(twin="Élan 2")
    assert rows["participant"].n_unique() == 5
    dataset = api.load(out)
    own = next(each.data for each in dataset.sessions if each.facts.participant == name)
    afresh = train(study.version.task, dataset.twins[-1], own).answers["accuracy"]
    exported = rows.filter(participant=name)["accuracy"].drop_nulls()
    assert exported.to_list() == pytest.approx(afresh[~np.isnan(afresh)].tolist())
    inputs = torch.as_tensor(api.twin_lessons(dataset, name, "Élan 2").inputs)
    outputs = api.twin_module(dataset, name, "Élan 2")(inputs)
    assert outputs.shape == (len(inputs), study.version.task.layout.outputs)


OWN_PANELS = """
from yoked.tasks import Figure, Panel
from yoked.tasks.charts import means_chart
from yoked.tasks.cohorts import by_condition

class Changed(DoorsTask):
    def study_panels(self, sample):
        people = by_condition([sample.people], "late_accuracy")
        figure = sample.figure("own", "People alone", people, y_title="Accuracy")
        return [sample.panel("own", "Its own", figures=[figure])]
"""


@pytest.mark.parametrize("task", ["plants", "seeds", "doors"])
def test_every_twin_reaches_a_figure(install, engine, client, signed_in, task):
    install(OWN_PANELS)
    added = {"mine": {"model": "delta"}, "Twice over": {"model": "ewc", "passes": 2}}
    study = make_study(engine, task=task, twins=added)
    session = Person(client, study).complete().session(engine)
    work(engine)
    query(engine, INCLUDE_FINISHERS)
    labels = {twin.label for twin in study.version.twins if not twin.fitted}
    results = signed_in().get(f"{API}/results").json()["panels"]
    assert labels - drawn(figures_of(results)) == set()
    with engine.connect() as connection:
        panels = session_panels(session.task, *read_session(connection, session))
    assert labels - drawn(figure.spec for panel in panels for figure in panel.figures) == set()


def test_editing_a_model_or_its_helper_rebuilds_its_twin_and_no_other(folder, engine, client):
    (folder / "sizes.py").write_text("STEP = 1.0\n")
    model = "\ufeffimport os, sizes\n" + MEAN.replace("self.rate *", "sizes.STEP *")
    (folder / "mean.py").write_text(model)
    Person(client, make_study(engine, twins={"mine": {"model": "mean"}})).complete()

    def stored():
        work(engine)
        rows = query(engine, "SELECT key, answers, trained_at, error FROM twins")
        assert not any(row.error for row in rows)
        return {row.key: row for row in rows}

    before = stored()
    (folder / "sizes.py").write_text("STEP = 0.1\n")
    after = stored()
    assert after.pop("mine/as_seen").answers != before.pop("mine/as_seen").answers
    assert after == before
    assert model_names()[-3:] == ["kalman", "mean", "tanh_net"]


MODERN = """
from __future__ import annotations

from dataclasses import dataclass, field
from typing import Annotated

import numpy as np

from yoked.models import Layout, Range

@dataclass
class Memory:
    last: np.ndarray

@dataclass
class Last:
    '''Répète.'''

    layout: Layout
    rate: Annotated[float, Range(0, 1)] = 1
    seen: list = field(default_factory=list)

    def __post_init__(self):
        self.memory = Memory(np.zeros(self.layout.size))

    def predict(self, cue):
        return self.memory.last

    def learn(self, cue, target, response):
        self.memory.last = self.rate * np.nan_to_num(target)

if __name__ == "__main__":
    raise SystemExit("Run as a script.")
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "windows-1252"])
@pytest.mark.parametrize("name", ["My model (1).v2", "numpy", "modèle"])
def test_a_model_file_loads_as_people_save_it(folder, name, encoding):
    (folder / f"{name}.py").write_bytes(MODERN.replace("\n", "\r\n").encode(encoding))
    assert name in model_names()
    assert check_model(name) == []


def test_an_edited_helper_is_loaded_again_in_the_same_process(folder):
    (folder / "mean.py").write_text("import steps\n" + MEAN.replace("self.rate *", "steps.STEP *"))
    (folder / "steps.py").write_text("STEP = 0.5\n")
    check_model("mean")
    digest = find_model("mean").digest
    (folder / "steps.py").write_text("STEP = 0\n")
    assert find_model("mean").digest != digest
    with pytest.raises(AssertionError, match="learns nothing"):
        check_model("mean")


def test_twins_survive_every_other_way_of_editing(engine, signed_in):
    make_study(engine, status="draft", twins={"live": {"learning_rate": 0.2}})
    researcher = signed_in()
    opened_before, file_before = researcher.get(SETTINGS), researcher.get(f"{STUDY}/study.toml")
    add_twin(researcher, "Élan 2", "delta", learning_rate="0.4")
    twins = {"live": {"learning_rate": 0.2}, "Élan 2": {"model": "delta", "learning_rate": 0.4}}

    merged = save(researcher, {"title": "From a stale form"}, page=opened_before)
    save(researcher, page=merged)
    spec = latest(engine).version.spec
    assert (spec.title, spec.twins) == ("From a stale form", twins)
    review = researcher.post(f"{SETTINGS}/upload", files={"file": file_before.content})
    assert "twins.Élan 2" in review.text
    assert latest(engine).version.spec.twins == twins

    file = researcher.get(f"{STUDY}/study.toml").text.replace('slug = "study"', 'slug = "loaded"')
    researcher.post("/admin/new-study/upload", files={"file": file.encode()})
    researcher.post("/admin/new-study", data={"original": "study", "slug": "copy", "title": "T"})
    assert [latest(engine, slug).version.spec.twins for slug in ("loaded", "copy")] == [twins] * 2
    versions = researcher.get(f"{API}/versions").json()
    assert len({each["design"] for each in versions}) == 1
    assert "twins.Élan 2" in [change["path"] for each in versions for change in each["changes"]]
    assert "Élan 2" in researcher.get(SETTINGS).text


@pytest.mark.parametrize(
    ("name", "settings", "problem"),
    [
        ("Live", {}, "Another twin is called live"),
        ("live", {}, "already has a twin"),
        ("a/b", {}, "Name a twin with"),
        ("", {}, "Name a twin with"),
        ("mine", {"width": "wide"}, "Write this as a number"),
        ("mine", {"learning_rate": "nan"}, "Give one value"),
        ("mine", {"width": "1000", "hidden_layers": "3", "passes": "1000"}, "would take about"),
    ],
)
def test_a_twin_that_will_not_do_is_refused_with_the_reason(
    engine, signed_in, name, settings, problem
):
    make_study(engine, short=False)
    reply = add_twin(signed_in(), name, "mlp", **settings)
    assert (reply.status_code, problem in reply.text) == (422, True)
    assert latest(engine).version.number == 1


def test_a_viewer_changes_no_twin(engine, signed_in):
    make_study(engine, twins={"mine": {"model": "delta"}})
    viewer = signed_in("viewer")
    assert "Mine twin" in viewer.get(TWINS).text
    assert add_twin(viewer, "other", "delta").status_code == 403
    assert viewer.post(f"{TWINS}/remove", data={"twin": "mine"}).status_code == 403


FUSSY = """
import numpy as np

class Fussy:
    def __init__(self, layout, random):
        self.total, self.seen, self.doomed = np.zeros(layout.size), 0, random.random() < 0.5

    def predict(self, cue):
        assert not (self.doomed and self.seen > 6), "Enough."
        return self.total

    def learn(self, cue, target, response):
        self.total, self.seen = self.total + np.nan_to_num(target), self.seen + 1
"""


def test_live_twins_that_go_on_together_end_as_they_would_alone(folder):
    (folder / "fussy.py").write_text(FUSSY)
    twin = TASK.twins({"own": {"model": "fussy"}})[-1]
    sessions = {seed: play(seed=seed).first(9) for seed in range(6)}
    for name, session in sessions.items():
        assert train(TASK, twin, session.first(5), summarise=False, kept_as=name).is_sound
    table = pl.concat(each.trials[4:] for each in sessions.values())
    excerpts = {n: Excerpt(s.participant, s.seed, range(4, 9), 5 * n) for n, s in sessions.items()}
    together = follow_together(TASK, twin, table, excerpts)
    alone = {name: train(TASK, twin, each, summarise=False) for name, each in sessions.items()}
    assert together.keys() == {name for name, record in alone.items() if record.is_sound}
    assert 0 < len(together) < len(sessions)
    for name, record in together.items():
        assert list(record.answers["response_rad"]) == list(alone[name].answers["response_rad"])
