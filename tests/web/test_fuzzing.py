"""Schemathesis against the API of a server of this test's own."""

import subprocess
import sys

import pytest

from tests.support.accounts import api_token
from tests.support.studies import Person, catch_up, make_study

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("caller", ["stranger", "participant", "admin"])
def test_no_input_gives_a_server_error(engine, client, server, tmp_path, caller):
    study = make_study(engine)
    finisher = Person(client, study).complete()
    catch_up(engine)
    tokens = {
        "participant": Person(client, study).start().play(0, 3).token,
        "admin": api_token(engine, "admin"),
        "stranger": "nobody",
    }
    # Half the requests name the real study, and so get past the 404.
    (tmp_path / "schemathesis.toml").write_text(
        '[dictionaries.slugs]\nvalues = ["study"]\n'
        '[parameters]\n"path.slug" = { dictionary = "slugs", probability = 0.5 }\n'
    )
    done = subprocess.run(
        [
            *(sys.executable, "-m", "schemathesis.cli", "run", f"{server}/api/openapi.json"),
            *("--checks=not_a_server_error", "--seed=1", "--max-examples=60"),
            *("--max-redirects=0", "--request-timeout=120", "--suppress-health-check=all"),
            f"--header=Authorization: Bearer {tokens[caller]}",
            # It would end the session, and with it the fuzzing of every later route.
            "--exclude-path=/api/session/withdraw",
        ],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        timeout=900,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert finisher.session(engine).trials_stored == len(finisher.responses)
