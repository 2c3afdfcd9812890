import pytest


@pytest.fixture
def command(yoked_here):
    """`yoked study …` in this process. It gives what was printed, and raises what was refused."""
    return lambda *arguments: yoked_here("study", *arguments).output
