"""Several delta rules, and inference over which of them each trial follows."""

import math
from typing import Any

import numpy as np

from yoked.models.kernels.compiling import cached_kernel
from yoked.models.kernels.delta import attend, correct, expect

_PRIOR_VARIANCE = 0.5
_STRAY = 0.01
"""The prior count of each context under each rule."""


@cached_kernel(error_model="numpy")
def learn_in_order(parameters: Any, state: Any, lessons: Any, outputs: Any) -> None:
    saliences, weights, habits, counts, met_with, met_in, latest = state
    features, contexts, questions, targets, responses, starts, columns, shown = lessons
    most, size = counts.shape[2], targets.shape[1]
    shares, chances, learnt = np.empty(features.shape[1]), np.empty(most), np.empty((most, size))
    for at in range(len(features)):
        x, present, question = features[at], columns[starts[at] : starts[at + 1]], questions[at]
        for member in range(len(parameters)):
            rate, habit, habit_rate, noise, novelty, stickiness, recognition = parameters[member]
            seen, last = counts[member, question], latest[member, question]
            known = np.count_nonzero(seen)
            # A sticky Chinese restaurant process, and how often each rule has met this cue.
            trials, total = seen.sum(), 0.0
            for rule in range(min(known + 1, most)):
                chance = (
                    (1 - stickiness)
                    * (seen[rule] if rule < known else novelty)
                    / (trials + novelty)
                )
                chance += stickiness * (rule == last)
                chance *= met_in[member, question, rule, contexts[at]] + _STRAY
                chance /= seen[rule] + _STRAY * met_in.shape[3]
                if shown[at] >= 0:
                    met = met_with[member, question, rule, shown[at]]
                    chance *= math.exp(recognition * met / (seen[rule] + 1))
                chances[rule] = chance
                total += chances[rule]
            outputs[member, at] = 0
            best, best_chance, taught = 0, -1.0, False
            for rule in range(min(known + 1, most)):
                squares, count = 0.0, 0
                for unit in range(size):
                    learnt[rule, unit] = expect(weights[member, question, rule, unit], x, present)
                    usual = expect(habits[member, question, rule, unit], x, present)
                    mixed = (1 - habit) * learnt[rule, unit] + habit * usual
                    outputs[member, at, unit] += chances[rule] / total * mixed
                    if not math.isnan(targets[at, unit]):
                        squares, count = (
                            squares + (targets[at, unit] - learnt[rule, unit]) ** 2,
                            count + 1,
                        )
                spread = noise**2 + _PRIOR_VARIANCE / (1 + seen[rule]) ** 2
                chance = (
                    chances[rule] * math.exp(-squares / (2 * spread)) / math.sqrt(spread) ** count
                )
                taught = count > 0
                if chance > best_chance and (taught or rule < known or not known):
                    best, best_chance = rule, chance
            attend(saliences[member], x, present, shares)
            for unit in range(size):
                step = max(rate, 1 / (1 + seen[best])) * (targets[at, unit] - learnt[best, unit])
                correct(weights[member, question, best, unit], step, shares, present)
                own = habits[member, question, best, unit]
                step = habit_rate * (responses[at, unit] - expect(own, x, present))
                correct(own, step, shares, present)
            seen[best] += 1
            met_in[member, question, best, contexts[at]] += 1
            met_with[member, question, best, max(shown[at], 0)] += 1
            latest[member, question] = best
