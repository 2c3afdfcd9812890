"""Who is left out as no better than a guesser, and how often a guesser gets through."""

from math import ceil

import numpy as np
import polars as pl
from scipy.special import bdtrc

from yoked.tasks.seeds.measures import where
from yoked.tasks.seeds.schedule import phases
from yoked.tasks.seeds.settings import SeedsSettings
from yoked.tasks.seeds.stimuli import DOMAINS

ALPHA = 0.01
REASONS = {"at_chance": "Too few right answers, over training and tests, to rule out guessing."}


def exclusion(settings: SeedsSettings, trials: pl.DataFrame) -> str | None:
    """A miss counts as wrong.

    A test on the answered trials alone would pass a guesser who stops answering when ahead.
    """
    classified = ~where(trials, "phase", "navigation")
    correct = trials.get_column("accuracy").to_numpy()
    if (threshold := settings.threshold_for_each_seed) is None:
        passes = correct[classified].sum() >= _needed_in_all(int(classified.sum()))
    else:
        seeds = (correct[classified & where(trials, "domain", name)] for name in DOMAINS)
        passes = any(own.sum() >= _needed_with_one_seed(threshold, len(own)) for own in seeds)
    return None if passes else "at_chance"


def guesser_pass_rate(settings: SeedsSettings) -> float:
    """How often someone who answers every trial by tossing a coin escapes exclusion."""
    trials = _classified_trials(settings)
    if (threshold := settings.threshold_for_each_seed) is None:
        return _chance_of(_needed_in_all(trials), trials)
    return 1 - (1 - _chance_of(_needed_with_one_seed(threshold, trials // 2), trials // 2)) ** 2


def rule_in_words(settings: SeedsSettings) -> str:
    """Who is excluded, to follow "anyone"."""
    if (threshold := settings.threshold_for_each_seed) is not None:
        return f"under {100 * threshold:g}% correct with both seeds, over training and tests"
    trials = _classified_trials(settings)
    return (
        f"with fewer than {_needed_in_all(trials):,} of the {trials:,} training and test trials "
        f"right (a one-sided exact binomial test at α = {ALPHA}, pooled over both seeds)"
    )


def _classified_trials(settings: SeedsSettings) -> int:
    return sum(phase.trials for phase in phases(settings) if phase.name != "navigation")


def _needed_in_all(trials: int) -> int:
    """More than there are, with under seven trials: a guesser gets them all right too often."""
    chances_of_more = bdtrc(np.arange(trials + 1), trials, 0.5)
    return int((chances_of_more > ALPHA).sum()) + 1


def _needed_with_one_seed(threshold: float, trials: int) -> int:
    # Rounded first, since 0.56 × 200 is a hair over 112 in floating point.
    return ceil(round(threshold * trials, 9))


def _chance_of(at_least: int, trials: int) -> float:
    return float(bdtrc(at_least - 1, trials, 0.5)) if at_least else 1.0
