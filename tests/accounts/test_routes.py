"""Walks every route of the app, as everyone who might try it."""

import io
import logging
import re
import zipfile

import httpx
import pytest
from fastapi.routing import APIRoute, iter_route_contexts
from starlette.routing import Mount

from tests.support.accounts import PASSWORD, api_token, make_account, sign_in_secret
from tests.support.studies import Person, catch_up, make_study, query
from yoked.accounts.roles import ROLES
from yoked.config import Config
from yoked.web.access import Requires
from yoked.web.app import create_app
from yoked.web.cookies import SIGN_IN

OPEN_TO_ANYONE = {
    "GET /s/{slug}/experiment/{number}/{digest}/{path:path}",
    "GET /",
    "GET /healthz",
    "GET /static/vega.js",
    "GET /s/{slug}",
    "HEAD /s/{slug}",
    "GET /s/{slug}/files/{digest}",
    "POST /api/studies/{slug}/sessions",
    "POST /api/studies/{slug}/resume",
    "GET /admin/sign-in",
    "POST /admin/sign-in",
    "POST /admin/sign-out",
    "GET /admin/welcome",
    "POST /admin/welcome",
}
CODE, REDIRECT = "C0MPLETE7", "https://recruiter.example/done/R3DIRECT"
CREDIT_URL = "https://sona.example/SonaAPI.svc/WebstudyCredit?experiment_id=1&credit_token=CR3DIT"
LINK = {"PROLIFIC_PID": "5f1aPERSON", "SESSION_ID": "9c2eSUBMISSION"}
TABLES = ("studies", "study_versions", "sessions", "trials", "accounts", "audit_log", "invitations")


def requirements(dependant):
    for each in dependant.dependencies:
        yield from [each.call] if isinstance(each.call, Requires) else requirements(each)


class Route:
    def __init__(self, method, context):
        self.method, self.path, self.name = method, context.path, f"{method} {context.path}"
        needs = list(requirements(context.dependant))
        stated = [need.rule for need in needs] or [getattr(context.endpoint, "rule", None)]
        self.rule = max(stated, key=ROLES.index) if needs else stated[0]
        self.browser_only = any(need.browser_only for need in needs)

    def ask(self, client, *, slug="study", headers=None):
        path = re.sub(r"\{.*?\}", "1", self.path.replace("{slug}", slug))
        return client.request(self.method, path, headers=headers, follow_redirects=False)


CONTEXTS = list(iter_route_contexts(create_app(Config()).routes))
ROUTES = [
    Route(method, context)
    for context in CONTEXTS
    if isinstance(context.original_route, APIRoute)
    for method in context.methods
]
GUARDED = [route for route in ROUTES if route.rule in ROLES]


def is_refusal(reply):
    to_sign_in = reply.headers.get("location", "").startswith("/admin/sign-in?")
    return reply.status_code in (401, 403) or to_sign_in


def bearer(token):
    return {"authorization": f"Bearer {token}"}


def stored(engine):
    return [query(engine, f"SELECT md5(t::text) FROM {table} t ORDER BY 1") for table in TABLES]


@pytest.fixture
def person(engine, client):
    recruiter = {"name": "prolific", "codes": {"finished": CODE}}
    secret = {"redirects": {"finished": REDIRECT}, "sona_credit_url": CREDIT_URL}
    study = make_study(engine, recruiter=recruiter | secret)
    return Person(client, study, link=LINK).complete()


def test_every_route_states_its_rule():
    assert [route.name for route in ROUTES if route.rule is None] == []
    assert {route.name for route in ROUTES if route.rule == "anyone"} == OPEN_TO_ANYONE
    assert all(r.path.startswith("/api/session") for r in ROUTES if r.rule == "participant")
    for context in CONTEXTS:
        if isinstance(context.original_route, Mount):
            assert context.path.startswith("/static")
        elif not isinstance(context.original_route, APIRoute):
            assert context.path == "/api/openapi.json"


def test_a_viewer_can_change_nothing_but_their_own_account():
    changing = [r for r in GUARDED if r.rule == "viewer" and r.method not in ("GET", "HEAD")]
    assert all(r.path.startswith("/admin/me/") for r in changing)


def test_strangers_and_participants_get_nowhere(engine, signed_in, person):
    stranger, with_cookie = signed_in(None), signed_in(None)
    with_cookie.cookies.set(SIGN_IN.name, person.token)
    before = stored(engine)
    for route in GUARDED:
        assert is_refusal(route.ask(stranger)), route.name
        assert is_refusal(route.ask(stranger, headers=bearer(person.token))), route.name
        assert is_refusal(route.ask(with_cookie)), route.name
    assert stored(engine) == before


def test_a_participants_routes_take_only_a_participants_token(engine, signed_in, person):
    admin, token = signed_in("admin"), api_token(engine)
    before = stored(engine)
    for route in (route for route in ROUTES if route.rule == "participant"):
        # They name no session, so a participant has no way to ask for another's.
        path = route.path.replace("/blocks/{start}", "/blocks/12")
        assert "{" not in path
        for headers in ({}, bearer(token)):
            reply = admin.request(route.method, path, headers=headers, json={})
            assert reply.status_code == 401, route.name
    assert stored(engine) == before


@pytest.mark.parametrize("role", ROLES)
def test_each_role_gets_as_far_as_the_rule_says(engine, signed_in, person, role):
    client = signed_in(role)
    too_high = [r for r in GUARDED if ROLES.index(r.rule) > ROLES.index(role)]
    before = stored(engine)
    for route in too_high:
        assert route.ask(client).status_code == 403, route.name
    assert stored(engine) == before
    for route in (route for route in GUARDED if route not in too_high):
        # With no such study, a route that lets them in has nothing to do.
        reply = route.ask(signed_in(role), slug="absent")
        assert not is_refusal(reply), route.name
        assert reply.status_code < 500, route.name


@pytest.mark.parametrize("role", ["viewer", "researcher"])
def test_a_token_has_its_role_and_never_manages_accounts(engine, client, role):
    headers = bearer(api_token(engine, role))
    for route in GUARDED:
        allowed = ROLES.index(route.rule) <= ROLES.index(role) and not route.browser_only
        reply = route.ask(client, slug="absent", headers=headers)
        assert is_refusal(reply) != allowed, route.name


@pytest.mark.parametrize(
    "headers",
    [
        {"sec-fetch-site": "cross-site"},
        {"sec-fetch-site": "same-site"},
        {"origin": "https://elsewhere.example"},
        {"origin": "null"},
    ],
)
def test_no_other_site_can_act_for_someone_signed_in(signed_in, headers):
    admin = signed_in("admin")
    for route in ROUTES:
        for_researchers = route in GUARDED or route.path.startswith("/admin")
        if for_researchers and route.method not in ("GET", "HEAD"):
            assert route.ask(admin, headers=headers).status_code == 403, route.name


def test_a_viewer_sees_no_identifier_or_code(engine, signed_in, person):
    catch_up(engine)
    viewer = signed_in("viewer")
    secrets = (CODE, "R3DIRECT", "CR3DIT", *LINK.values())
    pages = [r for r in GUARDED if r.rule == "viewer" and r.method == "GET"]
    for route in (route for route in pages if not route.path.endswith("/stream")):
        content = route.ask(viewer).content
        if content.startswith(b"PK"):
            archive = zipfile.ZipFile(io.BytesIO(content))
            content = b"".join(map(archive.read, archive.namelist()))
        assert [secret for secret in secrets if secret.encode() in content] == [], route.name
    assert CODE in signed_in("researcher").get("/admin/studies/study/settings").text


def test_no_secret_or_address_reaches_the_log_or_the_database(engine, server, caplog):
    caplog.set_level(logging.DEBUG)
    for test_only in ("httpx", "httpcore", "uvicorn.access"):
        caplog.set_level(logging.ERROR, test_only)
    caplog.handler.setLevel(logging.DEBUG)
    make_account(engine)
    token, cookie = api_token(engine), sign_in_secret(engine)
    with httpx.Client(base_url=server, trust_env=False) as client:
        person = Person(client, make_study(engine)).complete()
        client.post("/admin/sign-in", data={"name": "researcher", "password": PASSWORD + "x"})
        client.post("/admin/sign-in", data={"name": "researcher", "password": PASSWORD})
        client.get("/api/studies", headers=bearer(token)).raise_for_status()
        client.put("/api/studies/study", headers=bearer(token), content=b"{broken")
        secrets = (PASSWORD, token, cookie, person.token, client.cookies[SIGN_IN.name])
    tables = query(engine, "SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
    database = str([query(engine, f"SELECT t::text FROM {name} t") for (name,) in tables])
    assert [secret for secret in secrets if secret in caplog.text + database] == []
    assert "127.0.0.1" not in database
