"""What a small task gets for free, and what `yoked.testing` tells authors."""

import pytest

from tests.support.studies import Person, make_study
from tests.twins.lab import FEW_PLANNED, MEAN, drawn, mean_that, work
from yoked.tasks.registry import task_class
from yoked.testing import check_model, check_task


@pytest.mark.parametrize("task", ["plants", "seeds", "doors"])
def test_the_tasks_that_ship_pass(install, task):
    check_task(task_class(task))


CONTINUOUS = """
class Place(Step):
    cue: int = Field(description="Which cue.")
    place: float = Field(description="The right answer.")

class Guess(Response):
    guess: float = Field(description="The answer.")

class Changed(DoorsTask):
    step_model, response_model, answer_column = Place, Guess, "guess"

    def draw_schedule(self, condition, seed):
        random = np.random.default_rng(seed)
        places = random.uniform(0, 6, 3)
        return [
            Place(phase=phase.name, cue=cue, place=places[cue])
            for phase in self.phases()
            for cue in random.integers(3, size=phase.trials)
        ]

    def reveal(self, step):
        return dict(cue=step.cue, place=step.place)

    def score(self, step, response):
        error = abs(response.guess - step.place)
        return self.scored(step, response, accuracy=1 - {error})

    def lessons(self, trials):
        guess, cue, place = trials["guess", "cue", "place"]
        given = dict(response=guess, feedback=place, correct=place)
        return Lessons.of({kind}, inputs=cue, stimuli=3, **given)
"""
KINDS = {
    "angles": CONTINUOUS.format(kind="'angle'", error="min(error, 2 * np.pi - error) / np.pi"),
    "numbers": CONTINUOUS.format(kind="'number', bounds=(0, 6)", error="error / 6"),
    "partial feedback": """
class Changed(DoorsTask):
    def lessons(self, trials):
        choice, coin, better = trials["choice", "coin", "better"]
        earned = [np.where(choice == door, coin == door, np.nan) for door in DOORS]
        given = dict(response=choice, feedback=np.stack(earned, axis=1), correct=better)
        return Lessons.of("choice", options=DOORS, **given)
""",
    "its own measures": """
from yoked.tasks import Schema, Summary

class Measures(Schema):
    switches: float | None = Field(None, description="The share of changes of door.")
    favourite: str | None = Field(None, description="The door opened most.")

class Changed(DoorsTask):
    measures_model = Measures

    def summarise(self, session):
        choice = session.trials["choice"]
        favourite = choice.mode().min()
        return Summary({"switches": (choice != choice.shift()).mean(), "favourite": favourite})
""",
}


@pytest.mark.parametrize("kind", KINDS)
def test_a_small_task_gets_players_twins_results_sweeps_plans_and_previews(
    install, engine, client, signed_in, kind
):
    install(FEW_PLANNED + KINDS[kind])
    check_task(task_class("doors"))
    study = make_study(engine, task="doors", settings={"phase_trials": 8})
    for seed in range(6):
        Person(client, study, seed=seed).complete()
    researcher, api = signed_in(), "/api/studies/study"
    work(engine)
    researcher.post(f"{api}/sweeps", json={}).raise_for_status()
    preview = {"condition": "stable", "phase": "late", "shortened": True}
    researcher.post(f"{api}/previews", json=preview).raise_for_status()
    researcher.post(f"{api}/plan").raise_for_status()
    work(engine)

    results, plan = (researcher.get(f"{api}/{part}").json() for part in ("results", "plan"))
    for panels in (results["panels"], plan["panels"]):
        specs = (figure["spec"] for panel in panels for figure in panel["figures"])
        assert "Live twin (Yoked's)" in drawn(specs)
    tested = {each["learner"] for panel in results["panels"] for each in panel["tests"]}
    assert len(tested) == 2
    assert plan["tests"]
    [sweep] = researcher.get(f"{api}/sweeps").json()
    assert (sweep["status"], sweep["twins_done"]) == ("finished", 6 * 7)


TASK_MISTAKES = {
    "two schedules for one seed": "def draw_schedule(self, condition, seed):"
    " return super().draw_schedule(condition, None)",
    "does not have the trials that phases": "def draw_schedule(self, condition, seed):"
    " return super().draw_schedule(condition, seed)[1:]",
    "answer_column must name": "answer_column = 'door'",
    "has no text check_more": "checks = (Choice('check_more', ('a', 'b'), correct='a'),)",
    "exclusion_reasons lacks": "def exclusion(self, session): return 'bored'",
    "another accuracy": "def score(self, step, response):"
    " return self.scored(step, response, accuracy=response.choice == step.coin)",
    "reveal does not give": "def reveal(self, step): return {}",
    "tells a model the future": "def lessons(self, trials):"
    " return super().lessons(trials.with_columns(pl.col('coin').reverse()))",
    "measures_model lacks": "def summarise(self, session): return Summary({'speed': 1.0})",
    "gives NaN": "def summarise(self, session): return Summary({'late_accuracy': np.nan})",
    "No simulated player finished": "def simulate(self, shown, random):"
    " return Performance(responses=[], answers={})",
    "ZeroDivisionError": "def briefing(self): return 1 / 0",
}


@pytest.mark.parametrize("advice", TASK_MISTAKES)
def test_check_task_says_what_is_wrong(install, advice):
    imports = "from yoked.tasks import Performance, Summary"
    install(f"{imports}\nclass Changed(DoorsTask):\n {TASK_MISTAKES[advice]}")
    with pytest.raises(AssertionError, match=advice):
        check_task(task_class("doors"), {"phase_trials": 10})


MODEL_MISTAKES = {
    "defines no model": "x = 1",
    "needs a method learn": MEAN.replace("def learn", "def update"),
    "needs a default": MEAN.replace("rate: float = 0.5", "rate"),
    "tables use. Rename it": MEAN.replace("eager", "margin"),
    "options that are texts": "import typing"
    + MEAN.replace("bool = True", "typing.Literal[1] = 1"),
    "must give an array shaped": MEAN.replace("return self.mean", "return np.zeros(7)"),
    "A target is NaN wherever": MEAN.replace("np.nan_to_num", ""),
    "Two runs from one seed": mean_that("self.mean += np.random.rand()"),
    "learns nothing": MEAN.replace("rate: float = 0.5", "rate: float = 0.0"),
    "positional argument": MEAN.replace(", target, response", ", target"),
    "Name the file after": MEAN.replace("Mean", "One") + MEAN.replace("Mean", "Two"),
    "SystemExit": mean_that("raise SystemExit"),
}


@pytest.mark.parametrize("advice", MODEL_MISTAKES)
def test_check_model_says_what_is_wrong(folder, advice):
    (folder / "mean.py").write_text(MODEL_MISTAKES[advice])
    with pytest.raises(AssertionError, match=advice):
        check_model(folder / "mean.py")
