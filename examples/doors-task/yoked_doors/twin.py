"""The smallest network there is: one sigmoid unit with one weight."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit


def forecast(coin_was_right: NDArray[np.bool_], learning_rate: float) -> NDArray[np.float64]:
    """Its output before each trial, with a step of gradient descent on cross-entropy after."""
    weight, outputs = 0.0, []
    for target in coin_was_right:
        outputs.append(expit(weight))
        weight += learning_rate * (target - outputs[-1])
    return np.array(outputs)
