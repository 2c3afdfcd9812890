"""A form that is sent again is carried out once, and every sending shows what came of it."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from bs4 import BeautifulSoup
from fastapi.routing import iter_route_contexts
from fastapi.testclient import TestClient

from tests.support.accounts import PASSWORD
from tests.support.dashboard import STUDY, fields_of, form_on, latest, session_url
from tests.support.rig import wait_until
from tests.support.studies import Person, make_study, query
from yoked.accounts import sent_forms
from yoked.accounts.invitations import first_account_link
from yoked.config import Config
from yoked.resources import TEMPLATES_DIR
from yoked.web import repeats
from yoked.web.access import Requires
from yoked.web.app import create_app
from yoked.web.cookies import SIGN_IN
from yoked.web.dashboard import trying
from yoked.web.repeats import once_per_form
from yoked.web.templating import FORM_KEY, templates

SIMULATE = f"{STUDY}/simulations"


@pytest.fixture
def admin(engine, signed_in):
    make_study(engine)
    return signed_in("admin")


def count(engine, table):
    return query(engine, f"SELECT count(*) FROM {table}")[0][0]


def simulations(engine):
    return count(engine, "procrastinate_jobs WHERE task_name = 'simulate'")


def six(client):
    return fields_of(client.get(f"{STUDY}/try"), "/simulations") | {"participants": "6"}


def test_no_dashboard_route_escapes():
    def calls(dependant):
        for each in dependant.dependencies:
            yield each.call
            yield from calls(each)

    routes = [r for r in iter_route_contexts(create_app(Config()).routes) if r.methods]
    for route in (route for route in routes if "POST" in route.methods):
        needs = list(calls(route.dependant))
        if route.path.startswith("/admin") or any(isinstance(need, Requires) for need in needs):
            # First, so that a repeat waits before it has taken a connection or a lock.
            assert needs[0] is once_per_form, route.path


@pytest.mark.parametrize(
    "file", sorted(TEMPLATES_DIR.glob("dashboard/**/*.html")), ids=lambda f: f.stem
)
def test_no_dashboard_form_escapes(file):
    source = file.read_text()
    assert "formmethod" not in source
    # Jinja's own syntax is blanked, which leaves each form's tag as it will be drawn.
    for tag in re.findall(r"<form\b[^>]*>", re.sub(r"\{[{%].*?[%}]\}", "", source, flags=re.S)):
        form = BeautifulSoup(templates.env.from_string(tag).render(), "html.parser").form
        assert bool(form.find(attrs={"name": FORM_KEY})) == (form.get("method", "get") != "get")


@pytest.mark.parametrize(
    ("page", "action", "typed", "shown"),
    [
        (
            "/admin/new-study",
            "/admin/new-study",
            {"slug": "b", "title": "B", "task": "seeds"},
            "is a draft",
        ),
        (f"{STUDY}/settings", f"{STUDY}/settings", {"title": "New"}, "Saved as version 2"),
        (f"{STUDY}/try", SIMULATE, {"participants": "6"}, "on their way (6)"),
        ("/admin/accounts", "/admin/accounts", {"name": "new", "role": "viewer"}, "Send this link"),
        ("/admin/me", "/admin/me/tokens", {"label": "R", "role": "viewer"}, "Copy your token"),
        (
            "/admin/me",
            "/admin/me/password",
            {"current": PASSWORD, "password": "another long one"},
            "password is changed",
        ),
    ],
)
def test_a_repeat_changes_nothing_and_shows_the_first_outcome(
    engine, admin, page, action, typed, shown
):
    drawn = admin.get(page)
    fields = (form_on(drawn).values or fields_of(drawn, action)) | typed
    first = admin.post(action, data=fields)
    done = count(engine, "audit_log"), simulations(engine)
    again = admin.post(action, data=fields)
    assert shown in first.text
    assert shown in again.text
    assert re.findall("<code>.*?</code>", again.text) == re.findall("<code>.*?</code>", first.text)
    assert (count(engine, "audit_log"), simulations(engine)) == done


def test_a_repeated_welcome_signs_in_and_no_secret_is_stored_readably(engine, signed_in):
    with engine.begin() as connection:
        link = first_account_link(connection, public_url="")
    browser = signed_in(None)
    fields = fields_of(browser.get(link), "/welcome") | {"name": "lab", "password": PASSWORD}
    browser.post("/admin/welcome", data=fields)
    cookie = browser.cookies[SIGN_IN.name]
    assert browser.post("/admin/welcome", data=fields).url.path == "/admin"
    # A browser drops the first answer, cookie and all, when the button is pressed again.
    browser.cookies.clear()
    assert browser.post("/admin/welcome", data=fields).url.path == "/admin"
    assert (browser.cookies[SIGN_IN.name], count(engine, "sign_ins")) == (cookie, 1)

    ((digest, outcome),) = query(engine, "SELECT digest, outcome FROM sent_forms")
    for secret in (cookie, PASSWORD, fields[FORM_KEY], "/admin"):
        assert secret.encode() not in digest + outcome


def test_a_file_counts_by_its_contents(engine, admin):
    fields = fields_of(admin.get("/admin/new-study"), "/upload")

    def upload(slug):
        text = f'slug = "{slug}"\ntitle = "T"\ntask = "plants"'
        return admin.post("/admin/new-study/upload", data=fields, files={"file": text.encode()})

    paths = [upload(slug).url.path for slug in "aab"]
    assert paths == [f"/admin/studies/{slug}/settings" for slug in "aab"]


def test_a_fresh_page_or_a_corrected_form_is_carried_out(engine, admin):
    fields = six(admin)
    assert admin.post(SIMULATE, data=fields | {"participants": "0"}).status_code == 422
    admin.post(SIMULATE, data=fields)
    admin.post(SIMULATE, data=six(admin))
    assert simulations(engine) == 2

    wrong = admin.post(
        f"{STUDY}/settings", data=form_on(admin.get(f"{STUDY}/settings")).values | {"title": ""}
    )
    admin.post(f"{STUDY}/settings", data=form_on(wrong).values | {"title": "Right"})
    assert latest(engine).version.spec.title == "Right"


def test_an_outcome_is_only_for_its_sender(engine, admin, signed_in):
    fields = fields_of(admin.get("/admin/me"), "/tokens") | {"label": "R", "role": "viewer"}
    token = re.search(r"yoked_[\w-]{40,}", admin.post("/admin/me/tokens", data=fields).text)[0]
    assert token not in signed_in("viewer").post("/admin/me/tokens", data=fields).text
    query(engine, "DELETE FROM sign_ins")
    assert token not in admin.post("/admin/me/tokens", data=fields).text


def test_repeats_in_another_process_wait_and_leave_participants_their_share(
    engine, config, admin, monkeypatch
):
    begun, release, real = threading.Event(), threading.Event(), trying.request_simulation
    looked = set()

    def slow(*arguments, **options):
        begun.set()
        assert release.wait(90)
        real(*arguments, **options)

    def claim(*arguments, real=sent_forms.claim, **options):
        looked.add(object())
        return real(*arguments, **options)

    monkeypatch.setattr(trying, "request_simulation", slow)
    monkeypatch.setattr(sent_forms, "claim", claim)
    monkeypatch.setattr(repeats, "_HEARTBEAT_SECONDS", 0.1)
    fields, presses = six(admin), 50  # More than there are threads or connections.
    with (
        TestClient(create_app(config), cookies=admin.cookies) as other,
        ThreadPoolExecutor(1 + presses) as pool,
    ):
        options = {"data": fields, "follow_redirects": False}
        replies = [pool.submit(admin.post, SIMULATE, **options)]
        assert begun.wait(90)
        # However long the work takes, the process that does it is not taken for dead.
        query(engine, "UPDATE sent_forms SET heard_at = '2000-01-01'")
        wait_until(lambda: count(engine, "sent_forms WHERE heard_at > '2001-01-01'"))
        replies += [pool.submit(other.post, SIMULATE, **options) for _ in range(presses)]
        try:
            wait_until(lambda: len(looked) > 3 * presses)
            Person(other, latest(engine)).complete()
            assert not any(reply.done() for reply in replies)
        finally:
            release.set()
        outcomes = {(r.result().status_code, r.result().headers["set-cookie"]) for r in replies}
    assert [status for status, _ in outcomes] == [303]
    assert simulations(engine) == 1


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ("heard_at = now() - interval '2 hours'", "no longer kept"),
        ("heard_at = now() - interval '1 minute', finished = false", "server stopped"),
    ],
)
def test_without_its_outcome_a_form_is_still_not_carried_out_again(engine, admin, change, words):
    fields = six(admin)
    admin.post(SIMULATE, data=fields)
    query(engine, f"UPDATE sent_forms SET {change}")
    assert words in admin.post(SIMULATE, data=fields).text
    assert simulations(engine) == 1


def test_a_crash_is_not_repeated(engine, admin, monkeypatch):
    fields = six(admin)
    with monkeypatch.context() as broken, pytest.raises(ZeroDivisionError):
        broken.setattr(trying, "request_simulation", lambda *_, **__: 1 / 0)
        admin.post(SIMULATE, data=fields)
    assert "whether it took effect" in admin.post(SIMULATE, data=fields).text


def test_old_outcomes_and_old_forms_are_removed(engine, admin):
    admin.post(SIMULATE, data=six(admin))
    query(engine, "UPDATE sent_forms SET expires_at = now()")
    admin.post(SIMULATE, data=six(admin))
    query(engine, "UPDATE sent_forms SET heard_at = now() - interval '2 hours'")
    admin.post(SIMULATE, data=six(admin))
    assert query(engine, "SELECT count(*), count(outcome) FROM sent_forms") == [(2, 1)]


def test_no_outcome_outlives_an_erasure_but_the_erasures_own(engine, client, admin):
    person = Person(client, latest(engine)).complete()
    here = session_url(person, engine)
    page = admin.get(here)
    resume = fields_of(page, "/resume-link")
    assert "#token=" in admin.post(f"{here}/resume-link", data=resume).text
    erase = fields_of(page, "/erase") | {"confirmation": person.state["participant"]}
    for _ in range(2):
        assert "Erased the data" in admin.post(f"{here}/erase", data=erase).text
    assert query(engine, "SELECT count(*), count(outcome) FROM sent_forms") == [(2, 1)]
    assert admin.post(f"{here}/resume-link", data=resume).status_code == 410


def test_a_page_that_an_erasure_overtook_is_not_kept(engine):
    with engine.begin() as connection:
        sent_forms.claim(connection, b"secret", lifetime=sent_forms.OUTCOME_LIFETIME)
        sent_forms.forget_outcomes(connection)
        sent_forms.finish(connection, b"secret", outcome=b"Their answers", is_page=True)
    assert query(engine, "SELECT finished, outcome FROM sent_forms") == [(True, None)]
