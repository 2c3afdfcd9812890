"""Turns the bytes of a user's text file into text."""

from bs4.dammit import UnicodeDammit


def decode_text(data: bytes) -> str:
    """UTF-8, UTF-16 with its byte-order mark (Excel's "Unicode Text"), or Windows-1252."""
    return UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
