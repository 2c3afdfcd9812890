"""Keeps a form that was sent while signed out, so that it can be sent again after signing in.

The browser carries it through the sign-in page, so the server stores nothing for a stranger.
"""

from urllib.parse import urlsplit

from fastapi import Request, Response
from pydantic import BaseModel, Field, ValidationError

from yoked.web.access import SignedOutError
from yoked.web.dashboard.pages import render
from yoked.web.repeats import MOST_FORM_PARTS


class HeldForm(BaseModel):
    action: str = Field(pattern=r"^/admin/[ -~]*$")
    fields: list[tuple[str, str]]

    @classmethod
    def sent_as(cls, text: str) -> "HeldForm | None":
        try:
            return cls.model_validate_json(text)
        except ValidationError:
            return None


async def ask_to_sign_in(request: Request, error: Exception) -> Response:
    assert isinstance(error, SignedOutError)
    held = ""
    # No page can send a file again, and none may hold a password.
    kind = request.headers.get("content-type", "")
    if kind.startswith("application/x-www-form-urlencoded") and not error.may_hold_password:
        form = await request.form(max_fields=MOST_FORM_PARTS)
        held = HeldForm.model_construct(
            action=_local_part(str(request.url)),
            fields=[(name, str(value)) for name, value in form.multi_items()],
        ).model_dump_json()
    came_from = _local_part(request.headers.get("referer", ""))
    context = {"next": came_from, "name": "", "held": held, "stopped": True}
    return render(request, "dashboard/sign_in.html", status=401, **context)


def _local_part(url: str) -> str:
    return urlsplit(url)._replace(scheme="", netloc="").geturl()
