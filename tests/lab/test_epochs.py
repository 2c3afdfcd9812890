"""From markers to epochs, in made-up recordings whose first channel is their own clock."""

from datetime import UTC, datetime

import mne
import numpy as np
import pytest

from yoked.brain.epochs import epochs_from_markers
from yoked.errors import YokedError

RATE = 500
SESSION = [
    (1, "features/trial=0/run=1"),
    (1.5, "response/trial=0/run=1"),
    (1.6, "feedback/trial=0/run=1"),
    (2, "feedback/trial=0/run=1"),  # After a pause.
    (3, "features/trial=1/run=1"),
    (4, "features/trial=1/run=1"),  # Likewise.
    (4.5, "missed/trial=1/run=1"),
    (5, "features/trial=2/run=1"),
    (7, "features/trial=2/run=2"),  # After a reload.
    (7.5, "response/trial=2/run=2"),
    (9, "features/trial=3/run=2"),  # The person left.
]
MARKERS = [(onset, f"{text}/p-bcd") for onset, text in SESSION]


def recording(markers=MARKERS, *, flashes=(), sign=1, first_samp=0, date=None):
    times = np.arange(11 * RATE) / RATE
    light = np.random.default_rng(0).normal(3, 0.02, len(times))
    for flash in flashes:
        light[round(flash * RATE) :][:8] += sign
    info = mne.create_info(["clock", "light"], RATE, "misc")
    raw = mne.io.RawArray([times, light], info, first_samp=first_samp).set_meas_date(date)
    onsets, texts = zip(*markers, strict=True)
    return raw.set_annotations(mne.Annotations(onsets, 0, texts))


def cut(raw, display="features", **options):
    return epochs_from_markers(raw, display, tmin=0, tmax=0.1, baseline=None, **options)


def zeros(epochs):
    """Each epoch's trial, and the time in the recording at which it starts."""
    times = epochs.get_data()[:, 0, 0].round(3)
    return list(zip(epochs.metadata["trial_index"], times, strict=True))


@pytest.mark.parametrize(
    ("display", "keep", "expected"),
    [
        ("features", "answered", [(0, 1), (1, 4), (2, 7)]),
        ("features", "first", [(0, 1), (1, 3), (2, 5), (3, 9)]),
        ("features", "all", [(0, 1), (1, 3), (1, 4), (2, 5), (2, 7), (3, 9)]),
        ("feedback", "answered", [(0, 1.6)]),
        ("response", "answered", [(0, 1.5), (2, 7.5)]),
    ],
)
def test_each_trial_gets_the_showing_that_is_asked_for(display, keep, expected):
    assert zeros(cut(recording(), display, keep=keep)) == expected


def test_what_is_left_out_is_named_and_the_rest_survives_a_file(tmp_path):
    raw = recording([*MARKERS, (3.9, "BAD_blink")])
    raw.annotations.duration[raw.annotations.description == "BAD_blink"] = 0.5
    cut(raw, preload=True).save(tmp_path / "p-bcd-epo.fif")
    epochs = mne.read_epochs(tmp_path / "p-bcd-epo.fif")
    reasons = ["".join(each) for each in epochs.drop_log]
    assert reasons == ["", "SHOWN_TWICE", "BAD_blink", "SHOWN_TWICE", "", "UNANSWERED"]
    assert zeros(epochs) == [(0, 1), (2, 7)]
    assert epochs.metadata["shown_twice"].tolist() == [False, True]


@pytest.mark.parametrize("date", [None, datetime(2020, 1, 1, tzinfo=UTC)])
def test_a_recording_may_start_late_be_cropped_and_have_its_own_prefix(date):
    markers = [(onset, f"Comment/{text}") for onset, text in MARKERS * 2]
    raw = recording(markers, first_samp=12_345, date=date).crop(2.5)
    assert zeros(cut(raw)) == [(1, 4), (2, 7)]


@pytest.mark.parametrize("sign", [1, -1])
def test_a_photodiode_moves_time_zero_to_the_flash(sign):
    raw = recording(flashes=[1.034, 1.63, 3.03, 5.03, 7.05, 9.03], sign=sign, first_samp=77)
    with pytest.warns(UserWarning, match="1 of 6 markers have no flash"):
        epochs = cut(raw, photodiode="light")
    assert zeros(epochs) == [(0, 1.034), (2, 7.05)]
    assert epochs.metadata["photodiode_delay_ms"].tolist() == [34, 50]
    assert epochs.drop_log[2] == ("NO_FLASH",)


def test_two_peoples_markers_are_never_mixed():
    raw = recording([(0.2, "features/trial=0/run=1/p-xz"), *MARKERS])
    with pytest.raises(YokedError, match="markers of p-xz, p-bcd"):
        cut(raw)
    assert zeros(cut(raw, participant="p-bcd"))[0] == (0, 1)


@pytest.mark.parametrize(
    ("markers", "options", "words"),
    [
        ([(1, "Stimulus/S 1")], {}, "none of Yoked's markers"),
        (MARKERS, {"display": "stimulus"}, "The recording has: features, response"),
        (MARKERS[:1], {}, "would be dropped, as: UNANSWERED"),
        (MARKERS, {"photodiode": "light"}, "shows no flash"),
        (MARKERS, {"display": "response", "photodiode": "light"}, "does not flash at"),
        (MARKERS, {"photodiode": "MISC001"}, "no channel"),
    ],
)
def test_a_recording_that_cannot_be_cut_says_why(markers, options, words):
    with pytest.raises(YokedError, match=words):
        cut(recording(markers), **options)
