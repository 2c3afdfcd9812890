"""Small tables of trials, with their maps."""

import numpy as np
import polars as pl

from yoked.datasets.reading import read_dataset

MAP = {
    "participant": "subject",
    "condition": "group",
    "order": "trial",
    "phase": "stage",
    "inputs": ["size", "colour"],
    "context": "room",
    "response": "choice",
    "correct": "best",
    "feedback": "feedback_shown",
    "held_out": ["test"],
}
USUAL = [("training", 12), ("test", 6)]
RAGGED = {
    "s1": USUAL,
    "s2": [("training", 5), ("test", 9)],
    "s3": [("training", 4), ("test", 2), ("training", 10), ("test", 3)],
    "s4": [("test", 3), ("training", 8)],
    "s10": [("training", 3)],
    "s11": USUAL,
}


def choices(people=RAGGED):
    random, rows = np.random.default_rng(0), []
    for number, (subject, stretches) in enumerate(people.items()):
        stages = [stage for stage, length in stretches for _ in range(length)]
        for trial, stage in enumerate(stages):
            size, room = (trial + number) % 5 + 1, ["hall", "yard"][trial // 2 % 2]
            pay = (size - 3) * (10 if room == "hall" else -10)
            best = "take" if pay > 0 else "leave" if pay else None
            choice = best if best and random.random() < 0.7 else random.choice(["take", "leave"])
            rows.append(
                {
                    "subject": subject,
                    "group": ["Blocked", "mixed"][number % 2],
                    "trial": 100 + 3 * trial,
                    "stage": stage,
                    "room": room,
                    "size": size,
                    "colour": ["red", "blue", "green"][trial % 3],
                    "best": best,
                    "reward_take": pay,
                    "feedback_shown": stage == "training",
                    "choice": None if trial == 1 else str(choice),
                    "rt_s": round(0.4 + random.random(), 3),
                    "email": f"{subject}@example.org",
                }
            )
    return pl.DataFrame(rows)


def read(folder, table, base=MAP, **changes):
    table.write_csv(file := folder / "trials.csv")
    keys = {key: value for key, value in (base | changes).items() if value is not None}
    return read_dataset([file], map=keys)


def trials_of(dataset):
    return {each.facts.participant: each.trials.to_dicts() for each in dataset.sessions}


def with_cell(table, column, row, value):
    """`row` is as a spreadsheet counts, with the header in row 1."""
    return table.with_columns(table[column].cast(pl.String).scatter(row - 2, value))
