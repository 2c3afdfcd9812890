"""Sweeps of designs, and the recommendation that they end in."""

import io

import numpy as np
import polars as pl
import pytest
from bs4 import BeautifulSoup
from scipy import stats

from tests.support.accounts import api_token
from tests.support.dashboard import STUDY, fields_of, latest
from tests.support.foresight import MODELS, findings_of, quick_study, start_designs, swept
from tests.support.studies import Person, make_study, query
from tests.support.sweeps import advance, finished_study, work_off
from tests.twins.lab import folder, mean_that  # noqa: F401
from yoked.analysis.forecast import Forecast
from yoked.errors import FieldError, TooLargeError, YokedError
from yoked.planning.recommendation import Wishes, recommend
from yoked.sessions.erase import withdraw
from yoked.sessions.store import get_study_session
from yoked.stats.power import AssumedEffect, Group
from yoked.studies.store import edit_study
from yoked.sweeps.designs.findings import Findings, Tried
from yoked.sweeps.designs.grid import design_with, make_designs, read_values, variable_settings

API = "/api/studies/study/design-sweeps"
PLANNING = f"{STUDY}/planning"
NOISE = stats.norm.ppf((np.arange(400) + 0.5) / 400, scale=0.1).tolist()


def edit(engine, **changes):
    study = latest(engine)
    with engine.begin() as connection:
        return edit_study(
            connection, study=study, spec=study.version.spec.model_copy(update=changes)
        )


@pytest.mark.parametrize(
    ("typed", "values"),
    [
        ("15, 30,60", [15, 30, 60]),
        (" 15 30.5 ", [15, 30.5]),
        ("blocked, interleaved,", ["blocked", "interleaved"]),
        ('[], ["b", "retest"]', [[], ["b", "retest"]]),
        ("true, false", [True, False]),
    ],
)
def test_values_are_read_as_people_type_them(typed, values):
    assert read_values(typed) == values


def test_shifts_lengths_and_curricula_can_be_varied_together(engine):
    version = make_study(engine, short=False).version
    vary = {"near_shift_deg": [30, 60], "phases.b.blocks": [4], "phases.b.cued": [False, True]}
    own, *others = make_designs(version, vary)
    assert own.is_that_of(version.spec, version.task) and len(others) == 4
    settings = others[-1].task.settings
    assert (settings.near_shift_deg, settings.phases[1].blocks) == (60, 4)
    assert settings.phases[1].cued and others[-1].minutes < own.minutes
    assert others[-1].spec.settings.keys() == {"near_shift_deg", "phases"}
    assert len(make_designs(version, {"blocks_b": [10, "10", 5]})) == 2


@pytest.mark.parametrize("task", ["plants", "seeds"])
def test_every_setting_that_is_offered_can_be_set(engine, task):
    version = make_study(engine, task=task, short=False).version
    for path, value in variable_settings(version.task).items():
        assert design_with(version, {path: value}).task.phase_ends() == version.task.phase_ends()


def test_other_conditions_get_targets_and_an_idle_one_stays_idle(engine):
    version = make_study(engine, targets={"near": 7, "far": 9}).version
    conditions = ["same", "near", {"name": "mid", "shift_deg": 90}]
    assert design_with(version, {"conditions": conditions}).targets == {"near": 7, "mid": 9}


@pytest.mark.parametrize(
    ("new", "field", "words"),
    [
        ({"vary": {"blocks_b": [2, 99]}}, "blocks_b", "blocks_b = 99 will not do. It must be at"),
        ({"vary": {"blocks": [2]}}, "blocks", "no such setting"),
        ({"vary": {"phases.c.blocks": [2]}}, "phases.c.blocks", "Nothing in that list"),
        ({"vary": {"far_shift_deg": [10]}}, "far_shift_deg", "Near needs a smaller shift"),
        ({"vary": {"blocks_b": []}}, "blocks_b", "at least one"),
        ({"vary": {"feedback_ms": [1, 2]}}, "feedback_ms", "Does a factor override"),
        ({"models": ["../delta"]}, "models", "No model is called"),
        ({"pilot": "absent"}, "pilot", "No study is called"),
        ({"pilot": "study"}, "pilot", "has 0 real finishers"),
    ],
)
def test_a_mistake_is_named_and_starts_nothing(engine, new, field, words):
    pace = {"slow": {"feedback_ms": 2000}, "fast": {"feedback_ms": 500}}
    with pytest.raises(FieldError) as refusal:
        start_designs(engine, quick_study(engine, factors={"pace": pace}), **new)
    assert words in refusal.value.problems[field]
    assert query(engine, "SELECT id FROM sweeps") == []


def test_too_much_is_refused_at_once(engine):
    study = make_study(engine, short=False)
    with pytest.raises(TooLargeError, match="37 designs"):
        start_designs(engine, study, vary={"blocks_b": list(range(1, 38))})
    with pytest.raises(TooLargeError, match="hours"):
        start_designs(engine, study, vary={"blocks_b": [20, 30, 40]}, people=1000, models=[])


def invented(engine, study, leads, **vary):
    """Findings in which, on each design, the true model is ahead by so much on average."""
    sweep = start_designs(engine, study, vary=vary)

    def person(lead, noise):
        def of(true):
            scores = [[0.5 + lead * (at == true) + noise * (at == 0)] * 4 for at in range(2)]
            measures = dict.fromkeys(study.version.task.headlines(), true + noise)
            return {"measures": measures, "validation": [0] * 4, "scores": scores + [[0] * 4] * 3}

        return {model: of(at) for at, model in enumerate(MODELS)}

    return Findings(
        sweep,
        [
            Tried(at + 1, design, MODELS, dict.fromkeys(design.cells, people))
            for at, (design, lead) in enumerate(zip(sweep.designs, leads, strict=True))
            for people in [[person(lead, noise) for noise in NOISE]]
        ],
    )


def test_the_design_that_takes_least_of_peoples_time_is_recommended(engine):
    study = quick_study(engine, max_enrolments=12)
    # With an SD of 0.1, a lead of 0.02 needs 1.28² / 0.2² = 41 people. Cut by its standard error
    # of 0.0035 it needs 61, and so more than 30 in each condition.
    # The longest design needs fewer people, but more hours.
    findings = invented(engine, study, [0.001, 0.02, 0.0225], blocks_b=[3, 40])
    assert [(s.tried.number, s.people) for s in findings.standings] == [(2, 40), (3, 25), (1, None)]
    spec, task = study.version.spec, study.version.task
    advice = recommend(spec, task, forecast=None, findings=findings, wishes=Wishes())
    assert (advice.spec.settings["blocks_b"], advice.spec.targets) == (3, {"near": 40, "far": 40})
    assert "max_enrolments" in [change.path for change in advice.changes]
    larger = spec.model_copy(update={"targets": {"near": 9, "far": 70}})
    own = invented(engine, edit(engine, targets=larger.targets, max_enrolments=None), [0.02])
    unplanned = recommend(larger, task, forecast=None, findings=own, wishes=Wishes())
    assert unplanned.spec.targets == {"near": 40, "far": 70}
    gap = max(findings.tried[0].gaps())
    assert (gap.higher, gap.lower, round(gap.size)) == ("exemplar", "delta", 10)


def test_targets_serve_both_recovery_and_the_chosen_tests(engine):
    study = quick_study(engine)
    effects = [
        AssumedEffect(
            name=name,
            title=name,
            groups=[Group(condition="near", mean=d, sd=1), Group(condition="far", mean=0, sd=1)],
            contrast=(1, -1),
        )
        for name, d in {"large": 1.2, "medium": 0.5, "tiny": 0.1}.items()
    ]
    forecast = Forecast(
        predictions=(), predicted_means=(), effects=effects, included_share=0.5, assumptions=()
    )

    def advice(findings, **wishes):
        spec, task = study.version.spec, study.version.task
        return recommend(spec, task, forecast=forecast, findings=findings, wishes=Wishes(**wishes))

    findings, hopeless = invented(engine, study, [0.02]), invented(engine, study, [0.0])
    usual = advice(findings)
    assert (usual.spec.targets["near"], usual.powered) == (64, ["large", "medium"])
    assert "not set for these tests: tiny" in usual.reasons[-1]
    assert usual.spec.max_enrolments >= 2 * 64 / 0.5
    assert advice(findings, test=["large"]).spec.targets["near"] == 40
    assert advice(None, test=["large"]).spec.targets["near"] == 12
    assert "does not show that even 200 people" in advice(hopeless, test=[""]).reasons[0]
    assert advice(hopeless, test=[""]).spec.targets == study.version.targets

    study = edit(engine, targets={"near": 2000, "far": 2000})
    assert advice(None).powered == ["large", "medium", "tiny"]
    assert advice(None).spec.targets["near"] == 1571
    assert advice(None, test=["large"]).spec.targets["near"] == 12
    assert advice(invented(engine, study, [0.0]), test=["large"]).spec.targets["near"] == 2000


def test_the_recommendation_names_a_model_that_was_never_tried_as_true(engine):
    study = quick_study(engine)
    findings = invented(engine, study, [0.05])
    for person in findings.tried[0].people["near"]:
        person["delta"] = {}
    spec, task = study.version.spec, study.version.task
    advice = recommend(spec, task, forecast=None, findings=findings, wishes=Wishes())
    assert "Too few of the people simulated from delta pass" in advice.reasons[0]


@pytest.fixture
def advised(engine, monkeypatch):
    """A study with a finished sweep, by which 3 blocks and 40 people are best."""
    study = quick_study(engine)
    findings = invented(engine, study, [0.001, 0.02], blocks_b=[3])
    query(engine, "UPDATE sweep_steps SET results = '{}'")
    monkeypatch.setattr("yoked.planning.recommendation.read_findings", lambda *_: findings)
    return study


def test_the_button_applies_it_once_however_often_it_is_pressed(engine, signed_in, advised):
    researcher = signed_in()
    one_tab, another = (fields_of(researcher.get(PLANNING), "/apply") for _ in range(2))
    edited = edit(engine, title="Renamed")
    stale = researcher.post(f"{PLANNING}/apply", data=one_tab)
    assert (stale.status_code, latest(engine).version.id) == (409, edited.version.id)
    fresh = fields_of(researcher.get(PLANNING), "/apply")
    for form in (fresh, fresh, another):
        assert "The study is as recommended" in researcher.post(f"{PLANNING}/apply", data=form).text
    version = latest(engine).version
    assert (version.number, version.spec.title) == (3, "Renamed")
    assert (version.task.settings.blocks_b, version.targets) == (3, {"near": 40, "far": 40})
    assert researcher.get("/api/studies/study/plan").json()["status"] == "running"


def test_a_sweep_says_nothing_of_a_design_that_it_did_not_try(engine, signed_in, advised):
    researcher = signed_in()
    form = fields_of(researcher.get(PLANNING), "/apply")
    edit(engine, settings=advised.version.spec.settings | {"feedback_ms": 10})
    assert researcher.post(f"{PLANNING}/apply", data=form).status_code == 409
    assert latest(engine).version.task.settings.feedback_ms == 10
    assert "Apply the design" not in researcher.get(PLANNING).text
    assert "did not try" in researcher.get(f"{STUDY}/design-sweeps/1").text


def test_with_real_people_it_must_be_confirmed(engine, client, advised):
    url = "/api/studies/study/plan/recommendation"
    token = {"authorization": f"Bearer {api_token(engine)}"}
    key = client.get(url, headers=token).json()["key"]
    Person(client, advised).start()
    refusal = client.post(url, headers=token, json={"key": key})
    assert (refusal.status_code, latest(engine).version.number) == (409, 1)
    assert "real participants" in refusal.json()["detail"]
    confirmed = client.post(url, headers=token, json={"key": key, "despite_participants": True})
    assert confirmed.json() == {"version": 2}


def test_the_form_keeps_what_was_typed_and_a_double_click_starts_one_sweep(engine, signed_in):
    quick_study(engine)
    researcher, url = signed_in(), f"{STUDY}/design-sweeps"
    typed = {"setting-2": "blocks_b", "values-2": "2, <b>", "models": MODELS, "people": "10"}
    refused = researcher.post(url, data=typed)
    field = BeautifulSoup(refused.text, "html.parser").find(id="values-2")
    assert (refused.status_code, field["value"], field["aria-invalid"]) == (422, "2, <b>", "true")
    form = fields_of(refused, "/design-sweeps") | typed | {"values-2": "2 3"}
    assert {researcher.post(url, data=form).url.path for _ in range(2)} == {f"{url}/1"}
    advance(engine)
    assert "Only 1 of its 40" in researcher.post(f"{url}/1/cancel").text
    assert work_off(engine) == 0
    assert "1 of 40" in researcher.get(url).text
    assert researcher.get("/api/studies/study/sweeps").json() == []
    researcher.post(f"{url}/1/delete")
    assert query(engine, "SELECT 1 FROM sweep_steps") == []


@pytest.mark.slow
def test_the_command_sweeps_designs_with_no_worker(engine, yoked_here, tmp_path):
    quick_study(engine)
    options = ("--vary", "blocks_b=2,4", "--models", "delta,exemplar", "--people", 10)
    printed = yoked_here("sweep", "study", *options, "--out", tmp_path / "out").stdout
    assert "Where the models disagree" in printed and "Everyone here is simulated" in printed
    designs, recovery = (pl.read_csv(tmp_path / f"out/{n}.csv") for n in ("designs", "recovery"))
    assert sorted(designs["settings"]) == ["blocks_b = 2", "blocks_b = 4"]
    totals = recovery.group_by("design", "people", "true_model").agg(pl.col("share").sum())
    assert totals["share"].to_list() == pytest.approx([1] * 2 * 14 * 2)
    assert "Simulated participants" in (tmp_path / "out/report.html").read_text()
    assert "Sweep 1. 2 designs" in yoked_here("sweep", "study", "--id", 1).stdout
    with pytest.raises(YokedError, match="Give the options of one"):
        yoked_here("sweep", "study", "--grid", "width=3", "--vary", "blocks_b=2")


@pytest.mark.slow
def test_a_pilots_people_give_the_parameters_until_they_are_erased(engine, config):
    pilot = finished_study(engine, people=12, slug="pilot", measured=False)
    study = quick_study(engine, targets={"far": 5})
    findings = swept(engine, study, pilot="pilot", people=40)
    used = [each for (each,) in query(engine, "SELECT session_id FROM sweep_steps")]
    assert len(set(used)) == len(used) == findings.sweep.definition.pilot_people >= 10
    assert findings.tried[0].people != swept(engine, study, people=len(used)).tried[0].people
    with engine.begin() as connection:
        session = get_study_session(connection, pilot, used[0], lock=True)
        withdraw(connection, session=session, ledger=config.data_dir / "erased")
    after = findings_of(engine, study, findings.sweep)
    assert (after.sweep.status, len(after.tried[0].people["far"])) == ("finished", len(used) - 1)


@pytest.mark.slow
def test_a_labs_model_plays_and_its_faults_stop_the_sweep(engine, client, folder):  # noqa: F811
    study = quick_study(engine, targets={"far": 5})
    client.headers["authorization"] = f"Bearer {api_token(engine)}"

    def run(then=lambda: None):
        started = client.post(API, json={"models": ["mean", "delta"], "people": 10}).json()
        then()
        work_off(engine)
        return client.get(f"{API}/{started['id']}").json()

    assert run()["status"] == "finished"
    table = pl.read_csv(io.BytesIO(client.get(f"{API}/1/tables/predictions.csv").content))
    assert {*table["model"]} == {"mean", "delta"} and {*table["kind"]} == {"simulated"}
    assert client.get(f"{API}/1/figures/recovery.svg").text.startswith("<svg")
    assert "updated" in run(lambda: (folder / "mean.py").write_text(mean_that("1 / 0")))["error"]
    assert "ZeroDivisionError" in run()["error"]
    assert findings_of(engine, study, start_designs(engine, study)).standings == []
