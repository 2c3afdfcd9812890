import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import polars as pl
import pytest

from tests.support.database import new_database
from tests.support.image import Image
from tests.support.processes import pilot, running, take_part_and_meet_twin, wait_until_serving
from tests.support.rig import free_port

ROOT = Path(__file__).parents[2]
SOCKET = ".s.PGSQL.5432"

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(
        os.geteuid() != 0 or not all(map(shutil.which, ("debootstrap", "micromamba"))),
        reason="needs root, debootstrap and micromamba",
    ),
]


@pytest.fixture
def image():
    with tempfile.TemporaryDirectory(prefix="yoked-image-") as folder:
        image = Image(Path(folder) / "root", ROOT)
        image.build()
        yield image


def test_the_dockerfiles_steps_give_a_working_installation(image, cluster, durable, tmp_path):
    new_database(cluster, "image")
    image.inside(f"/run/{SOCKET}").touch()
    image.mounts[f"/run/{SOCKET}"] = cluster.folder / SOCKET
    image.variables["YOKED_DATABASE_URL"] = "postgresql://yoked@/image?host=/run"

    def run(*arguments):
        done = subprocess.run(image.command(arguments), capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def trials(folder):
        run("yoked", "export", "plants-pilot", "--include-simulated", "--out", folder)
        return pl.read_csv(image.inside(f"{folder}/trials.csv"), infer_schema=False)

    assert run("id", "-u").strip() != "0"
    port, log = free_port(), tmp_path / "log"
    url = f"http://127.0.0.1:{port}"
    serve = image.command([*image.default_command, "--host", "127.0.0.1", "--port", port])
    with running(serve, output=log) as server:
        wait_until_serving(server, url, log)
        assert len(take_part_and_meet_twin(url, pilot("plants"))) == 384
        assert len(take_part_and_meet_twin(url, pilot("seeds"))) == 408
        run("yoked", "simulate", "plants-pilot", "--participants", 6)
        exported = trials("export")
        assert exported["participant"].n_unique() == 7
        run("yoked", "analyse", "export", "--out", "report")
        assert "<svg" in image.inside("report/report.html").read_text()
        run("yoked", "doctor")
        run("yoked", "backup", "image.dump")
    assert "Traceback" not in log.read_text()

    new_database(cluster, "image_restored")
    image.variables["YOKED_DATABASE_URL"] = "postgresql://yoked@/image_restored?host=/run"
    run("yoked", "restore", "image.dump")
    assert trials("restored")["participant", "trial_index"].equals(
        exported["participant", "trial_index"]
    )
