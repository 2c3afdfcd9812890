"""Twins, results and the comparison of models, by a map."""

import numpy as np
import polars as pl
import pytest
from bs4 import BeautifulSoup

from tests.support.dashboard import STUDY, latest, save, session_url
from tests.support.datasets import export, table
from tests.support.experiments import MAP, category_rows, make_hosted
from tests.support.hosted import Guest
from tests.support.studies import catch_up, query
from yoked import api
from yoked.analysis.panels import session_panels
from yoked.analysis.subjects import subject_of
from yoked.comparing.live import advance_evidence, watch_evidence
from yoked.comparing.work import advance_fits
from yoked.errors import ConflictError
from yoked.jobs.upkeep import search_for_overlooked
from yoked.reports import stored
from yoked.reports.models.session_panel import evidence_panel
from yoked.reports.scope import Selection
from yoked.studies.files import read_toml
from yoked.twins.derive import RecentTrials
from yoked.twins.read import read_session

MAP_PAGE = f"{STUDY}/experiment/map"


def rows(seed, **options):
    return category_rows(np.random.default_rng(seed), **options)


def work(engine):
    """Twice, since measuring is what shows that the map must take in more."""
    for _ in range(2):
        search_for_overlooked(engine)
        catch_up(engine)


def read(engine, guest):
    session = guest.session(engine)
    with engine.connect() as connection:
        return read_session(connection, session)


def accuracy(own, phase):
    return np.mean([row["won"] for row in own if row.get("phase") == phase])


def as_sent(page):
    form, values = BeautifulSoup(page.text, "html.parser").select_one("#map-form"), {}
    for control in form.select("input:not([type=checkbox]), [checked], textarea, select"):
        chosen = control.select_one("[selected]") or control
        value = control.text if control.name == "textarea" else chosen.get("value", "")
        values.setdefault(control["name"], []).append(value)
    return values


def test_a_map_that_is_added_afterwards_gives_everyone_twins(engine, client, signed_in):
    study, researcher = make_hosted(engine), signed_in()
    assert "no trials yet" in researcher.get(MAP_PAGE).text
    guest = Guest(client, study).go_through(own := rows(0))
    work(engine)
    assert (guest.state["script"]["meet_twin"], read(engine, guest)[1].twins) == (False, {})
    assert researcher.get(session_url(guest, engine)).status_code == 200

    guess = as_sent(researcher.get(MAP_PAGE))
    guess["inputs"] = ["size", "colour"]
    unskipped = researcher.post(MAP_PAGE, data=guess | {"skip": "", "action": "save"})
    refusal = BeautifulSoup(unskipped.text, "html.parser").select_one("[role=alert]").text
    assert f"Trial 0 of {guest.state['participant']}: phase is empty" in refusal
    assert (
        "12 in training, 6 in test"
        in researcher.post(MAP_PAGE, data=guess | {"action": "check"}).text
    )
    assert "The map is saved" in researcher.post(MAP_PAGE, data=guess | {"action": "save"}).text
    assert latest(engine).version.design == study.version.design
    work(engine)
    _, person, twins = read(engine, guest)
    assert person.summary.measures == pytest.approx(
        {f"{phase}_accuracy": accuracy(own, phase) for phase in ("training", "test")}
    )
    assert [person.twins[twin.key].trials_seen for twin in twins] == [len(own)] * 2
    curves = guest.request("GET", "/api/session/twin").json()
    assert curves["person"] == [row["won"] for row in own if "won" in row]
    assert (curves["phase_ends"], len(curves["twin"])) == ([12, 18], 18)
    for path in ("/results", "/comparison", "/twins", "/sweeps", "/settings", "/experiment"):
        assert researcher.get(STUDY + path).status_code == 200, path

    mapped = latest(engine).version.spec.map
    save(researcher, {"title": "Another"})
    file = researcher.get(f"{STUDY}/study.toml").content
    assert (latest(engine).version.spec.title, read_toml(file).map) == ("Another", mapped)

    researcher.post(MAP_PAGE, data={"action": "remove"})
    work(engine)
    assert query(engine, "SELECT count(*) FROM twins") == [(0,)]


def test_a_live_twin_follows_and_no_analysis_joins_two_runs(engine, client):
    study = make_hosted(engine, map=MAP, settings={"may_restart": True})
    other, again = Guest(client, study).go_through(rows(1)), Guest(client, study).begin()
    query(engine, "UPDATE sessions SET seed = 5")

    def follow(guest):
        work(engine)
        session = guest.session(engine)
        for _ in range(2):
            advance_evidence(engine, RecentTrials(), lab=False)
            with engine.begin() as connection:
                found = watch_evidence(connection, session, latest(engine).version.twins)
        data, person, twins = read(engine, guest)
        assert session_panels(session.task, data, person, twins)
        return person, found, evidence_panel(session.task, found)

    assert follow(again.record(*rows(2)[:2]))[2].waiting_for
    assert follow(again.record(*rows(2, right=0)[2:9]))[2].tables[-2].title.endswith("4 trials")
    person, found, _ = follow(again.begin().record(*rows(1)))
    once, expected, _ = follow(other)
    assert found[""]["models"] == expected[""]["models"]
    assert person.summary == once.summary
    for key, twin in once.twins.items():
        assert twin.summary.measures
        assert person.twins[key].summary == twin.summary
        assert np.isnan(person.twins[key].answers["p_j"][:9]).all()
        np.testing.assert_array_equal(person.twins[key].answers["p_j"][9:], twin.answers["p_j"])


@pytest.mark.slow
def test_the_map_takes_in_what_the_first_session_did_not_show(engine, client):
    study = make_hosted(engine, map=MAP | {"options": ["f", "j"]})
    Guest(client, study).go_through(rows(0))
    work(engine)
    longer = [row | {"colour": "green"} if "won" in row else row for row in rows(1, training=20)]
    guest = Guest(client, study).go_through(longer)
    catch_up(engine)
    assert [flag.name for flag in read(engine, guest)[1].flags] == ["outside_map"]
    work(engine)
    person = read(engine, guest)[1]
    assert (person.flags, latest(engine).version.task.phase_ends()) == ([], [20, 26])
    assert person.summary.measures["training_accuracy"] == pytest.approx(
        accuracy(longer, "training")
    )

    odd = Guest(client, study).go_through([*rows(2), rows(2)[-1] | {"response": "x"}])
    work(engine)
    assert "cannot read their response" in read(engine, odd)[1].flags[0].evidence
    [(state,)] = query(engine, "SELECT reading_state FROM studies")
    assert "none of the options" in state["problem"]


@pytest.mark.slow
def test_no_result_has_a_twin_that_is_behind_its_person(config, engine, client):
    guest = Guest(client, study := make_hosted(engine, map=MAP)).go_through(rows(0))
    work(engine)
    query(engine, "UPDATE twins SET trials_seen = 9 WHERE key = 'live/as_seen'")
    selection = Selection(version_ids=(study.version.id,), kind="real", exclusions=True)
    [person] = stored._read(config, selection).people
    assert (person.participant, list(person.twins)) == (
        guest.state["participant"],
        ["network/as_seen"],
    )


@pytest.mark.slow
def test_without_a_map_an_export_is_analysed_but_not_compared(engine, client, tmp_path):
    Guest(client, make_hosted(engine)).go_through(rows(0))
    dataset = api.load(export(engine, tmp_path / "out"))
    analysis = api.analyse(dataset)
    assert analysis.tables["participants"]["included"].to_list() == [True]
    assert "columns mean" in analysis.report()
    with pytest.raises(ConflictError, match="say what its columns mean"):
        api.compare(dataset)


@pytest.mark.slow
def test_the_space_bar_is_an_answer(engine, client):
    own = [{name: " " if cell == "j" else cell for name, cell in row.items()} for row in rows(0)]
    guest = Guest(client, make_hosted(engine, map=MAP)).go_through(own)
    work(engine)
    assert latest(engine).version.task.layout.options == ("f", "space")
    measures = read(engine, guest)[1].summary.measures
    assert measures["training_accuracy"] == pytest.approx(accuracy(own, "training"))


@pytest.mark.slow
def test_no_map_reads_a_typed_form_or_an_added_row(engine, client):
    own = [row for row in rows(0) if "best" in row] + [
        {"trial_type": "survey-text", "response": {"Q0": "my own words"}},
        {"trial_type": "late-changes", "changes": {"age": 30}},
        {"trial_type": "continued", "continued": {"trial_index": 0, "text": "{}"}},
    ]
    source = {"inputs": ["size"], "response": "response", "correct": "best"}
    guest = Guest(client, make_hosted(engine, map=source)).go_through(own)
    work(engine)
    task = latest(engine).version.task
    assert (task.layout.options, task.phases()[0].trials) == (("f", "j"), 18)
    assert read(engine, guest)[1].summary.detail["unread_trials"] == 0


@pytest.mark.slow
@pytest.mark.parametrize("others", ["fit", "do not fit", "are gone"])
def test_the_map_forgets_the_answers_of_someone_who_withdraws(engine, client, others):
    study = make_hosted(engine, map=MAP)
    first = Guest(client, study).go_through(rows(0))
    guest = Guest(client, study).go_through([rows(0)[2] | {"response": "my own words"}])
    work(engine)
    kept = "SELECT reading || reading_state::text FROM studies"
    assert "my own words" in query(engine, kept)[0][0]
    if others == "do not fit":
        Guest(client, study).go_through([rows(0)[2] | {"phase": None}])
    if others == "are gone":
        first.post("withdraw")
    guest.post("withdraw")
    work(engine)
    assert "my own words" not in query(engine, kept)[0][0]
    assert ('"problem"' in query(engine, kept)[0][0]) == (others != "fit")
    if others != "are gone":
        assert latest(engine).version.task.layout.options == ("f", "j")


def varied(seed):
    random = np.random.default_rng(seed)
    more = lambda: {  # noqa: E731
        "angle": random.uniform(0, 360),
        "aim": random.uniform(0, 360),
        "paid": int(random.integers(5)),
        "told": bool(random.integers(2)),
    }
    own = [row | more() if "won" in row else row for row in rows(seed)]
    own[4]["response"], own[6]["response"] = None, "timeout"
    return own


@pytest.mark.slow
@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"inputs": ["size"], "categories": ["size"], "context": "colour", "feedback": "told"},
        {"response": "angle", "correct": "aim", "unit": "degrees"},
        {"response": "angle", "correct": "aim", "bounds": [0, 360], "phase": "", "held_out": []},
        {"correct": "", "reward": "paid"},
        {"rewards": {"j": "paid"}, "feedback": True},
    ],
)
def test_lessons_are_those_of_the_exported_table_under_the_same_map(
    engine, client, tmp_path, changes
):
    source = MAP | {"missed": ["timeout"]} | changes
    study = make_hosted(engine, map=source, settings={"may_restart": True})
    Guest(client, study).begin().record(*varied(0)[:9]).go_through(varied(1))
    out = export(engine, tmp_path / "out")
    hosted = api.load(out)
    plain = api.load(
        out / "trials.csv", map=source | {"participant": "participant", "order": "trial_index"}
    )
    ours, theirs = (subject_of(each.task, each.sessions[0].data) for each in (hosted, plain))
    assert (len(ours.lessons), ours.lessons.layout) == (18, theirs.lessons.layout)
    for name in ("inputs", "context", "targets", "responses", "correct"):
        np.testing.assert_allclose(getattr(ours.lessons, name), getattr(theirs.lessons, name))
    np.testing.assert_array_equal(ours.held_out, theirs.held_out)


@pytest.mark.slow
@pytest.mark.parametrize(
    "factors", [{}, {"pace": {p: {"variables": {"pace": p}} for p in ("slow", "fast")}}]
)
def test_results_and_the_comparison_are_those_of_the_export(
    engine, client, signed_in, tmp_path, factors
):
    study = make_hosted(engine, map=MAP, settings={"conditions": ["a", "b"]}, factors=factors)
    guests = [Guest(client, study).go_through(rows(seed, training=20 + seed)) for seed in range(8)]
    assert {each.run_state["variables"].get("pace") for each in guests} == set(
        factors.get("pace", [None])
    )
    Guest(client, study).go_through([{"trial_type": "instructions"}])
    work(engine)
    viewer, address = signed_in("viewer"), "/api/studies/study"
    assert any(panel["figures"] for panel in viewer.get(f"{address}/results").json()["panels"][1:])
    viewer.get(f"{address}/comparison")
    while advance_fits(engine, study_id=study.id):
        pass
    assert viewer.get(f"{address}/comparison").json()["complete"]
    assert viewer.get(f"{address}/comparison/tables").status_code == 200

    out = export(engine, tmp_path / "out")
    analysis = api.analyse(api.load(out))
    kept = table(out, "twins").drop_nulls("test_agreement")
    assert kept.height == 16
    offline = analysis.tables["twins"].drop_nulls("test_agreement")
    assert offline["test_agreement"].to_list() == pytest.approx(kept["test_agreement"].to_list())
    assert "Methods" in analysis.report()
    summary = viewer.get(f"{address}/results").json()["summary"]["findings"]
    assert summary[1:] == [each.words for each in analysis.summary.findings[1:]]
    assert summary[1].startswith("Accuracy in training")
    predicted = api.compare(api.load(out), models=["delta"]).tables["predictions"]
    joined = predicted.join(table(out, "trials"), on=["participant", "trial_index"])
    assert (joined.height, joined.filter(pl.col("phase") == "test").height) == (
        predicted.height,
    ) * 2
