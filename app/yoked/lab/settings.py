"""The part of a study that says how an experimenter runs it."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from yoked.lab import DEFAULT_MARKER_PORT
from yoked.tasks.columns import Schema

BoxButton = Literal["left", "right", "up", "down", "confirm"]

_STANDS_FOR = {
    "left": "ArrowLeft",
    "right": "ArrowRight",
    "up": "ArrowUp",
    "down": "ArrowDown",
    "confirm": "Enter",
}
_KEY = re.compile(r"\S|space|enter|arrow(left|right|up|down)|page(up|down)|f[1-9]|f1[0-2]")


def _key_name(given: Any) -> str:
    name = str(given).strip()
    if not _KEY.fullmatch(name.lower()):
        raise ValueError(
            "Give the one character that it types, such as 1 or B, or else Space, Enter, "
            "PageUp, PageDown, F1 to F12, or an arrow such as ArrowLeft."
        )
    return name


Key = Annotated[str, BeforeValidator(_key_name)]


class LabSettings(Schema):
    only: bool = Field(
        default=False,
        description="The study's link admits nobody, so an experimenter starts every session.",
    )
    experimenter_ends_breaks: bool = Field(
        default=True, description="Breaks have no button, and wait for the experimenter's key."
    )
    experimenter_key: Key = Field(default="C", description="The key that ends a break.")
    keys: dict[BoxButton, Key] = Field(
        default_factory=dict,
        description="What each button of a button box types. They stand in for the arrow keys "
        "and Enter.",
    )
    photodiode: Literal["none", "top_left", "top_right", "bottom_left", "bottom_right"] = Field(
        default="none",
        description="The corner of a black patch that is white for each display's first frame.",
    )
    photodiode_px: int = Field(default=60, ge=10, le=300, description="The side of that patch.")
    markers: bool = Field(
        default=False,
        description="Send markers to Lab Streaming Layer through `yoked markers`, and hold the "
        "trials while nothing records them.",
    )
    marker_port: int = Field(
        default=DEFAULT_MARKER_PORT, ge=1024, le=65_535, description="Where that command listens."
    )

    @model_validator(mode="after")
    def _keys_differ(self) -> Self:
        users: dict[str, str] = {}
        for user, key in [("the experimenter", self.experimenter_key), *self.keys.items()]:
            if (other := users.setdefault(key.lower(), user)) != user:
                raise ValueError(f"The key {key} is given to both {other} and {user}.")
        for button in self.keys:
            if self.experimenter_key.lower() == _STANDS_FOR[button].lower():
                raise ValueError(
                    f"The box's {button} stands in for {_STANDS_FOR[button]}, so it would end "
                    "breaks. Give the experimenter another key."
                )
        return self
