"""Predictions are frozen into one file before anyone takes part, and results score them."""

import hashlib
import html
import json
import shutil
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from bs4 import BeautifulSoup
from scipy import stats

from tests.support.accounts import api_token
from tests.support.dashboard import STUDY, audited, fields_of, latest
from tests.support.foresight import quick_study, swept
from tests.support.rig import wait_until
from tests.support.studies import Person, catch_up, make_study, query
from tests.twins.lab import MEAN, folder  # noqa: F401
from yoked.analysis.people import assess
from yoked.analysis.players import finisher
from yoked.datasets.exporting import ExportOptions, export_study
from yoked.datasets.reading import read_dataset
from yoked.errors import ConflictError, FieldError, YokedError
from yoked.operations.backup import back_up
from yoked.operations.restore.replace import restore
from yoked.planning.freezing import Promises, freeze, plannable_tests, planned_tests
from yoked.recruitment.retiring import delete_study
from yoked.reports.analysis import analyse
from yoked.reports.frozen.file import checked_digest
from yoked.reports.frozen.record import PlannedTest
from yoked.reports.frozen.stored import changes_since, read_file
from yoked.reports.results import panels_as_data
from yoked.sessions.erase import withdraw
from yoked.sessions.store import get_study_session
from yoked.studies.store import edit_study
from yoked.studies.validation import bind_task, parse_spec
from yoked.tasks.cohorts import Cohorts

PAGE, API = f"{STUDY}/predictions", "/api/studies/study/predictions"
SESSIONS = "SELECT id FROM sessions"
WORDS = "Near > Far </script><b>é</b>"


def frozen(engine, **promises):
    with engine.begin() as connection:
        return freeze(connection, study=latest(engine), promises=Promises(**promises), actor="test")


def content(engine, number=1):
    with engine.connect() as connection:
        return read_file(connection, latest(engine).id, number).content


def edit(engine, **changes):
    study = latest(engine)
    with engine.begin() as connection:
        spec = parse_spec(study.version.spec.model_dump() | changes)
        return edit_study(connection, study=study, spec=spec)


@pytest.fixture(scope="module")
def simulations():
    return {}


@pytest.fixture
def study(engine, simulations, monkeypatch):
    """With a finished sweep of its design. Each person is simulated once for all the tests."""
    from yoked.sweeps.designs import work

    def kept(*arguments, simulate=work.simulate_person):
        if arguments[-1] not in simulations:
            simulations[arguments[-1]] = simulate(*arguments)
        return simulations[arguments[-1]]

    monkeypatch.setattr(work, "simulate_person", kept)
    study = quick_study(engine, recruiter={"codes": {"finished": "C0MPLETE7"}})
    swept(engine, study)
    return study


def test_the_file_holds_all_that_was_frozen_and_proves_it(engine, study):
    own = frozen(engine, hypotheses=WORDS, tests=["transfer_near_vs_far"], alpha=0.01)
    file = content(engine)
    *above, last = file.splitlines(keepends=True)
    assert hashlib.sha256(b"".join(above)).hexdigest() == own.digest and own.digest.encode() in last
    assert own.name == f"study-predictions-{own.record.date[:10]}-{own.digest[:8]}.html"
    page = BeautifulSoup(file, "html.parser")
    record = json.loads(page.find(id="record").string)
    assert record == own.record.model_dump(mode="json") and record["hypotheses"] == WORDS
    assert page.find(class_="own-words").text == WORDS
    design = parse_spec(tomllib.loads(page.find(id="design").text) | {"slug": "s", "title": "S"})
    assert bind_task(design).settings == study.version.task.settings
    assert "class Exemplar" in page.text and "one-sided: near > far" in page.text
    assert b"C0MPLETE7" not in file and __file__.encode().partition(b"/tests/")[0] not in file
    assert own.digest in audited(engine, "edit")[-1][1]

    text = file.decode()
    for saved in (text.replace("\n", "\r\n").encode("utf-8-sig"), text.encode("utf-16"), file[:-1]):
        assert checked_digest(saved) == own.digest
    with pytest.raises(YokedError, match="has been changed"):
        checked_digest(file.replace(b"0.01", b"0.05"))
    with pytest.raises(YokedError, match="last line has no digest"):
        checked_digest(file[:5000])


def test_freezing_again_adds_a_file_only_if_something_differs(engine, signed_in, study):
    researcher = signed_in()
    typed = {"alpha": "0.05", "hypotheses": WORDS, "tests": "transfer_near_vs_far"}
    one_tab, another, stale = (
        fields_of(researcher.get(PAGE), "/predictions") | typed for _ in "123"
    )
    for form in (one_tab, one_tab, another):
        assert "The predictions are frozen" in researcher.post(PAGE, data=form).text
    [first] = researcher.get(API).json()
    edit(engine, targets={"near": 30, "far": 30})
    refused = researcher.post(PAGE, data=stale)
    assert refused.status_code == 409 and WORDS in html.unescape(refused.text)
    second = frozen(engine)
    assert (second.number, second.record.earlier_digests) == (2, [first["digest"]])
    before, after = first["record"]["predictions"][0], second.record.predictions[0]
    assert before["low"] < after.low < after.mean == before["mean"]
    assert checked_digest(researcher.get(f"{API}/1/file").content) == first["digest"]


def test_nothing_is_frozen_without_predictions_for_this_design(engine, study):
    with pytest.raises(FieldError, match="No test is called"):
        frozen(engine, tests=["transfer_same_vs_far"])
    edit(engine, settings=study.version.spec.settings | {"blocks_b": 3})
    with pytest.raises(ConflictError, match="no predictions yet"):
        frozen(engine)
    with pytest.raises(ConflictError, match="did not try"):
        frozen(engine, sweep=1)


def test_a_participant_who_is_just_consenting_makes_it_too_late(engine, study):
    enrol = (
        "INSERT INTO sessions (study_id, version_id, participant, kind, status) "
        f"VALUES ({study.id}, {study.version.id}, 'p', 'real', 'started')"
    )
    with ThreadPoolExecutor() as pool, engine.connect() as enrolling:
        enrolling.exec_driver_sql(enrol)
        freezing = pool.submit(frozen, engine)
        waits = "SELECT 1 FROM pg_locks WHERE NOT granted"
        wait_until(lambda: freezing.done() or query(engine, waits))
        enrolling.commit()
        with pytest.raises(ConflictError, match="too late"):
            freezing.result()


def test_only_tests_that_people_can_be_given_are_planned(engine):
    seeds = make_study(engine, task="seeds", short=False).version
    powered = {each.name for each in seeds.task.outlook().effects}
    assert len(powered) == 4 and powered < {each.name for each in plannable_tests(seeds)}
    one = make_study(engine, slug="one", task="seeds", short=False, targets={"same": 5}).version
    assert [each.name for each in plannable_tests(one)] == ["test_new_accuracy_against_chance"]
    regimes = {"regime": {"mixed": {}, "apart": {"regime": "blocked"}}}
    crossed = make_study(engine, slug="crossed", task="seeds", short=False, factors=regimes).version
    assert "training_accuracy_anova_regime" in [each.name for each in plannable_tests(crossed)]
    two = make_study(engine, slug="two", short=False, targets={"same": 5, "far": 5}).version
    assert [each.name for each in plannable_tests(two)] == [
        "transfer_anova",
        "transfer_same_vs_far",
    ]


def test_the_planned_tests_of_seeds_are_those_of_its_results(engine):
    version = make_study(engine, task="seeds", short=False).version
    task, planned = version.task, planned_tests(version, None)
    sessions = (finisher(task, task.conditions()[seed % 2], seed) for seed in range(7))
    sample = Cohorts(task, (), [assess(task, each, finished=True) for each in sessions])
    shown = {t.name: t.inference for panel in task.study_panels(sample) for t in panel.comparisons}
    stored = (PlannedTest.model_validate_json(each.model_dump_json()) for each in planned)
    made = {t.name: t.inference for t in sample.people.test(*(each.contrast for each in stored))}
    assert len(made) == len(planned) == 14 and made == {name: shown[name] for name in made}
    methods = {each.name: each.method for each in planned}
    assert methods["test_anova_group_by_novelty"].startswith("Mixed ANOVA (group × task × novelty)")


def test_a_researchers_erasure_is_listed(engine, client, config, study):
    record = frozen(engine).record
    Person(client, study).complete()
    with engine.begin() as connection:
        session = get_study_session(connection, study, query(engine, SESSIONS)[0][0], lock=True)
        withdraw(connection, session=session, ledger=config.data_dir / "erased", by_researcher=True)
        assert changes_since(connection, study, record) == [
            ("Erasures", "Sessions that researchers have erased: 1.")
        ]


def test_results_score_those_who_came_afterwards_and_list_changes(
    engine, client, signed_in, study, tmp_path
):
    Person(client, study, seed=99).complete()
    query(engine, "UPDATE sessions SET kind = 'test', consented_at = now() - interval '1 minute'")
    record = frozen(engine, tests=["transfer_near_vs_far", "transfer_lumpers_vs_splitters"]).record
    query(engine, "UPDATE sessions SET kind = 'real'")
    edit(engine, targets={"near": 9, "far": 9}, recruiter={"codes": {"finished": "N3WCODE"}})
    for seed in range(13):
        Person(client, latest(engine), seed=seed).complete()
    catch_up(engine)
    reply = signed_in("viewer").get("/api/studies/study/results")
    panels = {each["name"]: each for each in reply.json()["panels"]}

    later = query(
        engine,
        "SELECT condition, measures FROM sessions JOIN assessments ON session_id = id "
        "WHERE exclusion_reason IS NULL AND id > (SELECT min(id) FROM sessions)",
    )
    far = np.array([measures["transfer"] for condition, measures in later if condition == "far"])
    own = record.of("delta", "transfer", "far")
    margin = (
        stats.t.ppf(0.975, own.simulated - 1) * own.sd * (1 / own.simulated + 1 / len(far)) ** 0.5
    )
    rows = {row[0]: row[1:] for row in panels["frozen"]["tables"][1]["rows"]}
    mean, n, of_delta, _ = (str(each).replace("−", "-") for each in rows["Transfer, Far"])
    assert (mean, n) == (f"{far.mean():.3f}", str(len(far)))
    verdict = "inside" if abs(far.mean() - own.mean) <= margin else "missed"
    assert (
        of_delta == f"{own.mean:.3f} [{own.mean - margin:.3f}, {own.mean + margin:.3f}] {verdict}"
    )
    assert "Transfer, Near − Far" in rows
    # The server draws the schedules, so how many people lump is a matter of chance.
    test, *of_lumpers = panels["frozen"]["tests"]
    unmade = "cannot be made with the people so far: transfer, lumpers" in panels["frozen"]["note"]
    condition, measure = study.version.task.subgroups["lumper"]
    profiles = [measures[measure] for own, measures in later if own == condition]
    assert unmade == (not of_lumpers) == (min(map(profiles.count, ("lumper", "splitter"))) < 2)
    assert (test["name"], test["n"], test["p"]) == (
        "planned/transfer_near_vs_far",
        len(later),
        None,
    )

    lifted = signed_in("viewer").get("/api/studies/study/results?exclusions=false")
    summary = " ".join(lifted.json()["summary"]["findings"])
    assert f"always made with exclusions, on the {len(later)} included people who" in summary
    assert f"n = {len(later)})" in summary

    changes = dict(panels["frozen-changes"]["tables"][0]["rows"])
    assert changes["targets.near"].startswith("From “6” to “9”, in version 2")
    assert {"Earlier people", "Sessions marked as tests", "Sample"} < changes.keys()
    assert "N3WCODE" not in reply.text and "C0MPLETE7" not in reply.text
    with pytest.raises(ConflictError, match="too late"):
        frozen(engine)

    out = tmp_path / "export"
    export_study(engine, slug="study", out=out, options=ExportOptions(wait=False), actor="test")
    zipped = read_dataset([Path(shutil.make_archive(str(out), "zip", out))])
    assert not any("predictions" in note for note in zipped.notes)
    scores, listed = panels_as_data(analyse(zipped).frozen, show_p=False)
    for part in ("note", "tables", "tests"):
        assert json.loads(json.dumps(scores[part])) == panels["frozen"][part]
    assert "Earlier people" in dict(listed["tables"][0]["rows"])
    assert "not complete" in listed["note"]
    [file] = (out / "predictions").iterdir()
    file.write_bytes(file.read_bytes().replace(b"0.05", b"0.10"))
    altered = analyse(read_dataset([out]))
    assert not altered.frozen and "has been changed since it was frozen" in altered.notices[-1]


def test_the_file_leaves_with_an_export_and_goes_with_its_study(engine, client, study, tmp_path):
    own = frozen(engine)
    Person.simulated(engine, client, study).complete()
    options = ExportOptions(include_simulated=True, wait=False)
    export_study(engine, slug="study", out=tmp_path / "export", options=options, actor="test")
    assert (tmp_path / "export/predictions" / own.name).read_bytes() == content(engine)
    assert len(read_dataset([tmp_path / "export"]).sessions) == 1
    # Without the sessions' dates, everyone would seem to have begun before the freeze.
    for dated in (False, True):
        out, options = tmp_path / f"{dated}", ExportOptions(format="bids", identifiers=dated)
        export_study(engine, slug="study", out=out, options=options, actor="test")
        assert (out / "sourcedata/predictions" / own.name).exists() == dated
    with engine.begin() as connection:
        delete_study(connection, study=study, actor="test")
    assert query(engine, "SELECT 1 FROM frozen_predictions") == []


@pytest.mark.slow
def test_restoring_an_older_backup_keeps_what_was_frozen_since(config, engine, study, tmp_path):
    back_up(config, engine, tmp_path / "backup.dump")
    own = frozen(engine)
    restore(config, engine, tmp_path / "backup.dump")
    assert checked_digest(content(engine)) == own.digest


@pytest.mark.slow
def test_the_commands_freeze_a_labs_model_and_policy(engine, yoked_here, folder, tmp_path):  # noqa: F811
    policy = "def score_alternatives(alternatives):\n    return range(len(alternatives))\n"
    (folder / "last.py").write_text(policy)
    adaptive = {"phases": ["b"], "policy": "last", "block_trials": 6, "alternatives": 2}
    quick_study(engine, settings={"adaptive": adaptive, "blocks_b": 3}, targets={"far": 5})
    options = ("--models", "mean,delta", "--people", 12, "--out", tmp_path / "out")
    printed = yoked_here("freeze", "study", *options).stdout
    [file] = (tmp_path / "out").iterdir()
    assert yoked_here("verify", file).stdout.split()[-1] in printed
    text = BeautifulSoup(file.read_bytes(), "html.parser").text
    assert MEAN in text and policy in text and str(folder) not in text
    assert "The policy chooses them from each simulated person" in text
    record = frozen(engine).record
    (folder / "last.py").write_text(f"{policy}\n")
    (folder / "mean.py").unlink()
    with engine.connect() as connection:
        changes = dict(changes_since(connection, latest(engine), record))
    assert changes["The code of the model mean"] == "It has been removed."
    assert changes.keys() == {"The code of the model mean", "The code of the policy last"}


@pytest.mark.slow
def test_a_yoked_seed_study_is_swept_applied_frozen_and_scored(
    engine, client, yoked_here, tmp_path
):
    settings = {"training_repetitions": 2, "navigation_trials": 0, "chance_threshold": 0}
    study = make_study(
        engine,
        task="seeds",
        short=False,
        settings=settings,
        targets={"same": 7},
        factors={"role": {"free": {"test_repetitions": None}, "yoked": {}}},
        yoking={"factor": "role", "donors": "free", "partners": "yoked"},
    )
    options = ("--models", "exemplar,delta", "--people", 10)
    yoked_here("sweep", "study", "--vary", "regime=blocked", *options)
    printed = yoked_here("power", "study", "--apply").stdout
    assert "Of the 2 designs in sweep 1" in printed and "as version 2" in printed
    study = latest(engine)
    assert list(study.version.targets) == ["same/free", "same/yoked"]
    assert study.version.task.settings.regime == "blocked"
    printed = yoked_here("freeze", "study", "--sweep", 1, "--out", tmp_path).stdout
    assert "Yoking: It is not simulated" in printed
    for seed in range(14):
        Person.simulated(engine, client, study, seed=seed).complete()
    catch_up(engine)
    client.headers["authorization"] = f"Bearer {api_token(engine)}"
    panels = client.get("/api/studies/study/results").json()["panels"]
    [scores] = (each for each in panels if each["name"] == "frozen")
    assert "planned/training_accuracy_anova_role" in [each["name"] for each in scores["tests"]]
    assert {row[0] for row in scores["tables"][0]["rows"]} == {"exemplar", "delta"}
    options = ExportOptions(include_simulated=True, wait=False)
    export_study(engine, slug="study", out=tmp_path / "export", options=options, actor="test")
    assert analyse(read_dataset([tmp_path / "export"])).frozen[0].note == scores["note"]
