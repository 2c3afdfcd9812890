"""Studies are made and changed without code."""

import re
from pathlib import Path

import pytest
from bs4 import BeautifulSoup
from pydantic import BaseModel

from tests.support.accounts import api_token
from tests.support.dashboard import SETTINGS, STUDY, audited, form_on, latest, save
from tests.support.studies import Person, make_study, query
from yoked.recruitment.checklist import run_checklist
from yoked.studies.files import read_toml
from yoked.studies.questionnaire import QuestionSpec
from yoked.studies.spec import StudySpec
from yoked.tasks.registry import task_classes

ROOT = Path(__file__).parents[2]
AWKWARD = {
    "title": ' <b>"Quoted"</b> 漢字 🌱 ',
    "consent": "\n  Indented\r\nline</textarea>\0\n\n",
    "texts": {"next": "two\nlines", "back": ""},
    "devices": ["tablet", "desktop"],
    "pay": {"reward": "4.50", "bonus_per_point": "0.000125", "bonus_cap": "2"},
    "questionnaire": [
        {"key": "sum", "prompt": "Sum?", "type": "choice", "options": {"1 = 1": "a\nb", "2": " b"}}
    ],
}


@pytest.fixture
def researcher(signed_in):
    return signed_in()


@pytest.mark.parametrize("task", [task.name for task in task_classes()])
@pytest.mark.parametrize("fields", [{}, AWKWARD], ids=["plain", "awkward"])
def test_an_untouched_form_changes_nothing(engine, researcher, task, fields):
    before = make_study(engine, task=task, short=False, **fields).version
    assert "Nothing changed" in save(researcher).text
    assert latest(engine).version.id == before.id

    save(researcher, {"debrief": "Thank you."})
    after = latest(engine).version
    assert after.spec == before.spec.model_copy(update={"debrief": "Thank you."})
    assert after.design == before.design
    assert audited(engine, "edit") == [("researcher", "Saved version 2, changing debrief.")]


def test_a_default_that_an_upgrade_moved_does_not_change_the_design(engine, researcher):
    make_study(engine, short=False)
    query(engine, """UPDATE study_versions SET settings = settings::jsonb || '{"blocks_a": 7}'""")
    assert "Nothing changed" in save(researcher).text
    save(researcher, {"title": "Reworded"})
    assert latest(engine).version.task.settings.blocks_a == 7
    assert "blocks_a = 7" in researcher.get(f"{STUDY}/study.toml").text


def test_every_kind_of_control_is_saved(engine, researcher):
    make_study(engine, short=False, status="draft", twins={"rich": {"learning_rate": 0.02}})
    changes = {
        "devices": ["", "phone"],
        "meet_twin": "",
        "targets.far": "",
        "targets.near": "20",
        "max_enrolments": "90",
        "recruiter.name": "prolific",
        "recruiter.codes.finished": "12e345",
        "pay.reward": "£4.10",
        "settings.near_shift_deg": "2e1",
        "settings.blocks_a": "4",
        "texts.next": "Weiter",
    }
    save(researcher, changes).raise_for_status()
    spec = latest(engine).version.spec
    assert (spec.devices, spec.meet_twin, spec.max_enrolments) == (("phone",), False, 90)
    assert spec.targets == {"same": 50, "near": 20}
    assert spec.recruiter.codes == {"finished": "12e345"}
    assert str(spec.pay.reward) == "4.10"
    assert spec.settings == {"blocks_a": 4, "near_shift_deg": 20}
    assert spec.twins == {"rich": {"learning_rate": 0.02}}
    assert spec.texts == {"next": "Weiter"}

    save(researcher, {"texts.next": "", "settings.blocks_a": "", "max_enrolments": ""})
    version = latest(engine).version
    assert (version.spec.texts, version.spec.max_enrolments) == ({}, None)
    assert version.task.settings.blocks_a == 10


def test_a_preset_still_decides_what_was_left_to_it(engine, researcher):
    make_study(engine, task="seeds", short=False)
    save(researcher, {"settings.navigation_trials": "12"})
    save(researcher, {"settings.preset": "paper"})
    lengths = latest(engine).version.task.settings.lengths
    assert (lengths.test_repetitions, lengths.navigation_trials) == (8, 12)


@pytest.mark.parametrize(
    ("task", "path", "typed"),
    [
        ("plants", "settings.blocks_a", "ten"),
        ("plants", "settings.blocks_a", "400"),
        ("plants", "settings.rule_min_deg", "170"),
        ("plants", "settings.near_shift_deg", "nan"),
        ("plants", "pay.reward", "4,500"),
        ("plants", "pay.reward", "$6"),
        ("plants", "pay.reward", "six"),
        ("plants", "title", ""),
        ("plants", "consent", ""),
        ("plants", "language", "English"),
        ("plants", "pay.currency", "£"),
        ("plants", "questionnaire.0.key", "Your age"),
        ("plants", "recruiter.redirects.finished", "recruiter.example"),
        ("plants", "recruiter.codes.finished", "two words"),
        ("plants", "texts.exit_points", "You got {score}."),
        ("plants", "questionnaire.1.key", "age"),
        ("plants", "questionnaire.1.options", "only"),
        ("plants", "questionnaire.1.options", "same\r\nsame\r\nother"),
        ("plants", "questionnaire.0.minimum", "200"),
        ("seeds", "settings.stimuli.test", "[[1, 2"),
        ("seeds", "settings.stimuli.test", "[[1, 2], [3, 400]]"),
        ("seeds", "settings.stimuli.test", "[[1, 2], [3, 4]]"),
    ],
)
def test_a_mistake_is_shown_at_its_field_and_nothing_typed_is_lost(
    engine, researcher, task, path, typed
):
    make_study(engine, task=task, short=False)
    reply = save(researcher, {path: typed, "debrief": "Long\r\nwork"})
    form = form_on(reply)
    assert reply.status_code == 422
    assert form.invalid == {path}
    summary = BeautifulSoup(reply.text, "html.parser").select_one(".notice.bad").text
    assert not re.search(r"match pattern|should|settings\.|questionnaire\.|rule_m|pay\.", summary)
    assert (form.values[path], form.values["debrief"]) == ([typed], ["Long\r\nwork"])
    assert latest(engine).version.number == 1


def test_questions_are_added_moved_and_removed(engine, researcher):
    make_study(engine)
    new = {"prompt": "Which hand?", "key": "hand", "type": "choice", "options": "l = Left\r\nRight"}
    changes = {f"questionnaire.77.{name}": text for name, text in new.items()}
    changes["questionnaire"] = ["", "77", "1"]
    wrong = save(researcher, changes | {"questionnaire.77.key": "Hand!"})
    assert form_on(wrong).invalid == {"questionnaire.77.key"}
    assert "Question 1 › Key</a>" in wrong.text

    save(researcher, {"questionnaire.77.key": "hand"}, page=wrong)
    hand, gender = latest(engine).version.spec.questionnaire
    assert (hand.options, gender.key) == ({"l": "Left", "Right": "Right"}, "gender")

    save(researcher, {"questionnaire.0.options": "Right\r\nl = Left"})
    assert list(latest(engine).version.spec.questionnaire[0].options) == ["Right", "l"]
    save(researcher, {"questionnaire": ""})
    assert latest(engine).version.spec.questionnaire == ()


def test_of_two_edits_at_once_the_second_is_refused_and_kept(engine, researcher, signed_in):
    make_study(engine)
    opened = researcher.get(SETTINGS)
    save(signed_in("admin"), {"title": "Theirs"})
    refused = save(researcher, {"debrief": "Mine"}, page=opened)
    assert refused.status_code == 409
    assert latest(engine).version.spec.debrief == ""

    save(researcher, page=refused)
    spec = latest(engine).version.spec
    assert (spec.title, spec.debrief) == ("Theirs", "Mine")


def test_a_new_design_must_be_confirmed_once_there_are_real_data(engine, client, researcher):
    Person.simulated(engine, client, make_study(engine)).start()
    assert save(researcher, {"settings.near_shift_deg": "40"}).status_code == 200
    person = Person(client, latest(engine)).start()
    assert save(researcher, {"title": "Only wording"}).status_code == 200

    warned = save(researcher, {"settings.near_shift_deg": "50"})
    assert warned.status_code == 409
    assert "changes the design (“Near shift (°)”)" in warned.text
    save(researcher, {"new_design": "true"}, page=warned)
    assert latest(engine).version.task.settings.near_shift_deg == 50
    assert person.session(engine).task.settings.near_shift_deg == 40


def test_a_study_is_created_copied_downloaded_and_uploaded(engine, researcher):
    form = {"slug": "study", "title": "First", "task": "seeds"}
    assert researcher.post("/admin/new-study", data=form).url.path == SETTINGS
    assert "exists" in researcher.post("/admin/new-study", data=form).text
    save(researcher, {"recruiter.codes.finished": "CODE42", "settings.preset": "paper"})
    original = latest(engine)

    researcher.post("/admin/new-study", data={"slug": "copy", "title": "2", "original": "study"})
    copy = latest(engine, "copy")
    assert (copy.status, copy.version.design) == ("draft", original.version.design)
    assert copy.version.spec.recruiter.codes == {}

    def upload(text, url=f"{SETTINGS}/upload"):
        return researcher.post(url, files={"file": text.encode()})

    text = researcher.get(f"{STUDY}/study.toml").text
    assert "Nothing changed" in upload(text).text
    assert "settings.preset" in upload(text.replace('"paper"', '"long"')).text
    assert "not valid TOML" in upload("slug =").text
    assert "cannot change" in upload(text.replace('"study"', '"copy"')).text
    upload(text.replace("First", "Second"))
    assert latest(engine).version.spec.title == "Second"
    upload(text.replace('"study"', '"third"'), "/admin/new-study/upload")
    assert latest(engine, "third").version.design == original.version.design


def test_a_script_does_the_same_with_a_token(engine, client):
    client.headers["authorization"] = f"Bearer {api_token(engine)}"
    api, spec = "/api/studies/study", {"slug": "study", "title": "T", "task": "plants"}
    wrong = client.post("/api/studies", json=spec | {"settings": {"blocks_a": 0}})
    assert list(wrong.json()["problems"]) == ["settings.blocks_a"]
    spec = client.post("/api/studies", json=spec).json()["spec"]

    revision = {"spec": spec | {"consent": "I agree."}, "based_on": 1}
    assert client.put(api, json=revision).json()["version"] == 2
    stale = client.put(api, json=revision)
    assert stale.status_code == 409
    assert "Version 2 changed consent." in stale.json()["detail"]
    assert client.put(f"{api}/status", json={"status": "open"}).json()["status"] == "open"
    assert client.post(f"{api}/copies", json={"slug": "copy", "title": "C"}).status_code == 201
    assert {check["level"] for check in client.get(f"{api}/checklist").json()} == {
        "warns",
        "passes",
    }

    assert "#token=" in client.post(f"{api}/previews", json={"condition": "far"}).json()["link"]
    ticket = client.post(f"{api}/simulated-sessions").json()
    assert Person(client, latest(engine), token=ticket["token"]).session(engine).kind == "simulated"
    assert client.get(f"{api}/counts").json()["simulated"]["started"] == 1
    assert client.delete(f"{api}/sessions?kind=real").status_code == 422
    assert client.delete(f"{api}/sessions?kind=preview").json() == {"deleted": 1}
    assert {actor for actor, _ in audited(engine, "edit")} == {"researcher (token: test)"}


@pytest.mark.parametrize("file", sorted(ROOT.glob("examples/*.toml")), ids=lambda file: file.name)
def test_each_example_lacks_only_the_labs_own_consent_text_and_codes(file):
    spec = read_toml(file.read_bytes())
    checks = run_checklist(spec, public_url="https://lab.example")
    codes = [f"example_{way}" for way, code in spec.recruiter.codes.items() if "CODE-" in code]
    assert [check.name for check in checks if check.level == "blocks"] == ["consent", *codes]


def test_every_study_setting_is_documented():
    documented = set(re.findall(r"`(?:\w+\.)*(\w+)`", (ROOT / "docs/studies.md").read_text()))
    nested = [field.annotation for field in StudySpec.model_fields.values()]
    models = [kind for kind in nested if isinstance(kind, type) and issubclass(kind, BaseModel)]
    names = {name for model in (StudySpec, QuestionSpec, *models) for name in model.model_fields}
    assert names - documented == set()
