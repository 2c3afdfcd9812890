"""Compiles kernels with Numba, and keeps them for as long as their source is the same."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from threading import Lock
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# Numba looks only at a kernel's own file, and misses a change in the files that the kernel calls.
_SOURCES = b"".join(file.read_bytes() for file in sorted(Path(__file__).parent.glob("*.py")))
_EDITION = hashlib.sha256(_SOURCES).hexdigest()[:16]
# The setting is global, and a worker's threads load their first kernels at the same time.
_setting = Lock()


def cached_kernel(**options: Any) -> Callable[[Function], Function]:
    def compile_and_keep(function: Function) -> Function:
        # Put back afterwards, since the setting also holds for the user's own kernels.
        config: Any = numba.config
        with _setting:
            usual = config.CACHE_DIR
            config.CACHE_DIR = str(Path(usual or Path.home() / ".cache/yoked", _EDITION))
            try:
                return cast("Function", numba.njit(cache=True, nogil=True, **options)(function))
            finally:
                config.CACHE_DIR = usual

    return compile_and_keep
