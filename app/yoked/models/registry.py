"""Finds models and policies: in the library, in the lab's folder, and through entry points.

Finding a model runs none of its code. Only `load` does.
"""

import ast
import hashlib
import re
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib import invalidate_caches
from importlib.metadata import entry_points
from importlib.util import find_spec
from pathlib import Path
from pkgutil import resolve_name
from types import ModuleType
from typing import Any, Literal

from yoked.config import models_dir
from yoked.decoding import decode_text
from yoked.errors import NotFoundError, YokedError
from yoked.models import data_files
from yoked.models.contract import is_model

LIBRARY = {
    "linear": "linear:Linear",
    "mlp": "mlp:Mlp",
    "ewc": "mlp:Ewc",
    "rehearsal": "mlp:Rehearsal",
    "gated": "mlp:Gated",
    "delta": "delta:Delta",
    "exemplar": "exemplar:Exemplar",
    "latent_context": "latent_context:LatentContext",
}

_OWN_FOLDER = Path(__file__).parent
_POLICY_FUNCTION = "score_alternatives"
_MODEL_METHOD = re.compile(r"def (predict|forward|teach)\b")

Kind = Literal["model", "policy"]


@dataclass(frozen=True)
class Source:
    name: str
    origin: Literal["library", "package", "file"]
    place: str
    """`module:Class`, or a file's path."""
    digest: str
    """It changes whenever the model's code does, or a data file that the code names."""

    @property
    def is_ours(self) -> bool:
        return self.origin == "library"


def model_names() -> list[str]:
    """A file that shares its name with an installed model is called by its whole name."""
    installed = [*LIBRARY, *sorted(_packages().keys() - LIBRARY.keys())]
    files = [file for file in sorted(models_dir().glob("*.py")) if file.name[0] not in "_."]
    with suppress(OSError):
        helpers = {helper for file in files for helper in _with_helpers(file)[1:]}
        helpers |= {file for file in files if _POLICY_FUNCTION in decode_text(file.read_bytes())}
        helpers = {f for f in helpers if not _MODEL_METHOD.search(decode_text(f.read_bytes()))}
        files = [file for file in files if file not in helpers]
    return installed + [file.name if file.stem in installed else file.stem for file in files]


def find_model(name: str) -> Source:
    """By its name or, for a file anywhere, by its absolute path."""
    if name in LIBRARY:
        place = f"yoked.models.library.{LIBRARY[name]}"
        return Source(name, "library", place, _package_digest(_OWN_FOLDER))
    return _installed("model", name, model_names)


def find_policy(name: str) -> Source:
    """A lab's own way of choosing blocks. It is installed as a model is."""
    return _installed(
        "policy", name, lambda: ["discriminate", "teach", "random", *_packages("policy")]
    )


def _installed(kind: Kind, name: str, others: Callable[[], list[str]]) -> Source:
    if place := _packages(kind).get(name):
        return Source(name, "package", place, _package_digest(_package_path(place)))
    file = models_dir() / f"{name.removesuffix('.py')}.py"
    try:
        return Source(file.stem, "file", str(file), _file_digest(file))
    except FileNotFoundError:
        raise NotFoundError(
            f"No {kind} is called {name!r}. Put {file.name} in {file.parent} on every machine that "
            f"runs Yoked, or choose from: {', '.join(others())}."
        ) from None
    except OSError as error:
        raise YokedError(f"The {kind} {name} cannot be read: {error}") from None


def files_of(source: Source) -> list[Path]:
    """The code that its digest is taken from."""
    if source.origin == "file":
        return _with_helpers(Path(source.place))
    return _package_files(_OWN_FOLDER if source.is_ours else _package_path(source.place))


def _package_path(place: str) -> Path:
    spec = find_spec(re.split(r"[.:]", place)[0])
    file = Path(spec.origin or "") if spec else Path()
    return file.parent if file.name == "__init__.py" else file


def named_on_command_line(name: str) -> str:
    """For `find_model`. Only there may a model be named by a path."""
    is_path = name.endswith(".py") and (Path(name).is_file() or Path(name).name != name)
    return str(Path(name).absolute()) if is_path else name


@lru_cache(maxsize=64)
def load(source: Source) -> type:
    if source.origin != "file":
        found: type = resolve_name(source.place)
        return found
    return _model_in(_run_file(source), Path(source.place))


@lru_cache(maxsize=64)
def load_policy(source: Source) -> Callable[..., Any]:
    if source.origin != "file":
        found: Callable[..., Any] = resolve_name(source.place)
    elif not callable(found := vars(_run_file(source)).get(_POLICY_FUNCTION, "")):
        raise YokedError(f"{source.name}.py needs a function called {_POLICY_FUNCTION}.")
    return found


def _run_file(source: Source) -> ModuleType:
    file = Path(source.place)
    module = ModuleType(f"lab_model_{source.digest}")
    module.__file__, sys.modules[module.__name__] = str(file), module
    if str(file.parent) not in sys.path:
        # Last, so that a model called numpy.py cannot stand in for NumPy.
        sys.path.append(str(file.parent))
    # Python would otherwise go on using helpers as they were before an edit.
    helpers = set(map(str, _with_helpers(file)[1:]))
    for name, loaded in list(sys.modules.items()):
        if getattr(loaded, "__dict__", {}).get("__file__") in helpers:
            del sys.modules[name]
    invalidate_caches()
    data_files.guard(_with_helpers(file))
    # From its text, since Python's own cache misses an edit made within the same second.
    exec(compile(decode_text(file.read_bytes()), file, "exec", dont_inherit=True), vars(module))
    if _file_digest(file) != source.digest:
        raise YokedError(f"{file.name} was changed while it was being loaded. Try again.")
    return module


def _model_in(module: ModuleType, file: Path) -> type:
    classes = (each for each in vars(module).values() if isinstance(each, type))
    models = list(dict.fromkeys(c for c in classes if c.__module__ == module.__name__))
    models = list(filter(is_model, models))
    named = [each for each in models if _letters(each.__name__) == _letters(file.stem)]
    if len(named or models) == 1:
        return (named or models)[0]
    if not models:
        raise YokedError(
            f"{file.name} defines no model. It needs a class with the methods predict and learn, "
            "or a torch.nn.Module."
        )
    names = ", ".join(each.__name__ for each in models)
    raise YokedError(f"{file.name} defines {names}. Name the file after the one that is the model.")


def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, name.lower()))


@cache
def _packages(kind: Kind = "model") -> dict[str, str]:
    group = {"model": "yoked.models", "policy": "yoked.policies"}[kind]
    return {entry.name: entry.value for entry in entry_points(group=group)}


def _with_helpers(file: Path) -> list[Path]:
    """With the files and folders beside it that it imports, and those that they do."""
    files = [file]
    for each in files:
        for name in _imported(each.read_bytes()):
            helper = file.with_name(name)
            found = [*sorted(helper.rglob("*.py")), helper.with_suffix(".py")]
            files += [path for path in found if path.is_file() and path not in files]
    return files


@lru_cache(maxsize=256)
def _imported(code: bytes) -> list[str]:
    names = []
    with suppress(SyntaxError, ValueError, RecursionError):
        for node in ast.walk(ast.parse(decode_text(code))):
            if isinstance(node, ast.Import):
                names += [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom) and node.module:
                names.append(node.module)
    return [name.partition(".")[0] for name in names]


@cache
def _package_digest(path: Path) -> str:
    return _digest(_package_files(path))


def _package_files(path: Path) -> list[Path]:
    return [path] if path.suffix else sorted(path.glob("**/*.py")) if path.name else []


def _file_digest(file: Path) -> str:
    code = _with_helpers(file)
    return _digest(code, map(data_files.content_digest, data_files.data_files(code)))


def _digest(files: Iterable[Path], more: Iterable[bytes] = ()) -> str:
    parts = [*(file.read_bytes() for file in files), *more]
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:16]
