"""An experimenter starts a session, and its subject code is kept as an identifier."""

import pytest

from tests.support.dashboard import STUDY, latest, save
from tests.support.datasets import all_text, export, load, table
from tests.support.lab_sessions import LAB, admitted, logged, start_in_lab
from tests.support.studies import Person, make_study, query
from yoked.errors import ConflictError, FieldError
from yoked.recruitment.identifiers import remove_identifiers
from yoked.studies.store import set_status
from yoked.studies.validation import parse_spec

CODE = "JANE-1987"


def start(researcher, client, study, **fields):
    reply = researcher.post(LAB, data=fields, follow_redirects=False)
    return Person(client, study, token=reply.headers["location"].partition("#token=")[2])


def test_a_session_gets_the_chosen_cell_even_past_its_target(engine, client, signed_in):
    factors = {"pace": {"slow": {"feedback_ms": 900}, "quick": {"feedback_ms": 100}}}
    study = make_study(engine, factors=factors, targets={"far/slow": 1}, max_enrolments=2)
    for code in ("a", "b"):
        person = start(signed_in(), client, study, subject_code=code, condition="far/slow")
        assert person.session(engine).consented_at is None
        session = admitted(person).session(engine)
        assert (session.cell, session.kind, session.status) == ("far/slow", "real", "running")
        assert session.consented_at is not None
        assert person.state["trying_out"] is None, "the participant is not told"
    with pytest.raises(ConflictError, match="cap of 2"):
        start_in_lab(engine, client, study, "c")


def test_without_a_choice_balance_decides(engine, client):
    study = make_study(engine)
    people = [admitted(start_in_lab(engine, client, study, code)) for code in "abc"]
    assert {each.session(engine).condition for each in people} == {"same", "near", "far"}


def test_a_code_has_one_session_unless_that_came_to_nothing(engine, client, signed_in):
    study, researcher = make_study(engine), signed_in()
    declining = start_in_lab(engine, client, study, "s01")
    declining.post("consent", {"agreed": False})
    assert declining.state["exit"]["outcome"] == "no_consent"
    assert declining.session(engine).consented_at is None

    mistake = start_in_lab(engine, client, study, "S01").session(engine)
    again = researcher.post(LAB, data={"subject_code": " s01 "})
    assert (again.status_code, "S01 already has a session" in again.text) == (422, True)
    researcher.post(f"{STUDY}/sessions/{mistake.id}/mark", data={"kind": "test"})
    meant = start_in_lab(engine, client, study, "S01").session(engine)
    held = query(engine, "SELECT session_id, person_id FROM recruiter_identities")
    assert held == [(meant.id, "S01")]

    reply = researcher.post(f"{LAB}/{meant.id}/continue", follow_redirects=False)
    token = reply.headers["location"].partition("#token=")[2]
    assert Person(client, study, token=token).session(engine).id == meant.id


def test_someone_who_was_given_a_condition_and_never_began_counts_nowhere(
    engine, client, signed_in, tmp_path
):
    study, researcher = make_study(engine), signed_in()
    person = start_in_lab(engine, client, study, condition="far")
    for page in (STUDY, LAB, f"{STUDY}/results", f"{STUDY}/sessions/{person.session(engine).id}"):
        assert researcher.get(page).status_code == 200
    load(engine, "copy", export(engine, tmp_path / "out", wait=False))
    copy = table(export(engine, tmp_path / "copy", slug="copy"), "participants")
    assert copy["status", "included", "consented_at"].rows() == [("started", False, None)]


def test_what_cannot_start_says_why_and_leaves_nothing(engine, client):
    study = make_study(engine)
    for code in ("", "Jane Doe", "=1+1", "<b>", "a\0", "x" * 65):
        with pytest.raises(FieldError, match="letters and digits"):
            start_in_lab(engine, client, study, code)
    with pytest.raises(FieldError, match="Choose one of"):
        start_in_lab(engine, client, study, condition="other")
    with pytest.raises(ConflictError, match="a draft"):
        start_in_lab(engine, client, make_study(engine, slug="b", status="draft"))
    with pytest.raises(ConflictError, match="has a recruiter"):
        start_in_lab(engine, client, make_study(engine, slug="c", recruiter={"name": "prolific"}))
    assert not query(engine, "SELECT * FROM sessions")


def test_a_subject_code_goes_only_where_identifiers_do(engine, client, config, signed_in, tmp_path):
    study, researcher, viewer = make_study(engine), signed_in(), signed_in("viewer")
    person = admitted(start(researcher, client, study, subject_code=CODE)).play()
    assert CODE not in str(person.state)
    person.finish()
    assert CODE in researcher.get(LAB).text
    assert viewer.get(LAB).status_code == 403
    found = [each.get(STUDY, params={"search": CODE.lower()}).text for each in (researcher, viewer)]
    assert [person.state["participant"] in each for each in found] == [True, False]
    for page in (STUDY, f"{STUDY}/sessions/{person.session(engine).id}"):
        assert CODE not in viewer.get(page).text
    assert CODE not in str(query(engine, "SELECT * FROM audit_log"))

    plain = export(engine, tmp_path / "plain", format="bids", wait=False)
    assert "JANE" not in all_text(plain) + str(list(plain.rglob("*")))
    keyed = export(engine, tmp_path / "keyed", format="bids", wait=False, identifiers=True)
    telling = [f for f in keyed.rglob("*") if f.is_file() and "JANE" in f"{f}{f.read_text()}"]
    assert telling == [keyed / "sourcedata/identifiers.csv"]

    with engine.begin() as connection:
        set_status(connection, study=study, status="closed")
    with engine.begin() as connection:
        options = {"anyway": True, "ledger": config.erasure_ledger, "actor": "test"}
        remove_identifiers(connection, study=latest(engine), **options)
    assert CODE not in researcher.get(LAB).text

    load(engine, "copy", keyed)
    copy = export(engine, tmp_path / "copy", slug="copy", wait=False)
    assert table(copy, "participants")["in_lab"].to_list() == [True]


def test_only_a_lab_session_gets_the_equipment(engine, client):
    lab = {"keys": {"left": 1, "right": 2}, "markers": True, "marker_port": 9001}
    study = make_study(engine, task="seeds", lab=lab, texts={"key_right": "K"})
    online = Person(client, study).start().state["script"]
    inside = admitted(start_in_lab(engine, client, study)).state["script"]
    assert (online["lab"], inside["lab"]["keys"]) == (None, {"left": "1", "right": "2"})
    assert [each["texts"]["key_left"] for each in (online, inside)] == ["F", "◀"]
    assert inside["texts"]["key_right"] == "K", "a study's own words stand"

    make_study(engine, slug="other")
    policies = [
        client.get(f"/s/{s}").headers["content-security-policy"] for s in ("study", "other")
    ]
    assert policies[0] == f"{policies[1]}; connect-src 'self' ws://127.0.0.1:9001"


def test_the_form_sets_up_a_study_whose_link_admits_nobody(engine, client, signed_in):
    make_study(engine)
    save(signed_in(), {"lab.only": "true", "lab.keys.left": "b", "lab.photodiode": "top_left"})
    study = latest(engine)
    lab = study.version.spec.lab
    assert (lab.keys, lab.photodiode, lab.experimenter_ends_breaks) == (
        {"left": "b"},
        "top_left",
        True,
    )
    assert "takes place in the lab" in Person(client, study).consent().text
    assert admitted(start_in_lab(engine, client, study)).state["status"] == "running"


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"left": "1", "right": 1}, "both left and right"),
        ({"confirm": "c"}, "both the experimenter and confirm"),
        ({"left": "button 1"}, "one character"),
    ],
)
def test_keys_that_could_not_work_are_refused(keys, words):
    with pytest.raises(FieldError, match=words):
        parse_spec({"slug": "a", "title": "A", "task": "seeds", "lab": {"keys": keys}})


def test_no_button_of_the_box_can_stand_in_for_the_experimenters_key():
    lab = {"keys": {"confirm": "3"}, "experimenter_key": "enter"}
    with pytest.raises(FieldError, match="confirm stands in for Enter"):
        parse_spec({"slug": "a", "title": "A", "task": "seeds", "lab": lab})


def test_handing_over_ends_that_browsers_sign_in_and_no_other(engine, signed_in):
    study, here, elsewhere = make_study(engine), signed_in(), signed_in()
    cookies = dict(here.cookies)
    person = start(here, here, study, subject_code=CODE)
    for _ in range(2):
        person.post("handover", {}).raise_for_status()
    here.cookies = cookies
    assert here.get(LAB).url.path == "/admin/sign-in"
    assert CODE in elsewhere.get(LAB).text


def test_trials_whose_markers_nothing_recorded_are_flagged(engine, client, tmp_path):
    person = admitted(start_in_lab(engine, client, make_study(engine)))
    clock, *marks = logged(1, 0, ("break", 0, 1), ("trial", 0, 2), ("trial", 1, 3))
    person.send(events=[clock, *(m | {"value": v} for m, v in zip(marks, (0, 1, 0), strict=True))])
    person.play().finish()
    admitted(start_in_lab(engine, client, person.study, "S02")).play().send(events=[clock, *marks])
    flags = table(export(engine, tmp_path / "out", wait=False), "participants")["flags"]
    assert ["markers_lost" in (each or "") for each in flags] == [True, False]
