"""What a task predicts about distances between its stimuli, for `yoked brain`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from yoked.tasks.records import Summary

Pairs = tuple[NDArray[np.intp], NDArray[np.intp]]
Distances = Mapping[str, NDArray[Any]]
"""For each scope, a distance for each of its pairs."""


@dataclass(frozen=True, kw_only=True)
class Geometry:
    """The configurations of one part of a session, and the model matrices over them."""

    configurations: tuple[str, ...]
    """Their names."""
    shown: Callable[[pl.DataFrame], NDArray[np.intp]]
    """For each trial, its place in `configurations`, or -1 if it belongs to another part."""
    scopes: Mapping[str, Pairs]
    """Each is a set of pairs of configurations that is correlated by itself."""
    models: Mapping[str, Distances]
    of_twin: Callable[[Summary], Distances] = lambda _summary: {}
    """A twin's own distances, from its summary. Empty if it has no hidden layer."""
    titles: Mapping[str, str]
    """Of the models and the scopes."""
    methods: str = ""
    """Sentences for a paper that describe the models."""
