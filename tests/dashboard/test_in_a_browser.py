"""The dashboard as a researcher meets it."""

import pytest
from fastapi.routing import iter_route_contexts
from playwright.sync_api import expect

from tests.support.accounts import PASSWORD, api_token, sign_in_page
from tests.support.browser import TABLET
from tests.support.browser_axe import assert_accessible
from tests.support.dashboard import STUDY, latest, session_url
from tests.support.experiments import experiment, make_hosted
from tests.support.studies import Person, catch_up, make_study
from yoked.accounts.invitations import first_account_link

HOSTILE = '"><img src=x id=injected></textarea><script>alert(1)</script>{{7*7}} 漢字'


@pytest.fixture
def page(new_browser, engine, server):
    return sign_in_page(new_browser(base_url=server).new_page(), engine, server, "admin")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


@pytest.mark.slow
def test_from_the_first_link_to_an_open_study(new_browser, engine, server):
    page = new_browser().new_page()
    with engine.begin() as connection:
        link = first_account_link(connection, public_url=server)
    page.goto(link)
    assert_accessible(page)
    page.get_by_label("Name").fill("lab")
    page.get_by_label("Password").fill(PASSWORD)
    press(page, "Create the account")
    expect(page.locator("#server-banner")).to_contain_text("No worker is running")
    assert_accessible(page)

    page.get_by_role("link", name="New study").click()
    page.get_by_label("Title", exact=True).fill("Été 2")
    press(page, "Create the draft")
    press(page, "Save changes")
    expect(page.get_by_text("Nothing changed")).to_be_visible()

    page.get_by_label("Consent", exact=True).fill("I agree.")
    page.get_by_label("Blocks A").fill("many")
    page.get_by_text("Closing questions").click()
    press(page, "Add a question")
    question = page.locator("#questionnaire li").last
    question.get_by_label("Prompt").fill("Which hand?")
    question.get_by_label("Key").fill("hand")
    question.get_by_label("Type").select_option("choice")
    question.get_by_label("Options").fill("Left\nRight")
    question.get_by_role("button", name="Move up").click()
    page.locator("#questionnaire li").first.get_by_role("button", name="Remove").click()
    page.get_by_text("Every other text").click()
    page.get_by_label("Find a text").fill("I agree to take")
    page.locator(".wording:visible input").fill("Je participe")
    press(page, "Save changes")
    expect(page.get_by_label("Blocks A")).to_have_attribute("aria-invalid", "true")
    assert_accessible(page)
    page.get_by_label("Blocks A").fill("4")
    press(page, "Save changes")
    expect(page.get_by_text("Saved as version 2")).to_be_visible()
    spec = latest(engine, "ete-2").version.spec
    assert [each.key for each in spec.questionnaire] == ["hand", "gender"]
    assert (spec.settings, spec.texts) == ({"blocks_a": 4}, {"consent_agree": "Je participe"})

    page.get_by_role("link", name="Preview and simulate").click()
    with page.context.expect_page() as preview:
        press(page, "Open the preview in a new tab")
    expect(preview.value.get_by_role("button", name="Je participe")).to_be_visible()
    preview.value.close()

    page.get_by_role("link", name="Open…").click()
    press(page, "Open the study")
    expect(page.get_by_text("The study is open.")).to_be_visible()
    page.on("dialog", lambda dialog: dialog.dismiss())
    press(page, "Close")
    press(page, "Sign out")
    expect(page.get_by_text("You are signed out.")).to_be_visible()
    assert_accessible(page)
    assert latest(engine, "ete-2").status == "open"


def test_the_monitor_and_the_curves_follow_a_session_by_themselves(page, engine, client):
    study = make_study(engine)
    page.goto(STUDY)
    expect(page.get_by_text("Nobody has taken part yet")).to_be_visible()
    assert_accessible(page)
    page.get_by_label("Participant", exact=True).fill("half typed")
    person = Person(client, study).start()
    expect(page.locator("#count-running strong")).to_have_text("1")
    expect(page.get_by_label("Participant", exact=True)).to_have_value("half typed")

    page.get_by_role("link", name=person.state["participant"]).click()
    page.locator("#confirmation").fill("half typed")
    dots = page.locator("[data-figure=learning-curves] .mark-symbol.role-mark path")
    person.play(0, 4)
    expect(dots).to_have_count(4)
    catch_up(engine)
    expect(dots).to_have_count(8)
    person.play(4).finish()
    catch_up(engine)
    expect(page.locator("#panels")).to_have_attribute(
        "data-twin-trials", str(len(person.responses))
    )
    expect(page.locator("#measures")).to_contain_text("Summer accuracy")
    expect(page.locator("#override")).to_be_visible()
    expect(page.locator("#confirmation")).to_have_value("half typed")
    expect(page.locator("#confirmation")).to_be_focused()

    person.post("withdraw")
    expect(page.get_by_text("were erased")).to_be_visible()
    expect(dots).to_have_count(0)


@pytest.mark.slow
def test_every_page_is_accessible_fits_a_tablet_and_keeps_text_as_text(
    new_browser, engine, client, server, signed_in
):
    question = {"key": "more", "prompt": HOSTILE}
    study = make_study(
        engine, title=HOSTILE, consent=HOSTILE, texts={"next": HOSTILE}, questionnaire=[question]
    )
    person = Person(client, study).start().play()
    person.send({"trial_index": HOSTILE})
    person.finish(more=HOSTILE)
    catch_up(engine)
    api_token(engine, "viewer")
    admin, session = signed_in("admin"), session_url(person, engine)
    admin.post(f"{session}/override", data={"decision": "include", "reason": HOSTILE})
    admin.post("/admin/me/tokens", data={"label": HOSTILE, "role": "viewer"})
    make_hosted(engine, experiment(""), slug="uploaded", title=HOSTILE)
    paths = [
        route.path.replace("{slug}", "uploaded" if "/experiment" in route.path else "study")
        for route in iter_route_contexts(client.app.routes)
        if (route.name or "").endswith("_page") and route.path.startswith("/admin")
    ]
    paths = [path for path in paths if "{" not in path and "welcome" not in path] + [session]
    assert {"/admin", STUDY, f"{STUDY}/settings", "/admin/audit"} < set(paths)

    page = sign_in_page(new_browser(base_url=server, **TABLET).new_page(), engine, server, "admin")
    for path in paths:
        assert page.goto(path).ok, path
        if path == session:
            page.wait_for_selector("[data-twin-trials]")
        page.evaluate("document.querySelectorAll('details').forEach((each) => (each.open = true))")
        assert page.locator("#injected").count() == 0, path
        assert page.evaluate("document.documentElement.scrollWidth") <= 820, path
        assert_accessible(page)
    expect(page.locator("h1")).to_have_text(HOSTILE)
    expect(page.locator("#quality")).to_contain_text(HOSTILE)
