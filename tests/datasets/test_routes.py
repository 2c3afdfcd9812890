"""Exports and imports on the dashboard and by token."""

from io import BytesIO
from zipfile import ZipFile

import polars as pl

from tests.support.accounts import api_token, sign_in_page
from tests.support.browser_axe import assert_accessible
from tests.support.datasets import holton_rows
from tests.support.studies import Person, catch_up, make_study, query


def bearer(engine, role):
    return {"Authorization": f"Bearer {api_token(engine, role)}"}


def logged(engine):
    transfers = "action IN ('export', 'import')"
    return query(
        engine, f"SELECT action, study, detail FROM audit_log WHERE {transfers} ORDER BY id"
    )


def test_a_token_exports_and_imports_as_far_as_its_role_allows(engine, client):
    person = Person(client, make_study(engine)).complete()
    catch_up(engine, fitted=True)
    viewer, researcher = bearer(engine, "viewer"), bearer(engine, "researcher")
    url = "/api/studies/study/export"
    assert client.get(url).status_code == 401
    assert client.get(f"{url}?identifiers=true", headers=viewer).status_code == 403
    assert "Use one of: csv" in client.get(f"{url}?format=spss", headers=viewer).json()["detail"]
    assert client.get("/api/studies/other/export", headers=viewer).status_code == 404

    public = client.get(url, headers=viewer)
    private = client.get(f"{url}?identifiers=true", headers=researcher)
    assert 'filename="study-csv.zip"' in public.headers["content-disposition"]
    assert "identifiers.csv" not in ZipFile(BytesIO(public.content)).namelist()
    assert "identifiers.csv" in ZipFile(BytesIO(private.content)).namelist()

    def upload(slug, headers):
        files = {"files": ("../export.zip", public.content)}
        return client.post("/api/imports", data={"slug": slug}, files=files, headers=headers)

    assert upload("copy", viewer).status_code == 403
    assert "exists" in upload("study", researcher).json()["problems"]["slug"]
    trials = len(person.responses)
    imported = upload("copy", researcher)
    assert imported.json() == {"slug": "copy", "sessions": 1, "trials": trials, "notes": []}
    catch_up(engine, fitted=True)
    assert query(engine, "SELECT DISTINCT count(*) FROM twins GROUP BY key, answers") == [(2,)]
    assert logged(engine) == [
        ("export", "study", "Exported as csv."),
        ("export", "study", "Exported as csv, with recruiters' identifiers."),
        ("import", "copy", f"Imported 1 session with {trials} trials."),
    ]


def test_a_viewers_page_offers_neither_identifiers_nor_imports(engine, signed_in):
    make_study(engine)
    page = signed_in("viewer").get("/admin/studies/study/data").text
    assert "Nobody has taken part yet" in page
    assert 'name="identifiers"' not in page
    assert signed_in("viewer").get("/admin/import").status_code == 403


def test_a_researcher_uploads_files_corrects_them_and_downloads_the_study(
    engine, server, new_browser, tmp_path
):
    page = sign_in_page(new_browser().new_page(), engine, server)
    page.set_default_timeout(90_000)
    name = "<b>p2</b>"

    def upload(second):
        holton_rows("p1").write_csv(tmp_path / "p1.csv")
        second.write_csv(tmp_path / "p2.csv")
        page.get_by_label("Files").set_input_files([tmp_path / "p1.csv", tmp_path / "p2.csv"])
        page.get_by_role("button", name="Import").click()

    page.goto(f"{server}/admin/import")
    page.get_by_label("Short name").fill("pilot")
    upload(holton_rows(name).with_columns(pl.col("dial_resp").degrees()))
    assert page.get_by_role("alert").inner_text().startswith("p2.csv, row 2: dial_resp")
    assert_accessible(page)
    upload(holton_rows(name).head(10))
    page.get_by_text(f"{name} is incomplete").wait_for()

    catch_up(engine, fitted=True)
    page.goto(f"{server}/admin/studies/pilot/data")
    assert_accessible(page)
    with page.expect_download() as download:
        page.get_by_role("button", name="Download", exact=True).click()
    trials = pl.read_csv(ZipFile(download.value.path()).read("trials.csv"))
    assert dict(trials["participant"].value_counts().rows()) == {"p1": 384, name: 10}
