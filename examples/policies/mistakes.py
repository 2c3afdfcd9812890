"""A policy for the plant task. Put this file in the lab's folder, and name it `mistakes`."""

import polars as pl


def score_alternatives(
    trials: pl.DataFrame, alternatives: list[pl.DataFrame], memory: int = 48
) -> list[float]:
    """Prefers the block with the plants that this person has lately placed worst."""
    lately = trials.tail(memory).group_by("plant").agg(error=1 - pl.col("accuracy").mean())
    # A plant that has not been seen lately counts as placed at random.
    return [
        float(block.join(lately, on="plant", how="left")["error"].fill_null(0.5).sum())
        for block in alternatives
    ]
