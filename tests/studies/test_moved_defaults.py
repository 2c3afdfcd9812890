"""A study keeps the defaults that it was made with, by whichever way it is edited or moved."""

import json
from pathlib import Path

import pytest

from tests.support.accounts import api_token
from tests.support.dashboard import latest, save
from tests.support.datasets import export, load, table
from tests.support.seeds import FORMER_SETS, answer, play
from tests.support.studies import make_study, query
from yoked.errors import FieldError
from yoked.operations.restore.replace import restore
from yoked.tasks.seeds import stimuli
from yoked.tasks.seeds.settings import SeedsSettings

FORMER = {"chance_threshold": 0.56, "stimuli": FORMER_SETS}


def stored_with(engine, defaults, *, task="seeds", **written):
    """A study from before an upgrade, when these were the defaults."""
    make_study(engine, task=task, short=False, status="draft", settings=written)
    stored = "UPDATE study_versions SET settings = settings::jsonb || CAST(:defaults AS jsonb)"
    query(engine, stored, defaults=json.dumps(defaults))
    return latest(engine).version


@pytest.fixture
def update(engine, yoked_here, tmp_path):
    def from_a_file(settings="", *, slug="study", title="Reworded"):
        task, file = latest(engine, slug).version.spec.task, tmp_path / "study.toml"
        head = f'slug = "{slug}"\ntitle = "{title}"\ntask = "{task}"\nconsent = "I agree."'
        file.write_text(f"{head}\n[settings]\n{settings}")
        yoked_here("study", "update", file, "--later-edits", "overwrite")
        return latest(engine, slug).version

    return from_a_file


@pytest.mark.parametrize(
    ("task", "defaults"), [("seeds", FORMER), ("plants", {"blocks_a": 7})], ids=["declared", "not"]
)
def test_a_file_that_leaves_them_out_keeps_them_time_after_time(engine, update, task, defaults):
    first = stored_with(engine, defaults, task=task)
    assert update(title="A study").id == first.id
    for number in (2, 3):
        version = update(title=f"Edit {number}")
        assert (version.number, version.design) == (number, first.design)
        assert version.task.settings == first.task.settings != first.task.settings_model()


def test_a_file_still_changes_what_it_gives_and_resets_what_it_drops(engine, update):
    stored_with(engine, FORMER, regime="blocked")
    settings = update("stimuli.test = [[20, 20], [81, 20]]").task.settings
    assert (settings.regime, settings.chance_threshold) == ("interleaved", 0.56)
    assert settings.stimuli.test == ((20, 20), (81, 20))
    assert settings.stimuli.spatial_training == stimuli.FORMER_SPATIAL
    assert update('chance_threshold = "preset"').task.settings.chance_threshold is None
    assert update(title="Again").task.settings.chance_threshold is None


def test_the_api_the_form_an_upload_and_a_copy_keep_them(engine, client, signed_in, update):
    first, researcher = stored_with(engine, FORMER), signed_in()
    client.headers["authorization"] = f"Bearer {api_token(engine)}"
    spec = {"slug": "study", "title": "By the API", "task": "seeds"}
    client.put("/api/studies/study", json={"spec": spec, "based_on": 1}).raise_for_status()
    save(researcher, {"debrief": "By the form"}).raise_for_status()
    file = b'slug = "study"\ntitle = "By the API"\ntask = "seeds"\ndebrief = "By the form"\n'
    upload = "/admin/studies/study/settings/upload"
    researcher.post(upload, files={"file": file + b'language = "de"'}).raise_for_status()
    version = latest(engine).version
    assert (version.number, version.design) == (4, first.design)

    copy = {"slug": "copy", "title": "A copy"}
    client.post("/api/studies/study/copies", json=copy).raise_for_status()
    assert latest(engine, "copy").version.task.settings == first.task.settings
    assert update(slug="copy").task.settings == first.task.settings


def test_emptying_a_box_in_the_form_gives_todays_default(engine, signed_in):
    stored_with(engine, FORMER)
    save(signed_in(), {"settings.chance_threshold": ""}).raise_for_status()
    settings = latest(engine).version.task.settings
    assert (settings.chance_threshold, settings.stimuli.test) == (None, stimuli.FORMER_TEST)


def test_a_study_that_fits_only_its_former_defaults_is_edited_in_every_way(
    engine, client, signed_in, update
):
    first = stored_with(engine, FORMER | {"band_half_width": 13})
    written = "UPDATE study_versions SET spec = spec::jsonb || CAST(:part AS jsonb)"
    query(engine, written, part=json.dumps({"settings": {"band_half_width": 13}}))
    with pytest.raises(ValueError, match="unbalanced"):
        SeedsSettings(band_half_width=13)
    save(signed_in(), {"title": "By the form"}).raise_for_status()
    version = latest(engine).version
    assert (version.number, version.design) == (2, first.design)

    assert update("band_half_width = 13").number == 3
    client.headers["authorization"] = f"Bearer {api_token(engine)}"
    spec = {"slug": "study", "title": "API", "task": "seeds", "settings": {"band_half_width": 13}}
    client.put("/api/studies/study", json={"spec": spec, "based_on": 3}).raise_for_status()
    file = b'slug = "study"\ntitle = "API"\ntask = "seeds"\nlanguage = "de"\n'
    upload = {"file": file + b"settings.band_half_width = 13"}
    signed_in().post("/admin/studies/study/settings/upload", files=upload).raise_for_status()
    version = latest(engine).version
    assert (version.number, version.design) == (5, first.design)
    with pytest.raises(FieldError, match="unbalanced"):
        update("band_half_width = 60")


def test_the_first_releases_study_keeps_its_sets_and_rule_also_through_an_export(
    config, engine, tmp_path, yoked_here
):
    restore(config, engine, Path(__file__).parents[1] / "fixtures/format-1.dump")
    folder = export(engine, tmp_path / "out", slug="seeds")
    load(engine, "imported", folder)
    for slug in ("seeds", "imported"):
        task = latest(engine, slug).version.task
        assert task.settings.model_dump(include=set(FORMER)) == FORMER
        one_seed = play(task, lambda index, step: answer(step, right=step.domain == "spatial"))
        assert task.exclusion(one_seed) is None
    again = export(engine, tmp_path / "again", slug="imported")
    judged = ("participant", "included", "exclusion_reason", "training_accuracy")
    assert table(again, "participants")[judged].equals(table(folder, "participants")[judged])

    shown = yoked_here("study", "show", "seeds").stdout
    assert "chance_threshold = 0.56" in shown
