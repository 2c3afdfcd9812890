import pytest
from typer.testing import CliRunner

from tests.twins.lab import mean_that
from yoked.cli.main import app
from yoked.models.registry import LIBRARY


def test_the_list_goes_on_past_a_broken_model_and_a_broken_task(folder, install):
    install("class Changed(DoorsTask):\n def lessons(self, trials): return 1 / 0")
    for name in ("tanh_net", "mean"):
        (folder / f"{name}.py").unlink()
    (folder / "broken.py").write_text("class (")
    listed = CliRunner().invoke(app, ["models"], catch_exceptions=False).output
    names = [line for line in listed.splitlines()[:-1] if line[:1].strip()]
    assert names == [*LIBRARY, "broken", "kalman"]
    assert "SyntaxError" in listed
    assert "drift = 0.01 (1e-05 to 1)" in listed
    assert "and so: plants, seeds" in listed


@pytest.mark.slow
def test_a_check_fails_with_the_line_at_fault(folder, yoked):
    (folder / "mean.py").write_text(mean_that("1 / 0"))
    done = yoked("models", "--check", "kalman", folder / "mean.py", check=False)
    assert done.returncode == 1
    assert done.stdout.count("It passed every check.") == 1
    assert "line 15, in learn" in done.stdout
