"""An experiment's files: packing, what they name, serving, and their way through the dashboard."""

import shutil
import stat
from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

import pytest

from tests.support.accounts import api_token
from tests.support.dashboard import STUDY, latest, save
from tests.support.experiments import make_hosted, packed
from tests.support.hosted import Guest
from tests.support.studies import query
from yoked.errors import YokedError
from yoked.recruitment.readiness import study_checklist
from yoked.resources import EXAMPLES_DIR
from yoked.studies import experiment_files
from yoked.studies.experiment_files import pack_path, pack_zip
from yoked.studies.experiments import Experiment

FILES = {"index.html": "<script src='js/a.js'></script>", "js/a.js": "initJsPsych()", "é.png": "x"}
PAGE = f"{STUDY}/experiment"


def zipped(files):
    with ZipFile(content := BytesIO(), "w", ZIP_DEFLATED) as archive:
        for name, own in files.items():
            archive.writestr(name, own)
    return content.getvalue()


def checks(engine):
    study = latest(engine)
    with engine.connect() as connection:
        found = study_checklist(connection, study, public_url="https://lab.example")
    return {check.name: check for check in found}


@pytest.mark.parametrize(
    "files",
    [
        {f"my study/v2/{name}": own for name, own in FILES.items()},
        {name.replace("/", "\\"): own for name, own in reversed(FILES.items())},
        {f"./{name}".replace("é", "e\u0301"): own for name, own in FILES.items()},
        {f"a/{name}": own for name, own in FILES.items()} | {"__MACOSX/a/._index.html": "x"},
        {name.replace("index", "Index"): own for name, own in FILES.items()},
        FILES | dict.fromkeys([".env", ".git/HEAD", "study.toml", "js/Thumbs.db", "js/"], ""),
        FILES | {"node_modules/unused/index.js": "x"},
    ],
)
def test_a_zip_as_people_make_it_is_the_same_experiment_as_its_folder(files, tmp_path):
    for name, own in FILES.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(own)
    assert pack_zip(BytesIO(zipped(files)), "a.zip").digest == pack_path(tmp_path).digest


def link():
    entry = ZipInfo("link")
    entry.external_attr = stat.S_IFLNK << 16
    return entry


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (zipped(FILES | {"../beside.js": ""}), "leads out"),
        (zipped(FILES | {"js\\..\\..\\beside.js": ""}), "leads out"),
        (zipped(FILES | {"/top.js": ""}), "leads out"),
        (zipped(FILES | {"C:/top.js": ""}), "leads out"),
        (zipped(FILES | {link(): "elsewhere"}), "leads out"),
        (zipped(FILES | {"js//a.js": ""}), "Two of the files"),
        (zipped(FILES | {"zeros": bytes(2**20)}), "more than 1 MB"),
        (zipped(FILES | {f"{n}.png": "" for n in range(8)}), "11 files"),
        (zipped({"task.html": "x"}), "Rename task.html"),
        (zipped({"dist/index.html": "x", "src/a.js": "x"}), "Give the folder dist"),
        (zipped({"index.html": ""}), "is empty"),
        (zipped({}), "no index.html"),
        (zipped(FILES)[:-30], "not a zip"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_an_unfit_zip_is_refused_with_its_cause(content, cause, monkeypatch):
    monkeypatch.setattr(experiment_files, "MOST_EXPERIMENT_MB", 1)
    monkeypatch.setattr(experiment_files, "MOST_EXPERIMENT_FILES", 10)
    with pytest.raises(YokedError, match=cause):
        pack_zip(BytesIO(content), "a.zip")


def test_a_link_out_of_a_folder_is_refused(tmp_path):
    (folder := tmp_path / "experiment").mkdir()
    (tmp_path / "beside.txt").write_text("x")
    (folder / "index.html").symlink_to(tmp_path / "beside.txt")
    with pytest.raises(YokedError, match="leads out"):
        pack_path(folder)


def test_the_hosts_and_the_missing_files_are_found():
    page = """<!-- <script src="https://old.example/a.js"></script> -->
        <SCRIPT SRC=//CDN.example:443/jspsych></SCRIPT><link rel=stylesheet href="css/a.css?v=2">
        <a href="https://link.example/">Our lab</a><img src="A%20b.PNG"><img src="/top.png">
        <script>fetch("https://pipe.example/api"); // See https://docs.example/page</script>"""
    css = "@import 'https://fonts.example/css'; a { background: url(../gone.png), url(data:,x) }"
    scan = Experiment(packed({"index.html": page, "css/a.css": css, "a b.png": ""}).content).scan
    assert scan.hosts == {"cdn.example": "index.html", "fonts.example": "css/a.css"}
    assert scan.possible_hosts == {"pipe.example": "index.html"}
    assert scan.missing == {"/top.png": "index.html", "../gone.png": "css/a.css"}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_page_keeps_its_doctype_and_words_and_is_sandboxed(engine, client, encoding):
    page = "<!-- ours -->\r\n<!DOCTYPE html><p>é</p><script src='a.js'></script>".encode(encoding)
    study = make_hosted(engine, {"index.html": page, "a.wav": "0123456789", "a.svg": "<svg/>"})
    folder = Guest(client, study).begin().run_state["address"]
    reply = client.get(folder)
    text = reply.content.decode(
        "utf-8-sig" if "utf-8" in reply.headers["content-type"] else "cp1252"
    )
    assert text.startswith("<!-- ours -->\r\n<!DOCTYPE html><script crossorigin src=")
    assert text.endswith("<p>é</p><script crossorigin src='a.js'></script>")
    part = client.get(f"{folder}A.WAV", headers={"range": "bytes=2-4"})
    assert (part.status_code, part.text) == (206, "234")
    for name, status in {
        "index.html": 200,
        "a.svg": 200,
        ".yoked.js": 200,
        "%2e%2e/x": 404,
    }.items():
        reply = client.get(folder + name)
        policy = reply.headers["content-security-policy"]
        assert (reply.status_code, "sandbox" in policy) == (status, True)
        assert "same-origin" not in policy
        assert "'self'" not in policy


def test_from_a_new_study_to_an_open_one(engine, signed_in):
    researcher = signed_in()
    names = {"slug": "study", "title": "Mine", "task": "jspsych"}
    assert "Choose the folder" in researcher.post("/admin/new-study", data=names).text
    assert checks(engine)["experiment"].level == "blocks"
    assert researcher.post(f"{STUDY}/previews", data={"condition": "all"}).status_code == 409
    refused = researcher.post(PAGE, files={"files": ("a.zip", b"words")})
    assert (refused.status_code, "not a zip" in refused.text) == (422, True)

    both = [("files", ("mine/index.html", "x")), ("files", ("a.zip", zipped(FILES)))]
    assert "Both a folder and a.zip" in researcher.post(PAGE, files=both).text

    files = FILES | {"index.html": "<script src='https://cdn.example/jspsych'></script>"}
    page = researcher.post(PAGE, files=[("files", (f"mine/{n}", own)) for n, own in files.items()])
    assert "Allow cdn.example, named in index.html" in page.text
    again = researcher.post(PAGE, files={"files": ("a.zip", zipped(files))})
    assert "Nothing changed" in again.text
    assert checks(engine)["host_cdn.example"].level == "blocks"
    assert researcher.post(f"{STUDY}/status", data={"status": "open"}).status_code == 409
    assert researcher.post(f"{PAGE}/hosts", data={"hosts": "*; script-src *"}).status_code == 422
    researcher.post(f"{PAGE}/hosts", data={"hosts": ["https://CDN.example/jspsych", ""]})
    assert "will see participants' IP addresses: cdn.example" in checks(engine)["hosts"].message

    save(researcher, {"settings.conditions": "easy\nhard", "consent": "I agree."})
    researcher.post(f"{STUDY}/status", data={"status": "open"})
    study = latest(engine)
    assert (study.status, study.version.task.conditions()) == ("open", ("easy", "hard"))
    assert researcher.get(f"{PAGE}.zip").content == packed(files).content
    for path in ("", "/results", "/data", "/recruitment", "/planning", "/try", "/launch"):
        assert researcher.get(STUDY + path).status_code == 200, path
    for path in ("/comparison", "/twins", "/sweeps"):
        assert "say what its columns mean" in researcher.get(STUDY + path).text, path


def test_a_script_uploads_with_a_researchers_token(engine, client):
    Guest(client, make_hosted(engine)).begin()

    def post(role, content=None, **params):
        return client.post(
            "/api/studies/study/experiment",
            files={"files": ("a.zip", content or zipped(FILES))},
            params=params,
            headers={"authorization": f"Bearer {role and api_token(engine, role)}".strip()},
        )

    refused = [post(""), post("viewer"), post("researcher", b"words"), post("researcher")]
    assert [each.status_code for each in refused] == [401, 403, 400, 409]
    assert post("researcher", new_design=True).json() == {
        "version": 2,
        "sha256": packed(FILES).digest,
        "files": sorted(FILES),
        "hosts": [],
        "missing": [],
    }


def test_a_completion_code_in_the_files_keeps_the_study_shut(engine):
    recruiter = {"name": "prolific", "codes": {"finished": "C1A2B3C4"}}
    make_hosted(engine, FILES | {"js/a.js": "location = '?cc=C1A2B3C4'"}, recruiter=recruiter)
    assert checks(engine)["code_in_experiment"].level == "blocks"


def test_new_files_are_a_new_design_and_those_under_way_keep_theirs(engine, client, signed_in):
    guest = Guest(client, before := make_hosted(engine, FILES)).begin()
    researcher, new = signed_in(), {"files": ("a.zip", zipped(FILES | {"é.png": "new"}))}
    assert "tick the box" in researcher.post(PAGE, files=new).text
    assert query(engine, "SELECT count(*) FROM study_files") == [(1,)]
    researcher.post(PAGE, files=new, data={"new_design": "true"})
    assert latest(engine).version.design != before.version.design
    assert client.get(guest.begin().run_state["address"] + "é.png").text == "x"

    researcher.post("/admin/new-study", data={"slug": "copy", "title": "C", "original": "study"})
    copy = ZipFile(BytesIO(researcher.get("/admin/studies/copy/experiment.zip").content))
    assert copy.read("é.png") == b"new"


@pytest.mark.slow
def test_a_study_file_names_its_folder(engine, yoked_here, tmp_path):
    file = shutil.copytree(EXAMPLES_DIR / "jspsych-categories", tmp_path / "own") / "study.toml"
    assert "IP addresses: unpkg.com" in yoked_here("study", "create", file).output
    assert "version 1" in yoked_here("study", "update", file).output
    (file.parent / "experiment/berries.js").write_text("initJsPsych()")
    assert "version 2" in yoked_here("study", "update", file).output
    file.write_text(yoked_here("study", "show", "berries").stdout)
    assert "version 2" in yoked_here("study", "update", file).output
