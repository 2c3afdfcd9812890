"""The measures that a design has columns for, and why any of them has no meaning under it."""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any, Literal, NamedTuple

from pydantic import create_model

from yoked.tasks.columns import Schema, optional
from yoked.tasks.limits import NOT_NEGATIVE, SHARE, SIGNED_SHARE, UNLIMITED, Limits
from yoked.tasks.plants.design import Design, PlantPhase, PlantSet
from yoked.tasks.plants.settings import PlantSettings

_NO_RETEST = "No phase retests A, with feedback in summer only, after B has been taught."


class _Column(NamedTuple):
    name: str
    kind: Any
    about: str
    whose: Literal["people", "twins", "both"] = "both"
    limits: Limits = UNLIMITED


def of_set(measure: str, plant_set: str) -> str:
    """B's go by the paper's names."""
    return measure if plant_set == "b" else f"{measure}_{plant_set}"


def winter_accuracies(phase: PlantPhase) -> dict[str, tuple[PlantSet, ...]]:
    """The phase's columns, each with the sets that it covers."""
    name = f"{phase.name}_winter_accuracy"
    apart = phase.sets if len(phase.sets) > 1 else ()
    return {name: phase.sets} | {f"{name}_{each}": (each,) for each in apart}


def measures_model(settings: PlantSettings, whose: Literal["people", "twins"]) -> type[Schema]:
    return _model(settings.design, tuple(absent_measures(settings).items()), whose)


@lru_cache(maxsize=128)
def _model(design: Design, absent: tuple[tuple[str, str], ...], whose: str) -> type[Schema]:
    reasons = {name: f" This design does not have it. {why}" for name, why in absent}
    fields: Any = {
        each.name: (
            each.kind | None,
            optional(each.about + reasons.get(each.name, ""), limits=each.limits),
        )
        for each in _columns(design)
        if each.whose in (whose, "both")
    }
    model: type[Schema] = create_model("PlantMeasures", __base__=Schema, **fields)
    return model


def _columns(design: Design) -> Iterator[_Column]:
    """Each is empty until the phases that it rests on have ended."""
    later = [(name, name.upper()) for name in design.first_met if name != "a"]
    for name, letter in later:
        yield _Column(
            of_set("transfer", name),
            float,
            f"Winter accuracy in the first block of {letter}, minus that in the last block with "
            "feedback before it.",
            limits=SIGNED_SHARE,
        )
        yield _Column(
            of_set("interference", name),
            float,
            f"Weight on rule {letter} in a von Mises mixture of the rules applied in the retest "
            "of A. Empty where it is the same as rule A.",
            limits=SHARE,
        )
    yield _Column(
        "interference_kappa",
        float,
        "Concentration that the mixture's parts share.",
        limits=NOT_NEGATIVE,
    )
    yield _Column(
        "interference_flat",
        bool,
        "The concentration is under 0.1: the retest looks like guessing, and interference "
        "says little.",
    )
    for name, letter in later:
        about = f"After {letter}'s first block, the rules applied were nearer {letter} than A."
        yield _Column(f"learned_{name}", bool, about)
    yield _Column(
        "profile",
        Literal["lumper", "splitter"],
        "In Near, having learned B: a lumper kept to rule B in the retest, and a splitter went "
        "back to rule A.",
    )
    yield _Column(
        "generalisation", float, "Winter accuracy for A's held-out plant, late in A.", limits=SHARE
    )
    yield _Column(
        "summer_accuracy", float, "Mean summer accuracy while A is first learnt.", limits=SHARE
    )
    yield _Column(
        "onset_recall", float, "Share of onset questions answered rightly.", "people", SHARE
    )
    about = "Principal components that hold 99% of the variance in hidden activity after A."
    yield _Column("dimensions_after_a", int, about, "twins", NOT_NEGATIVE)
    for name, letter in later:
        yield _Column(
            f"dimensions_after_{name}", int, f"The same, after {letter}.", "twins", NOT_NEGATIVE
        )
    about = (
        "After B, the smallest angle between the planes of A's and B's plants in the hidden layer."
    )
    yield _Column("principal_angle_deg", float, about, "twins", (0, 90))
    for phase in design.phases:
        for column, sets in winter_accuracies(phase).items():
            # Always named, since adaptive blocks can bring in plants that do not count here.
            whose = " and ".join(f"{each.upper()}'s" for each in sets)
            about = f"Mean winter accuracy for {whose} plants in the phase {phase.name}."
            yield _Column(column, float, about, limits=SHARE)


def absent_measures(settings: PlantSettings) -> Mapping[str, str]:
    design, absent = settings.design, dict[str, str]()
    for name, met in design.first_met.items():
        letter, taught = name.upper(), design.first_taught.get(name)
        if name == "a":
            continue
        if name not in design.transfers:
            absent[of_set("transfer", name)] = (
                f"{letter} first appears without feedback."
                if met
                else f"{letter} is there from the start, so nothing is carried over to it."
            )
        same = not any(settings.rule_shift_deg(each, name) for each in settings.shifts_deg)
        unlearnable = (
            f"Rule {letter} is the same as rule A." * same
            or f"Rule {letter} is never taught." * (taught is None)
        )
        too_short = taught is not None and design.stretches[taught].phase.blocks < 2
        absent[f"learned_{name}"] = (
            unlearnable or f"{letter} is taught for one block only." * too_short
        )
        absent[of_set("interference", name)] = (
            unlearnable
            or _NO_RETEST * (design.retest is None)
            or f"{letter} is taught only after the retest." * (name not in design.rivals)
        )
        absent[f"dimensions_after_{name}"] = f"Rule {letter} is never taught." * (taught is None)
    if all(absent.get(of_set("interference", name)) for name in design.rivals):
        absent |= dict.fromkeys(("interference_kappa", "interference_flat"), absent["interference"])
    near = "near" in settings.shifts_deg and settings.rule_shift_deg("near")
    absent |= {
        "profile": "It needs a condition called near, in which rule B differs from rule A."
        * (not near)
        or absent["learned_b"]
        or absent["interference"]
        or "More than two rules are taught before the retest." * (len(design.rivals) > 1),
        "generalisation": "No plant is held out." * (not settings.held_out_plants)
        or "The first phase has only one block." * (design.stretches[0].phase.blocks < 2),
        "onset_recall": "The onset test needs two sets, of which B begins after A."
        * (not design.has_onsets)
        or "There is no onset test." * (not settings.onset_repeats),
        "dimensions_after_a": "A is never learnt by itself." * (len(design.stretches[0].sets) > 1),
        "principal_angle_deg": absent["dimensions_after_b"],
    }
    return {name: why for name, why in absent.items() if why}
