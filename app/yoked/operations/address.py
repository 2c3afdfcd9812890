"""The server's address, kept in the data folder so that other commands print the same links."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from yoked.config import Config
from yoked.watchdog import watching


def stored_address(config: Config) -> str:
    """Empty if no server has run here."""
    return config.address_file.read_text() if config.address_file.exists() else ""


@contextmanager
def storing_address(config: Config) -> Iterator[None]:
    """Of the servers that share a folder, the first keeps the address for as long as it runs."""
    config.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    with config.address_file.open("a") as held:

        def store_if_free() -> None:
            with suppress(BlockingIOError):
                fcntl.flock(held, fcntl.LOCK_EX | fcntl.LOCK_NB)
                if stored_address(config) != config.public_url:
                    config.address_file.write_text(config.public_url)

        store_if_free()
        with watching(store_if_free):
            yield
