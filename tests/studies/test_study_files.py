from decimal import Decimal

import pytest

from tests.support.studies import make_study
from yoked.errors import ConflictError, FieldError, YokedError
from yoked.studies.files import read_toml, write_toml
from yoked.studies.store import edit_study
from yoked.studies.texts import participant_texts

BASE = 'slug = "one"\ntitle = "Über Pflanzen"\ntask = "plants"\n'


@pytest.mark.parametrize("line_end", ["\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_saved_by_any_editor_reads_like_a_clean_one(encoding, line_end):
    text = BASE + 'consent = """\n“One” for £6.\n\nTwo.\n"""\n'
    assert read_toml(text.replace("\n", line_end).encode(encoding)) == read_toml(text.encode())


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
    ("content", "cause"),
    [
        ("slug = one", "line 1.*The line is: slug = one"),
        (f"{BASE}consent = “Hello”", "line 4 has curly quotes"),
        (f'{BASE}consent = "Hello”\ndebrief = "Bye"', "line 4 has curly quotes"),
        (f'{BASE}consent = """\nOne.\n”””\ndebrief = "Bye"\n', "line 6 has curly quotes"),
        (f"{BASE}devices = [\n  ‘phone’,\n]", "line 5 has curly quotes"),
        (f'{BASE}consent = "It’s “fine”."\nlanguage = en', "The line is: language = en"),
        (f'{BASE}language\N{NO-BREAK SPACE}= "en"', "no-break space"),
        pytest.param(f"{BASE}a = {'[' * 5_000}{']' * 5_000}", "too deeply", id="lists"),
        pytest.param(f"{BASE}a = {'{a = ' * 5_000}1{'}' * 5_000}", "too deeply", id="tables"),
        pytest.param(f"{BASE}[settings{'.a' * 2_000}]", "no such setting", id="keys"),
        pytest.param(f"{BASE}max_enrolments = {'9' * 5_000}", "not valid TOML", id="digits"),
    ],
)
def test_an_unreadable_file_names_the_cause(content, cause):
    with pytest.raises(YokedError, match=cause):
        read_toml(content.encode())


@pytest.mark.parametrize(
    ("currency", "name", "typed", "value"),
    [
        ("GBP", "reward", "£6", "6"),
        ("GBP", "reward", " 6.50 gbp", "6.50"),
        ("EUR", "reward", "6,50 €", "6.50"),
        ("USD", "reward", "$ .75", "0.75"),
        ("GBP", "bonus_per_point", "0,005", "0.005"),
        ("GBP", "fee_percent", "33.3 %", "33.3"),
    ],
)
def test_amounts_are_read_as_people_type_them(currency, name, typed, value):
    pay = f'[pay]\ncurrency = "{currency}"\nbonus_cap = 1\n{name} = "{typed}"'
    assert getattr(read_toml((BASE + pay).encode()).pay, name) == Decimal(value)


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("$6", "not in GBP"),
        ("50p", "not in GBP"),
        ("1,000", "could mean 1000 or 1.000"),
        ("1.000,5", "Write a number"),
        ("-6", "at least 0"),
        ("£6.505", "at most 2 decimal places"),
    ],
)
def test_an_amount_is_never_guessed(typed, cause):
    with pytest.raises(FieldError, match=f"pay.reward: .*{cause}"):
        read_toml(f'{BASE}[pay]\nreward = "{typed}"'.encode())


def test_line_breaks_in_a_consent_text_stay():
    spec = read_toml(f'{BASE}consent = """\nThe lab\nRoom 2\n\nThanks."""'.encode())
    assert participant_texts(spec)["consent_page"] == "<p>The lab<br>\nRoom 2</p>\n<p>Thanks.</p>\n"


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
