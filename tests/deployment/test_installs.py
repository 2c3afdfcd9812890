"""Each way of installing Yoked, from the last commit, outside the checkout."""

import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.support.processes import (
    CLEAN_ENVIRONMENT,
    pilot,
    running,
    take_part_and_meet_twin,
    wait_until_serving,
)
from tests.support.rig import free_port

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]


def wheel(folder):
    subprocess.run([sys.executable, "-m", "build", "--outdir", folder, ROOT], check=True)
    return next(folder.glob("*.whl"))


def git_url(_folder):
    return f"git+file://{ROOT}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_an_installed_copy_serves_a_session_and_trains_its_twin(source):
    with tempfile.TemporaryDirectory() as name:
        folder, port = Path(name), free_port()
        scripts, log = folder / "venv/bin", folder / "log"
        subprocess.run([sys.executable, "-m", "venv", scripts.parent], check=True)
        subprocess.run([ROOT / "scripts/install-torch", scripts / "python"], check=True)
        install = [scripts / "pip", "install", "--quiet", "--no-compile", source(folder)]
        subprocess.run(install, check=True)
        command = [scripts / "yoked", "serve", "--port", str(port)]
        variables = CLEAN_ENVIRONMENT | {"YOKED_DATA_DIR": str(folder / "data")}
        with running(command, output=log, cwd=folder, env=variables) as server:
            url = f"http://127.0.0.1:{port}"
            wait_until_serving(server, url, log)
            assert len(take_part_and_meet_twin(url, pilot("plants"))) == 384
        gallery = "from yoked.studies.gallery import read_gallery; print(len(read_gallery()))"
        command = [scripts / "python", "-c", gallery]
        assert subprocess.check_output(command, cwd=folder, env=variables) == b"9\n"
