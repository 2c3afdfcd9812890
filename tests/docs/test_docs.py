"""The docs hold what the product has, and the commands that they show work."""

import os
import re
import subprocess
import sys
from pathlib import Path
from typing import get_args

import pytest
from pydantic import BaseModel
from typer.main import get_command

from tests.support.accounts import api_token
from tests.support.server import environment
from tests.support.studies import Person, make_study
from yoked.cli.main import app
from yoked.config import Config
from yoked.datasets.exporting import ExportOptions, export_study
from yoked.studies.spec import StudySpec
from yoked.tasks import terms
from yoked.tasks.adaptive import Adaptive
from yoked.tasks.plants import terms as plant_terms
from yoked.tasks.registry import task_class
from yoked.tasks.seeds import terms as seed_terms

ROOT = Path(__file__).parents[2]
PAGES = {path: path.read_text() for path in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])}
EVERYTHING = "\n".join(PAGES.values())


def blocks(text, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def field_names(annotation):
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        for name, field in annotation.model_fields.items():
            yield name
            if field.annotation is not Adaptive:  # It has a page of its own.
                yield from field_names(field.annotation)
    for argument in get_args(annotation):
        yield from field_names(argument)


@pytest.mark.parametrize(
    ("page", "model"),
    [
        ("studies.md", StudySpec),
        ("adaptive.md", Adaptive),
        ("plant-task.md", task_class("plants").settings_model),
        ("seed-task.md", task_class("seeds").settings_model),
    ],
)
def test_every_setting_of_a_study_is_documented(page, model):
    quoted = " ".join(re.findall(r"`([^`\n]+)`", PAGES[ROOT / "docs" / page]))
    assert set(field_names(model)) - set(re.findall(r"\w+", quoted)) == set()


def test_every_variable_is_documented():
    documented = set(
        re.findall(
            r"`YOKED_(\w+)`", PAGES[ROOT / "docs/deploying.md"].replace("`YOKED_DOMAIN`", "")
        )
    )
    assert documented == {name.upper() for name in Config.model_fields}


def test_every_command_is_documented():
    assert [name for name in get_command(app).commands if f"yoked {name}" not in EVERYTHING] == []


def test_the_glossary_has_every_word_that_the_pages_explain():
    def stems(names):
        return {word.rstrip("s") for word in re.findall(r"\w+", " ".join(names).lower())}

    glossary = re.sub(r"\]\(.*?\)", "", PAGES[ROOT / "docs/glossary.md"])
    defined = re.findall(r"^\| [^|]+|\*\*.*?\*\*", glossary, re.MULTILINE)
    explained = (term.name for each in (terms, plant_terms, seed_terms) for term in each.TERMS)
    assert stems(explained) - stems(defined) <= {"the", "two"}


def test_every_test_that_the_docs_name_exists():
    source = "\n".join(path.read_text() for path in ROOT.glob("tests/**/test_*.py"))
    promises = (PAGES[ROOT / "docs" / page] for page in ("accounts.md", "reliability.md"))
    named = set(re.findall(r"`(test_\w+)`", "".join(promises)))
    assert named
    assert named - set(re.findall(r"def (test_\w+)", source)) == set()


def test_every_link_leads_somewhere():
    broken = []
    for page, text in PAGES.items():
        prose = re.sub(r"```.*?```|`[^`\n]*`", "", text, flags=re.DOTALL)
        for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
            target = (page.parent / file).resolve() if file else page
            titles = re.findall(r"^#+ (.*)", PAGES.get(target, ""), re.MULTILINE)
            anchors = {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}
            if not target.exists() or (anchor and anchor not in anchors):
                broken.append((page.name, file, anchor))
    assert broken == []


@pytest.mark.slow
@pytest.mark.parametrize(
    "page",
    [
        pytest.param(path, id=path.name)
        for path, text in PAGES.items()
        if blocks(text, "sh") and path.name != "tutorial.md"  # It has a test of its own.
    ],
)
def test_the_commands_of_a_page_run(
    page, durable, config, engine, client, server, worker, tmp_path
):
    """Blocks marked `sh` and `python`, with a study called my-study and its export in export/."""
    study = make_study(engine, slug="my-study", short=False)
    for seed in range(6):
        Person(client, study, seed=seed).complete()
    export_study(
        engine, slug="my-study", out=tmp_path / "export", options=ExportOptions(), actor="test"
    )
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    variables = environment(config) | {
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "SERVER": server,
        "TOKEN": api_token(engine),
    }
    for language, runner in (("sh", ["sh", "-euc"]), ("python", [sys.executable, "-c"])):
        for code in blocks(PAGES[page], language):
            done = subprocess.run(
                [*runner, code], cwd=tmp_path, env=variables, capture_output=True, text=True
            )
            assert done.returncode == 0, f"{code}\n{done.stdout}\n{done.stderr}"
