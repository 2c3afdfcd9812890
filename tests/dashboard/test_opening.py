"""The checklist, and a study's status."""

import pytest

from tests.support.dashboard import STUDY, audited, form_on, latest
from tests.support.studies import Person, make_study
from yoked.errors import YokedError
from yoked.recruitment.checklist import run_checklist
from yoked.studies.files import write_toml
from yoked.studies.pilots import PILOT_CONSENT
from yoked.studies.spec import PLACEHOLDER_CONSENT
from yoked.studies.validation import parse_spec

PUBLIC, LOCAL = "https://lab.example", "http://localhost:8000"
DONE = "https://recruiter.example/done"


def prolific(**codes):
    return {"recruiter": {"name": "prolific", "codes": {"finished": "DONE42"} | codes}}


def connect(**redirects):
    return {"recruiter": {"name": "connect", "redirects": {"finished": DONE} | redirects}}


@pytest.mark.parametrize(
    ("fields", "public_url", "blocked_by"),
    [
        ({}, PUBLIC, []),
        (prolific(no_consent="NO42"), PUBLIC, []),
        (connect(no_consent=f"{DONE}-not", study_full=f"{DONE}-not"), PUBLIC, []),
        ({"consent": PLACEHOLDER_CONSENT}, LOCAL, []),
        ({"consent": PLACEHOLDER_CONSENT}, PUBLIC, ["consent"]),
        ({"consent": " "}, PUBLIC, ["consent"]),
        ({"consent": PLACEHOLDER_CONSENT} | prolific(), LOCAL, ["consent"]),
        ({"consent": PILOT_CONSENT} | prolific(), PUBLIC, ["consent"]),
        ({}, "http://lab.example", ["https"]),
        ({"recruiter": {"name": "prolific"}}, PUBLIC, ["completion"]),
        ({"recruiter": {"name": "connect"}}, LOCAL, ["completion"]),
        ({"recruiter": {"name": "sona"}}, PUBLIC, ["completion"]),
        (prolific(no_consent="DONE42"), PUBLIC, ["shared_finished_no_consent"]),
        (prolific(no_consent="X", withdrawn="X"), PUBLIC, ["shared_no_consent_withdrawn"]),
        (connect(study_full=DONE), PUBLIC, ["shared_finished_study_full"]),
        ({"debrief": "Your code is DONE42."} | prolific(), PUBLIC, ["public_code_debrief"]),
    ],
)
def test_the_checklist_blocks_real_mistakes_only(fields, public_url, blocked_by):
    spec = parse_spec({"slug": "s", "title": "T", "task": "plants", "consent": "I agree."} | fields)
    checks = run_checklist(spec, public_url=public_url)
    assert [check.name for check in checks if check.level == "blocks"] == blocked_by


def test_a_study_opens_pauses_and_closes(engine, client, signed_in):
    researcher, study = signed_in(), make_study(engine, status="draft")

    def become(status):
        researcher.post(f"{STUDY}/status", data={"status": status}).raise_for_status()

    assert Person(client, study).consent().status_code == 409
    become("open")
    inside = Person(client, study).start()
    become("paused")
    assert Person(client, study).consent().status_code == 409
    assert inside.play().finish().json()["status"] == "finished"
    become("closed")
    assert len(audited(engine, "status")) == 3


def test_dashboard_api_and_command_all_obey_the_checklist(engine, signed_in, yoked_here, tmp_path):
    researcher = signed_in()
    study = make_study(engine, status="draft", recruiter={"name": "prolific"})
    assert "must fix" in researcher.get(f"{STUDY}/launch").text
    assert researcher.post(f"{STUDY}/status", data={"status": "open"}).status_code == 409
    assert researcher.put("/api/studies/study/status", json={"status": "open"}).status_code == 409
    with pytest.raises(YokedError, match="completion code"):
        yoked_here("study", "open", "study")
    assert latest(engine).status == "draft"

    file = tmp_path / "study.toml"
    file.write_text(write_toml(parse_spec(study.version.spec.model_dump() | prolific())))
    yoked_here("study", "update", file)
    opened = yoked_here("study", "open", "study")
    assert "PROLIFIC_PID" in opened.stdout
    assert "Only this computer" in opened.stderr
    ((actor, detail),) = audited(engine, "edit")
    assert actor.startswith("command line")
    assert "recruiter.codes.finished" in detail


def test_an_edit_cannot_bring_a_mistake_into_an_open_study(engine, signed_in):
    researcher = signed_in()
    make_study(engine, **prolific())
    change = {"based_on": 1, "recruiter.codes.no_consent": "DONE42"}
    assert form_on(researcher.post(f"{STUDY}/settings", data=change)).invalid == {
        "recruiter.codes.no_consent"
    }
    assert latest(engine).version.number == 1
