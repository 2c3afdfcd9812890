"""A fit sees no answer that it is scored on, gives true probabilities, and repeats exactly."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from scipy import special

from tests.models.support import LESSONS, TASKS, TRIALS, session_of
from yoked.analysis.subjects import subject_of
from yoked.fitting import simulation
from yoked.fitting.baselines import BASELINES
from yoked.fitting.candidates import Candidate, Subject, asking
from yoked.fitting.fit import WEIGHTS, fit
from yoked.fitting.following import Follower
from yoked.fitting.posterior import Evidence
from yoked.fitting.readouts import BINS, readout_for
from yoked.fitting.simulation import simulate
from yoked.models.registry import LIBRARY, find_model, load

MODELS = [*LIBRARY, *BASELINES]
KINDS = ["two options", "three options", "angles", "numbers", "plants"]


@cache
def subject(name):
    if name == "plants":
        return subject_of(TASKS["plants"], session_of("plants")).first(264)
    lessons, trial = LESSONS[name], np.arange(TRIALS)
    missed = replace(lessons, responses=np.where(trial == 7, np.nan, lessons.responses))
    readout = readout_for(lessons.layout)
    return Subject(lessons=missed, held_out=trial >= 36, practised=trial >= 9, readout=readout)


@cache
def candidate(model, name):
    kind = BASELINES.get(model) or load(find_model(model))
    return Candidate.of(kind, subject(name).lessons.layout).coarse


def holding_out(person, answers):
    return person.answering(np.where(person.held_out, answers, person.lessons.responses))


@pytest.mark.parametrize("model", MODELS)
def test_flipping_held_out_choices_changes_no_prediction(model):
    person, own = subject("two options"), candidate(model, "two options")
    before, after = fit(own, person), fit(own, holding_out(person, 1 - person.lessons.responses))
    assert np.exp(before.log_p) + np.exp(after.log_p) == pytest.approx(2, abs=1e-4)
    assert np.ptp(before.log_p) > 0.01
    assert np.array_equal(before.validation, after.validation)
    assert before.best == after.best


@pytest.mark.parametrize("name", KINDS)
@pytest.mark.parametrize("model", ["delta", "latent_context", "exemplar", "regression"])
def test_a_prediction_uses_no_other_held_out_answer_and_no_later_feedback(model, name):
    person, own = subject(name), candidate(model, name)
    lessons, at = person.lessons, np.flatnonzero(person.held_out)[5]
    answers = np.where(np.arange(len(lessons)) == at, lessons.responses, lessons.responses[0])
    later = (np.arange(len(lessons)) >= at)[:, None]
    other = holding_out(person, answers)
    targets = np.where(later, lessons.targets[0], lessons.targets)
    changed = replace(other.lessons, targets=targets, correct=lessons.correct * 0)
    before, after = fit(own, person).log_p, fit(own, replace(other, lessons=changed)).log_p
    assert np.array_equal(before[:, 5], after[:, 5])
    assert not np.array_equal(before, after)


@pytest.mark.parametrize("name", KINDS)
@pytest.mark.parametrize("model", ["delta", "linear", "right_answer"])
def test_probabilities_sum_to_one_and_densities_integrate_to_one(model, name):
    person, own = subject(name), candidate(model, name)
    layout, aims = person.lessons.layout, person.aims(asking(own.start()), anchored=own.anchored)
    evidence = Evidence(person, aims)
    evidence.add(~person.held_out)
    posterior, chances = evidence.posterior(WEIGHTS), []
    width = {"choice": 1, "angle": 2 * np.pi / BINS, "number": 1 / BINS}[layout.kind]
    steps = np.arange(layout.size) if layout.kind == "choice" else np.arange(BINS) + 0.5
    for answer in steps * width + 1e-9 * (layout.kind == "angle"):
        log_p = Evidence(holding_out(person, answer), aims).forecast(posterior, person.held_out)
        chances.append(np.exp(log_p + person.readout.log_guess) * width)
    assert np.sum(chances, axis=0) == pytest.approx(1, abs=1e-4)


def test_a_diverged_member_guesses():
    person = subject("angles")
    aims = person.aims(lambda lessons: np.full((1, len(lessons), 2), np.nan), anchored=False)
    evidence = Evidence(person, aims)
    assert evidence.forecast(evidence.posterior([1]), person.held_out) == pytest.approx(0, abs=1e-5)


def plain_chances(person, own):
    """Of each choice, under each member and setting, straight from the readout's definition."""
    worth = asking(own.start())(person.shown).astype(float).clip(-0.5, 1.49)
    sharpness, bias, lapse = (each[:, None, None] for each in person.readout.settings.values())
    soft = special.softmax(sharpness * (worth[:, None] + bias * [0, 0, 1]), axis=-1)
    chosen = np.nan_to_num(person.lessons.responses).astype(int)
    chances = (lapse / 3 + (1 - lapse) * soft)[..., np.arange(TRIALS), chosen]
    return np.where(np.isnan(person.lessons.responses), 1 / 3, chances)


def in_one_group(name):
    person = subject(name)
    lessons = replace(person.lessons, question=0 * person.lessons.question)
    return replace(person, lessons=lessons, practised=np.ones(TRIALS, bool))


def test_a_fit_is_the_weighted_posterior_of_a_plain_softmax():
    person, own = in_one_group("three options"), candidate("delta", "three options")
    found, chances = fit(own, person), plain_chances(person, own)
    for at, weight in enumerate(WEIGHTS):
        shares = special.softmax(weight * np.log(chances[..., :36]).sum(axis=-1))
        expected = np.log(3 * np.einsum("ms,mst->t", shares, chances[..., 36:]))
        assert found.log_p[at] == pytest.approx(expected, abs=0.01)
        assert found.parameters["habit"][at] == pytest.approx(
            shares.sum(1) @ own.values("habit"), abs=0.005
        )


def test_the_live_evidence_is_the_marginal_likelihood():
    person, own = in_one_group("three options"), candidate("delta", "three options")
    follower = Follower([own])
    follower.go_on(person)
    expected = np.log((3 * plain_chances(person, own)).cumprod(axis=-1).mean(axis=(0, 1)))
    assert follower.log_p[0].cumsum() == pytest.approx(expected, abs=0.05)


@pytest.mark.parametrize("name", ["three options", "plants"])
def test_following_trial_by_trial_and_looking_ahead_equals_a_fresh_start_alone(name):
    person, owns = subject(name).first(46), [candidate(model, name) for model in MODELS]
    stepped = Follower(owns)
    for done in range(1, 47):
        chances = stepped.predict(done % len(owns), person.first(done))
        assert chances.sum() == pytest.approx(1)
        stepped.go_on(person.first(done))
    for at, own in enumerate(owns):
        fresh = Follower([own])
        fresh.go_on(person)
        assert fresh.log_p[0] == pytest.approx(stepped.log_p[at], abs=1e-9), MODELS[at]
        assert fresh.accuracy[0] == pytest.approx(stepped.accuracy[at], abs=1e-9), MODELS[at]


@pytest.mark.parametrize("name", ["two options", "plants"])
def test_a_simulation_learns_from_its_own_answers_and_not_the_persons(name):
    person, own = subject(name), candidate("delta", name)
    found = fit(own, person)
    other = person.answering(person.lessons.responses * 0)
    one, two = (simulate(own, each, found, np.random.default_rng(0)) for each in (person, other))
    assert np.array_equal(one, two, equal_nan=True)
    assert np.array_equal(np.isnan(one), np.isnan(person.lessons.responses))


@pytest.mark.parametrize("model", ["delta", "regression"])
@pytest.mark.parametrize("name", ["three options", "plants"])
def test_a_simulation_is_what_going_trial_by_trial_would_give(model, name, monkeypatch):
    person, own = subject(name), candidate(model, name)
    found = fit(own, person)
    quick = simulate(own, person, found, np.random.default_rng(0))
    monkeypatch.setattr(simulation, "_STRETCH", 1)
    assert np.array_equal(
        simulate(own, person, found, np.random.default_rng(0)), quick, equal_nan=True
    )
