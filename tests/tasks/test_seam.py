"""Yoked's shared code knows tasks only through their protocol."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
# Its name, and words that belong to it alone. "seed" by itself is also a random seed.
OWN_WORDS = {
    "plants": r"plants?|holton|summer|winter",
    "seeds": r"(?<!random )seeds|seed[ _-]task|menghi",
}
PAPERS = {"plants": "holton", "seeds": "menghi"}


def folders_of(task):
    package = ROOT / "app" / "yoked"
    return [
        package / "tasks" / task,
        package / "papers" / PAPERS[task],
        ROOT / "static" / "tasks" / task,
    ]


@pytest.mark.parametrize("task", OWN_WORDS)
def test_no_file_outside_its_own_folders_names_a_task(task):
    own = folders_of(task)
    # One task may plant a seed, but it may not reach for the other.
    others = [folder for name in OWN_WORDS for folder in folders_of(name)]
    shared = re.compile(rf"(?<![a-z])({OWN_WORDS[task]})(?![a-z])", re.IGNORECASE)
    from_another_task = re.compile(rf"(tasks[./]|\.\./){task}\b|papers[./]{PAPERS[task]}\b")
    mentions = []
    for folder in ("app", "static", "templates"):
        for file in (ROOT / folder).rglob("*.*"):
            if "__pycache__" in file.parts or any(map(file.is_relative_to, own)) or file.is_dir():
                continue
            pattern = from_another_task if any(map(file.is_relative_to, others)) else shared
            lines = [str(file.relative_to(ROOT)), *file.read_text(errors="replace").splitlines()]
            mentions += [
                f"{lines[0]}:{number}: {line.strip()}"
                for number, line in enumerate(lines)
                if pattern.search(line)
            ]
    assert not mentions, "\n".join(mentions)
