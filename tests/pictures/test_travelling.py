"""Pictures go wherever their study goes."""

import shutil

import numpy as np
import pytest
from fastapi.testclient import TestClient
from PIL import Image

from tests.support.dashboard import latest
from tests.support.datasets import export, load, table
from tests.support.pictures import (
    COLOURS,
    MAP,
    colour_of,
    plain,
    saved,
    served,
    study_with_pictures,
)
from tests.support.studies import Person, catch_up, query
from yoked.datasets.reading import read_dataset
from yoked.errors import YokedError
from yoked.operations.backup import back_up
from yoked.operations.restore.replace import restore
from yoked.recruitment.retiring import delete_study, remove_study_rows
from yoked.studies.attaching import update_pictures
from yoked.studies.file_store import digest_of
from yoked.studies.picture_files import prepare_picture
from yoked.studies.store import edit_study
from yoked.studies.versions import list_versions
from yoked.web.app import create_app

# It takes several cells of a workbook.
NOISE = saved(
    Image.fromarray(np.random.default_rng(0).integers(256, size=(150, 150, 3), dtype="u1"))
)


def replace_picture(engine, name, content):
    study, files = latest(engine), {name: prepare_picture(name, content)}
    with engine.begin() as connection:
        spec = update_pictures(connection, study, study.version.spec, files.get)
        return edit_study(connection, study=study, spec=spec)


def everything(engine, slug):
    """Each version's design and files, and all the contents."""
    study = latest(engine, slug)
    with engine.connect() as connection:
        versions = list_versions(connection, study_id=study.id)
    sql = "SELECT digest, media_type, content FROM study_files WHERE study_id = :id ORDER BY 1"
    return [(v.design, v.spec.files) for v in versions], query(engine, sql, id=study.id)


@pytest.mark.parametrize(
    ("format", "name"),
    [
        pytest.param("csv", "out.zip", marks=pytest.mark.slow),
        ("xlsx", "out.xlsx"),
        pytest.param("parquet", "out", marks=pytest.mark.slow),
        pytest.param("psych-ds", "out", marks=pytest.mark.slow),
        pytest.param("holton", "out", marks=pytest.mark.slow),
    ],
)
def test_every_format_carries_every_versions_pictures(engine, client, tmp_path, format, name):
    Person(client, study_with_pictures(engine)).complete()
    Person(client, replace_picture(engine, "plant 2.png", NOISE), seed=1).complete()
    before, out = everything(engine, "study"), export(engine, tmp_path / name, format=format)
    study = latest(engine)
    with engine.begin() as connection:
        remove_study_rows(connection, study.id)
    dataset = read_dataset([out])
    assert (len(dataset.designs()), list(dataset.notes)) == (2, [])
    load(engine, "again", out)
    assert everything(engine, "again") == before


def test_an_export_says_which_file_each_plant_is(engine, client, tmp_path):
    backwards = {"own_pictures": list(COLOURS)[::-1]}
    looks = {"drawn": {"own_pictures": []}, "forwards": {}, "backwards": backwards}
    study_with_pictures(engine, factors={"look": looks})
    out = export(engine, tmp_path / "out")
    rows = table(out, "pictures").to_dicts()
    shown = {
        (r["arm"], int(r["plant"])): colour_of((out / r["path"]).read_bytes()) for r in rows[:12]
    }
    colours = list(COLOURS.values())
    assert shown == {("forwards", n): colours[n] for n in range(6)} | {
        ("backwards", n): colours[5 - n] for n in range(6)
    }
    assert [(r["name"], r["plant"]) for r in rows[12:]] == [("logo.png", None), ("map.png", None)]


def test_an_import_takes_only_whole_pictures_but_an_analysis_needs_none(engine, client, tmp_path):
    study = study_with_pictures(engine)
    Person(client, study).complete()
    catch_up(engine)
    out, digest = export(engine, tmp_path / "out"), study.version.spec.files["map.png"].sha256
    assert table(out, "twins")["trials_seen"].cast(int).min() >= 30

    page = b"<html><script>alert(1)</script>"
    (out / "files" / f"{digest}.png").write_bytes(page)
    with pytest.raises(YokedError, match=r"missing or changed: map\.png\."):
        load(engine, "changed", out)
    (out / "files" / f"{digest_of(page)}.png").write_bytes(page)
    (out / "study.json").write_text(
        (out / "study.json").read_text().replace(digest, digest_of(page))
    )
    with pytest.raises(YokedError, match=r"map\.png is not a picture"):
        load(engine, "forged", out)
    shutil.rmtree(out / "files")
    assert len(read_dataset([out]).sessions) == 1


def test_a_copy_has_its_own_pictures_and_deleting_removes_them(engine, client, signed_in):
    study_with_pictures(engine)
    study, script = replace_picture(engine, "plant 2.png", NOISE), signed_in()
    pictures = served(client, study)
    script.post("/api/studies/study/copies", json={"slug": "copy", "title": "A copy"})
    script.delete("/api/studies/study").raise_for_status()
    assert served(client, latest(engine, "copy")) == pictures
    assert len(query(engine, "SELECT 1 FROM study_files")) == len(pictures)
    script.delete("/api/studies/copy").raise_for_status()
    assert query(engine, "SELECT 1 FROM study_files") == []


@pytest.mark.slow
def test_a_restore_brings_pictures_back_and_keeps_newer_ones(config, engine, tmp_path):
    study_with_pictures(engine)
    deleted, backed_up = study_with_pictures(engine, slug="deleted"), everything(engine, "study")
    back_up(config, engine, tmp_path / "backup.dump")
    replace_picture(engine, "logo.png", plain((1, 2, 3)))
    study_with_pictures(engine, slug="unused")
    with engine.begin() as connection:
        delete_study(connection, study=deleted, actor="test")
    newer = everything(engine, "study")
    query(engine, "DELETE FROM study_files WHERE digest = :lost", lost=backed_up[1][0].digest)
    restore(config, engine, tmp_path / "backup.dump")
    assert everything(engine, "study") == newer
    assert len(query(engine, "SELECT 1 FROM study_files")) == len(newer[1])

    query(engine, "DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    restore(config, engine, tmp_path / "backup.dump")
    assert everything(engine, "study") == backed_up
    with TestClient(create_app(config)) as client:
        assert served(client, latest(engine))["map.png"] == MAP
