import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from fastapi.testclient import TestClient

from tests.support.accounts import PASSWORD, api_token, make_account
from tests.support.dashboard import audited
from tests.support.studies import query
from yoked.accounts.invitations import first_account_link
from yoked.accounts.throttle import MAX_FAILURES, check_password
from yoked.cli.welcome import print_welcome
from yoked.errors import ThrottledError, YokedError
from yoked.web.app import create_app

NEW_PASSWORD = "four words will do"


def sign_in(client, name="researcher", password=PASSWORD, **form):
    form |= {"name": name, "password": password}
    return client.post("/admin/sign-in", data=form, follow_redirects=False)


def is_in(client):
    return client.get("/api/studies").status_code == 200


def invitation_in(text):
    return re.search(r"/admin/welcome\?token=([\w-]+)", text)[1]


def accept(client, token, **form):
    return client.post("/admin/welcome", data={"token": token, "password": NEW_PASSWORD} | form)


def test_the_printed_link_creates_one_admin(config, engine, signed_in, capsys):
    print_welcome(config, engine)
    token = invitation_in(capsys.readouterr().out)
    with engine.begin() as connection:
        spare = invitation_in(first_account_link(connection, public_url=""))
    browser = signed_in(None)

    assert accept(browser, "a-guess", name="first").status_code == 410
    assert accept(browser, token, name="first", password="short").status_code == 422
    assert accept(browser, token, name="First").url.path == "/admin"

    assert accept(signed_in(None), token, name="second").status_code == 410
    assert accept(signed_in(None), spare, name="second").status_code == 410
    ((name, role, stored),) = query(engine, "SELECT name, role, password_hash FROM accounts")
    assert (name, role) == ("first", "admin")
    assert stored.startswith("$argon2id$")
    print_welcome(config, engine)
    assert "welcome" not in capsys.readouterr().out


def test_signing_in_leads_back_to_the_page_and_never_to_another_site(engine, signed_in):
    make_account(engine)
    browser = signed_in(None)
    assert browser.get("/admin/me").url.params["next"] == "/admin/me"
    assert sign_in(browser, next="/admin/me").headers["location"] == "/admin/me"
    assert sign_in(browser, next="//elsewhere.example/admin").headers["location"] == "/admin"


def test_a_wrong_name_reads_like_a_wrong_password(engine, signed_in):
    make_account(engine)
    for name in ("researcher", "nobody", "nul\0"):
        reply = sign_in(signed_in(None), name, "wrong")
        assert reply.status_code == 401
        assert "The name or the password is wrong." in reply.text


def test_guesses_are_throttled_across_processes_but_the_owner_is_not_locked_out(
    config, engine, signed_in
):
    make_account(engine)
    owner = signed_in(None)
    sign_in(owner)
    owner.post("/admin/sign-out")
    for _ in range(MAX_FAILURES):
        assert sign_in(signed_in(None), password="wrong").status_code == 401

    with TestClient(create_app(config)) as other_process:
        assert sign_in(other_process).status_code == 429
    assert sign_in(owner).status_code == 303

    query(engine, "UPDATE failed_sign_ins SET failed_at = now() - interval '11 minutes'")
    assert sign_in(signed_in(None)).status_code == 303


def test_guesses_sent_at_once_get_no_extra_tries(engine):
    def guess(_):
        try:
            with engine.begin() as connection:
                return check_password(connection, name="nobody", password="wrong") is None
        except ThrottledError:
            return False

    with ThreadPoolExecutor(8) as pool:
        assert sum(pool.map(guess, range(8))) == MAX_FAILURES


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_cookies_are_secure_behind_a_proxy(config, engine, scheme):
    make_account(engine)
    app = create_app(config.model_copy(update={"public_url": f"{scheme}://lab.example"}))
    with TestClient(app, base_url="http://web:8000") as proxy:
        cookies = sign_in(proxy).headers.get_list("set-cookie")
    assert cookies
    for cookie in cookies:
        assert "HttpOnly" in cookie and "SameSite=lax" in cookie
        assert ("Secure" in cookie) == cookie.startswith("__Host-") == (scheme == "https")


def test_a_sign_in_ends_when_revoked_signed_out_or_old(engine, signed_in):
    first, second, third, colleague = signed_in(), signed_in(), signed_in(), signed_in("admin")
    colleague.post("/admin/me/sign-ins/2/revoke")
    assert is_in(second)
    first.post("/admin/me/sign-ins/2/revoke")
    assert not is_in(second)

    copied = signed_in(None)
    copied.cookies.update(first.cookies)
    first.post("/admin/sign-out")
    assert not is_in(copied)

    assert is_in(third)
    query(engine, "UPDATE sign_ins SET created_at = now() - interval '15 days'")
    assert not is_in(third)


def test_a_new_password_needs_the_old_and_signs_other_browsers_out(signed_in):
    here, there = signed_in(), signed_in()
    form = {"current": "wrong", "password": NEW_PASSWORD}
    assert here.post("/admin/me/password", data=form).status_code == 422
    assert is_in(there)
    here.post("/admin/me/password", data=form | {"current": PASSWORD}).raise_for_status()
    assert is_in(here) and not is_in(there)
    assert sign_in(there, password=NEW_PASSWORD).status_code == 303


def test_a_token_is_shown_once_and_can_be_revoked(engine, client, signed_in):
    browser = signed_in()
    page = browser.post("/admin/me/tokens", data={"label": "nightly", "role": "researcher"})
    token = re.search(r"yoked_[\w-]{40,}", page.text)[0]
    client.headers["authorization"] = f"Bearer {token}"
    assert is_in(client)
    assert token not in browser.get("/admin/me").text
    assert signed_in("admin").post("/admin/me/tokens/1/revoke").status_code == 404
    browser.post("/admin/me/tokens/1/revoke").raise_for_status()
    assert not is_in(client)

    form = {"label": "more", "role": "researcher"}
    assert signed_in("viewer").post("/admin/me/tokens", data=form).status_code == 422


def test_an_admin_invites_demotes_and_disables(engine, client, signed_in):
    admin, researcher = signed_in("admin"), signed_in()
    page = admin.post("/admin/accounts", data={"name": "guest@lab.example", "role": "viewer"})
    guest = signed_in(None)
    accept(guest, invitation_in(page.text))
    assert is_in(guest) and guest.get("/admin/new-study").status_code == 403
    assert accept(guest, invitation_in(page.text)).status_code == 410

    client.headers["authorization"] = f"Bearer {api_token(engine)}"
    admin.post("/admin/accounts/role", data={"name": "researcher", "role": "viewer"})
    assert client.get("/admin/new-study").status_code == 403

    for disabled in (True, False):
        admin.post("/admin/accounts/disabled", data={"name": "researcher", "disabled": disabled})
        assert not is_in(researcher) and not is_in(client)
        assert sign_in(signed_in(None)).status_code == (401 if disabled else 303)
    assert ("admin", "Disabled researcher.") in audited(engine, "account")
    assert "Disabled researcher." in admin.get("/admin/audit?action=account").text
    assert "Disabled researcher." not in admin.get("/admin/audit?action=export").text


def test_an_invitation_expires(engine, signed_in):
    page = signed_in("admin").post("/admin/accounts", data={"name": "guest", "role": "viewer"})
    query(engine, "UPDATE invitations SET created_at = now() - interval '4 days'")
    assert accept(signed_in(None), invitation_in(page.text)).status_code == 410


def test_the_last_admin_stays(signed_in):
    admin = signed_in("admin")
    form = {"name": "admin", "role": "viewer", "disabled": True}
    assert admin.post("/admin/accounts/role", data=form).status_code == 409
    assert admin.post("/admin/accounts/disabled", data=form).status_code == 409


def test_accounts_from_the_command_line(engine, client, signed_in, yoked_here):
    yoked_here("user", "add", "first", "--password-stdin", input=NEW_PASSWORD + "\n")
    assert sign_in(signed_in(None), "first", NEW_PASSWORD).status_code == 303
    invited = yoked_here("user", "add", "second").stdout
    assert accept(signed_in(None), invitation_in(invited)).url.path == "/admin"
    roles = query(engine, "SELECT role FROM accounts ORDER BY id")
    assert roles == [("admin",), ("researcher",)]

    client.headers["authorization"] = (
        "Bearer " + yoked_here("user", "token", "first").stdout.strip()
    )
    assert is_in(client)
    assert client.get("/admin/accounts").status_code == 403
    with pytest.raises(YokedError, match="only admin"):
        yoked_here("user", "disable", "first")
    assert audited(engine, "account")[0][0].startswith("command line")


def test_a_new_password_lifts_the_lockout(engine, signed_in):
    make_account(engine)
    for _ in range(MAX_FAILURES):
        sign_in(signed_in(None), password="wrong")
    assert sign_in(signed_in(None)).status_code == 429
    link = signed_in("admin").post("/admin/accounts/link", data={"name": "researcher"})
    reset = {"token": invitation_in(link.text), "password": NEW_PASSWORD}
    signed_in(None).post("/admin/welcome", data=reset)
    assert sign_in(signed_in(None), password=NEW_PASSWORD).status_code == 303
