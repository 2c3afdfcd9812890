"""The contents of a study's files, of any type. A version names them by digest, in `files`.

A content never changes, and stays for as long as its study does, so a session keeps its version's.
"""

import hashlib
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from functools import cached_property

from sqlalchemy import Connection, func, literal, select
from sqlalchemy.dialects.postgresql import insert

from yoked.db.tables.studies import studies, study_files
from yoked.errors import FieldError, NotFoundError, TooLargeError
from yoked.studies.spec import StudySpec

MOST_VERSION_MB, MOST_STUDY_MB = 50, 250
"""What one participant may have to load, and what all of a study's versions may hold."""

_SIZE = func.octet_length(study_files.c.content)


def digest_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


@dataclass(frozen=True)
class File:
    content: bytes = field(repr=False)
    media_type: str
    made_from: str | None = None
    """If it was converted on its way in, the digest of what was given."""

    @cached_property
    def digest(self) -> str:
        return digest_of(self.content)


def address_of(slug: str, digest: str) -> str:
    """Without the file's name, which could give away a condition or an answer."""
    return f"/s/{slug}/files/{digest}"


def store_files(connection: Connection, study_id: int, files: Iterable[File]) -> None:
    with connection.begin_nested():
        for file in files:
            row = {name: getattr(file, name) for name in ("digest", "media_type", "content")}
            values = insert(study_files).values(study_id=study_id, made_from=file.made_from, **row)
            connection.execute(values.on_conflict_do_nothing())
        total = connection.scalar(select(func.sum(_SIZE)).where(study_files.c.study_id == study_id))
        if (total or 0) > MOST_STUDY_MB * 2**20:
            raise TooLargeError(
                f"The files of all this study's versions would take more than {MOST_STUDY_MB} "
                "MB. Go on in a copy of the study, which holds only the latest's."
            )


def stored_digest(connection: Connection, study_id: int, file: File) -> str:
    """That of what the study made of the same original before, or else the file's own.

    A conversion may come out differently after an upgrade, and must not then pass for a change.
    """
    given, columns = file.made_from or file.digest, study_files.c
    same = (columns.digest == given) | (columns.made_from == given)
    found = select(columns.digest).where(columns.study_id == study_id, same)
    return connection.scalar(found.order_by(columns.digest != given, columns.digest)) or file.digest


def secure_files(connection: Connection, study_id: int, spec: StudySpec) -> None:
    """Makes sure that the study holds all that a new version names. A copy takes its own."""
    if not (wanted := {entry.sha256 for entry in spec.files.values()} | spec.experiments):
        return
    columns = study_files.c
    own = select(columns.digest, _SIZE).where(columns.study_id == study_id)
    if lacking := wanted - set(connection.scalars(own.with_only_columns(columns.digest))):
        rest = [column for column in columns if column.name != "study_id"]
        others = select(literal(study_id), *rest).where(columns.digest.in_(lacking))
        copies = insert(study_files).from_select([columns.study_id, *rest], others)
        connection.execute(copies.on_conflict_do_nothing())
    sizes = {digest: size for digest, size in connection.execute(own) if digest in wanted}
    if missing := [name for name, entry in spec.files.items() if entry.sha256 not in sizes]:
        raise FieldError(
            {
                "files": f"This server does not have {', '.join(missing)}. Upload each under "
                "Pictures, or put it beside the study file and use the command `yoked study`."
            }
        )
    if spec.experiments - sizes.keys():
        problem = "This server does not have that experiment. Give its folder or zip in its place."
        raise FieldError({"settings.files": problem})
    if sum(sizes.values()) > MOST_VERSION_MB * 2**20:
        problem = f"Together they take more than {MOST_VERSION_MB} MB. Use fewer or smaller ones."
        raise FieldError({"files": problem})


def read_file(connection: Connection, slug: str, digest: str) -> File:
    query = select(*study_files.c["content", "media_type"]).join(studies)
    row = connection.execute(query.where(studies.c.slug == slug, study_files.c.digest == digest))
    if found := row.first():
        return File(*found)
    raise NotFoundError("This study has no such file.")


def media_types(connection: Connection, study_id: int, digests: Collection[str]) -> dict[str, str]:
    columns = study_files.c
    query = select(*columns["digest", "media_type"]).where(columns.study_id == study_id)
    return {digest: kind for digest, kind in connection.execute(query) if digest in digests}
