"""Where the static files, templates, migrations and examples are."""

from pathlib import Path

_PACKAGE = Path(__file__).parent
_CHECKOUT = _PACKAGE.parents[1]
# A wheel carries these folders inside the package; a checkout keeps them at its top.
_ROOT = _PACKAGE if (_PACKAGE / "static").is_dir() else _CHECKOUT

STATIC_DIR = _ROOT / "static"
TEMPLATES_DIR = _ROOT / "templates"
MIGRATIONS_DIR = _ROOT / "migrations"
EXAMPLES_DIR = _ROOT / "examples"
