"""Runs an uploaded experiment: its files, which have no origin, and the leave to begin it."""

import json
import mimetypes
import re
from collections.abc import Sequence
from typing import Annotated
from urllib.parse import urlsplit

from fastapi import APIRouter, Path, Request, Response

from yoked.db.tables.studies import studies, study_versions
from yoked.errors import NotFoundError
from yoked.recruitment.checklist import is_local
from yoked.sessions.open_ended import Beginning, RunState, begin_experiment, run_state_of
from yoked.studies.experiment_files import INDEX
from yoked.studies.experiment_scan import is_page, without_utf16
from yoked.studies.experiments import Experiment, address_of_experiment, read_experiment
from yoked.studies.spec import DIGEST_PATTERN, SLUG_PATTERN
from yoked.studies.store import Study
from yoked.studies.versions import select_versions
from yoked.tasks.factors import arms_of
from yoked.tasks.hosted.settings import host_of
from yoked.tasks.hosted.task import HostedTask
from yoked.web.access import open_to
from yoked.web.dependencies import Database
from yoked.web.participant.bearer import OwnSession

router = APIRouter(tags=["participant"])

BRIDGE = ".yoked.js"
"""No uploaded file can have this name, since hidden ones are left out."""

# Without allow-same-origin, so it has no cookies or storage. The frame's own list is the same.
_SANDBOX = (
    "sandbox allow-scripts allow-forms allow-modals allow-pointer-lock allow-orientation-lock"
)
_HEADERS = {
    "content-security-policy": "default-src 'none'; sandbox",
    # To a page without an origin, its own files are another site's.
    "access-control-allow-origin": "*",
    "cross-origin-resource-policy": "cross-origin",
    # A browser opens no sandboxed page under the first, and few other hosts meet the second.
    "cross-origin-opener-policy": "unsafe-none",
    "cross-origin-embedder-policy": "unsafe-none",
    "referrer-policy": "no-referrer",
    "x-robots-tag": "noindex",
}
_FOR_GOOD = {"cache-control": "private, max-age=31536000, immutable", "accept-ranges": "bytes"}
# Those of Python's own table alone, so that they do not depend on the machine.
_TYPES = mimetypes.MimeTypes().types_map[True] | {
    ".js": "text/javascript",
    ".mjs": "text/javascript",
    ".m4a": "audio/mp4",
    ".ogg": "audio/ogg",
    ".ogv": "video/ogg",
    ".wav": "audio/wav",
    ".webp": "image/webp",
    ".woff": "font/woff",
    ".woff2": "font/woff2",
}
_BRIDGE_SOURCE = "".join(
    file.read_text(encoding="utf-8")
    for pattern in ("bridge/*.js", "bridge.js")
    for file in sorted(HostedTask.static_dir.glob(pattern))
)
# Anything before the doctype but comments would change how the page is laid out.
_OPENING = re.compile(rb"(?is)(\xef\xbb\xbf)?((?>\s+|<!--.*?-->|<\?xml[^>]*>)*+<!doctype[^>]*>)?")
_OWN_SCRIPT = re.compile(rb"""(?i)<script(?=[^<>]{0,500}\ssrc\s*=\s*["']?+(?!\w+:|//|\\))""")


@router.get("/api/session/experiment")
@open_to("participant")
def read_standing(session: OwnSession, connection: Database) -> RunState:
    """For a session of an uploaded experiment."""
    return run_state_of(connection, session)


@router.post("/api/session/experiment")
@open_to("participant")
def begin(session: OwnSession, beginning: Beginning, connection: Database) -> RunState:
    """The run may go ahead if the stage is `new` or `may_restart`. It ends any earlier one."""
    return begin_experiment(connection, session=session, run=beginning.run)


@router.get("/s/{slug}/experiment/{number}/{digest}/{path:path}", include_in_schema=False)
@open_to("anyone")
def experiment_file(
    request: Request,
    slug: Annotated[str, Path(pattern=SLUG_PATTERN)],
    number: Annotated[int, Path(ge=1, le=1_000_000)],
    digest: Annotated[str, Path(pattern=DIGEST_PATTERN)],
    path: str,
    connection: Database,
) -> Response:
    of_study = (study_versions.c.study_id == studies.c.id, studies.c.slug == slug)
    if not (found := select_versions(connection, *of_study, study_versions.c.number == number)):
        raise NotFoundError("This is not the address of an experiment.")
    experiment = read_experiment(connection, found[0].spec, digest)
    if path == BRIDGE:
        return Response(_bridge(experiment), media_type="text/javascript", headers=_HEADERS)
    if not (name := experiment.find(path + INDEX * (path[-1:] in ("", "/")))):
        return Response("The experiment has no such file.", 404, _HEADERS, "text/plain")
    if not is_page(name):
        return _file(name, experiment.files[name], request.headers.get("range", ""))
    folder, page = address_of_experiment(slug, number, digest), experiment.files[name]
    hosts = [host for arm in arms_of(found[0].task).values() for host in arm.settings.hosts]
    # A script may fetch a page for its words alone.
    page = page if request.headers.get("sec-fetch-dest") == "empty" else _connected(page, folder)
    own = {"content-security-policy": _policy(request, folder, hosts)}
    return Response(page, headers=_HEADERS | own | {"content-type": _type_of(name, page)})


def framing_headers(request: Request, study: Study, policy: str) -> dict[str, str]:
    """For the entry page. Its frame can go nowhere but to this study's experiments."""
    if not study.version.task.open_ended:
        return {"content-security-policy": policy}
    experiments = _here(request, f"/s/{study.slug}/experiment/")
    return {
        "content-security-policy": f"{policy}; frame-src {experiments}",
        "cross-origin-embedder-policy": "unsafe-none",
    }


def _own_hosts(request: Request) -> set[str]:
    named = (request.headers.get("host", ""), urlsplit(request.app.state.config.public_url).netloc)
    return set(filter(None, map(host_of, named)))


def _here(request: Request, folder: str) -> str:
    """By address, since `'self'` would stand for all of this server."""
    hosts = sorted(_own_hosts(request))
    return " ".join(f"{scheme}://{host}{folder}" for host in hosts for scheme in ("http", "https"))


def _policy(request: Request, folder: str, hosts: Sequence[str]) -> str:
    others = [
        f"{scheme}://{host}"
        for host in sorted(set(hosts) - _own_hosts(request))
        for scheme in (("http", "ws") if is_local(f"//{host}") else ("https", "wss"))
    ]
    sources = " ".join(
        [_here(request, folder), *others, "data: blob: 'unsafe-inline' 'unsafe-eval'"]
    )
    return f"{_SANDBOX}; default-src {sources}; object-src 'none'; form-action 'none'"


def _bridge(experiment: Experiment) -> str:
    about = {"files": list(experiment.files), "readsPixels": experiment.reads_pixels}
    return f'window.yoked = {json.dumps(about)};(() => {{"use strict";\n{_BRIDGE_SOURCE}}})();'


def _connected(page: bytes, folder: str) -> bytes:
    """With the bridge before any script of its own, and with every line where it was.

    A browser tells of a script's errors only if that was asked for as another site's.
    """
    page = without_utf16(page)
    at = opening.end() if (opening := _OPENING.match(page)) else 0
    bridge = f'<script crossorigin src="{folder}{BRIDGE}"></script>'.encode()
    return page[:at] + bridge + _OWN_SCRIPT.sub(b"<script crossorigin", page[at:])


def _type_of(name: str, content: bytes) -> str:
    kind = _TYPES.get(f".{name.rpartition('.')[2].lower()}", "application/octet-stream")
    try:
        return f"{kind}; charset=utf-8" if kind.startswith("text/") and content.decode() else kind
    except UnicodeDecodeError:
        return kind  # The page's own declaration then counts.


def _file(name: str, content: bytes, wanted: str) -> Response:
    """Safari plays no sound or film that it cannot ask for in parts."""
    headers = _HEADERS | _FOR_GOOD | {"content-type": _type_of(name, content)}
    if asked := re.fullmatch(r"bytes=(\d{1,12})-(\d{0,12})", wanted):
        first, last = int(asked[1]), min(int(asked[2] or len(content)), len(content) - 1)
        if first <= last:
            headers["content-range"] = f"bytes {first}-{last}/{len(content)}"
            return Response(content[first : last + 1], 206, headers)
    return Response(content, headers=headers)
