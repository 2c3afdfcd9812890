import pytest
from typer.testing import CliRunner

from tests.support.server import environment
from yoked.cli import database, study


@pytest.fixture
def command(config, monkeypatch):
    """`yoked study …` in this process. It gives what was printed, and raises what was refused."""
    monkeypatch.setattr(database, "configure_logging", lambda _: None)

    def run(*arguments):
        words = list(map(str, arguments))
        done = CliRunner().invoke(study.app, words, env=environment(config), catch_exceptions=False)
        assert done.exit_code == 0, done.output
        return done.output

    return run
