"""The whole analysis of recordings. It needs no database, and sends nothing anywhere."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryFile

import mne
import numpy as np
from numpy.typing import NDArray

from yoked.analysis.methods import twins_in_words
from yoked.brain import PERMUTATIONS, RADIUS_MM, wording
from yoked.brain.contrasts import FEWEST_PEOPLE, MapKey, Maps
from yoked.brain.people import Averaged, average, roster_of, twins_by_model
from yoked.brain.recordings import require_same_times
from yoked.brain.results import BrainAnalysis
from yoked.brain.searchlight import Map, searchlight
from yoked.brain.sensors import Sensors
from yoked.datasets.dataset import Dataset
from yoked.errors import YokedError
from yoked.tasks.factors import cells_of

Ceilings = dict[tuple[str, str, str], NDArray[np.float32]]

_SIMULATED_NOTICE = "These sessions or recordings are simulated. Nothing here is about people."
_READ, _SEARCHED = 0.3, 0.8
"""Roughly how much of the work is done after each stage."""


def analyse_recordings(
    dataset: Dataset,
    epochs: str | Path,
    *,
    permutations: int = PERMUTATIONS,
    twins: Sequence[str] | None = None,
    partial: bool = False,
    channels: str | None = None,
    radius_mm: float = RADIUS_MM,
    exclusions: bool = True,
    seed: int = 0,
    progress: Callable[[float], None] = lambda _share: None,
) -> BrainAnalysis:
    """Searchlight RSA of the `PARTICIPANT-epo.fif` files in a folder, with cluster tests.

    `twins` names those to use as models; by default, all. With `partial`, the task's models are
    partialled out of them. `channels` is `grad`, `mag` or `eeg`; by default, the first there is.
    """
    if permutations < 1 or seed < 0 or not radius_mm > 0:
        raise YokedError(
            "The permutations and the radius must be above 0, and the seed at least 0."
        )
    sample = dataset.sample()
    task, cells = sample.task, cells_of(sample.task)
    geometries = [
        each for cell in cells.values() for each in cell.task.geometries(cell.condition).values()
    ]
    if not geometries:
        raise YokedError(f"The task {task.name} has no model matrices to set recordings against.")
    chosen = twins_by_model(sample, twins, partial=partial)
    if partial and not chosen:
        raise YokedError("Only twins have the other models partialled out. Name at least one.")
    with mne.use_log_level("error"), TemporaryFile() as store:
        roster = roster_of(sample, Path(epochs), exclusions=exclusions)
        require_same_times(roster.recordings)
        infos = {each.file.name: each.info for each in roster.recordings.values()}
        times = next(iter(roster.recordings.values())).times.round(9)
        sensors = Sensors.of(infos, times, kind=channels, radius_mm=radius_mm)
        people = []
        for who, session in roster.sessions.items():
            recording = roster.recordings[who]
            people.append(
                average(sample, session, recording, sensors, chosen, partial=partial, store=store)
            )
            progress(_READ * len(people) / len(roster.sessions))
        groups = {cell: own for cell in cells if (own := [p for p in people if p.cell == cell])}
        maps, ceilings = _search(
            groups, sensors, lambda share: progress(_READ + (_SEARCHED - _READ) * share)
        )
    if not maps.rho:
        raise YokedError(
            "Nobody has enough configurations and good channels for a map. Check that the epochs "
            f"cover {' or '.join(maps.phases)}, and that their channels hold data."
        )
    tests = {}
    contrasts = [c for c in maps.contrasts() if min(map(len, maps.people(c))) >= FEWEST_PEOPLE]
    for contrast in contrasts:
        tests[contrast] = maps.test(contrast, sensors.graph, permutations=permutations, seed=seed)
        progress(_SEARCHED + (1 - _SEARCHED) * len(tests) / len(contrasts))

    coverage = [row for person in people for row in person.coverage]
    titles = {name: title for each in geometries for name, title in each.titles.items()} | {
        model: twin.label + ", partial" * partial for model, twin in chosen.items()
    }
    simulated = any(each.simulated for each in roster.recordings.values()) or any(
        session.facts.kind == "simulated" for session in roster.sessions.values()
    )
    used = [twin for model, twin in chosen.items() if any(key[2] == model for key in maps.rho)]
    methods = wording.methods(
        sensors,
        maps,
        coverage,
        models=geometries[0].methods,
        twins=bool(used),
        partial=partial,
        permutations=permutations,
        seed=seed,
    )
    return BrainAnalysis(
        title=f"Recordings: {sample.versions[max(sample.versions)].title}",
        sensors=sensors,
        maps=maps,
        ceilings=ceilings,
        tests=tests,
        coverage=coverage,
        left_out=roster.left_out,
        notices=[
            *[_SIMULATED_NOTICE] * simulated,
            *wording.on_recordings(coverage, roster.left_out),
            *(notice for person in people for notice in person.notices),
            *wording.on_maps(maps, sensors, coverage, titles),
            *wording.on_tests(maps, tests),
        ],
        titles=titles,
        methods=f"{methods} {twins_in_words(task, used)}" if used else methods,
        simulated=simulated,
    )


def _search(
    groups: Mapping[str, Sequence[Averaged]], sensors: Sensors, progress: Callable[[float], None]
) -> tuple[Maps, Ceilings]:
    everyone = [person for group in groups.values() for person in group]
    work = sum(len(person.responses) for person in everyone) * len(sensors.neighbourhoods)
    rho: dict[MapKey, Map] = {}
    chances: dict[MapKey, NDArray[np.float64]] = {}
    ceilings: Ceilings = {}
    done = 0

    def advance(people: int) -> None:
        nonlocal done
        done += people
        progress(done / work)

    for cell, group in groups.items():
        for phase, geometry in group[0].geometries.items():
            own = {
                each.participant: each.responses[phase] for each in group if phase in each.responses
            }
            if not own:
                continue
            found = searchlight(
                list(own.values()),
                geometry.scopes,
                sensors.neighbourhoods,
                len(sensors.times),
                advance,
            )
            ceilings |= {(cell, phase, scope): both for scope, both in found.ceilings.items()}
            for who, maps, by_chance in zip(own, found.maps, found.chances, strict=True):
                chances |= {(who, phase, *key): v for key, v in by_chance.items()}
                rho |= {(who, phase, *key): v for key, v in maps.items() if np.isfinite(v).any()}
    geometries = [each for person in everyone for each in person.geometries.values()]
    models = (name for p in everyone for each in p.responses.values() for name in each.models)
    return Maps(
        groups={cell: [person.participant for person in group] for cell, group in groups.items()},
        phases=list(dict.fromkeys(phase for person in everyone for phase in person.geometries)),
        models=list(dict.fromkeys(models)),
        scopes=list(dict.fromkeys(scope for each in geometries for scope in each.scopes)),
        rho=rho,
        chances=chances,
    ), ceilings
