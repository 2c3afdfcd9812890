"""What an experiment's files name: other hosts, and files of its own that it lacks.

A script can put a name together as it runs, so only a preview can find them all.
"""

import posixpath
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from html.parser import HTMLParser
from urllib.parse import unquote

from yoked.studies.experiment_files import INDEX
from yoked.tasks.hosted.settings import host_of

_LOADING = {"script", "img", "audio", "video", "source", "track", "iframe", "link"}
_LOADED_LINKS = {"stylesheet", "preload", "modulepreload"}
_COMMENT = re.compile(r"(?s)/\*.*?(\*/|$)")
_IN_STYLES = re.compile(r"""(?:url\(\s*|@import\s+(?=["']))["']?([^"')\s]{1,500})""")
_MEDIA = "png|jpe?g|gif|svg|webp|mp3|wav|ogg|m4a|mp4|webm|m?js|css|json|csv|woff2?|ttf"
_IN_SCRIPTS = re.compile(
    rf"""["'`](https?://[^\s"'`<>]{{1,500}}\.(?:{_MEDIA}))["'`?]"""
    r"""|(?:\bfetch\(|\bimport\(|\bfrom|\bimport|\.open\(["']\w+["'],)\s*["'`](https?://[^\s"'`]+)"""
)
_CONNECTED = re.compile(rb"\binitJsPsych\b|\byoked\??\.(attach|record)\b")
_ENDS_EARLY = re.compile(rb"""\.(abort|end)Experiment\b|["'`]ended-early["'`]""")


@dataclass
class Scan:
    hosts: dict[str, str] = field(default_factory=dict)
    """Those that pages and styles load from, each with a file that does."""
    possible_hosts: dict[str, str] = field(default_factory=dict)
    """Those that only scripts name, and may never call."""
    missing: dict[str, str] = field(default_factory=dict)
    """Paths as they are written, each with a file that loads it."""
    connected: bool = False
    """Whether anything in it could record a trial."""
    may_end_early: bool = False


class _Page(HTMLParser):
    def __init__(self, text: str) -> None:
        super().__init__()
        self.loaded: list[str] = []
        self.scripts: list[str] = []
        self.base, self._inside = "", ""
        with suppress(AssertionError):  # For a broken declaration, which a browser passes over.
            self.feed(text)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        given, self._inside = {name: value or "" for name, value in attrs}, tag
        if tag == "base":
            self.base = given.get("href", "")
        elif tag == "link" and _LOADED_LINKS.intersection(given.get("rel", "").lower().split()):
            self.loaded.append(given.get("href", ""))
        elif tag in _LOADING:
            self.loaded += [given.get("src", ""), given.get("poster", "")]
        self.loaded += _in_styles(given.get("style", ""))

    def handle_endtag(self, tag: str) -> None:
        self._inside = ""

    def handle_data(self, data: str) -> None:
        if self._inside == "style":
            self.loaded += _in_styles(data)
        elif self._inside == "script":
            self.scripts.append(data)


def scan(files: Mapping[str, bytes], find: Callable[[str], str | None]) -> Scan:
    """What `index.html` loads is sure to be needed. What other files name may be."""
    found = Scan(connected=any(map(_CONNECTED.search, files.values())))
    found.may_end_early = any(map(_ENDS_EARLY.search, files.values()))
    needed, seen = [INDEX], {INDEX}
    for name in needed:
        loaded, base = _loaded_by(name, files[name])
        for address in filter(None, map(str.strip, loaded)):
            if re.match(r"(?i)(https?:)?//", address):
                found.hosts.setdefault(host_of(address) or address[:80], name)
            elif not (base or re.match(r"#|\w[\w+.-]*:", address)):
                path = unquote(re.split(r"[?#]", address)[0]).replace("\\", "/")
                own = find(posixpath.normpath(posixpath.join(posixpath.dirname(name), path)))
                if own is None:
                    found.missing.setdefault(address[:200], name)
                elif own not in seen:
                    needed.append(own)
                    seen.add(own)
    for name, content in files.items():
        for host in filter(None, map(host_of, _named_in(name, content))):
            if host not in found.hosts:
                found.possible_hosts.setdefault(host, name)
    return found


def _loaded_by(name: str, content: bytes) -> tuple[list[str], str]:
    """With a page's own base, against which no path can be checked."""
    if name.lower().endswith(".css"):
        return _in_styles(_as_text(content)), ""
    if not is_page(name):
        return [], ""
    page = _Page(_as_text(content))
    return [*page.loaded, *[page.base] * ("//" in page.base)], page.base


def _named_in(name: str, content: bytes) -> Iterator[str]:
    yield from (address for address in _loaded_by(name, content)[0] if "//" in address[:8])
    if is_page(name) or name.lower().endswith((".js", ".mjs")):
        text = _as_text(content)
        for script in _Page(text).scripts if is_page(name) else [text]:
            yield from (each[1] or each[2] for each in _IN_SCRIPTS.finditer(script))


def _in_styles(text: str) -> list[str]:
    return _IN_STYLES.findall(_COMMENT.sub("", text))


def is_page(name: str) -> bool:
    return name.lower().endswith((".html", ".htm"))


def without_utf16(content: bytes) -> bytes:
    """Any other encoding has the same bytes for markup."""
    is_wide = content.startswith((b"\xff\xfe", b"\xfe\xff"))
    return content.decode("utf-16", "replace").encode() if is_wide else content


def _as_text(content: bytes) -> str:
    try:
        return without_utf16(content).decode()
    except UnicodeDecodeError:
        return content.decode("cp1252", "replace")
