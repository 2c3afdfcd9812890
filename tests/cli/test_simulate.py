import pytest

from tests.support.studies import make_study, query
from yoked.tasks.registry import task_classes


@pytest.mark.parametrize("task", [task.name for task in task_classes()])
def test_simulated_participants_fill_a_draft_and_are_marked(engine, yoked_here, task):
    required = [{"key": "why", "prompt": "Why?", "required": True}]
    make_study(engine, task=task, status="draft", questionnaire=required)
    said = yoked_here("simulate", "study", "--participants", 9).stdout
    rows = query(engine, "SELECT kind, status FROM sessions")
    assert [row.kind for row in rows] == ["simulated"] * 9
    assert said.startswith(f"{sum(row.status == 'finished' for row in rows)} simulated")
    assert query(engine, "SELECT * FROM set_aside") == []


def test_they_can_go_through_a_running_server(engine, server, yoked_here):
    make_study(engine)
    yoked_here("simulate", "study", "--participants", 4, "--url", server)
    assert query(engine, "SELECT count(*) FROM sessions WHERE seed IS NOT NULL") == [(4,)]


def test_an_unknown_study_is_named(yoked):
    done = yoked("simulate", "nothing", check=False)
    assert (done.returncode, done.stderr) == (
        1,
        "Error: No study is called 'nothing'. Check the name or the link.\n",
    )
