"""Yoking in a study file, in the form, on the checklist and on the monitor."""

from pathlib import Path

import pytest

from tests.support.accounts import sign_in_page
from tests.support.browser_axe import assert_accessible
from tests.support.dashboard import STUDY, form_on, latest, save
from tests.support.studies import Person, catch_up, make_study
from tests.yoking.pairs import ROLES, decide, name_of, shown_to, supply, with_donors
from yoked.errors import FieldError
from yoked.recruitment.budget import read_budget
from yoked.recruitment.launch import NewDesignError, change_status, revise_study
from yoked.recruitment.readiness import study_checklist
from yoked.studies.editing import add_study
from yoked.studies.files import read_toml, write_toml
from yoked.studies.validation import parse_spec

EXAMPLE = Path(__file__).parents[2] / "examples" / "yoked-plants.toml"
ADDRESS = "http://127.0.0.1:8000"
FROM_DONORS = {"yoking": {"study": "donors"}}


def add(engine, **fields):
    spec = parse_spec({"slug": "study", "title": "A study", "task": "plants"} | fields)
    with engine.begin() as connection:
        return add_study(connection, spec=spec, actor="test")


def revise(engine, slug, *, new_design=False, **changes):
    study = latest(engine, slug)
    spec = parse_spec(study.version.spec.model_dump() | changes)
    with engine.begin() as connection:
        options = {"based_on": study.version.number, "public_url": ADDRESS, "actor": "test"}
        return revise_study(connection, study=study, spec=spec, new_design=new_design, **options)


def checks(engine):
    with engine.connect() as connection:
        found = study_checklist(connection, latest(engine), public_url=ADDRESS)
    return {check.name: check for check in found}


def test_what_cannot_be_yoked_is_refused_with_its_cause(engine):
    add(engine, slug="donors", settings={"conditions": ["near", "far"]})
    two = {"conditions": ["near", "far"]}
    add(engine, slug="partners", settings=two, **FROM_DONORS)
    roles = ROLES["yoking"]
    for fields, path, words in [
        ({"yoking": {"study": "nobody"}}, "study", "No study is called 'nobody'"),
        ({"yoking": {"study": "study"}}, "study", "No study is called|Leave this out"),
        ({"yoking": {"study": "partners"}, "settings": two}, "study", "yoked themselves: none"),
        ({"task": "seeds"}, "study", "same task"),
        ({}, "study", "no donors for same.*leave same out of the targets"),
        ({"settings": two | {"blocks_b": 3}}, "study", r"b \(120 trials\).*b \(36 trials\)"),
        ({"settings": two | {"near_shift_deg": 45}}, "study", "other rules.*near_shift_deg"),
        ({"yoking": {"factor": "role"}}, "partners", "name the level"),
        ({"yoking": roles}, "factor", "no such factor"),
        (ROLES | {"yoking": roles | {"donors": "lead"}}, "donors", "are leads, follows"),
        (ROLES | {"yoking": roles | {"donors": "follows"}}, "donors", "different levels"),
        (ROLES | {"factors": {"role": {"leads": {}, "follows": {"blocks_a": 3}}}}, "donors", "_a"),
    ]:
        with pytest.raises(FieldError, match=f"^yoking.{path}: .*({words})"):
            add(engine, **FROM_DONORS | fields)


def test_the_checklist_counts_donors_and_notices_when_they_no_longer_fit(engine, client):
    study, _ = with_donors(engine, client, 2, places=3)
    assert "for 2 of the 3 yoked places" in checks(engine)["donors"].message
    with engine.connect() as connection:
        assert read_budget(connection, study, []).to_add == 2
    settings = study.version.spec.settings
    revise(engine, "study", targets={"near": 2}, settings=settings | {"feedback_ms": 99})
    assert checks(engine)["donors"].level == "passes"
    assert "feedback_ms" in checks(engine)["donor_settings"].message
    revise(engine, "donors", new_design=True, settings=settings | {"blocks_b": 3})
    assert (checks(engine)["yoking"].level, supply(engine, study).free) == ("blocks", [])


def test_yoking_is_part_of_the_design(engine, client):
    study, _ = with_donors(engine, client, 1)
    Person(client, study).start()
    with pytest.raises(NewDesignError):
        revise(engine, "study", yoking={})
    assert (
        revise(engine, "study", new_design=True, yoking={}).version.design != study.version.design
    )


def test_the_form_sets_and_clears_yoking_and_the_monitor_shows_donors(engine, client, signed_in):
    study, _ = with_donors(engine, client, 1, places=2)
    researcher = signed_in()
    assert "wait for a donor: 1" in researcher.get(STUDY).text
    refused = save(researcher, {"yoking.study": "<b>nobody"})
    assert form_on(refused).invalid == {"yoking.study"} and "<b>nobody" not in refused.text
    save(researcher, {"yoking.study": ""})
    assert not latest(engine).version.spec.yoking
    save(researcher, {"yoking.study": " donors "})
    assert latest(engine).version.design == study.version.design
    Person(client, latest(engine)).start()
    assert "turned away: no donor is free" in researcher.get(STUDY).text


def test_the_example_opens_and_is_written_back_whole(engine):
    spec = read_toml(EXAMPLE.read_bytes())
    assert read_toml(write_toml(spec).encode()) == spec
    study = add(engine, **spec.model_dump() | {"slug": "study"})
    with engine.begin() as connection:
        change_status(connection, study=study, status="open", public_url=ADDRESS, actor="test")
    assert checks(engine)["donors"].level == "passes"
    assert "like_arms" not in checks(engine)
    revise(engine, "study", targets={"near/own": 40, "near/yoked": 41})
    assert checks(engine)["donor_targets"].level == "warns"


@pytest.mark.slow
def test_a_partner_plays_in_a_browser_and_the_researcher_finds_the_pair(engine, lab, new_browser):
    fields = {"targets": {"near": 2}, "settings": {"feedback_ms": 0}}
    donor = Person(lab.client, make_study(engine, slug="donors", **fields)).complete()
    decide(engine, donor, included=True)
    lab.open_study(**fields, **FROM_DONORS).player().play_to_the_end()
    partner = lab.sessions()[-1].participant
    assert shown_to(engine, lab.study, partner) == shown_to(engine, lab.study, name_of(donor))
    catch_up(engine)
    page = sign_in_page(new_browser(base_url=lab.server).new_page(), engine, lab.server)
    page.goto(STUDY)
    assert page.locator("#donors tbody td").count() == 3
    assert_accessible(page)
    page.get_by_role("link", name=partner).click()
    page.locator("#yoking").get_by_role("link", name=name_of(donor)).click()
    assert page.locator("#yoking").inner_text().startswith(f"The donor of {partner}")
