import math
from dataclasses import replace
from itertools import count

import numpy as np
import pytest

from tests.support.holton import holton_sessions
from tests.support.plant_players import TASK, play


def flags(session):
    return {flag.name for flag in TASK.quality_flags(session)}


def fair_learner(random, *, key_step_deg=1e-9):
    """Guesses a new plant, then knows it about as well as the best real participant."""
    seen, key_step = set(), math.radians(key_step_deg)

    def place(step):
        aim = random.normal(step.location_rad, 0.12) if step.plant in seen else random.uniform(0, 7)
        seen.add(step.plant)
        return round(aim / key_step) * key_step

    return place


def reading_ahead(random, *, jitter_deg):
    return lambda step: random.normal(
        step.feedback_rad or step.location_rad, math.radians(jitter_deg)
    )


def test_none_of_holtons_participants_is_flagged():
    assert not [session.participant for session in holton_sessions() if flags(session)]


@pytest.mark.parametrize("key_step_deg", [1, 5, 15])
def test_a_good_learner_on_the_keyboard_is_not_flagged(key_step_deg):
    place = fair_learner(np.random.default_rng(0), key_step_deg=key_step_deg)
    assert not flags(play(place, input="keyboard"))


def test_reading_the_feedback_ahead_is_flagged_even_with_a_shaky_hand():
    session = play(reading_ahead(np.random.default_rng(0), jitter_deg=8))
    assert flags(session) == {"knew_new_plants", "foresaw_feedback"}


def test_trials_shown_again_after_a_reload_are_no_evidence():
    assert not flags(play(reading_ahead(np.random.default_rng(0), jitter_deg=8), shown_twice=True))


def test_working_out_the_withheld_winters_exactly_is_flagged():
    fairly = fair_learner(np.random.default_rng(0))
    session = play(lambda step: fairly(step) if step.feedback_rad else step.location_rad)
    assert flags(session) == {"too_precise"}


@pytest.mark.parametrize("move_rad", [0, 0.7])
def test_one_place_or_one_move_over_and_over_is_mechanical(move_rad):
    places = count(1, move_rad)
    [flag] = TASK.quality_flags(play(lambda _: next(places)))
    assert flag.name == "mechanical_dial"
    assert flag.evidence.startswith("360 responses in a row")


@pytest.mark.parametrize("trials", [0, 1, 2, 5])
def test_a_session_that_has_barely_begun_is_not_flagged(trials):
    session = play(fair_learner(np.random.default_rng(0)))
    assert not flags(replace(session, trials=session.trials[:trials]))
