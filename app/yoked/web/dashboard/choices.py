"""Whom a researcher has left out of a list of people, or put into it, on its confirmation page."""

from dataclasses import dataclass
from typing import Annotated
from urllib.parse import urlencode

from fastapi import Depends, Form, Query

from yoked.recruitment.quotes import Choices

_Keys = Annotated[list[str], Form(default_factory=list)]
_KeysInLink = Annotated[list[str], Query(default_factory=list)]


def _choices(left_out: list[str], put_in: list[str]) -> dict[str, bool]:
    # One tick can stand for several people, parted by spaces.
    groups = ((put_in, True), (left_out, False))
    return {key: included for ticks, included in groups for tick in ticks for key in tick.split()}


def _in_link(left_out: _KeysInLink, put_in: _KeysInLink) -> Choices:
    return _choices(left_out, put_in)


@dataclass(frozen=True)
class Confirmed:
    choices: Choices
    """Those that the page showed."""
    digest: str
    revision: str | None
    """If any box was ticked, the query of a page with the new list. Nothing is confirmed then."""


def _in_form(
    left_out: _Keys,
    put_in: _Keys,
    now_out: _Keys,
    now_in: _Keys,
    digest: Annotated[str, Form()] = "",
    update: Annotated[bool, Form()] = False,
) -> Confirmed:
    shown = _choices(left_out, put_in)
    wanted = shown | _choices(now_out, now_in)
    query = urlencode([("put_in" if included else "left_out", k) for k, included in wanted.items()])
    return Confirmed(shown, digest, query if update or now_out or now_in else None)


ChoicesInLink = Annotated[Choices, Depends(_in_link)]
Confirmation = Annotated[Confirmed, Depends(_in_form)]
