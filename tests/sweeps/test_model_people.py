"""People who are simulated from a model, on any task."""

import numpy as np
import pytest

from tests.twins.lab import folder, install  # noqa: F401
from yoked.analysis.fits import fit_models
from yoked.analysis.model_people import play_as, simulate_person, simulated_original, traits_like
from yoked.analysis.subjects import ALL_BASELINES, candidate_for, source_of, subject_of
from yoked.fitting.candidates import asking
from yoked.models.population import Starts
from yoked.models.running import start
from yoked.studies.validation import bind_task, parse_spec


def task_of(name, **settings):
    return bind_task(parse_spec({"slug": "s", "title": "S", "task": name, "settings": settings}))


def played(task, model, seed=3):
    condition = task.conditions()[-1]
    traits = traits_like(model, simulated_original(task, task.conditions(), 1))
    return traits, play_as(model, traits, task, condition, seed)


def answers_trial_by_trial(task, model, traits, session, seed=3):
    """What the model would answer to each of the session's lessons, given those before it."""
    subject, kind = subject_of(task, session), candidate_for(task, source_of(model)).model
    population = start(kind, task.layout, [traits.point], Starts([(seed, 7)]))
    aims = subject.aims(asking(population), anchored=population.anchored)[0]
    below = subject.readout.probabilities(aims, np.array(traits.readout)[subject.groups]).cumsum(1)
    chances = np.random.default_rng([seed, 6]).random((len(aims), 1))
    return subject.readout.candidates[(below[:, :-1] < chances).sum(axis=1)]


@pytest.mark.parametrize(
    ("name", "model"), [("plants", "delta"), ("plants", "linear"), ("seeds", "exemplar")]
)
def test_the_stored_answers_are_the_models_own(name, model):
    task = task_of(name)
    traits, session = played(task, model)
    stored = subject_of(task, session).lessons.responses
    given = ~np.isnan(stored)
    assert len(session.trials) == task.phase_ends()[-1] and given.mean() > 0.8
    assert stored[given] == pytest.approx(
        answers_trial_by_trial(task, model, traits, session)[given]
    )


BANDIT = """
import numpy as np
from dataclasses import replace

class Changed(DoorsTask):
    def lessons(self, trials):
        whole = super().lessons(trials)
        chosen = whole.layout.as_outputs(whole.responses) == 1
        worth = whole.layout.as_outputs(whole.correct)
        return replace(whole, targets=np.where(chosen, worth, np.nan).astype(np.float32))
"""


@pytest.mark.parametrize("model", ["delta", "mlp"])
def test_where_only_the_choice_is_rewarded_a_model_learns_from_its_own(install, model):  # noqa: F811
    install(BANDIT)
    task = task_of("doors")
    traits, session = played(task, model)
    lessons = subject_of(task, session).lessons
    assert np.isnan(lessons.targets).any(axis=1).all()
    assert (
        lessons.responses.tolist() == answers_trial_by_trial(task, model, traits, session).tolist()
    )


def test_an_adaptive_design_is_played_adaptively():
    adaptive = {"phases": ["b"], "models": ["delta", "exemplar"], "alternatives": 4}
    task = task_of("plants", blocks_a=3, blocks_b=3, blocks_retest=2, adaptive=adaptive)
    traits, session = played(task, "delta")
    chosen = session.trials["played_alternative"].drop_nulls()
    assert len(chosen) == sum(len(block.trials) for block in task.remix.blocks) > 0
    assert chosen.min() >= 1 and chosen.max() > 1
    stored = subject_of(task, session).lessons.responses
    assert stored == pytest.approx(answers_trial_by_trial(task, "delta", traits, session))


def test_a_simulated_person_is_scored_as_a_real_one_is():
    task, models = (
        task_of("plants", blocks_a=4, blocks_b=2, chance_alpha=0.99),
        ["delta", "exemplar"],
    )
    original = simulated_original(task, task.conditions(), 0)
    found = simulate_person(task, ["near"], models, original, 0)["exemplar"]
    session = play_as("exemplar", traits_like("exemplar", original), task, "near", 0)
    fits = fit_models(task, [*models, *ALL_BASELINES], session)
    assert np.array(found["scores"]) == pytest.approx(
        np.array([each.scores for each in fits.values()]), abs=1e-5
    )
    assert found["measures"]["transfer"] == task.summarise(session).measures["transfer"]
