"""A model or a task that goes wrong harms nothing but its own twin or study."""

from concurrent.futures import ThreadPoolExecutor, as_completed

import pytest

from tests.support.dashboard import SETTINGS, latest, save, session_url
from tests.support.studies import Person, make_study, query
from tests.twins.lab import MEAN, TWINS, add_twin, mean_that, statuses, work
from yoked.analysis.failures import gist
from yoked.analysis.players import finisher
from yoked.analysis.settings import description_of
from yoked.analysis.training import train
from yoked.datasets.exporting import ExportOptions, export_study
from yoked.errors import ThrottledError
from yoked.jobs.upkeep import _quick_round
from yoked.models.registry import find_model
from yoked.studies.validation import bind_task, parse_spec
from yoked.tasks import Twin

MISHAPS = {
    "hangs": (mean_that("while True: pass"), ["ran for more than", "line 15 in learn"]),
    "hangs at import": ("import time\ntime.sleep(999)", ["ran for more than", "line 2"]),
    "crashes": (mean_that("__import__('ctypes').string_at(0)"), ["Segmentation", "line 15"]),
    "leaks": (
        mean_that("self.kept = [np.ones(2**21) for _ in range(50)]"),
        ["more than 500 MB"],
    ),
    "gives NaN": (mean_that("self.mean *= np.nan"), ["NaN or infinity at trial 2"]),
    "exits": (mean_that("__import__('sys').exit(3)"), ["line 15, in learn", "SystemExit: 3"]),
    "asks for input": (mean_that("input()"), ["line 15, in learn", "EOFError"]),
    "has a syntax error": ("class Mean(:\n", ['mean.py", line 1', "SyntaxError"]),
}


@pytest.mark.parametrize("mishap", MISHAPS)
def test_a_mishap_is_recorded_with_where_it_happened(folder, monkeypatch, mishap):
    code, expected = MISHAPS[mishap]
    (folder / "mean.py").write_text(code)
    monkeypatch.setenv("YOKED_MODEL_SECONDS", "1.5" if "hangs" in mishap else "60")
    monkeypatch.setenv("YOKED_MODEL_MEMORY_MB", "500")
    task = bind_task(parse_spec({"slug": "s", "title": "S", "task": "plants"})).shortened()
    error = train(task, Twin(name="mine", model="mean"), finisher(task, "near", 0)).error
    assert all(words in error for words in expected), error
    assert "File " not in gist(error)


def test_a_failing_twin_stands_in_nobodys_way_and_can_be_mended(
    folder, engine, client, signed_in, tmp_path
):
    (folder / "mean.py").write_text(mean_that("print('x' * 999); 1 / 0"))
    study, researcher = make_study(engine, twins={"mine": {"model": "mean"}}), signed_in()
    person = Person(client, study).complete()

    def goes_on(reason):
        work(engine)
        assert query(engine, "SELECT final, error FROM assessments") == [(True, None)]
        assert query(engine, "SELECT key FROM twins WHERE error IS NOT NULL") == [("mine/as_seen",)]
        for page in (TWINS, session_url(person, engine)):
            assert reason in researcher.get(page).text
        save(researcher, {"title": reason})
        assert latest(engine).version.spec.title == reason
        assert researcher.get("/api/studies/study/results").status_code == 200
        exported = export_study(
            engine, slug="study", out=tmp_path / reason, options=ExportOptions(), actor="test"
        )
        assert any("mine/as_seen" in note and reason in note for note in exported.notes)

    goes_on("ZeroDivisionError")
    assert "line 15, in learn" in statuses(researcher)["mine"]["error"]
    assert statuses(signed_in("viewer"))["mine"]["error"] == "ZeroDivisionError: division by zero"
    (folder / "mean.py").unlink()
    goes_on("No model is called")
    (folder / "mean.py").write_text(mean_that("print('Printing is harmless.')"))
    work(engine)
    assert [statuses(researcher)["mine"][count] for count in ("trained", "failed")] == [1, 0]


def test_a_model_that_cannot_load_is_not_added(folder, engine, signed_in):
    make_study(engine)
    (folder / "mean.py").write_text("import no_such_package\n" + MEAN)
    reply = add_twin(signed_in(), "mine", "mean")
    assert (reply.status_code, "no_such_package" in reply.text) == (422, True)
    assert latest(engine).version.spec.twins == {}


def test_only_a_few_requests_wait_for_a_model_that_hangs_at_import(folder):
    release = folder / "release"
    waiting = f"import os, time\nwhile not os.path.exists({str(release)!r}): time.sleep(0.05)\n"
    (folder / "mean.py").write_text(waiting + MEAN)
    with ThreadPoolExecutor(4) as pool:
        asked = [pool.submit(description_of, find_model("mean")) for _ in range(4)]
        first = next(as_completed(asked))
        release.touch()
    assert isinstance(first.exception(), ThrottledError)
    assert sum(each.exception() is None for each in asked) == 3


UNUSABLE = {
    "removed": "",
    "fails at import": "import no_such_package",
    "former contract": "from yoked.tasks.protocol import Task, TwinSpec",
    "unfinished": "class Changed(Task): name = 'doors'",
    "fails on its settings": "class Changed(DoorsTask):\n def phases(self): return 1 / 0",
}


@pytest.mark.parametrize("fault", UNUSABLE)
def test_a_study_without_its_task_stops_no_other_and_loses_no_trial(
    install, engine, client, signed_in, fault
):
    stranded = Person(client, make_study(engine, task="doors", slug="doors")).start().play(0, 3)
    other = Person(client, make_study(engine)).complete().session(engine)
    install(UNUSABLE[fault], removed=fault == "removed")
    _quick_round(engine)
    work(engine)
    assert query(engine, "SELECT session_id FROM assessments WHERE final") == [(other.id,)]
    researcher = signed_in()
    assert "Its data are safe" in researcher.get("/admin").text
    for page in (SETTINGS, "/admin/new-study", "/admin/import", "/api/studies"):
        assert researcher.get(page).status_code == 200
    # A browser keeps what it could not send for this status, and sends it again.
    assert stranded.finish().status_code == 503

    install()
    stranded.play(3).finish().raise_for_status()
    work(engine)
    assert statuses(researcher, "doors")["live"]["trained"] == 1


FAULTY = {
    "lessons": "def lessons(self, trials): return trials['no such column']",
    "summarise": "def summarise(self, session): return Summary({'late_accuracy': {1}})",
    "measure_twins": "def measure_twins(self, s, run, detail): detail['set'] = {1}; return {}",
}


@pytest.mark.parametrize("method", FAULTY)
def test_a_fault_in_one_task_holds_up_no_other_study(install, engine, client, method):
    Person(client, make_study(engine, task="doors", slug="doors")).complete()
    other = Person(client, make_study(engine)).complete().session(engine)
    install(f"from yoked.tasks import Summary\nclass Changed(DoorsTask):\n {FAULTY[method]}")
    work(engine)
    assert (other.id,) in query(engine, "SELECT session_id FROM assessments WHERE final")
    sound = "SELECT count(*) FROM twins WHERE session_id = :id AND error IS NULL"
    assert query(engine, sound, id=other.id) == [(6,)]
    failed = "SELECT error FROM twins UNION ALL SELECT error FROM assessments"
    assert any(error for (error,) in query(engine, failed))
