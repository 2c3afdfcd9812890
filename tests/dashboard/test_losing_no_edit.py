"""No edit is undone or dropped without someone having seen it and chosen so."""

import pytest
from bs4 import BeautifulSoup

from tests.support.accounts import PASSWORD, api_token
from tests.support.dashboard import SETTINGS, STUDY, fields_of, form_on, latest, save
from tests.support.studies import Person, make_study, query
from yoked.errors import ConflictError

UPLOAD = f"{SETTINGS}/upload"
HAND = {"questionnaire.77.prompt": "Which hand?", "questionnaire.77.key": "hand"}
SLEEP = {"questionnaire.88.prompt": "Slept well?", "questionnaire.88.key": "sleep"}


@pytest.fixture
def me(engine, signed_in):
    make_study(engine, targets={"near": 4, "far": 4})
    return signed_in()


@pytest.fixture
def colleague(signed_in):
    return signed_in("admin")


def spec(engine):
    return latest(engine).version.spec


def clashes_on(page):
    """Each clash's name, with their text and mine."""
    return {
        clash.legend.text: tuple(side.text for side in clash.select(".compared"))
        for clash in BeautifulSoup(page.text, "html.parser").select(".clash")
    }


def upload(client, text):
    return client.post(UPLOAD, files={"file": text.encode()})


@pytest.mark.parametrize(("side", "kept"), [("theirs", "Their fix."), ("mine", "My text.")])
def test_a_clash_shows_both_texts_and_needs_a_choice(engine, me, colleague, side, kept):
    opened = me.get(SETTINGS)
    save(colleague, {"consent": "Their fix.", "title": "Theirs", "debrief": "Same"})
    mine = {"consent": "My text.", "targets.near": "9", "debrief": "Same"}
    asked = save(me, mine, page=opened)
    assert clashes_on(asked) == {"Consent": ("Their fix.", "My text.")}
    assert "version 2, by admin" in asked.text

    asked = save(me, page=asked)
    assert (asked.status_code, latest(engine).version.number) == (409, 2)
    wrong = save(me, {"keep.consent": side, "language": "English"}, page=asked)
    assert list(clashes_on(wrong)) == ["Consent"]
    save(me, {"language": "en"}, page=wrong)
    saved = spec(engine)
    assert (saved.consent, saved.title, saved.targets["near"]) == (kept, "Theirs", 9)


def test_a_combined_text_is_not_dropped_for_a_slip_in_the_choice(engine, me, colleague):
    opened = me.get(SETTINGS)
    save(colleague, {"consent": "Theirs."})
    asked = save(me, {"consent": "Mine."}, page=opened)
    slip = save(me, {"consent": "Both.", "keep.consent": "theirs"}, page=asked)
    assert form_on(slip).invalid == {"consent"}
    save(me, {"keep.consent": "mine"}, page=slip)
    assert spec(engine).consent == "Both."


def test_edits_to_the_questionnaire_are_combined_question_by_question(engine, me, colleague):
    opened = me.get(SETTINGS)
    theirs = {"questionnaire": ["0", "77", "1"], "questionnaire.0.prompt": "Your age?"}
    save(colleague, HAND | theirs)
    mine = {"questionnaire": ["1", "0", "88"], "questionnaire.0.required": "true"}
    asked = save(me, SLEEP | mine, page=opened)
    assert clashes_on(asked) == {}
    save(me, page=asked)
    questions = {question.key: question for question in spec(engine).questionnaire}
    assert list(questions) == ["gender", "age", "sleep", "hand"]
    assert (questions["age"].prompt, questions["age"].required) == ("Your age?", True)


@pytest.mark.parametrize("side", ["theirs", "mine"])
def test_removing_a_question_that_the_other_reworded_is_a_clash(engine, me, colleague, side):
    opened = me.get(SETTINGS)
    save(colleague, {"questionnaire.0.prompt": "Your age?"})
    asked = save(me, {"questionnaire": "1"}, page=opened)
    ((theirs, mine),) = clashes_on(asked).values()
    assert ("Your age?" in theirs, mine) == (True, "Not there")
    save(me, {"keep.questionnaire.age": side}, page=asked)
    prompts = [question.prompt for question in spec(engine).questionnaire]
    assert prompts[:-1] == (["Your age?"] if side == "theirs" else [])


@pytest.mark.parametrize("heading", [True, False], ids=["downloaded", "written by hand"])
def test_an_older_file_undoes_nothing_unasked(engine, me, colleague, heading):
    text = me.get(f"{STUDY}/study.toml").text.replace("A study", "Renamed")
    text = text if heading else text.split("\n", 2)[2]
    save(colleague, HAND | {"questionnaire": ["0", "1", "77"], "consent": "New.", "debrief": "D"})
    asked = upload(me, text)
    assert (asked.status_code, latest(engine).version.number) == (409, 2)
    assert set(clashes_on(asked)) == {"Consent", "Debrief", "Question “hand”"}
    assert clashes_on(asked)["Consent"] == ("New.", "I agree.")

    sides = {"keep.consent": "theirs", "keep.debrief": "mine", "keep.questionnaire.hand": "theirs"}
    save(colleague, {"debrief": "Later still"})
    asked = me.post(UPLOAD, data=fields_of(asked, "/upload") | sides)
    assert clashes_on(asked)["Debrief"][0] == "Later still"
    me.post(UPLOAD, data=fields_of(asked, "/upload") | sides)
    saved = spec(engine)
    assert (saved.title, saved.consent, saved.debrief) == ("Renamed", "New.", "")
    assert saved.questionnaire[-1].key == "hand"


def test_a_current_file_or_ones_own_goes_through_but_not_back(engine, me, colleague):
    save(colleague, {"title": "Second"})
    text = me.get(f"{STUDY}/study.toml").text
    for title in ("Third", "Fourth"):
        assert "Saved as version" in upload(me, text.replace("Second", title)).text
    assert clashes_on(upload(me, text.replace("Second", "Third"))) == {"Title": ("Fourth", "Third")}
    assert list(clashes_on(upload(colleague, text.replace("Second", "Fifth")))) == ["Title"]


def test_a_file_with_a_new_design_is_confirmed_without_choosing_it_again(engine, client, me):
    Person(client, latest(engine)).start()
    text = me.get(f"{STUDY}/study.toml").text.replace("near_shift_deg = 30", "near_shift_deg = 40")
    asked = upload(me, text)
    me.post(UPLOAD, data=fields_of(asked, "/upload") | {"new_design": "true"})
    assert (asked.status_code, latest(engine).version.task.settings.near_shift_deg) == (409, 40)


def test_the_command_undoes_nothing_unasked(engine, me, command, tmp_path):
    file = tmp_path / "study.toml"
    file.write_text(command("show", "study").replace("A study", "Renamed"))
    save(me, {"consent": "New."})
    with pytest.raises(ConflictError, match=r"version 2 by researcher.*\n  - New.\n  \+ I agree."):
        command("update", file)
    command("update", file, "--later-edits", "keep")
    assert (spec(engine).title, spec(engine).consent) == ("Renamed", "New.")
    command("update", file, "--later-edits", "overwrite")
    assert spec(engine).consent == "I agree."
    assert 'consent = "New."' in command("show", "study", "--version", 2)
    assert command("versions", "study").splitlines()[1].split()[-2:] == ["researcher", "consent"]


def test_a_study_kept_in_ones_own_file_is_updated_again_and_again(engine, command, tmp_path):
    def save_file(action, *, title, near, question=""):
        file = tmp_path / "study.toml"
        file.write_text(
            f'slug = "study"\ntask = "plants"\ntitle = "{title}"\nquestionnaire = [{question}]\n'
            f"[targets]\nnear = {near}\n"
        )
        command(action, file)
        saved = spec(engine)
        assert (saved.title, saved.targets) == (title, {"near": near})
        assert bool(saved.questionnaire) == bool(question)

    hand = '{key = "hand", prompt = "Which hand?", type = "text"}'
    save_file("create", title="First", near=1)
    save_file("update", title="First", near=2, question=hand)
    save_file("update", title="Second", near=3, question=hand)
    # The title shows that this is the latest file, and no old copy.
    save_file("update", title="Second", near=1)
    save_file("update", title="Third", near=4)
    for old_copy in ({"title": "First", "near": 1}, {"title": "Second", "near": 9}):
        with pytest.raises(ConflictError, match="title, changed in version 5"):
            save_file("update", **old_copy)


def test_a_form_sent_while_signed_out_is_kept_through_signing_in(engine, me):
    opened = me.get(SETTINGS)
    query(engine, "DELETE FROM sign_ins")
    stopped = save(me, {"consent": 'One "&"\r\ntwo 漢字'}, page=opened)
    assert "nothing has been saved" in stopped.text
    for password in ("a slip", PASSWORD):
        fields = fields_of(stopped, "/sign-in") | {"name": "researcher", "password": password}
        stopped = me.post("/admin/sign-in", data=fields)
    assert latest(engine).version.number == 1

    again = {}
    for field in BeautifulSoup(stopped.text, "html.parser").select("main input"):
        again.setdefault(field["name"], []).append(field["value"])
    assert "Saved as version 2" in me.post(SETTINGS, data=again).text
    assert spec(engine).consent == 'One "&"\ntwo 漢字'
    # The same form once more, as a reload in another tab would send it.
    assert "Saved as version 2" in save(me, {"consent": 'One "&"\r\ntwo 漢字'}, page=opened).text


def test_signed_out_no_password_is_echoed_and_no_other_site_plants_a_form(me, signed_in):
    stranger = signed_in(None)
    stopped = stranger.post("/admin/me/password", data={"current": PASSWORD})
    assert PASSWORD not in stopped.text
    assert "nothing was saved" in stopped.text
    assert "nothing was saved" in upload(stranger, "slug = 1").text
    planted = stranger.post(SETTINGS, data={"title": "X"}, headers={"sec-fetch-site": "cross-site"})
    assert planted.status_code == 403


def test_emptied_targets_are_refused_by_form_file_and_api(engine, client, me):
    emptied = save(me, {"targets.near": "", "targets.far": ""})
    text = me.get(f"{STUDY}/study.toml").text.replace("near = 4\nfar = 4\n", "")
    revision = {"spec": spec(engine).model_dump(mode="json") | {"targets": {}}, "based_on": 1}
    headers = {"authorization": f"Bearer {api_token(engine)}"}
    by_api = client.put("/api/studies/study", json=revision, headers=headers)
    for reply in (emptied, upload(me, text), by_api):
        assert reply.status_code == 422
        assert "At least one condition needs a target" in reply.text
    assert latest(engine).version.number == 1


def test_a_new_design_starts_the_cap_on_enrolments_again(engine, client, me):
    save(me, {"targets.near": "1", "targets.far": "", "max_enrolments": "1"})
    Person(client, latest(engine)).complete()
    assert Person(client, latest(engine)).consent().json()["status"] == "screened_out"
    save(me, {"settings.near_shift_deg": "40", "new_design": "true"})
    assert Person(client, latest(engine)).start().state["status"] == "running"
    assert Person(client, latest(engine)).consent().json()["status"] == "screened_out"


def test_each_version_has_its_date_author_and_changes(engine, client, me, signed_in):
    save(me, {"consent": "I fully agree.", "recruiter.codes.finished": "S3CRET"})
    page = BeautifulSoup(me.get(f"{SETTINGS}?version=2").text, "html.parser")
    entry = page.select_one(".versions li")
    assert entry.time["datetime"] == latest(engine).version.created_at.isoformat(timespec="seconds")
    assert "by researcher" in entry.text
    assert "Changed: Consent; Codes › Finished." in entry.text
    assert [mark.text for mark in page.select(".change mark")] == ["fully ", "S3CRET"]

    assert "S3CRET" not in signed_in("viewer").get(f"{SETTINGS}?version=2").text
    headers = {"authorization": f"Bearer {api_token(engine, 'viewer')}"}
    second = client.get("/api/studies/study/versions", headers=headers).json()[1]
    assert second["author"] == "researcher"
    assert second["changes"] == [
        {"path": "consent", "before": "I agree.", "after": "I fully agree."}
    ]
