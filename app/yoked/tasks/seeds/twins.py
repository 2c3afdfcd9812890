"""The seed task's lessons, and the twins that each participant gets."""

import numpy as np
import polars as pl

from yoked.lessons import Lessons
from yoked.tasks.seeds.encoding import Encoding, encode
from yoked.tasks.seeds.measures import where
from yoked.tasks.twins import Twin

_NETWORK = {"architecture": "relu", "hidden_layers": 1, "width": 100, "init_scale": 1.0}
_PAPERS_INPUTS = Encoding(input_scale=0.5, context_off=-0.5, context_on=0)
_PAPERS = _NETWORK | vars(_PAPERS_INPUTS) | {"passes": 10, "learning_rate": 0.001}

TWINS = (
    Twin(
        name="live",
        model="mlp",
        settings=_NETWORK | vars(Encoding()) | {"passes": 1, "learning_rate": 0.01},
        description="A small neural network that learns from each trial as it happens. With the "
        "default settings it performs near people's level, but does not show their group effect "
        "in training.",
    ),
    Twin(
        name="replay",
        model="mlp",
        settings=_PAPERS,
        pace="phase",
        origin="Menghi et al.",
        from_paper=True,
        description="A neural network that goes over its person's training repeatedly, and whose "
        "training accuracy is the mean over all those passes. With the default settings it is the "
        "paper's network, and shows the group effect.",
    ),
    Twin(
        name="linear",
        model="mlp",
        settings=_PAPERS | {"architecture": "linear"},
        pace="phase",
        description="A control. A linear network cannot learn a band, and never beats chance.",
    ),
)

_FORMER_NAMES = {"width": "hidden_units", "similarity": "feature_similarity"}
MOVED_SETTINGS = {
    f"twins.{twin.name}.{_FORMER_NAMES.get(name, name)}": [f"{twin.name}.{name}"]
    for twin in TWINS
    for name in twin.settings
} | {"twins.checkpoints": [f"{twin.name}.checkpoints" for twin in TWINS]}


def lessons(trials: pl.DataFrame, encoding: Encoding) -> Lessons:
    """The seed is the context. Navigation is no lesson."""
    features = [trials.get_column(name).to_numpy() for name in ("water", "sun", "x", "y")]
    outcome = trials.get_column("outcome").to_numpy()
    spatial = where(trials, "domain", "spatial")
    # "Too slow" told the participant nothing, so the twin is told nothing.
    told = where(trials, "phase", "training") & ~where(trials, "missed", True)
    return Lessons.of(
        "choice",
        options=("die", "grow"),
        asked=~where(trials, "phase", "navigation"),
        inputs=encode(encoding, np.array(features).T, spatial)[:, :4],
        context=spatial,
        contexts=2,
        context_levels=(encoding.context_off, encoding.context_on),
        feedback=np.where(told, outcome, np.array(None)),
        response=trials.get_column("choice").to_numpy(),
        correct=outcome,
    )
