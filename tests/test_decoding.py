import codecs
from io import BytesIO

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from yoked import decoding
from yoked.decoding import decode_blocks, decode_text

SAVED_AS = {
    "UTF-8": lambda text: text.encode(),
    "UTF-8 with a mark": lambda text: text.encode("utf-8-sig"),
    "Unicode Text": lambda text: codecs.BOM_UTF16_LE + text.encode("utf-16-le"),
    "big-endian UTF-16": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
    "Windows-1252": lambda text: text.encode("cp1252"),
}


@pytest.mark.parametrize("saved_as", SAVED_AS)
@pytest.mark.parametrize("text", ["a", "£", "é", "reward = '£6'", "a\tb\r\nZoé\t“5 €”…\r\n"])
def test_text_comes_back_however_it_was_saved(saved_as, text):
    assert decode_text(SAVED_AS[saved_as](text)) == text


def test_an_empty_file_is_empty_text():
    assert decode_text(b"") == decode_text(codecs.BOM_UTF8) == ""


@settings(derandomize=True, deadline=None)
@given(st.text().filter(lambda text: not text.startswith("\ufeff")))
def test_valid_utf8_is_read_as_utf8_whatever_it_claims(text):
    for whole in (text, '<?xml version="1.0" encoding="koi8-r"?>é' + text):
        assert decode_text(whole.encode()) == whole


@pytest.mark.parametrize("saved_as", SAVED_AS)
def test_no_block_ends_inside_a_character(monkeypatch, saved_as):
    text = "plain at first\n" + ("Zoé £6 “a”\n" if "1252" in saved_as else "é🌱a漢\n") * 9
    for size in range(4, 40, 2):
        monkeypatch.setattr(decoding, "BLOCK_BYTES", size)
        assert "".join(decode_blocks(BytesIO(SAVED_AS[saved_as](text)))) == text
