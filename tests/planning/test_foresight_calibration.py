"""Recovery rates and prediction intervals, held to many studies of the models' own people.

A pool of simulated people stands for the whole population. Sweeps and studies are drawn from it
again and again, so the measures and scores have the shapes that they have in use.
"""

from types import SimpleNamespace

import numpy as np
import pytest

from yoked.analysis.model_people import simulate_person, simulated_original
from yoked.reports.models.verdict import ENOUGH_TO_TELL
from yoked.stats.prediction import difference_interval
from yoked.studies.validation import bind_task, parse_spec
from yoked.sweeps.designs.findings import SIZES, Findings, Tried
from yoked.sweeps.designs.grid import MOST_PEOPLE, USUAL_PEOPLE, CandidateDesign

pytestmark = pytest.mark.slow

MODELS, CELLS, POOL = ["delta", "latent_context"], ["near", "far"], 120
SWEEP = SimpleNamespace(definition=SimpleNamespace(models=MODELS))


@pytest.fixture(scope="module")
def pool():
    """So short a design that the two models are hard to tell apart."""
    settings = {"conditions": CELLS, "blocks_a": 6, "blocks_b": 3, "blocks_retest": 1}
    spec = parse_spec({"slug": "s", "title": "S", "task": "plants", "settings": settings})
    task = bind_task(spec)
    people = [
        simulate_person(task, CELLS, MODELS, simulated_original(task, CELLS, person), person)
        for person in range(2 * POOL)
    ]
    return Tried(
        1, CandidateDesign({}, spec, task), MODELS, {"near": people[::2], "far": people[1::2]}
    )


def sweep_from(pool, random, people):
    drawn = {cell: random.choice(own, people).tolist() for cell, own in pool.people.items()}
    return Tried(1, pool.design, MODELS, drawn)


def true_recovery(pool, true, people, random, studies=2000):
    """By the rule of a real comparison, in which each study chooses its own weight."""
    included = [pool.included(true, cell) for cell in CELLS]
    picks = [random.integers(len(own), size=(studies, people)) for own in included]
    validation, scores = (
        sum(
            np.array([p[name] for p in own])[at].sum(axis=1)
            for own, at in zip(included, picks, strict=True)
        )
        for name in ("validation", "scores")
    )
    best = scores[np.arange(studies), :, validation.argmax(axis=1)].argmax(axis=1)
    return np.mean(best == MODELS.index(true))


@pytest.mark.parametrize("true", MODELS)
@pytest.mark.parametrize(("simulated", "shortfall"), [(USUAL_PEOPLE, 0.15), (MOST_PEOPLE, 0.03)])
def test_recovery_is_not_overstated_and_nears_the_true_rate(pool, true, simulated, shortfall):
    random = np.random.default_rng(0)
    sweeps = [sweep_from(pool, random, simulated) for _ in range(4_000 // simulated + 6)]
    for people in (5, 20, 50):
        said = [each.recovery(true, people) for each in sweeps]
        actual = true_recovery(pool, true, people, random)
        print(f"\n{true}, {simulated} simulated, {people} real: {np.mean(said):.3f} ", end="")
        print(f"(SD {np.std(said):.3f}), against {actual:.3f}")
        assert -shortfall < np.mean(said) - actual < 0.025


@pytest.mark.parametrize(
    ("simulated", "designs", "sweeps"),
    [(USUAL_PEOPLE, 1, 200), (USUAL_PEOPLE, 6, 50), (150, 1, 60), (MOST_PEOPLE, 1, 16)],
)
def test_a_recommended_sample_recovers_the_models_as_often_as_it_says(
    pool, simulated, designs, sweeps
):
    """The designs are all equally good, so the best of them is best by luck alone."""
    random = np.random.default_rng(2)
    actual = {n: min(true_recovery(pool, m, n, random) for m in MODELS) for n in SIZES}
    drawn = ([sweep_from(pool, random, simulated) for _ in range(designs)] for _ in range(sweeps))
    advised = [Findings(SWEEP, each).standings[0].people for each in drawn]
    rates = [actual[people] for people in advised if people]
    print(f"\n{len(rates)} of {sweeps} sweeps advise a size. It recovers {np.mean(rates):.3f}.")
    assert len(rates) >= 10 and np.mean(rates) >= ENOUGH_TO_TELL


@pytest.mark.parametrize(("simulated", "people"), [(150, 50), (150, 15), (USUAL_PEOPLE, 50)])
def test_intervals_hold_the_means_of_a_true_models_study(pool, simulated, people):
    random, held = np.random.default_rng(1), dict[str, list[bool]]()
    population = {key: pool.values(key[2], key[1], key[0]) for key in pool.expected}
    for _ in range(250):
        expected = sweep_from(pool, random, simulated).expected
        found = {key: random.choice(own, people).mean() for key, own in population.items()}
        for key in expected.keys() & found.keys():
            held.setdefault(key[0], []).append(expected[key].interval(people).holds(found[key]))
        for model in MODELS:
            near, far = (("transfer", cell, model) for cell in CELLS)
            interval = difference_interval([expected[near], expected[far]], [people] * 2)
            held.setdefault("a difference", []).append(interval.holds(found[near] - found[far]))
    shares = {name: round(float(np.mean(own)), 3) for name, own in held.items()}
    print(f"\n{simulated} simulated, {people} real: {shares}")
    assert {"transfer", "interference", "lumper", "generalisation"} < shares.keys()
    assert all(0.92 < share < 0.985 for share in shares.values())
