"""Libraries that an ordinary install leaves out."""

from importlib.util import find_spec

from yoked.errors import UnavailableError


def require_extra(extra: str, *modules: str) -> None:
    """Call it before importing them, so that their absence is explained."""
    if missing := [module for module in modules if find_spec(module) is None]:
        raise UnavailableError(
            f"This needs {' and '.join(missing)}, from Yoked's `{extra}` extra. "
            f"In Yoked's folder, run: .venv/bin/pip install --editable '.[{extra}]'"
        )
