"""The words that participants see: the defaults, and a study's replacements."""

import re
import tomllib
from collections.abc import Iterator, Sequence
from functools import cache
from html import escape
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote, unquote

from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.token import Token

from yoked.studies.file_store import address_of
from yoked.studies.spec import StudySpec
from yoked.tasks.file_names import usual_form
from yoked.tasks.protocol import AnyTask
from yoked.tasks.registry import task_class

_RUNNER_TEXTS = Path(__file__).with_name("texts.toml")
# This preset escapes HTML.
# A line break stays one, as whoever types an address or a list of contacts expects.
_MARKDOWN = MarkdownIt("js-default", {"breaks": True})
# Markdown wants <> around a name with a space, which few people know.
_BARE_NAME = re.compile(r'(!\[[^\[\]\n]*\]\()((?:[^()<>"\n]|\([^()<>"\n]*\))+\.\w{3,4})\)')


class PagePicture(NamedTuple):
    name: str
    """A file's, unless it is an address on another server."""
    words: str
    """Those that the page gives for a screen reader."""

    @property
    def is_elsewhere(self) -> bool:
        return bool(re.match(r"//|\w\w+:", self.name))


@cache
def default_texts(task: type[AnyTask]) -> dict[str, str]:
    files = (_RUNNER_TEXTS, task.texts_file)
    return {
        key: words
        for file in files
        for key, words in tomllib.loads(file.read_text(encoding="utf-8")).items()
    }


def participant_texts(spec: StudySpec) -> dict[str, str]:
    """Pages as safe HTML, everything else as plain text."""
    pages = {"consent_page": spec.consent, "debrief_page": spec.debrief}
    texts = default_texts(task_class(spec.task)) | spec.texts | pages
    return {
        key: _MARKDOWN.render(_bracketed(words), {"spec": spec}) if key.endswith("_page") else words
        for key, words in texts.items()
    }


def page_pictures(spec: StudySpec) -> Iterator[tuple[str, PagePicture]]:
    """Each picture in the study's own pages, after the page's path."""
    own = {f"texts.{key}": words for key, words in spec.texts.items() if key.endswith("_page")}
    for path, words in ({"consent": spec.consent, "debrief": spec.debrief} | own).items():
        for block in _MARKDOWN.parse(_bracketed(words)) if "![" in words else ():
            images = (token for token in block.children or () if token.type == "image")
            yield from ((path, _picture(image)) for image in images)


def markdown_for(name: str) -> str:
    # What would be read as an escape or an entity.
    written = re.sub(r"%(?=[0-9A-Fa-f]{2})|&(?=#?\w+;)", lambda sign: quote(sign[0]), name)
    return f"![](<{written}>)" if re.search(r"[\s()]", name) else f"![]({written})"


def _bracketed(page: str) -> str:
    return _BARE_NAME.sub(r"\1<\2>)", page)


def _picture(image: Token) -> PagePicture:
    words = "".join(
        part.content or " " * part.type.endswith("break") for part in image.children or ()
    )
    written = PagePicture(unquote(str(image.attrs["src"])), words.strip())
    return written if written.is_elsewhere else written._replace(name=usual_form(written.name))


def _render_image(
    _renderer: RendererHTML, tokens: Sequence[Token], at: int, _options: Any, env: Any
) -> str:
    spec, picture = env["spec"], _picture(tokens[at])
    if entry := spec.files.get(picture.name):
        address, words = address_of(spec.slug, entry.sha256), picture.words or entry.description
        return f'<img src="{address}" alt="{escape(words)}">'
    # No page may load from another host, which would learn who takes part.
    return f'!<a href="{escape(str(tokens[at].attrs["src"]))}">{escape(picture.words)}</a>'


_MARKDOWN.add_render_rule("image", _render_image)
