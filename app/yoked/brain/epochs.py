"""Cuts a recording into epochs at Yoked's markers."""

import warnings
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from yoked.errors import YokedError
from yoked.extras import require_extra
from yoked.lab.markers import OWN_MARKERS, TRIAL, parse_markers, with_showings

if TYPE_CHECKING:
    import mne

_METADATA = ("trial_index", "participant", "run", "showing", "shown_twice", "answered")
_KEPT = {"answered": pl.col("answered"), "first": pl.col("showing") == 1, "all": pl.lit(True)}
_FLASH_WINDOW_S = (-0.02, 0.15)
"""Round a marker. A screen lags by some frames, and two clocks may be a little apart."""
_LEAST_FLASH_IN_NOISE = 8


def epochs_from_markers(
    raw: "mne.io.BaseRaw",
    display: str,
    *,
    tmin: float = -0.5,
    tmax: float = 1.5,
    keep: Literal["answered", "first", "all"] = "answered",
    participant: str | None = None,
    photodiode: str | None = None,
    **options: Any,
) -> "mne.Epochs":
    """Epochs whose time zero is a display, or `response`, and whose metadata have `trial_index`.

    The markers are the recording's annotations. Of a trial that was shown twice, `keep` takes the
    showing that was answered, the first, or all; `drop_log` names the others. With the name of a
    `photodiode` channel, time zero moves to the patch's flash. `options` go to `mne.Epochs`.
    """
    require_extra("brain", "mne", "pandas")
    import mne
    import pandas as pd

    if keep not in _KEPT:
        raise YokedError(f"keep must be one of: {', '.join(_KEPT)}.")
    if photodiode and display in OWN_MARKERS and display != TRIAL:
        # The flash that follows it is the next display's.
        raise YokedError(f"The patch does not flash at {display!r}. Leave out `photodiode`.")
    markers = with_showings(_of_one_person(_read_markers(raw), participant))
    if (shown := markers.filter(name=display)).is_empty():
        names = ", ".join(markers["name"].unique(maintain_order=True))
        raise YokedError(f"No marker is named {display!r}. The recording has: {names}.")
    again = (pl.len() > 1).over("trial_index")
    shown = shown.with_columns(
        shown_twice=again,
        reason=pl.when(_KEPT[keep])
        .then(None)
        .when(again)
        .then(pl.lit("SHOWN_TWICE"))
        .otherwise(pl.lit("UNANSWERED")),
    )
    columns = list(_METADATA)
    if photodiode:
        shown = _at_flashes(raw, photodiode, shown)
        columns.append("photodiode_delay_ms")

    events = np.zeros((len(shown), 3), dtype=int)
    events[:, 0], events[:, 2] = shown["sample"], 1
    metadata = pd.DataFrame(shown[columns].to_dict(as_series=False))
    reasons = shown["reason"]
    if reasons.is_not_null().all():
        listed = ", ".join(reasons.unique(maintain_order=True))
        raise YokedError(f"Every showing of {display!r} would be dropped, as: {listed}.")
    epochs = mne.Epochs(raw, events, {display: 1}, tmin, tmax, metadata=metadata, **options)
    for reason in reasons.drop_nulls().unique():
        # By `selection`, since MNE may have rejected some as it loaded them.
        epochs.drop(reasons.eq_missing(reason).to_numpy()[epochs.selection], reason=reason)
    return epochs


def _read_markers(raw: "mne.io.BaseRaw") -> pl.DataFrame:
    """In the order of time. An annotation that came from a BIDS file has its marker as an extra."""
    notes = raw.annotations
    texts = [
        f"{description} {extras.get('marker')}"
        for description, extras in zip(notes.description, notes.extras, strict=True)
    ]
    # An onset counts from sample 0, which may lie before the file's first.
    samples = np.rint(notes.onset * raw.info["sfreq"]).astype(int)
    rows = pl.DataFrame({"marker": pl.Series(texts, dtype=pl.String), "sample": samples})
    # A recorder that had the stream open twice has stored each marker twice.
    markers = parse_markers(rows).unique(["name", "trial_index", "sample"], maintain_order=True)
    if markers.is_empty():
        raise YokedError(
            "The recording's annotations hold none of Yoked's markers. Read it together with the "
            "stream that `yoked markers` offered."
        )
    return markers


def _of_one_person(markers: pl.DataFrame, participant: str | None) -> pl.DataFrame:
    people = markers["participant"].unique(maintain_order=True).to_list()
    if participant in people or (participant is None and len(people) == 1):
        return markers.filter(participant=participant or people[0])
    raise YokedError(
        f"The recording has markers of {', '.join(people)}. Give one of them as `participant`."
    )


def _at_flashes(raw: "mne.io.BaseRaw", channel: str, shown: pl.DataFrame) -> pl.DataFrame:
    """A showing with no flash is dropped, as its time is unknown."""
    if channel not in raw.ch_names:
        raise YokedError(f"The recording has no channel {channel!r}.")
    rate = raw.info["sfreq"]
    starts = _flash_starts(raw.get_data(picks=[channel])[0]) + raw.first_samp
    marked = shown["sample"].to_numpy()
    earliest, latest = (round(seconds * rate) for seconds in _FLASH_WINDOW_S)
    delays = np.append(starts, np.inf)[np.searchsorted(starts, marked + earliest)] - marked
    found = delays <= latest
    if not found.any():
        raise YokedError(f"The channel {channel!r} shows no flash just after these markers.")
    if not found.all():
        words = f"{np.sum(~found)} of {len(found)} markers have no flash, and are dropped."
        warnings.warn(words, stacklevel=3)
    return shown.with_columns(
        sample=marked + np.where(found, delays, 0).astype(int),
        photodiode_delay_ms=np.where(found, 1000 * delays / rate, np.nan),
        reason=pl.col("reason").fill_null(pl.when(pl.Series(~found)).then(pl.lit("NO_FLASH"))),
    )


def _flash_starts(light: NDArray[np.float64]) -> NDArray[np.intp]:
    """Where the signal passes half the height of a usual flash, whichever way a flash points."""
    away = np.abs(light - np.median(light))
    peaks = away[away > _LEAST_FLASH_IN_NOISE * np.median(away)]
    if not len(peaks):
        return np.array([], dtype=np.intp)
    lit = away > np.quantile(peaks, 0.9) / 2
    return np.flatnonzero(lit[1:] & ~lit[:-1]) + 1
