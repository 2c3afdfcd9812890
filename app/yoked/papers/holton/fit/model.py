"""One person's fit, and what it predicts of their retest."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from yoked.lessons import Lessons
from yoked.papers.holton.fit import ensemble, grid, responses
from yoked.papers.holton.fit.baseline import Baseline, fit_baseline
from yoked.papers.holton.fit.ensemble import Directions
from yoked.stats.circular import Angles
from yoked.tasks.plants.course import SUMMERS, WINTERS, Course

# The only two constants that were tuned, both on the first sample of Holton et al.
EVIDENCE_WEIGHT = 0.2
"""People repeat their own mistakes, so five answers count as one independent observation."""
SWAP_PER_SUMMER_LAPSE = 0.3
"""Someone who cannot place a plant in the retest may also take it for one of B's."""

# A looser cluster of answers cannot be told from guesses.
_LEAST_SUMMER_KAPPA = 3


@dataclass(frozen=True, kw_only=True)
class Fit:
    """Made from A and B alone."""

    learned: ensemble.Run
    posterior: responses.Posterior
    last_rules: Directions
    """Each network's mean rule in the last block of B."""
    summer_lapse: float
    baseline: Baseline

    @property
    def scale_shares(self) -> NDArray[np.float64]:
        """The probability of each initial scale."""
        return np.asarray(self._network_shares.sum(axis=1))

    @property
    def _network_shares(self) -> NDArray[np.float64]:
        return np.asarray(self.posterior.shares.sum(axis=(0, 2, 3))).reshape(grid.SHAPE)

    def settings(self) -> dict[str, float]:
        shares = self.posterior.shares
        styles = shares.sum(axis=(1, 2, 3))
        low, high = grid.laziness_interval(self.scale_shares)
        return {
            "laziness": grid.mean_laziness(self.scale_shares),
            "laziness_low": low,
            "laziness_high": high,
            "init_scale": _geometric_mean(grid.INIT_SCALES, self.scale_shares),
            "learning_rate": _geometric_mean(grid.LEARNING_RATES, self._network_shares.sum(axis=0)),
            "anchoring": float(styles @ responses.ANCHORING),
            "mirroring": float(styles @ responses.MIRRORING),
            "bias_deg": float(shares.sum(axis=(0, 1, 3)) @ np.degrees(responses.BIASES)),
            "winter_kappa": _geometric_mean(responses.KAPPAS, shares.sum(axis=(0, 1, 2))),
            "winter_lapse": float(styles @ responses.LAPSE),
            "summer_lapse": self.summer_lapse,
        }


def fit_person(
    course: Course, lessons: Lessons, *, evidence_weight: float = EVIDENCE_WEIGHT
) -> Fit:
    seen = slice(course.b.stop)
    answers, errors = course.response[seen], (course.response - course.location)[seen]
    learned = ensemble.run_a_and_b(course, lessons)
    winters, rules = learned.winters, learned.rules
    posterior = responses.weigh(
        responses.summer_parts(learned.summers, answers[SUMMERS]),
        responses.winter_parts(
            winters, rules, responses=answers[WINTERS], anchors=course.feedback[seen][SUMMERS]
        ),
        unpractised=course.a.stop // 4,
        evidence_weight=evidence_weight,
    )
    late_summers = [_second_half(errors[phase][SUMMERS]) for phase in (course.a, course.b)]
    summer = fit_baseline(np.concatenate(late_summers), least_kappa=_LEAST_SUMMER_KAPPA)
    last_block = rules[..., -course.block_trials // 2 :]
    return Fit(
        learned=learned,
        posterior=posterior,
        last_rules=_mean_direction(last_block),
        summer_lapse=summer.lapse,
        baseline=fit_baseline(errors[WINTERS]),
    )


def lumper_probability(fit: Fit, course: Course) -> float:
    """The posterior share of networks that, with the person's bias, would be classed as lumpers."""
    rules = ensemble.run_imagined_retest(course, fit.learned).rules
    # The mean cosine to a rule is the greater for the rule nearer the mean direction.
    applied = _mean_direction(rules) + responses.BIASES
    lumpers = (np.cos(applied - course.rule_b) > np.cos(applied - course.rule_a)).sum(axis=1)
    # Jeffreys' half counts: a few dozen starts that agree do not make a certainty.
    shares = (lumpers + 0.5) / (np.isfinite(applied).sum(axis=1) + 1)
    return float((fit.posterior.shares.sum(axis=(0, 3)) * shares).sum())


def retest_density(
    fit: Fit, course: Course, *, swap_per_summer_lapse: float = SWAP_PER_SUMMER_LAPSE
) -> NDArray[np.float64]:
    """Of each winter answer in the retest, given the feedback so far and no other retest answer."""
    answers, anchors = (
        course.response[course.retest][WINTERS],
        course.feedback[course.retest][SUMMERS],
    )
    retest = ensemble.run_retest(course, fit.learned)
    winters, rules = retest.winters, retest.rules
    own = fit.posterior.winter_density(
        responses.winter_parts(winters, rules, responses=answers, anchors=anchors)
    )
    swapped = fit.posterior.anchored_density(
        np.broadcast_to(fit.last_rules, rules.shape), answers - anchors
    )
    swap = swap_per_summer_lapse * fit.summer_lapse
    return (1 - swap) * own + swap * swapped


def baseline_retest_density(fit: Fit, course: Course) -> NDArray[np.float64]:
    return fit.baseline.density((course.response - course.location)[course.retest][WINTERS])


def _mean_direction(angles: Directions) -> Directions:
    sine, cosine = (part(angles).sum(axis=-1, keepdims=True) for part in (np.sin, np.cos))
    return np.asarray(np.arctan2(sine, cosine))


def _geometric_mean(values: NDArray[np.float64], shares: NDArray[np.float64]) -> float:
    return float(np.exp(shares @ np.log(values)))


def _second_half(angles: Angles) -> Angles:
    return angles[len(angles) // 2 :]
