"""The first sample of Holton et al., which is not part of the repository."""

import os
from functools import cache
from pathlib import Path

import polars as pl
import pytest

from yoked.datasets.reading import read_dataset


def holton_folder():
    """The folder that holds raw/ and expected.csv. Without it, the calling test is skipped."""
    if not (folder := os.environ.get("YOKED_HOLTON_DATA")):
        pytest.skip("YOKED_HOLTON_DATA does not name the folder with Holton et al.'s data.")
    return Path(folder)


@cache
def holton_dataset():
    return read_dataset([holton_folder() / "raw"])


def holton_sessions():
    """All 202 as SessionData, before exclusions. Their task is `holton_dataset().task`."""
    return [session.data for session in holton_dataset().sessions]


def holton_expected():
    """Each participant's row of expected.csv, by identifier."""
    rows = pl.read_csv(holton_folder() / "expected.csv").iter_rows(named=True)
    return {row["participant"]: row for row in rows}
