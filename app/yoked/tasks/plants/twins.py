"""The plant task's lessons, and the twins that each participant gets."""

import zlib

import numpy as np
import polars as pl

from yoked.lessons import Lessons
from yoked.tasks.plants.settings import PlantSettings
from yoked.tasks.twins import Twin

PROTOCOLS = {
    "as_seen": "It learns from the feedback that the participant saw.",
    "published": "It learns from the true locations, as the paper's networks did.",
}
NETWORK = {"architecture": "linear", "width": 50, "output_init_scale": 0.001}

LIVE = Twin(
    name="live",
    model="linear",
    settings=NETWORK | {"passes": 1, "learning_rate": 0.1, "init_scale": 0.07},
    stream=zlib.crc32(b"live"),
    description="A small neural network that learns from the same feedback as its person, one "
    "trial at a time. It is Yoked's own, and is not in the paper.",
)
TWINS = (
    LIVE,
    *(
        Twin(
            name=name,
            model="linear",
            settings=NETWORK | {"passes": 100, "learning_rate": 0.01, "init_scale": scale},
            protocol=protocol,
            pace="phase",
            stream=zlib.crc32(name.encode()),
            origin="Holton et al.",
            from_paper=True,
            description=f"A neural network that starts from {start}. {teaching}",
        )
        for protocol, teaching in PROTOCOLS.items()
        for name, scale, start in (
            ("rich", 0.001, "small weights, so it tends to learn one rule that plants share"),
            ("lazy", 2.0, "large weights, so it tends to learn each plant by itself"),
        )
    ),
)

_ALL, _PAPERS = ("live", "rich", "lazy"), ("rich", "lazy")
MOVED_SETTINGS = {
    f"twins.{old}": [f"{name}.{new}" for name in names]
    for old, new, names in (
        ("architecture", "architecture", _ALL),
        ("hidden_units", "width", _ALL),
        ("output_init_scale", "output_init_scale", _ALL),
        ("passes", "passes", _PAPERS),
        ("learning_rate", "learning_rate", _PAPERS),
        ("live_learning_rate", "learning_rate", ["live"]),
        *((f"{name}_init_scale", "init_scale", [name]) for name in _ALL),
    )
}


def lessons(settings: PlantSettings, trials: pl.DataFrame, protocol: str) -> Lessons:
    """Summer and winter are two questions about a picture. A winter's anchor is its summer."""
    index, plant, location, feedback, response = (
        trials.get_column(name).to_numpy()
        for name in ("trial_index", "plant", "location_rad", "feedback_rad", "response_rad")
    )
    winter = index & 1
    if protocol == "published":
        teaching = [each.name for each in settings.design.phases if each.feedback == "both"]
        phase, plant_set = (trials.get_column(name).to_numpy() for name in ("phase", "plant_set"))
        never_withheld = np.isin(phase, teaching) & (plant_set != "a")
        feedback = np.where(np.isnan(feedback) & ~never_withheld, np.nan, location)
    return Lessons.of(
        "angle",
        asked=~np.isnan(location),
        inputs=plant,
        stimuli=settings.pictures,
        question=winter,
        questions=2,
        feedback=feedback,
        response=response,
        correct=location,
        anchors=np.where(winter, np.concatenate([[np.nan], feedback])[:-1], np.nan),
    )
