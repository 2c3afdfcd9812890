"""The page of a study's pictures, and the API."""

import pytest
from bs4 import BeautifulSoup

from tests.support.dashboard import STUDY, latest
from tests.support.pictures import COLOURS, LOGO, MAP, contents, plain, served, study_with_pictures
from tests.support.studies import Person, make_study
from yoked.studies import file_store

PAGE, API = f"{STUDY}/pictures", "/api/studies/study/pictures"


def send(client, changes=None, files=None, *, page=None):
    """The form as a browser would send it. None unticks a box."""
    form = BeautifulSoup((page or client.get(PAGE)).text, "html.parser").find(id="pictures-form")
    controls = form.select("input:not([type=file], [type=checkbox]), input[checked]")
    values = {each["name"]: each["value"] for each in controls} | (changes or {})
    return client.post(
        PAGE,
        data={name: value for name, value in values.items() if value is not None},
        files=[("pictures", file) for file in (files or {}).items()],
    )


def test_a_refused_upload_keeps_the_good_files_and_the_typing(engine, client, signed_in):
    make_study(engine)
    researcher, given = signed_in(), contents()
    five = {name: given[name] for name in list(COLOURS)[:5]}
    page = send(researcher, {"new_in_trials": "true"}, five | {"leaf.png": b"<svg></svg>"})
    assert (page.status_code, "leaf.png is an SVG drawing" in page.text) == (422, True)
    page = send(researcher, {"description:plant 0.png": "Moss"}, page=page)
    assert "need 6 pictures, and you have chosen 5" in page.text
    assert latest(engine).version.number == 1

    last = {"C:\\fakepath\\plant 5.png": given["plant 5.png"]}
    assert "Saved as version 2" in send(researcher, {"new_in_trials": "true"}, last, page=page).text
    study = latest(engine)
    assert served(client, study) == COLOURS
    assert study.version.task.pictures() == tuple(COLOURS)
    assert study.version.spec.files["plant 0.png"].description == "Moss"
    assert "Nothing changed" in send(researcher, files=five).text


def test_a_new_design_is_confirmed_without_uploading_again(engine, client, signed_in):
    study, researcher = study_with_pictures(engine), signed_in()
    Person(client, study).start()
    page = send(researcher, files={"plant 0.png": plain((1, 2, 3))})
    assert (page.status_code, latest(engine).version.number) == (409, 1)
    send(researcher, {"new_design": "true"}, page=page)
    assert served(client, latest(engine))["plant 0.png"] == (1, 2, 3)
    assert latest(engine).version.spec.files["plant 0.png"].description == "Moss"


def test_a_second_tab_undoes_nothing_and_a_used_picture_stays(engine, signed_in):
    study_with_pictures(engine)
    researcher = signed_in()
    stale = researcher.get(PAGE)
    unticked = {f"in_trials:{name}": None for name in COLOURS}
    send(researcher, unticked | {"description:map.png": "The ring", "removed:plant 5.png": "true"})
    send(researcher, {"description:logo.png": "A crest"}, page=stale)
    version = latest(engine).version
    assert (version.task.pictures(), "plant 5.png" in version.spec.files) == ((), False)
    assert [version.spec.files[f"{name}.png"].description for name in ("map", "logo")] == [
        *("The ring", "A crest")
    ]
    refusal = send(researcher, {"removed:logo.png": "true"})
    assert "logo.png is still used in consent" in refusal.text
    assert "Pictures › map.png › Description" in researcher.get(f"{STUDY}/settings").text


def test_a_script_uploads_and_uses_pictures(engine, client, signed_in):
    make_study(engine)
    script = signed_in()
    both = [("pictures", ("Our logo.PNG", plain(LOGO))), ("pictures", ("map.png", plain(MAP)))]
    assert signed_in("viewer").post(API, files=both).status_code == 403
    assert script.post(API).status_code == 422
    assert script.post(API, files=[*both, ("pictures", ("a.png", b"no"))]).status_code == 422
    assert script.get(API).json() == []

    logo, _ = script.post(API, files=both).json()
    spec = script.get("/api/studies/study").json()["spec"] | {"consent": logo["markdown"]}
    del spec["files"]
    script.put("/api/studies/study", json={"spec": spec, "based_on": 2}).raise_for_status()
    assert script.get(API).json() == [logo | {"used_in": ["consent"]}]
    assert logo["address"] in latest(engine).version.texts["consent_page"]


@pytest.mark.slow
def test_a_study_holds_only_so_many_pictures_and_bytes(engine, signed_in, monkeypatch):
    study_with_pictures(engine)
    researcher = signed_in()
    many = {f"{n}.png": plain((n, 0, 0)) for n in range(101)}
    assert "These are 101 files" in send(researcher, files=many).text
    assert "That makes 101 pictures" in send(researcher, files=dict([*many.items()][:93])).text
    monkeypatch.setattr(file_store, "MOST_STUDY_MB", 0)
    assert "Go on in a copy" in send(researcher, files={"a.png": plain((9, 9, 9))}).text
    assert latest(engine).version.number == 1
