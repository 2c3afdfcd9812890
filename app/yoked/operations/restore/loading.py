"""Loads a backup through the caller's connection, so that it is part of the caller's transaction.

The backup's text passes through a pipe, and never lies on a disk.
"""

import re
import subprocess
from collections.abc import Generator
from contextlib import closing
from itertools import takewhile
from pathlib import Path
from typing import Any, cast

import psycopg
from sqlalchemy import Connection, func, select, text

from yoked.db.binaries import find_pg_restore
from yoked.db.migrate import known_revisions
from yoked.errors import YokedError

_COPY = re.compile(rb"COPY (\S+)\.\S+ .*FROM stdin;\n")
_END_OF_ROWS = b"\\.\n"
# Commands for psql, and a setting that a newer pg_restore writes but a server before 17 lacks.
_NOT_FOR_THE_SERVER = (b"\\restrict ", b"\\unrestrict ", b"SET transaction_timeout ")

# One by one, because a managed Postgres does not let our role drop the schema itself.
_DROP_STATEMENTS = text("""
    SELECT format('DROP %s IF EXISTS %s CASCADE', object.type, object.identity)
    FROM pg_depend AS held, pg_identify_object(held.classid, held.objid, 0) AS object
    WHERE held.refclassid = 'pg_namespace'::regclass
        AND held.refobjid = (SELECT oid FROM pg_namespace WHERE nspname = current_schema())
        AND object.type IN ('table', 'view', 'sequence', 'function', 'type')
        AND NOT EXISTS (
            SELECT FROM pg_depend AS extension
            WHERE (extension.classid, extension.objid) = (held.classid, held.objid)
                AND extension.deptype IN ('e', 'i')
        )
""")


def _script(file: Path, *options: str) -> Generator[bytes, None, None]:
    plain = ("--no-owner", "--no-privileges", "--no-comments", "--file=-")
    command = [str(find_pg_restore()), *plain, *options, str(file.absolute())]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout and process.stderr
        yield from process.stdout
        complaint = process.stderr.read().decode(errors="replace").strip()
    if process.returncode:
        raise YokedError(f"{file} could not be read. {complaint}")


def check_fits(connection: Connection, file: Path) -> None:
    lines = list(_script(file, "--data-only", "--table=alembic_version"))
    if not {f"{revision}\n".encode() for revision in known_revisions()} & set(lines):
        raise YokedError(f"{file} is not a backup of Yoked, or was made by a newer version.")
    theirs = next(filter(None, map(_COPY.fullmatch, lines)))[1].decode()
    ours = connection.scalar(select(func.quote_ident(func.current_schema())))
    if theirs != ours:
        raise YokedError(
            f"The backup's tables belong in the schema {theirs}, but this role uses {ours}. "
            f"Put {theirs} first in the role's search_path."
        )


def time_made(file: Path) -> str:
    header = b"".join(_script(file, "--list")).decode(errors="replace")
    return header.partition("Archive created at ")[2].partition("\n")[0]


def replace_with_backup(connection: Connection, file: Path) -> None:
    for statement in connection.scalars(_DROP_STATEMENTS).all():
        connection.execute(text(statement))
    schema = connection.scalar(select(func.current_schema()))
    driver = cast("psycopg.Connection[Any]", connection.connection.driver_connection)
    statements: list[bytes] = []
    with closing(_script(file, f"--schema={schema}")) as lines, driver.cursor() as cursor:
        for line in lines:
            if _COPY.fullmatch(line):
                cursor.execute(b"".join(statements), prepare=False)
                statements.clear()
                with cursor.copy(line) as copy:
                    for row in takewhile(_END_OF_ROWS.__ne__, lines):
                        copy.write(row)
            elif not line.startswith(_NOT_FOR_THE_SERVER):
                statements.append(line)
        # The script empties the search path, among other settings.
        cursor.execute(b"".join([*statements, b"RESET ALL; SET jit = off"]), prepare=False)
