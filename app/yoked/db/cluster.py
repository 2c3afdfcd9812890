"""A private Postgres in the data folder, reachable only through a socket there."""

import fcntl
import os
import pwd
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import quote

from yoked.db.binaries import find_program
from yoked.errors import YokedError

FULL_BELOW_BYTES = 20_000_000
"""Postgres writes its log in files of 16 MiB, and stops when it cannot begin another."""

_SOCKET_NAME = ".s.PGSQL.5432"
_LONGEST_SOCKET_PATH = 103


def _unprivileged_user() -> pwd.struct_passwd:
    with suppress(KeyError):
        return pwd.getpwnam("postgres")
    return pwd.getpwnam("nobody")


class Cluster:
    def __init__(self, data_dir: Path) -> None:
        self.data_dir = data_dir
        self.folder = data_dir / "postgres"
        if len(os.fsencode(self.folder / _SOCKET_NAME)) > _LONGEST_SOCKET_PATH:
            raise YokedError(f"{data_dir} is too long a path for a socket. Shorten YOKED_DATA_DIR.")
        # Postgres refuses to run as root.
        self._user = _unprivileged_user() if os.geteuid() == 0 else None

    def url(self, database: str = "postgres") -> str:
        return f"postgresql://yoked@/{database}?host={quote(str(self.folder))}"

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Keep the cluster running. The last process to leave stops it."""
        self.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        with (self.data_dir / "postgres.users").open("a") as users:
            fcntl.flock(users, fcntl.LOCK_SH)
            try:
                self.ensure_running()
                yield
            finally:
                with suppress(BlockingIOError):
                    fcntl.flock(users, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    self._run("pg_ctl", "stop", "--mode=fast", check=False)

    def ensure_running(self) -> None:
        with (self.data_dir / "postgres.starting").open("a") as starting:
            fcntl.flock(starting, fcntl.LOCK_EX)
            if not self._version_file.exists():
                self._create()
            if not self._run("pg_ctl", "status", check=False):
                self._run("pg_ctl", "start", "--log={folder}/postgres.log", "--timeout=300")

    @property
    def _version_file(self) -> Path:
        return self.folder / "data" / "PG_VERSION"

    def _create(self) -> None:
        self.folder.mkdir(mode=0o700, exist_ok=True)
        if self._user:
            os.chown(self.folder, self._user.pw_uid, self._user.pw_gid)
        self._run("initdb", "--username=yoked", "--auth=trust", "--encoding=UTF8", "--no-locale")
        with (self.folder / "data" / "postgresql.conf").open("a") as settings:
            # Relative to the cluster's own folder, so that the data folder can be moved.
            settings.write("listen_addresses = ''\nunix_socket_directories = '..'\n")

    def _run(self, program: str, *arguments: str, check: bool = True) -> bool:
        made_by = int(self._version_file.read_text()) if self._version_file.exists() else None
        handle = os.open(self.folder, os.O_RDONLY)
        # The unprivileged user may not be allowed through the folders above this one. An open
        # handle lets it in without loosening anybody's permissions.
        folder = Path(f"/proc/self/fd/{handle}") if self._user else self.folder
        options = [
            option.format(folder=folder) for option in ("--pgdata={folder}/data", *arguments)
        ]
        try:
            result = subprocess.run(
                [find_program(program, made_by), *options],
                user=self._user.pw_uid if self._user else None,
                group=self._user.pw_gid if self._user else None,
                extra_groups=[] if self._user else None,
                pass_fds=[handle],
                cwd="/",
                env={"PATH": os.defpath, "LC_ALL": "C"},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                check=False,
            )
        finally:
            os.close(handle)
        if check and result.returncode:
            if (free := shutil.disk_usage(self.folder).free) < FULL_BELOW_BYTES:
                raise YokedError(
                    f"The private Postgres cannot start, because the disk of {self.folder} is "
                    f"full: {free / 1e6:.0f} MB are free. Make room on it."
                )
            raise YokedError(
                f"The private Postgres failed: {result.stderr.strip()}\n"
                f"See {self.folder / 'postgres.log'}, or set YOKED_DATABASE_URL to another server."
            )
        return result.returncode == 0
