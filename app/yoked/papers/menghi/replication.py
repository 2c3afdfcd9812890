"""The simulation of Menghi et al.'s Fig. 6: when does a shared structure slow a network down?"""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import product

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit
from scipy.stats import ortho_group

from yoked.models.kernels.mlp import learn_in_batches
from yoked.models.library.mlp import fill_glorot
from yoked.stats.samples import mean_with_margin
from yoked.stats.t_tests import one_sample_t
from yoked.tasks.charts import (
    MEANS_KEY,
    TWIN_COLOURS,
    Curve,
    Guide,
    Sample,
    curve_chart,
    means_chart,
)
from yoked.tasks.limits import NOT_NEGATIVE
from yoked.tasks.panels import Comparison, Figure, Panel, Table
from yoked.tasks.seeds.encoding import INPUTS, mix
from yoked.tasks.seeds.measures import Array
from yoked.tasks.seeds.stimuli import CONDITIONS

SIMILARITIES = (0.0, 0.2, 0.4, 0.6, 0.7, 0.8, 0.9, None)
"""None is the paper's identical case, in which both tasks read the first two latents."""

_WIDTH = 100
_LEVELS = (-0.5, 0.0, 0.5)
_CONTEXTS = ((0.0, -0.5), (-0.5, 0.0))
_LATENTS = np.array([(*f, *context) for f in product(_LEVELS, repeat=4) for context in _CONTEXTS])
"""Every example that there can be. Evaluation uses each once."""
_INPUT_NOISE, _HIDDEN_NOISE = 0.01, 0.1
_EXAMPLES, _BATCH, _LEARNING_RATE = 2000, 100, 0.001
_EPOCHS, _REPETITIONS = 50, 50
_STRUCTURES = {"Same structure": TWIN_COLOURS[1], "Different structure": TWIN_COLOURS[-1]}


def simulate(
    seed: int, progress: Callable[[float], None], repetitions: int = _REPETITIONS
) -> Array:
    """Evaluation losses, shaped (repetitions, `SIMILARITIES`, same then different, epochs)."""
    losses = []
    # The engine and the random draws both release the interpreter's lock.
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for loss in pool.map(partial(_repetition, seed), range(repetitions)):
            losses.append(loss)
            progress(len(losses) / repetitions)
    return np.array(losses)


def total_differences(losses: Array) -> Array:
    """Same minus different, summed over epochs, for each repetition and similarity."""
    differences: Array = (losses[:, :, 0] - losses[:, :, 1]).sum(axis=-1)
    return differences


def _repetition(seed: int, repetition: int) -> Array:
    """All conditions share their random draws, so that only the condition tells them apart."""
    random = np.random.default_rng([seed, repetition])
    start = np.zeros((INPUTS + 3, _WIDTH), np.float32)
    for matrix in (start[:INPUTS], start[-2, :, None]):
        fill_glorot(matrix, random)
    rotation = ortho_group.rvs(INPUTS, random_state=random)
    latents = np.concatenate([random.choice(_LATENTS, _EXAMPLES), _LATENTS])
    input_noise = random.normal(0, _INPUT_NOISE, latents.shape)
    networks = [
        (
            start.copy(),
            (mix(latents, c or 0) @ rotation + input_noise).astype(np.float32),
            _grows(latents, condition, identical=c is None),
        )
        for c, condition in product(SIMILARITIES, CONDITIONS)
    ]
    moments = np.zeros((len(networks), 2, start.size), np.float32)
    losses = np.empty((len(networks), _EPOCHS))
    for epoch in range(_EPOCHS):
        batches = random.permutation(_EXAMPLES).reshape(-1, _BATCH)
        noise = random.standard_normal((*batches.shape, _WIDTH), dtype=np.float32)
        noise *= _HIDDEN_NOISE
        for index, (weights, inputs, targets) in enumerate(networks):
            adam = (_LEARNING_RATE, moments[index], epoch * len(batches))
            learn_in_batches(weights, inputs, targets, batches, noise, *adam)
            hidden = np.maximum(inputs[_EXAMPLES:] @ weights[:INPUTS] + weights[INPUTS], 0)
            outputs = expit(hidden @ weights[-2] + weights[-1, 0])
            losses[index, epoch] = np.square(outputs - targets[_EXAMPLES:]).mean()
    return losses.reshape(len(SIMILARITIES), len(CONDITIONS), _EPOCHS)


def _grows(latents: Array, condition: str, *, identical: bool) -> NDArray[np.float32]:
    first, second = latents[:, 0:2].T if identical else latents[:, 2:4].T
    spatial_grows = first == (second if condition == "same" else -second)
    conceptual = latents[:, 4] > latents[:, 5]
    grows = np.where(conceptual, latents[:, 0] == latents[:, 1], spatial_grows)
    return np.asarray(grows, dtype=np.float32)


def panels(losses: Array) -> Sequence[Panel]:
    differences = total_differences(losses)
    labels = ["Identical" if c is None else f"{c:g}" for c in SIMILARITIES]
    means, margins, _ = mean_with_margin(differences)
    table = Table(
        name="loss-differences",
        title=f"Total loss, same − different, over {len(losses)} repetitions",
        header=["Feature similarity c", "Mean", "95% interval from", "to"],
        rows=list(
            zip(
                labels,
                *np.round([means, means - margins, means + margins], 3).tolist(),
                strict=True,
            )
        ),
    )
    comparisons = [
        Comparison(
            learner="network",
            name=f"loss_difference_{label.lower()}",
            title="Same − different, " + ("identical features" if c is None else f"c = {label}"),
            inference=test,
        )
        for c, label, values in zip(SIMILARITIES, labels, differences.T, strict=True)
        if (test := one_sample_t(values))
    ]
    return [
        Panel(
            name="feature-similarity",
            title="Menghi et al. (2025), Fig. 6: feature similarity and shared structure",
            note="A simulation of the paper's network, with no participants. The paper finds no "
            "difference between the structures with orthogonal features, slower learning of the "
            "same structure with similar features, and much faster learning of it with identical "
            "ones. “Identical” is not c = 1: both tasks read the same two features, and the other "
            "two are distractors.",
            figures=[_trajectories(losses), *_difference_figures(differences, labels)],
            tables=[table],
            comparisons=comparisons,
        )
    ]


def _trajectories(losses: Array) -> Figure:
    shown = {"Orthogonal (c = 0)": 0.0, "Similar (c = 0.8)": 0.8, "Identical": None}
    epochs = list(range(1, losses.shape[-1] + 1))
    curves = [
        Curve(
            x=epochs,
            values=losses[:, SIMILARITIES.index(c), k],
            series=structure,
            facet=facet,
            limits=NOT_NEGATIVE,
        )
        for facet, c in shown.items()
        for k, structure in enumerate(_STRUCTURES)
    ]
    return Figure(
        name="loss-curves",
        title="Learning, for three kinds of input (Fig. 6d)",
        caption="Mean squared error on every possible example, with 95% intervals.",
        spec=curve_chart(
            curves,
            x_title="Epoch",
            y_title="Evaluation loss",
            colours=_STRUCTURES,
            x_domain=(0, epochs[-1]),
        ),
    )


def _difference_figures(differences: Array, labels: Sequence[str]) -> list[Figure]:
    """The identical case is ten times the others, and would flatten them on a shared axis."""
    samples = [
        Sample(values=v, group=label) for v, label in zip(differences.T, labels, strict=True)
    ]
    chart = partial(
        means_chart,
        y_title="Total loss, same − different",
        y_guides=[Guide(0)],
        colours={"": TWIN_COLOURS[1]},
    )
    return [
        Figure(
            name="loss-difference",
            title="The cost of a shared structure (Fig. 6e)",
            caption=f"Above zero, the same structure is learnt more slowly. {MEANS_KEY}",
            spec=chart(samples[:-1], x_title="Feature similarity c"),
        ),
        Figure(
            name="loss-difference-identical",
            title="With identical features (Fig. 6e)",
            caption="Below zero, the same structure is learnt faster. Note the scale.",
            spec=chart(samples[-1:]),
        ),
    ]
