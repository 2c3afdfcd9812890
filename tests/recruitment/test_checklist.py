import tomllib
from pathlib import Path

import pytest

from yoked.recruitment.checklist import run_checklist
from yoked.studies.validation import parse_spec

EXAMPLE = Path(__file__).parents[2] / "examples" / "plants-prolific.toml"
SURVEY = "https://survey.example/?id="


def levels(document):
    checks = run_checklist(parse_spec(document), public_url="https://lab.example")
    return {check.setting: check.level for check in reversed(checks)}


def test_none_of_the_examples_codes_passes():
    document = tomllib.loads(EXAMPLE.read_text())
    found = levels(document)
    assert {found[f"recruiter.codes.{way}"] for way in document["recruiter"]["codes"]} == {"blocks"}


@pytest.mark.parametrize(
    ("recruiter", "more", "setting", "level"),
    [
        ({"name": "prolific"}, {}, "pay.reward", "warns"),
        ({"name": "prolific"}, {"debrief": SURVEY + "{{%PROLIFIC_PID%}}"}, "debrief", "blocks"),
        (
            {"redirects": {"finished": SURVEY + "{{%PROLIFIC_PID%}}"}},
            {},
            "recruiter.redirects.finished",
            "blocks",
        ),
        (
            {"name": "prolific", "redirects": {"finished": SURVEY + "{{%PROLIFIC_PID%}}"}},
            {},
            "recruiter.redirects.finished",
            None,
        ),
        (
            {"name": "sona", "redirects": {"no_consent": SURVEY + "1&credit_token=a"}},
            {},
            "recruiter.redirects.no_consent",
            "blocks",
        ),
    ],
)
def test_what_would_reach_people_unfilled_or_mislead_is_caught(recruiter, more, setting, level):
    document = {"slug": "s1", "title": "S", "task": "plants", "recruiter": recruiter, **more}
    assert levels(document).get(setting) == level
