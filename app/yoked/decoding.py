"""Turns the bytes of a user's text file into text."""

from collections.abc import Iterator
from typing import BinaryIO

from bs4.dammit import UnicodeDammit

BLOCK_BYTES = 2**20


def decode_text(data: bytes) -> str:
    """UTF-8, UTF-16 with its byte-order mark (Excel's "Unicode Text"), or Windows-1252."""
    return _decode(data).unicode_markup or ""


def decode_blocks(stream: BinaryIO) -> Iterator[str]:
    """As `decode_text`, a block at a time, for a file that may not fit in memory.

    Raises UnicodeError rather than spell one name in two ways.
    """
    encoding, ascii_so_far = None, True
    while block := bytearray(stream.read(BLOCK_BYTES)):
        # In none of the encodings does a character go on after a pair of ASCII bytes.
        while not block[-2:].isascii() and (pair := stream.read(2)):
            block += pair
        decoded = _decode(bytes(block), encoding)
        if not ascii_so_far and decoded.original_encoding != encoding:
            raise UnicodeError(f"The text begins in {encoding}, and does not go on in it.")
        encoding, ascii_so_far = decoded.original_encoding, ascii_so_far and block.isascii()
        yield decoded.unicode_markup or ""


def _decode(data: bytes, encoding_so_far: str | None = None) -> UnicodeDammit:
    return UnicodeDammit(data, user_encodings=[encoding_so_far or "utf-8", "windows-1252"])
