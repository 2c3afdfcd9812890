"""Sorts rows of any number and order into small groups that each hold whole participants."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain

import polars as pl

from yoked.datasets.overlap import map_ahead
from yoked.datasets.shelf import Shelf, Shelved, row_bytes, table_bytes
from yoked.errors import TooLargeError

MAX_SESSIONS = 100_000
MAX_SESSION_BYTES = 64 * 2**20
GROUP_BYTES = 24 * 2**20

_WHO = pl.col("participant").str.strip_chars().fill_null("")
_GROUP = "row group"


class Grouping:
    """Rows are added under the name of their table, and come back by that name."""

    def __init__(self) -> None:
        self._shelf = Shelf()
        self._shelved: list[tuple[str, Shelved]] = []
        self._waiting: dict[str, list[pl.DataFrame]] = defaultdict(list)
        self._waiting_bytes = 0
        self._bytes_by_participant = Counter[str]()

    def add(self, name: str, parts: Iterable[pl.DataFrame]) -> int:
        """How many rows there were."""
        rows = 0
        for part in parts:
            rows += part.height
            self._waiting[name].append(part)
            self._waiting_bytes += table_bytes(part)
            if self._waiting_bytes > GROUP_BYTES:
                self._shelve()
        return rows

    def groups(self) -> Iterator[dict[str, pl.DataFrame]]:
        """In the order in which participants first appeared. There is always at least one."""
        for pieces in self._sort():
            yield {name: _stacked(piece.load() for piece in pieces[name]) for name in pieces}

    def _shelve(self) -> None:
        for name, parts in self._waiting.items():
            rows = _stacked(parts)
            sizes = rows.select(_WHO, size=row_bytes(rows)).group_by(
                "participant", maintain_order=True
            )
            self._count(dict(sizes.sum().iter_rows()))
            self._shelved.append((name, self._shelf.put(rows)))
        self._waiting.clear()
        self._waiting_bytes = 0

    def _count(self, sizes: dict[str, int]) -> None:
        totals = self._bytes_by_participant
        totals.update(sizes)
        if len(totals) > MAX_SESSIONS:
            raise TooLargeError(
                f"The files hold more than {MAX_SESSIONS:,} participants. Give them in parts."
            )
        for participant in sizes:
            if totals[participant] > MAX_SESSION_BYTES:
                raise TooLargeError(
                    f"The rows with participant {participant[:200]!r} take more than "
                    f"{MAX_SESSION_BYTES // 2**20} MB, which is too much for one session. "
                    "Check that each person has their own identifier."
                )

    def _sort(self) -> list[dict[str, list[Shelved]]]:
        self._shelve()
        totals = self._bytes_by_participant
        participants = pl.Series(list(totals), dtype=pl.String)
        bytes_so_far = pl.Series(list(totals.values()), dtype=pl.Int64).cum_sum()
        group = _WHO.replace_strict(participants, bytes_so_far // GROUP_BYTES).alias(_GROUP)
        shelf = Shelf()
        pieces: dict[int, dict[str, list[Shelved]]] = defaultdict(lambda: defaultdict(list))

        def split(named: tuple[str, Shelved]) -> list[tuple[int, str, Shelved]]:
            rows = named[1].load().with_columns(group)
            parts = rows.partition_by(_GROUP, as_dict=True, include_key=False)
            return [(number, named[0], shelf.put(part)) for (number,), part in parts.items()]

        filled = (named for named in self._shelved if named[1].height)
        for number, name, part in chain.from_iterable(map_ahead(split, filled, threads=2)):
            pieces[number][name].append(part)
        self._shelf, self._shelved = Shelf(), []
        return [pieces[number] for number in sorted(pieces)] or [{}]


def _stacked(parts: Iterable[pl.DataFrame]) -> pl.DataFrame:
    return pl.concat(parts, how="diagonal", rechunk=True)
