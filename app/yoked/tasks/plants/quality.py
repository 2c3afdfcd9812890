"""Doubts about a session's dial responses.

To work offline the browser holds the feedback to come. These flags look for answers that only
someone who read it could give, and for answers that ignore the task.
"""

import math

import numpy as np
from numpy.typing import NDArray
from scipy import special

from yoked.stats.circular import Angles, signed
from yoked.tasks.plants.course import Course, read_course
from yoked.tasks.plants.settings import PlantSettings
from yoked.tasks.records import Flag, SessionData

_BY_CHANCE = 1e-5
_FINEST_AIM_RAD = math.radians(1)
_ENOUGH_TRIALS = 24
_SAME_MOVE_RAD = math.radians(3)


def quality_flags(settings: PlantSettings, session: SessionData) -> list[Flag]:
    course = read_course(settings, session.trials)
    errors = signed(course.response - course.location)
    # After a reload, a trial may be answered by someone who has fairly seen its feedback.
    fresh = ~session.trials["shown_twice"].fill_null(False).to_numpy()[: len(course)]
    flags = (
        _knew_new_plants(course, errors, fresh),
        _foresaw_feedback(course, errors, fresh),
        _too_precise(course, errors, math.radians(settings.feedback_noise_deg)),
        _mechanical(course),
    )
    return [flag for flag in flags if flag]


def _knew_new_plants(course: Course, errors: Angles, fresh: NDArray[np.bool_]) -> Flag | None:
    first_sight = np.unique(course.plant, return_index=True)[1]
    distances = abs(errors[first_sight[fresh[first_sight]]])
    if not len(distances):
        return None
    # Fisher's method: a guess lands within a distance d with probability d / π.
    surprise = -np.log(np.maximum(distances, _FINEST_AIM_RAD) / math.pi).sum()
    if special.gammaincc(len(distances), surprise) >= _BY_CHANCE:
        return None
    return Flag(
        "knew_new_plants",
        f"On first sight of {len(distances)} plants, the median error was "
        f"{math.degrees(np.median(distances)):.0f}°. Guessing gives 90°.",
    )


def _foresaw_feedback(course: Course, errors: Angles, fresh: NDArray[np.bool_]) -> Flag | None:
    """Feedback noise is drawn anew for each trial, so no amount of learning can predict it."""
    agreement = (errors * signed(course.feedback - course.location))[fresh]
    same_side, other_side = int((agreement > 0).sum()), int((agreement < 0).sum())
    if not same_side or special.bdtr(other_side, same_side + other_side, 0.5) >= _BY_CHANCE:
        return None
    return Flag(
        "foresaw_feedback",
        f"{same_side} of {same_side + other_side} responses erred to the same side as the random "
        "noise in the feedback that followed. Chance gives half.",
    )


def _too_precise(course: Course, errors: Angles, noise_rad: float) -> Flag | None:
    """Applying the exact rule to the summer just shown leaves a median error of 0.67 × noise."""
    distances = abs(errors[np.isnan(course.feedback)])
    limit = min(0.4 * noise_rad, 2 * _FINEST_AIM_RAD)
    if len(distances) < _ENOUGH_TRIALS or (median := np.median(distances)) >= limit:
        return None
    return Flag(
        "too_precise",
        f"On {len(distances)} trials without feedback, the median error was "
        f"{math.degrees(median):.1f}°. Feedback had {math.degrees(noise_rad):.0f}° of noise.",
    )


def _mechanical(course: Course) -> Flag | None:
    """The same place again and again, or the same move around the dial."""
    changes = abs(signed(np.diff(course.response, n=2)))
    breaks = np.concatenate([[-1], np.flatnonzero(~(changes < _SAME_MOVE_RAD)), [len(changes)]])
    longest = int(np.diff(breaks).max()) + 1
    if longest < _ENOUGH_TRIALS:
        return None
    return Flag(
        "mechanical_dial",
        f"{longest} responses in a row stayed in one place or moved by one fixed step.",
    )
