import math

import pytest

from tests.support.plant_players import TASK
from yoked.tasks.plants.columns import PlantResponse, PlantStep

DIAL = PlantStep(
    phase="a", block=0, plant=3, plant_set="a", season="winter", location_rad=0.1, feedback_rad=0.2
)
UNSEEN = DIAL.model_copy(update={"feedback_rad": None})
ONSET = PlantStep(phase="onset", block=0, plant=3, plant_set="b")


def answer(step, **response):
    return TASK.score(step, PlantResponse(trial_index=0, **response))


@pytest.mark.parametrize(
    ("degrees", "points"), [(0, 10), (0.01, 10), (1, 8), (10, 3), (29.9, 1), (30.1, 0), (-29.9, 1)]
)
def test_points_follow_the_distance_from_the_feedback(degrees, points):
    assert answer(DIAL, response_rad=(0.2 + math.radians(degrees)) % math.tau).points == points


def test_accuracy_and_points_without_feedback_go_by_the_true_location():
    trial = answer(DIAL, response_rad=math.tau - 0.1)
    assert (trial.error_rad, trial.accuracy) == pytest.approx((-0.2, 1 - 0.2 / math.pi))
    assert answer(UNSEEN, response_rad=0.1).points == 10


def test_only_a_right_onset_answer_earns_points():
    right, wrong = answer(ONSET, onset_choice="halfway"), answer(ONSET, onset_choice="start")
    assert (right.accuracy, right.points, wrong.accuracy, wrong.points) == (1, 2, 0, 0)


@pytest.mark.parametrize(
    ("step", "response", "cause"),
    [
        (DIAL, {}, "takes a response_rad"),
        (DIAL, {"response_rad": 1, "onset_choice": "start"}, "no onset_choice"),
        (DIAL, {"response_rad": 90}, "less than or equal"),
        (DIAL, {"response_rad": math.nan}, "finite"),
        (ONSET, {"response_rad": 1}, "takes an onset_choice"),
    ],
)
def test_a_response_that_does_not_fit_its_step_is_refused(step, response, cause):
    with pytest.raises(ValueError, match=cause):
        answer(step, **response)


def test_the_browser_is_told_no_phase_rule_or_withheld_answer():
    shown = {"kind": "dial", "plant": 3, "season": "winter"}
    assert TASK.reveal(DIAL) == shown | {"feedback_rad": 0.2}
    assert TASK.reveal(UNSEEN) == shown | {"feedback_rad": None}
    assert TASK.reveal(ONSET) == {"kind": "onset", "plant": 3}
    assert not [key for key in TASK.briefing() if key.startswith(("rule", "near", "far", "blocks"))]
