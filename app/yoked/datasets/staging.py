"""Output appears whole or not at all, and never in place of something else."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from yoked.errors import ConflictError, YokedError


@contextmanager
def staged(target: Path) -> Iterator[Path]:
    """A path at which to make a file or folder. It moves to `target` if the block succeeds.

    `target` may be an empty folder, which then takes the folder's contents, or the file.
    """
    _require_free(target)
    place = target.resolve()
    nearest = next(folder for folder in (place, *place.parents) if folder.exists())
    try:
        # On the same file system, so that the move cannot be seen half done.
        with TemporaryDirectory(prefix=".yoked-", dir=nearest) as scratch:
            draft = Path(scratch) / place.name
            yield draft
            _require_free(target, apart_from=Path(scratch))
            _move(draft, place)
    except OSError as error:
        raise YokedError(
            f"{target} could not be written: {error.strerror}. Choose another place."
        ) from error


def _require_free(target: Path, *, apart_from: Path | None = None) -> None:
    with suppress(FileNotFoundError, PermissionError):
        if target.is_dir() and set(target.resolve().iterdir()) <= {apart_from}:
            return
        if target.exists():
            raise ConflictError(f"{target} already exists. Choose a new name, or remove it first.")


def _move(draft: Path, place: Path) -> None:
    if not place.is_dir():
        place.parent.mkdir(parents=True, exist_ok=True)
        draft.rename(place)
        return
    # The folder itself stays: it may be a mounted volume, or the one that the user is in.
    for entry in list(draft.iterdir()) if draft.is_dir() else [draft]:
        entry.rename(place / entry.name)
