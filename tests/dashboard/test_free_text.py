"""What someone typed reaches no viewer, and outlives no erasure."""

from io import BytesIO
from zipfile import ZipFile

import pytest
from alembic import command
from pydantic import Field

from tests.support.dashboard import STUDY, audited, session_url
from tests.support.database import new_database
from tests.support.datasets import FORMATS, all_text, export, table
from tests.support.studies import Person, catch_up, make_study, query
from yoked.datasets.reading import read_dataset
from yoked.datasets.stored_tables import _typed_columns
from yoked.db.engine import open_engine
from yoked.db.migrate import alembic_config, migrate
from yoked.db.tables import complete_metadata
from yoked.tasks.seeds.columns import SeedResponse

QUESTIONS = [
    {"key": "age", "prompt": "Age?", "type": "number"},
    {"key": "comment", "prompt": "Anything else?"},
]
SECRETS = ("TYPEDANSWER", "FIRSTREASON", "SECONDREASON", "SENTFIELD", "SENTVALUE")


@pytest.fixture
def person(engine, client, signed_in):
    person = Person(client, make_study(engine, questionnaire=QUESTIONS)).start().play()
    for index in (0, 1):
        person.send(person.responses[index] | {"SENTFIELD": "SENTVALUE"})
    person.finish(age=31, comment="TYPEDANSWER")
    url = session_url(person, engine) + "/override"
    for decision, reason in {"include": "FIRSTREASON", "exclude": "SECONDREASON"}.items():
        signed_in("researcher").post(url, data={"decision": decision, "reason": reason})
    catch_up(engine, fitted=True)
    return person


def found_in(text):
    return {secret for secret in SECRETS if secret in text}


def test_a_viewer_sees_none_on_a_page(engine, signed_in, person):
    url = session_url(person, engine)
    assert found_in(signed_in("researcher").get(url).text) == set(SECRETS)
    for page in (url, STUDY, "/api/studies/study/results"):
        assert not found_in(signed_in("viewer").get(page).raise_for_status().text)


def test_a_viewers_export_has_none_in_any_format_and_can_be_read(
    engine, signed_in, person, tmp_path
):
    for role in ("viewer", "researcher"):
        reply = signed_in(role).get(f"{STUDY}/export")
        ZipFile(BytesIO(reply.content)).extractall(tmp_path / role)
    assert found_in(all_text(tmp_path / "researcher")) == set(SECRETS) - {"FIRSTREASON"}
    assert not found_in(all_text(tmp_path / "viewer"))
    assert table(tmp_path / "viewer", "set_aside").height == 2
    for name in FORMATS:
        folder = export(engine, tmp_path / name, format=name, free_text=False)
        assert not found_in(all_text(folder))
        (session,) = read_dataset([folder]).sessions
        assert session.answers == person.answers | {"age": 31, "comment": "(withheld)"}
        assert session.facts.override_included is False


def test_a_tasks_own_text_box_counts_as_free_text():
    class Typing(SeedResponse):
        guess: str | None = Field(default=None, description="In their own words.")

    assert _typed_columns(Typing) == ["guess"]


def test_after_an_erasure_no_table_holds_any(engine, signed_in, person):
    confirmation = {"confirmation": person.state["participant"]}
    signed_in("researcher").post(session_url(person, engine) + "/erase", data=confirmation)
    for name in complete_metadata().tables:
        assert not found_in(str(query(engine, f"SELECT * FROM {name}"))), name
    assert len(audited(engine, "override")) == 2


FIRST_FORMAT = """
INSERT INTO studies (slug, status) VALUES ('s', 'open');
INSERT INTO study_versions (study_id, number, spec, settings, design)
    VALUES (1, 1, '{"task": "plants"}', '{}', '');
INSERT INTO sessions (study_id, version_id, kind, participant, status, erased_at) VALUES
    (1, 1, 'real', 'a', 'finished', NULL),
    (1, 1, 'real', 'a: b', 'finished', NULL),
    (1, 1, 'real', 'erased', 'withdrawn', now()),
    (1, 1, 'real', 'withdrew', 'withdrawn', '2020-01-01');
INSERT INTO audit_log (actor, study, action, detail) VALUES
    ('r', 's', 'override', 'Excluded a: Said: "no".'),
    ('r', 's', 'override', 'Left a to the design''s rule: A mix-up.'),
    ('r', 's', 'override', 'Included a: b: Fine.'),
    ('r', 's', 'override', 'Excluded erased: FIRSTREASON'),
    ('r', 's', 'override', 'Excluded deleted: SECONDREASON'),
    ('r', 's', 'erasure', 'Erased the data of erased.'),
    ('r', 's', 'erasure', 'Erased the data of withdrew.');
"""


def test_a_log_in_the_first_format_gives_up_its_reasons_and_says_who_erased(cluster, config):
    engine = open_engine(config.with_database(new_database(cluster)))
    with engine.begin() as connection:
        command.upgrade(alembic_config(connection), "0002")
        connection.exec_driver_sql(FIRST_FORMAT)
    migrate(engine)
    assert [detail for _, detail in audited(engine, "override")] == [
        *("Excluded a.", "Left a to the design's rule.", "Included a: b."),
        *("Excluded erased.", "Excluded deleted."),
    ]
    assert query(engine, "SELECT session_id, included, reason FROM overrides ORDER BY id") == [
        *((1, False, 'Said: "no".'), (1, None, "A mix-up."), (2, True, "Fine."))
    ]
    erased = query(engine, "SELECT participant FROM sessions WHERE erased_by_researcher")
    assert erased == [("erased",)]
    engine.dispose()
