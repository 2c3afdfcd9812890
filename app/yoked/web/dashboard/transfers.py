"""What requests that move whole files share."""

import asyncio
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from fastapi import Depends, Request


def _scratch_folder() -> Iterator[Path]:
    with TemporaryDirectory(prefix="yoked-transfer-") as folder:
        yield Path(folder)


Scratch = Annotated[Path, Depends(_scratch_folder)]
"""Removed once the response has been sent, or has failed."""


def transfer_turn(request: Request) -> asyncio.Lock:
    """One transfer at a time, so that a child is always left for results and figures."""
    if not hasattr(request.app.state, "transfer_turn"):
        request.app.state.transfer_turn = asyncio.Lock()
    turn: asyncio.Lock = request.app.state.transfer_turn
    return turn
