"""The source of all that is drawn for a session: its code, arm, condition, donor and seed.

Tokens and other secrets never come from here, since tests can make these draws repeat.
"""

import os
from random import Random, SystemRandom

TEST_SEED_VARIABLE = "YOKED_TEST_SEED"
RUNNING_TEST_VARIABLE = "PYTEST_CURRENT_TEST"
"""Only pytest sets it. A seed that is left in a shell or a file of settings then does nothing."""


def chance_for(purpose: str, session: int | str) -> Random:
    """Unpredictable, unless a test has set its seed.

    Then the draws follow from that seed, the purpose, and the session's id or code. So they do not
    depend on which process makes them, or on what it has drawn before.
    """
    seed = RUNNING_TEST_VARIABLE in os.environ and os.environ.get(TEST_SEED_VARIABLE)
    return Random(f"{seed}/{purpose}/{session}") if seed else SystemRandom()
