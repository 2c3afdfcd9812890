"""How a task says that the default of one of its settings has moved."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Formerly:
    """An earlier default, as in `trials: Annotated[int, Formerly(40)] = 60`.

    A stored study shows by itself which defaults it took. A copy or an export has them written
    out, and only this tells them from a researcher's own choices.
    """

    default: Any
