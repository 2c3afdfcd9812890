"""The fixed sample of settings over which a posterior is computed. It is also the prior."""

from collections.abc import Mapping

import numpy as np

from yoked.lessons import Floats
from yoked.models.contract import Range


def spread(ranges: Mapping[str, Range], count: int) -> dict[str, Floats]:
    """Sobol's sequence, which fills the ranges evenly. `count` is a power of two."""
    from scipy.stats import qmc

    shares = qmc.Sobol(max(len(ranges), 1), scramble=False).random(count) + 0.5 / count
    return {name: span.at(own) for (name, span), own in zip(ranges.items(), shares.T, strict=False)}


def estimate(span: Range, values: Floats, shares: Floats) -> Floats:
    """The mean under each row of shares. It is geometric where ratios matter."""
    mean = (shares * (np.log(values) if span.log else values)).sum(axis=-1)
    return np.asarray(np.exp(mean) if span.log else mean)
