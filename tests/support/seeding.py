"""Gives each test a seed of its own for what Yoked draws, so that a failure can be replayed.

The seed is in the environment, and so reaches every server and worker that the test starts.
"""

import os

import pytest

from yoked.sessions.chance import RUNNING_TEST_VARIABLE, TEST_SEED_VARIABLE


def pytest_addoption(parser):
    parser.addoption("--seed", default="0", help="Changes every test's conditions and schedules.")


def pytest_report_header(config):
    return f"seed: {config.getoption('seed')}"


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    os.environ[TEST_SEED_VARIABLE] = f"{item.config.getoption('seed')}/{item.nodeid}"


@pytest.hookimpl(wrapper=True)
def pytest_fixture_setup(fixturedef, request):
    """What tests share must not depend on which of them comes first."""
    if fixturedef.scope == "function":
        return (yield)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(TEST_SEED_VARIABLE, f"{request.config.getoption('seed')}/{fixturedef.argname}")
        return (yield)


def own_seed():
    """For a process that does not inherit the environment."""
    return {name: os.environ[name] for name in (TEST_SEED_VARIABLE, RUNNING_TEST_VARIABLE)}
