"""Format 1 kept the twins' settings in the design."""

import json
import runpy
import tomllib
from pathlib import Path

import pytest
from alembic.migration import MigrationContext
from alembic.operations import Operations

from tests.support.dashboard import latest, save
from tests.support.studies import Person, make_study, query
from yoked.errors import FieldError
from yoked.sessions.balance import count_places
from yoked.studies.files import read_toml

[MIGRATION] = (Path(__file__).parents[2] / "migrations/versions").glob("0007*.py")


def test_designs_that_differed_only_in_twins_become_one(engine, client, signed_in):
    study, researcher = make_study(engine), signed_in()
    for number in (1, 2, 3):
        save(researcher, {"title": f"Version {number + 1}"})
        Person(client, latest(engine)).complete()
    settings = study.version.task.settings.model_dump(mode="json")
    former = {
        1: {"twins": {"live_learning_rate": 0.1}},
        2: {"twins": {"live_learning_rate": 0.1}, "blocks_a": settings["blocks_a"] + 1},
        3: {"twins": {"live_learning_rate": 0.1}},
        4: {"twins": {"live_learning_rate": 0.3, "hidden_units": 20}},
    }
    for number, changes in former.items():
        query(
            engine,
            "UPDATE study_versions SET design = :design, settings = CAST(:settings AS json), "
            "spec = jsonb_set(spec::jsonb - 'twins', '{settings}', CAST(:own AS jsonb)) "
            "WHERE number = :number",
            **dict.fromkeys(("settings", "own"), json.dumps(settings | changes)),
            design=f"design{number}",
            number=number,
        )
    with engine.begin() as connection, Operations.context(MigrationContext.configure(connection)):
        runpy.run_path(MIGRATION)["_merge_designs"]()

    designs = query(engine, "SELECT design FROM study_versions ORDER BY number")
    assert [design for (design,) in designs] == ["design1", "design2", "design1", "design1"]
    moved = {name: {"width": 20} for name in ("live", "rich", "lazy")}
    moved["live"]["learning_rate"] = 0.3
    assert latest(engine).version.spec.twins == moved
    with engine.connect() as connection:
        assert count_places(connection, version=latest(engine).version).enrolled == 2
    save(researcher, {"title": "After the upgrade"})
    version = latest(engine).version
    assert (version.number, version.design, version.spec.twins) == (5, "design1", moved)


def test_designs_that_the_upgrade_could_not_merge_become_one_at_the_next_edit(engine, signed_in):
    make_study(engine)
    save(signed_in(), {"title": "Second"})
    query(engine, "UPDATE study_versions SET design = number::text")
    save(signed_in(), {"title": "Third"})
    assert query(engine, "SELECT design FROM study_versions") == [("1",)] * 3


@pytest.mark.parametrize(
    ("task", "former", "twins"),
    [
        ("plants", "live_learning_rate = 0.3", {"live": {"learning_rate": 0.3}}),
        ("plants", "passes = 12", {"rich": {"passes": 12}, "lazy": {"passes": 12}}),
        ("plants", "passes = 100", {}),
        ("plants", "", {}),
        ("seeds", "replay.hidden_units = 30", {"replay": {"width": 30}}),
    ],
)
def test_an_old_study_file_is_told_what_to_write(task, former, twins):
    head = f'slug = "s"\ntitle = "S"\ntask = "{task}"\n'
    with pytest.raises(FieldError, match=r"Remove \[settings.twins\]") as refusal:
        read_toml(f"{head}[settings.twins]\n{former}".encode())
    advice = str(refusal.value).partition("\n\n")[2]
    assert tomllib.loads(advice).get("twins", {}) == twins
    assert read_toml(f"{head}{advice}".encode()).twins == twins
