import os
import shutil
import subprocess
import sys

from yoked.models.kernels import compiling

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
