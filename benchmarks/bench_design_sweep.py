"""A sweep of designs.

Times the simulation of one person of every default model, with all the fits to them, on one core
and each task's default design. That is scaled to a design with the default number of people. The
first person is not counted, so neither is compilation.
"""

import time
from collections.abc import Iterator

from benchmarks.figure import Figure
from yoked.analysis.model_people import simulate_person, simulated_original
from yoked.studies.validation import bind_task, parse_spec
from yoked.sweeps.designs.grid import UNLIKE_MODELS, USUAL_PEOPLE

PEOPLE = 12


def run() -> Iterator[Figure]:
    for name in ("plants", "seeds"):
        task = bind_task(parse_spec({"slug": "bench", "title": "Bench", "task": name}))
        cells, models = task.conditions(), [task.default_twins[0].model, *UNLIKE_MODELS]
        ends = []
        for person in range(1 + PEOPLE):
            simulate_person(task, cells, models, simulated_original(task, cells, person), person)
            ends.append(time.process_time())
        seconds = (ends[-1] - ends[0]) / PEOPLE * USUAL_PEOPLE * len(cells)
        yield Figure(
            f"One design of {name}: {len(models)} models, {USUAL_PEOPLE} people a condition",
            f"{seconds:.0f} s (extrapolated)",
        )
