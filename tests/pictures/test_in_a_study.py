"""A study's own pictures: in its pages, in its design, and from a study file."""

import unicodedata

import pytest
from bs4 import BeautifulSoup

from tests.support.dashboard import SETTINGS, latest, save
from tests.support.pictures import (
    COLOURS,
    LOGO,
    MAP,
    SHORT,
    contents,
    plain,
    served,
    study_with_pictures,
)
from tests.support.studies import Person, make_study, query
from yoked.errors import ConflictError, FieldError
from yoked.recruitment.checklist import run_checklist
from yoked.recruitment.launch import NewDesignError
from yoked.studies import file_store, picture_files
from yoked.studies.spec import StudySpec
from yoked.studies.texts import markdown_for, participant_texts
from yoked.studies.validation import bind_task, check_design, parse_spec

NAMES = {"slug": "study", "title": "A study", "task": "plants"}
DIGEST = "ab" * 32
FILE = f"""
slug = "study"
title = "A study"
task = "plants"
consent = "![Crest](Bilder/Université (2).PNG)"
[settings]
plants_per_task = 3
own_pictures = {list(COLOURS)}
[files]
'.\\plant 1.png' = {{ description = "Moss" }}
"""


@pytest.fixture
def study_file(tmp_path):
    folder = tmp_path / "lab"
    (folder / "bilder").mkdir(parents=True)
    for name in COLOURS:
        (folder / name).write_bytes(contents()[name])
    # As macOS writes an accent.
    crest = unicodedata.normalize("NFD", "Université (2).png")
    (folder / "bilder" / crest).write_bytes(plain(LOGO, "BMP"))
    (folder / "study.toml").write_text(FILE, encoding="utf-8")
    return folder / "study.toml"


@pytest.mark.parametrize(
    "name", ["a.png", "Été 2 (1).JPG", "100%25.png", "a&amp;b.png", "x)_*y*.png", "no suffix"]
)
def test_the_markdown_that_is_offered_shows_the_picture(name):
    entry = {"sha256": DIGEST, "description": '"><script>'}
    spec = StudySpec(**NAMES, consent=markdown_for(name), files={name: entry})
    (image,) = BeautifulSoup(participant_texts(spec)["consent_page"], "html.parser").select("p > *")
    assert image.attrs == {"src": f"/s/study/files/{DIGEST}", "alt": '"><script>'}


def test_a_picture_that_is_named_but_missing_is_refused_wherever_it_is_named():
    spec = parse_spec(
        NAMES
        | {
            "consent": "![](Logo.PNG) and `![](code.png)`",
            "texts": {"rest_page": "![x][ref]\n\n[ref]: sofa.png"},
            "settings": SHORT,
            "factors": {"look": {"drawn": {}, "own": {"own_pictures": list(COLOURS)}}},
            "files": {"logo.png": {"sha256": DIGEST}},
        }
    )
    with pytest.raises(FieldError) as refusal:
        check_design(spec)
    problems = refusal.value.problems
    assert problems.keys() == {"consent", "texts.rest_page", "factors"}
    assert "called Logo.PNG. Did you mean logo.png?" in problems["consent"]


def test_a_page_from_before_there_were_pictures_stays_as_it_was(engine, signed_in):
    study = make_study(engine, consent="![Logo](logo.png) ![Map](https://a.example/b.png)")
    links = '!<a href="logo.png">Logo</a> !<a href="https://a.example/b.png">Map</a>'
    assert study.version.texts["consent_page"] == f"<p>{links}</p>\n"
    assert "Saved as version 2" in save(signed_in(), {"title": "Another"}).text
    checks = run_checklist(study.version.spec, public_url="https://a.example")
    assert [check.level for check in checks if check.name == "picture_consent"] == ["warns"]


@pytest.mark.parametrize(
    ("changes", "problem"),
    [
        ({"settings": {"own_pictures": list(COLOURS)}}, "need 12 pictures, and you have chosen 6"),
        ({"settings": SHORT | {"own_pictures": [*COLOURS, "plant 1.png"]}}, "plant 1.png twice"),
        ({"settings": {"own_pictures": [f"{n}.png" for n in range(25)]}}, "at most 24"),
        ({"settings": {"own_pictures": ["C:\\Users\\a.png"]}}, "from the study file's folder"),
        (
            {
                "settings": SHORT | {"own_pictures": list(COLOURS)},
                "factors": {"load": {"low": {}, "high": {"plants_per_task": 4}}},
            },
            "high.*need 8 pictures",
        ),
    ],
)
def test_every_arm_needs_enough_pictures(changes, problem):
    with pytest.raises(FieldError, match=problem):
        parse_spec(NAMES | changes)


def test_plants_are_dealt_from_all_the_pictures_and_twelve_change_no_schedule():
    def task(count):
        own = [f"{n}.png" for n in range(count)]
        return bind_task(parse_spec(NAMES | {"settings": {"own_pictures": own}}))

    assert task(12).draw_schedule("near", 5) == task(0).draw_schedule("near", 5)
    dealt = [{step.plant for step in task(15).draw_schedule("near", seed)} for seed in range(6)]
    assert {len(plants) for plants in dealt} == {12}
    assert set().union(*dealt) == set(range(15))


def test_a_study_file_brings_its_pictures(engine, client, yoked_here, study_file, monkeypatch):
    yoked_here("study", "create", study_file)
    study = latest(engine)
    assert served(client, study) == COLOURS | {"Bilder/Université (2).PNG": LOGO}
    assert study.version.spec.files["plant 1.png"].description == "Moss"

    # As after an upgrade of the library that writes them.
    monkeypatch.setattr(picture_files, "_LARGEST_OPAQUE_PNG_BYTES", 0)
    assert "at version 1" in yoked_here("study", "update", study_file).output
    monkeypatch.undo()

    study_file.with_name("plant 1.png").write_bytes(plain(MAP))
    yoked_here("study", "update", study_file)
    assert served(client, latest(engine))["plant 1.png"] == MAP
    assert latest(engine).version.design != study.version.design
    assert served(client, study)["plant 1.png"] == COLOURS["plant 1.png"]

    study_file.write_text(yoked_here("study", "show", "study").output, encoding="utf-8")
    study_file.with_name("plant 1.png").write_bytes(contents()["plant 1.png"])
    with pytest.raises(ConflictError, match=r"plant 1\.png beside the study file .* replaced"):
        yoked_here("study", "update", study_file)
    study_file.with_name("plant 1.png").unlink()
    assert "at version 2" in yoked_here("study", "update", study_file).output


def test_a_study_file_with_a_fault_in_a_picture_saves_nothing(
    engine, yoked_here, study_file, monkeypatch
):
    with monkeypatch.context() as patch:
        patch.setattr(file_store, "MOST_VERSION_MB", 0)
        with pytest.raises(FieldError, match="Together they take more than 0 MB"):
            yoked_here("study", "create", study_file)
    study_file.with_name("plant 2.png").write_bytes(contents()["plant 3.png"])
    with pytest.raises(FieldError, match=r"plant 2\.png and plant 3\.png are the same picture"):
        yoked_here("study", "create", study_file)
    study_file.with_name("plant 2.png").unlink()
    with pytest.raises(FieldError, match=r"own_pictures: The study has no picture called plant 2"):
        yoked_here("study", "create", study_file)
    assert query(engine, "SELECT 1 FROM studies UNION SELECT 1 FROM study_files") == []


def test_replacing_a_plant_needs_a_new_design_and_a_session_keeps_its_own(
    engine, client, yoked_here, study_file
):
    yoked_here("study", "create", study_file)
    yoked_here("study", "open", "study")
    person = Person(client, latest(engine)).start()
    before = person.state["script"]["pictures"]
    study_file.with_name("plant 1.png").write_bytes(plain(MAP))
    with pytest.raises(NewDesignError):
        yoked_here("study", "update", study_file)
    yoked_here("study", "update", study_file, "--new-design")
    assert person.post("runs").json()["script"]["pictures"] == before
    after = Person(client, latest(engine)).start().state["script"]["pictures"]
    assert [old == new for old, new in zip(before, after, strict=True)].count(False) == 1


def test_replacing_the_consents_picture_keeps_the_design_but_is_another_consent(
    engine, client, signed_in
):
    study = study_with_pictures(engine)
    Person(client, study).start()
    logo = {"pictures": ("logo.png", plain((1, 2, 3)))}
    signed_in().post("/api/studies/study/pictures", files=logo).raise_for_status()
    assert latest(engine).version.design == study.version.design
    refusal = Person(client, study).consent()
    assert refusal.json()["detail"] == study.version.texts["error_consent_changed"]
    assert Person(client, latest(engine)).consent().is_success


def test_a_participant_learns_no_name_and_a_picture_can_run_nothing(engine, client):
    study = study_with_pictures(engine)
    reply = Person(client, study).start().post("runs")
    assert ".png" not in reply.text + client.get("/s/study").text
    address = reply.json()["script"]["pictures"][0]["address"]
    headers = client.get(address).headers
    assert (headers["content-type"], headers["x-content-type-options"]) == ("image/png", "nosniff")
    assert {"default-src 'none'", "sandbox"} <= set(headers["content-security-policy"].split("; "))
    make_study(engine, slug="other")
    for wrong in (
        address.replace("study", "other"),
        "/s/study/files/%00",
        f"{address[:-64]}{DIGEST}",
    ):
        assert client.get(wrong).status_code == 404


def test_the_settings_form_and_a_downloaded_file_keep_the_pictures(engine, client, signed_in):
    study, researcher = study_with_pictures(engine), signed_in()
    save(researcher, {"title": "Another"})
    file = researcher.get("/admin/studies/study/study.toml").text
    researcher.post(f"{SETTINGS}/upload", files={"file": file.replace("Another", "A third")})
    version = latest(engine).version
    assert (version.number, version.design) == (3, study.version.design)
    assert version.spec.files == study.version.spec.files

    new = file.replace('slug = "study"', 'slug = "new"')
    researcher.post("/admin/new-study/upload", files={"file": new})
    assert served(client, latest(engine, "new")) == served(client, study)

    lost = new.replace('"new"', '"lost"').replace(version.spec.files["map.png"].sha256, DIGEST)
    reply = researcher.post("/admin/new-study/upload", files={"file": lost})
    assert "This server does not have map.png" in reply.text
    assert query(engine, "SELECT 1 FROM studies WHERE slug = 'lost'") == []
    both = {"file": lost, "pictures": ("map.png", plain((1, 2, 3)))}
    researcher.post("/admin/new-study/upload", files=both)
    assert served(client, latest(engine, "lost"))["map.png"] == (1, 2, 3)
