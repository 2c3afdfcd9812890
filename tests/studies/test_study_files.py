from decimal import Decimal

import pytest

from tests.support.studies import make_study
from yoked.errors import ConflictError, FieldError, YokedError
from yoked.studies.files import read_toml, write_toml
from yoked.studies.store import edit_study
from yoked.studies.texts import participant_texts

BASE = 'slug = "one"\ntitle = "Über Pflanzen"\ntask = "plants"\n'


def test_a_file_saved_by_notepad_reads_like_a_clean_one():
    text = BASE + 'consent = """\nOne.\n\nTwo.\n"""\n'
    assert read_toml(text.replace("\n", "\r\n").encode("utf-8-sig")) == read_toml(text.encode())


def test_a_study_survives_being_written_and_read():
    spec = read_toml(f"{BASE}[pay]\nbonus_per_point = 0.001\nbonus_cap = 2.10".encode())
    assert spec.pay.bonus_cap == Decimal("2.10")
    assert read_toml(write_toml(spec).encode()) == spec


@pytest.mark.parametrize(
    ("addition", "field"),
    [
        ("timeout_minuts = 3", "timeout_minuts"),
        ("[settings]\nnonsense = 1", "settings.nonsense"),
        ("[targets]\nnaer = 3", "targets.naer"),
        ("[targets]\nnear = 0", "targets"),
        ("max_enrolments = 2\n[targets]\nnear = 3", "max_enrolments"),
        ('[texts]\nerror_not_opn = "Zu."', "texts.error_not_opn"),
        ('[texts]\nerror_not_open = "{wer}"', "texts.error_not_open"),
        ("[pay]\nbonus_per_point = 0.01", "pay.bonus_cap"),
        ('[recruiter.redirects]\nfinished = "javascript:1"', "recruiter.redirects.finished"),
        ('[[questionnaire]]\nkey = "question_aids"\nprompt = "?"', "questionnaire.0.key"),
    ],
)
def test_a_mistake_points_at_its_field(addition, field):
    with pytest.raises(FieldError) as refusal:
        read_toml((BASE + addition).encode())
    assert list(refusal.value.problems) == [field]


@pytest.mark.parametrize(
    ("content", "cause"), [(BASE.encode("cp1252"), "UTF-8"), (b"slug = one", "line 1")]
)
def test_an_unreadable_file_names_the_cause(content, cause):
    with pytest.raises(YokedError, match=cause):
        read_toml(content)


def test_a_researchers_text_cannot_run_scripts_or_load_images():
    spec = read_toml(f'{BASE}consent = "**Hi** <script>x</script> ![](//a.example/b)"'.encode())
    page = participant_texts(spec)["consent_page"]
    assert "<strong>Hi</strong> &lt;script&gt;" in page
    assert "<img" not in page


def test_of_two_edits_from_one_version_the_second_is_refused(engine):
    study = make_study(engine)
    with engine.begin() as connection:
        edit_study(
            connection, study=study, spec=study.version.spec.model_copy(update={"title": "A"})
        )
        with pytest.raises(ConflictError):
            edit_study(connection, study=study, spec=study.version.spec)
