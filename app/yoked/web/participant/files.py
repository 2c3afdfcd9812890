"""Serves a study's own files. Like its texts, they are open to anyone who has their address."""

import re

from fastapi import APIRouter, Response

from yoked.errors import NotFoundError
from yoked.studies.file_store import read_file
from yoked.studies.spec import DIGEST_PATTERN, SLUG_PATTERN
from yoked.web.access import open_to
from yoked.web.dependencies import Database

router = APIRouter(include_in_schema=False)

_HEADERS = {
    # Opened by itself, a file has no origin, and can neither run nor load anything.
    "content-security-policy": "default-src 'none'; frame-ancestors 'none'; sandbox",
    "cross-origin-resource-policy": "same-origin",
    # The address holds the content's digest.
    "cache-control": "private, max-age=31536000, immutable",
    "x-robots-tag": "noindex",
}


@router.get("/s/{slug}/files/{digest}")
@open_to("anyone")
def study_file(slug: str, digest: str, connection: Database) -> Response:
    if not (re.fullmatch(SLUG_PATTERN, slug) and re.fullmatch(DIGEST_PATTERN, digest)):
        raise NotFoundError("This is not the address of a study's file.")
    file = read_file(connection, slug, digest)
    return Response(file.content, media_type=file.media_type, headers=_HEADERS)
