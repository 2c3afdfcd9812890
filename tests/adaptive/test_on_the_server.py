import json
import shutil

import pytest
from bs4 import BeautifulSoup

from tests.support.adaptive import (
    BLOCK,
    LEAD,
    STARTS,
    adaptive_study,
    ask_for_block,
    choose_all,
    play_through,
    stored_choices,
)
from tests.support.dashboard import STUDY, form_on, latest, save, session_url
from tests.support.datasets import export, load, table
from tests.support.studies import Person, catch_up, query
from tests.twins.lab import EXAMPLES
from yoked import api
from yoked.errors import ConflictError
from yoked.recruitment.launch import change_status
from yoked.recruitment.readiness import code_mistakes
from yoked.studies.store import get_study
from yoked.studies.versions import list_versions


def stored_trials(engine):
    return [row.data for row in query(engine, "SELECT data FROM trials ORDER BY trial_index")]


def words(page, selector):
    return " ".join(BeautifulSoup(page.text, "html.parser").select_one(selector).text.split())


@pytest.fixture
def me(signed_in):
    return signed_in()


@pytest.fixture
def policy(folder):
    return shutil.copy(EXAMPLES / "policies/mistakes.py", folder / "mistakes.py")


def test_a_choice_is_made_when_due_and_trials_are_scored_against_what_was_shown(engine, client):
    study = adaptive_study(engine, policy="discriminate", models=["delta", "exemplar"])
    person, start = Person(client, study).start(), STARTS[0]
    assert [(b["start"], b["steps"]) for b in person.state["blocks"]] == [(s, []) for s in STARTS]

    person.play(0, start - LEAD - 1)
    choose_all(engine)
    assert not ask_for_block(person, start)["settled"]

    person.play(start - LEAD - 1, start - LEAD)
    choose_all(engine)
    block, choice = ask_for_block(person, start), stored_choices(engine)[0]
    assert (choice.trials_seen, len(choice.scores)) == (start - LEAD, 16)
    assert choice.chosen == block["chosen"] == 1 + choice.scores.index(max(choice.scores))
    assert list(choice.beliefs) == ["delta", "exemplar"]
    assert all(step.keys() == person.state["steps"][0].keys() for step in block["steps"])

    person.play(start - LEAD, start + BLOCK)
    for shown, trial in zip(block["steps"], stored_trials(engine)[start:], strict=True):
        assert (trial["plant"], trial.get("feedback_rad")) == (
            shown["plant"],
            shown["feedback_rad"],
        )
        assert trial["played_alternative"] == block["chosen"]


def test_with_no_worker_the_fixed_blocks_are_played_and_never_chosen_afterwards(engine, client):
    person = Person(client, adaptive_study(engine)).start()
    shown = [step["plant"] for step in person.state["steps"]]
    person.complete()
    choose_all(engine)
    trials = stored_trials(engine)
    assert [trial["plant"] for trial in trials] == shown
    marked = [at for at, trial in enumerate(trials) if trial.get("played_alternative") == 0]
    assert marked == list(range(STARTS[0], STARTS[-1] + BLOCK))
    assert {choice.made_at for choice in stored_choices(engine)} == {None}


def test_an_alternative_that_does_not_exist_is_set_aside(engine, client):
    person = Person(client, adaptive_study(engine)).start()
    wrong = [person.responses[at] | {"played_alternative": n} for at, n in ((0, 2), (30, 17))]
    assert person.send(*wrong).json() == {"acknowledged": 2, "set_aside": 2}
    assert person.request("GET", "/api/session/blocks/31").status_code == 404


def test_defaults_are_counted_alike_on_the_monitor_in_exports_and_in_results(
    engine, client, me, tmp_path
):
    study = adaptive_study(
        engine, policy="teach", measure="retest_winter_accuracy", models=["delta"]
    )
    play_through(Person(client, study), engine)
    second = play_through(Person(client, study, seed=1), engine, late=STARTS[1:2])
    catch_up(engine)
    assert "16.7% were defaults: 1 of the 6 blocks played" in words(me.get(STUDY), "#adaptive")
    assert "36 default" in words(me.get(session_url(second, engine)), "#blocks")

    out = export(engine, tmp_path / "export")
    choices, alternatives = table(out, "choices"), table(out, "alternatives")
    assert choices["default_used"].to_list() == [False] * 4 + [True, False]
    assert (alternatives.height, table(out, "beliefs").height) == (5 * 16 + 1, 5)
    first = choices.row(0, named=True)
    chosen = alternatives.row(first["chosen"] - 1, named=True)
    assert chosen["score"] == alternatives["score"][:16].max()
    plants = table(out, "trials")["plant"][STARTS[0] : STARTS[0] + BLOCK].to_list()
    assert json.loads(chosen["contents"])["plant"] == plants

    analysis = api.analyse(api.load(out), exclusions=False)
    [counts] = next(p for p in analysis.panels if p.name == "adaptive-blocks").tables
    assert [sum(row[at] for row in counts.rows) for at in (1, 2, 3)] == [2, 6, 1]
    assert "retest_winter_accuracy was expected to be highest" in analysis.report()
    assert not any(test.published for panel in analysis.panels for test in panel.comparisons)
    load(engine, "again", out)
    assert "1 of the 6 blocks played" in words(me.get("/admin/studies/again"), "#adaptive")
    again = table(export(engine, tmp_path / "again", slug="again"), "trials")
    assert again["played_alternative"].equals(table(out, "trials")["played_alternative"])

    second.post("withdraw").raise_for_status()
    assert len(stored_choices(engine)) == len(STARTS)


def test_a_labs_policy_chooses_until_its_code_changes_and_then_needs_a_new_design(
    engine, client, me, policy
):
    study = adaptive_study(engine, policy="mistakes", options={"memory": 6})
    fixed = (person := Person(client, study).start()).state["steps"][30:36]
    play_through(person, engine)
    first, seen = stored_choices(engine)[0], stored_trials(engine)[22:28]
    errors = {}
    for trial in seen:
        errors.setdefault(trial["plant"], []).append(1 - trial["accuracy"])
    own = [errors.get(step["plant"], [0.5]) for step in fixed]
    assert first.scores[0] == pytest.approx(sum(sum(e) / len(e) for e in own))

    policy.write_text(policy.read_text() + "# Another edition.\n")
    play_through(Person(client, study, seed=1), engine)
    assert {choice.chosen for choice in stored_choices(engine)[3:]} == {None}
    assert "The code of the policy mistakes has changed" in words(me.get(STUDY), "#adaptive")
    save(me, {"debrief": "Thanks."}).raise_for_status()
    assert latest(engine).version.design == study.version.design
    with engine.begin() as connection:
        change = {"public_url": "http://localhost", "actor": "test"}
        paused = change_status(connection, study=latest(engine), status="paused", **change)
        with pytest.raises(ConflictError, match="adopt-code"):
            change_status(connection, study=paused, status="open", **change)

    for _ in range(2):
        me.post(f"{STUDY}/adopt-code").raise_for_status()
    version = latest(engine).version
    assert (version.number, version.design != study.version.design) == (3, True)
    play_through(Person.simulated(engine, client, latest(engine)), engine)
    assert all(choice.chosen for choice in stored_choices(engine)[6:])


@pytest.mark.slow
@pytest.mark.parametrize("form", ["csv", "xlsx"])
def test_designs_that_differ_only_in_their_code_stay_apart_in_files_and_imports(
    engine, client, me, policy, tmp_path, form
):
    Person(client, adaptive_study(engine, policy="mistakes")).complete()
    policy.write_text(policy.read_text() + "# Another edition.\n")
    me.post(f"{STUDY}/adopt-code").raise_for_status()
    Person(client, latest(engine), seed=1).complete()
    out = export(engine, tmp_path / "export", format=form)
    policy.unlink()
    load(engine, "again", out)

    with engine.connect() as connection:
        ours, imported = (
            list_versions(connection, study_id=get_study(connection, slug).id)
            for slug in ("study", "again")
        )
    assert len({version.design for version in imported}) == 2
    assert [each.sources for each in imported] == [each.sources for each in ours]
    for design, version in zip(api.load(out).designs(), ours, strict=True):
        assert version.sources["the policy mistakes"] in api.analyse(design).report()


def test_a_yoked_copy_of_an_adaptive_study_does_not_rest_on_the_policys_code(engine, me, policy):
    adaptive_study(engine, policy="mistakes", fields={"slug": "donors"})
    partners = adaptive_study(engine, policy="mistakes", fields={"yoking": {"study": "donors"}})
    policy.write_text(policy.read_text() + "# Another edition.\n")
    assert not code_mistakes(partners)
    assert 'id="adaptive"' not in me.get(STUDY).text


@pytest.mark.slow
def test_a_policy_that_fails_costs_only_the_choice_and_is_shown(engine, client, me, folder):
    (folder / "broken.py").write_text("def score_alternatives(trials):\n    return 1 / 0\n")
    person = play_through(Person(client, adaptive_study(engine, policy="broken")), engine)
    assert person.state["status"] == "finished"
    assert "failed on 3 blocks: ZeroDivisionError" in words(me.get(STUDY), "#adaptive")


@pytest.mark.slow
def test_a_policys_options_are_typed_in_the_form_as_in_a_file(engine, me, policy):
    adaptive_study(engine, policy="mistakes", options={"memory": 6})
    path = "settings.adaptive.options"
    assert form_on(me.get(f"{STUDY}/settings")).values[path] == ["memory = 6"]
    assert path in form_on(save(me, {path: "memory: 12"})).invalid
    assert "unexpected keyword argument" in save(me, {path: "span = 12"}).text
    save(me, {path: "memory = 12\r\n"}).raise_for_status()
    assert latest(engine).version.task.adaptive.options == {"memory": 12}
