"""A twin's answers as they are stored."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

_STORED_TYPE = np.dtype("<f8")


def pack_answers(answers: Mapping[str, NDArray[np.float64]]) -> dict[str, Any]:
    values = np.array(list(answers.values()), dtype=_STORED_TYPE)
    return {"answer_columns": list(answers), "answers": values.tobytes()}


def unpack_answers(columns: Sequence[str], packed: bytes) -> dict[str, NDArray[np.float64]]:
    if not columns:
        return {}
    values = np.frombuffer(packed, dtype=_STORED_TYPE).reshape(len(columns), -1)
    return dict(zip(columns, values, strict=True))
