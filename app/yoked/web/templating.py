"""The Jinja environment of every page."""

import re
from typing import Any

from fastapi.templating import Jinja2Templates
from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template

from yoked.accounts.credentials import new_secret
from yoked.resources import TEMPLATES_DIR

FORM_KEY = "form_key"
"""The hidden field by which `yoked.web.repeats` tells a repeat from a new submission."""

# Users' text is escaped by then, so only a template's own markup can match.
_POST_FORM = re.compile(r'<form\s(?:[^>]*\s)?method="post"[^>]*>')


class _KeyedTemplate(Template):
    """Gives every form that posts a key of its own, each time that it is drawn."""

    def render(self, *args: Any, **kwargs: Any) -> str:
        return _POST_FORM.sub(_with_key, super().render(*args, **kwargs))


def _with_key(form_tag: re.Match[str]) -> str:
    return f'{form_tag[0]}<input type="hidden" name="{FORM_KEY}" value="{new_secret()}">'


_environment = Environment(
    loader=FileSystemLoader(TEMPLATES_DIR),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_environment.template_class = _KeyedTemplate
templates = Jinja2Templates(env=_environment)
