"""Simulated people in a two-room task, whose models are written out here in plain Python."""

import numpy as np
import polars as pl

from yoked import api

MAP = {
    **{"participant": "who", "order": "trial", "phase": "stage", "condition": "group"},
    **{"inputs": ["size", "shade"], "context": "room", "response": "choice", "correct": "best"},
    **{"feedback": "told", "held_out": ["test"]},
}


def learner(leak=0.0, rate=0.15):
    weights = np.zeros((2, 3))

    def step(room, x, right, told):
        worth = weights[room] @ x
        if told:
            change = rate * (right - 0.5 - worth) * x / (x @ x)
            weights[room] += change
            weights[1 - room] += leak * change
        return worth

    return step


def knower():
    return lambda _room, _x, right, _told: 0.3 * (right - 0.5)


def contrary():
    """It has a steady rule of its own, which owes nothing to the feedback."""
    return lambda _room, x, _right, _told: 0.4 * (x[1] - x[0])


def table_of(players, training=120, test=80):
    random, rows = np.random.default_rng(0), []
    for number, player in enumerate(players):
        for trial in range(training + test):
            told = trial < training
            room = 2 * trial // training if told else random.integers(2)
            x = np.append(random.choice([-1, -0.5, 0.5, 1], 2), 1)
            right = x[room] > 0
            takes = random.random() < 1 / (1 + np.exp(-12 * player(room, x, right, told)))
            rows.append(
                {"who": f"p{number}", "group": "ab"[number % 2], "trial": trial, "told": told}
                | {"stage": "training" if told else "test", "room": "xy"[room]}
                | {"size": x[0], "shade": x[1], "best": ["leave", "take"][int(right)]}
                | {"choice": ["leave", "take"][int(takes)]}
            )
    return pl.DataFrame(rows)


def loaded(folder, table, **changes):
    table.write_csv(folder / "trials.csv")
    keys = {key: value for key, value in (MAP | changes).items() if value is not None}
    return api.load(folder / "trials.csv", map=keys)
