"""The distinct values of a column of text, however each was typed."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from difflib import get_close_matches

from yoked.tasks.formats import MISSING


def level_key(text: str) -> str:
    """The same for values that differ only in case or spaces, or as 1 and 1.0 do."""
    return "" if text.strip() in MISSING else unicodedata.normalize("NFKC", _tidy(text)).lower()


def _tidy(text: str) -> str:
    text = " ".join(unicodedata.normalize("NFC", text).split())
    number = re.fullmatch(r"(-?\d+)[.,](\d*?)0*", text)
    return f"{number[1]}.{number[2]}".rstrip(".") if number else text


def natural_order(text: str) -> tuple[str, str]:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), text), text


def listed(names: Sequence[str], most: int = 10) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(name[:200] for name in names[:most]) + more


class Levels:
    """Each is spelled as it most often is. Nothing here depends on the order of the rows."""

    def __init__(self, counted: Iterable[tuple[str | None, int]]) -> None:
        self._spellings: dict[str, Counter[str]] = defaultdict(Counter)
        for text, count in counted:
            if text and (key := level_key(text)):
                self._spellings[key][_tidy(text)] += count
        self._names = {
            key: max(sorted(spellings, reverse=True), key=spellings.__getitem__)
            for key, spellings in self._spellings.items()
        }
        self.names = tuple(self._names[key] for key in sorted(self._names, key=natural_order))

    def name(self, text: str | None) -> str | None:
        return self._names.get(level_key(text or ""))

    def merged(self) -> Iterator[str]:
        for spellings in self._spellings.values():
            if len(spellings) > 1:
                yield " and ".join(sorted(spellings))

    def likely_slips(self) -> Iterator[str]:
        """Rare values that look like far commoner ones."""
        counts = {self._names[key]: each.total() for key, each in self._spellings.items()}
        for name in self.names:
            common = [other for other, count in counts.items() if count >= 20 * counts[name]]
            yield from (f"{name} for {near}" for near in get_close_matches(name, common, 1, 0.8))
