"""Lets heavy work give way to the processes that serve participants."""

import os

_NICENESS = 10


def lower_priority() -> None:
    """For the rest of this process's life. One that is already lower stays so."""
    os.nice(max(_NICENESS - os.nice(0), 0))
