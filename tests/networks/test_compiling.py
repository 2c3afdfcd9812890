import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numba

from yoked.models.kernels import compiling
from yoked.models.kernels.compiling import cached_kernel

KERNEL = """\
from compiling import cached_kernel
from helper import value

@cached_kernel()
def kernel():
    return value()

print(kernel(), len(kernel.stats.cache_hits))
"""


def test_a_kept_kernel_is_compiled_again_when_a_file_that_it_calls_changes(tmp_path):
    shutil.copy(compiling.__file__, tmp_path)
    (tmp_path / "kernel.py").write_text(KERNEL)

    def run_with(value):
        (tmp_path / "helper.py").write_text(f"import numba\nvalue = numba.njit(lambda: {value})")
        variables = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "kept")}
        command = [sys.executable, "-B", tmp_path / "kernel.py"]
        return subprocess.check_output(command, env=variables, text=True).split()

    assert [run_with(1), run_with(2), run_with(2)] == [["1", "0"], ["2", "0"], ["2", "1"]]


def test_kernels_that_threads_load_at_once_are_kept_in_one_place(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "kept"))

    def folder(_):
        return cached_kernel()(lambda: 1).stats.cache_path

    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(folder, range(200))) == {folder(0)}
    assert str(tmp_path / "kept") == numba.config.CACHE_DIR
