"""Turns the bytes of a user's text file into text."""

from collections.abc import Iterator
from typing import BinaryIO

from bs4.dammit import UnicodeDammit

BLOCK_BYTES = 2**20


def decode_text(data: bytes) -> str:
    """UTF-8, UTF-16 with its byte-order mark (Excel's "Unicode Text"), or Windows-1252."""
    return _decode(data).unicode_markup or ""


def decode_blocks(stream: BinaryIO) -> Iterator[str]:
    """As `decode_text`, a block at a time, for a file that may not fit in memory."""
    encoding = None
    while block := bytearray(stream.read(BLOCK_BYTES)):
        # In none of the encodings does a character go on after a pair of ASCII bytes.
        while not block[-2:].isascii() and (pair := stream.read(2)):
            block += pair
        decoded = _decode(bytes(block), encoding)
        encoding = decoded.original_encoding
        yield decoded.unicode_markup or ""


def _decode(data: bytes, encoding_so_far: str | None = None) -> UnicodeDammit:
    return UnicodeDammit(data, user_encodings=[encoding_so_far or "utf-8", "windows-1252"])
