"""How wide words are in a chart, and where to break them."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from unicodedata import east_asian_width

# In ems, close to Arial's.
_GLYPHS = {
    glyph: width
    for glyphs, width in {
        "ijl'|": 0.23,
        " ft.,:;!/I[]": 0.28,
        "r()-“”": 0.34,
        "cksvxyzJ": 0.5,
        "w": 0.73,
        "mM%": 0.87,
        "W@…": 1.0,
    }.items()
    for glyph in glyphs
}


@lru_cache(maxsize=4096)
def text_width(text: str, size: float) -> float:
    return size * sum(_GLYPHS.get(glyph) or _usual_width(glyph) for glyph in text)


def widest(lines: Iterable[str], size: float) -> float:
    return max((text_width(line, size) for line in lines), default=0)


def wrapped(text: str | Iterable[str], room: float, size: float) -> list[str]:
    """Its own lines, broken between words, and within a word only if that alone is too wide."""
    lines = []
    for given in [text] if isinstance(text, str) else text:
        line = ""
        for word in _words(given, room, size):
            if text_width(longer := f"{line} {word}".lstrip(), size) <= room:
                line = longer
                continue
            lines += [line] if line else []
            while len(word) > 1 and text_width(word, size) > room:
                cut = _cut(word, room, size)
                lines.append(word[:cut])
                word = word[cut:]
            line = word
        lines.append(line)
    return lines


def _words(text: str, room: float, size: float) -> Iterator[str]:
    """What is in brackets stays together, if a line can hold it."""
    for phrase in re.findall(r"[^ ]*\([^()]*\)[^ ]*|[^ ]+", text):
        yield from [phrase] if text_width(phrase, size) <= room else phrase.split(" ")


def _cut(word: str, room: float, size: float) -> int:
    fitting = next(at for at in range(1, len(word) + 1) if text_width(word[:at], size) > room) - 1
    return max(word.rfind(joint, 0, fitting) for joint in "_-/") + 1 or max(fitting, 1)


def _usual_width(glyph: str) -> float:
    if east_asian_width(glyph) in "WF":
        return 1
    return 0.7 if glyph.isupper() else 0.56
