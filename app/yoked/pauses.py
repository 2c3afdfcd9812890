"""Keeps Python itself from holding up a process that serves thousands of people."""

import gc
import sys

_NEW_OBJECTS_PER_COLLECTION = 20_000
_SECONDS_PER_TURN = 0.001


def keep_pauses_short() -> None:
    """Call it once the process has loaded its libraries.

    A full garbage collection stops every thread while it searches all that the process holds. So
    the libraries are left out of it, and it comes a thirtieth as often as by default.
    """
    gc.freeze()
    gc.set_threshold(_NEW_OBJECTS_PER_COLLECTION)
    # A commit takes several turns, and waits before each for any thread that is drawing a page.
    sys.setswitchinterval(_SECONDS_PER_TURN)
