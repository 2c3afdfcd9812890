"""The fitted twin.

Times the whole job for one participant on one core: the fit to A and B, the forecast, the retest
log-likelihoods and the twin's own answers. The participants are simulated and in Near, which is
the most work. One fit is made first, so compilation is not counted.

The plain PyTorch loop is timed in the same run on one 36,000-step twin. Its time for a step, times
the steps that a fit trains, is what the same networks would cost there, before any likelihood.
"""

from collections.abc import Iterator

from benchmarks.figure import Figure, best_seconds
from benchmarks.plain_plant_loop import PLANTS, plain_twin_seconds, rich_twin, whole_session
from benchmarks.twins import train_each
from yoked.papers.holton.fit import grid, model
from yoked.papers.holton.fit.columns import FITTED
from yoked.tasks.plants.course import read_course

PARTICIPANTS = 20
TARGET_SECONDS = 0.15


def run() -> Iterator[Figure]:
    sessions = [whole_session(PLANTS, "near", 100 * index) for index in range(PARTICIPANTS)]
    train_each(PLANTS, FITTED, sessions[:1])
    seconds = best_seconds(lambda: train_each(PLANTS, FITTED, sessions)) / PARTICIPANTS
    yield Figure(
        "Fitted twin, one participant on one core",
        f"{seconds:.3f} s",
        f"at most {TARGET_SECONDS} s",
        seconds <= TARGET_SECONDS,
    )

    plain = plain_twin_seconds()
    yield Figure(
        "A whole fit, against one twin in the plain PyTorch loop",
        f"{plain / seconds:,.0f}× faster ({plain:.1f} s)",
    )

    course = read_course(PLANTS.settings, sessions[0].trials)
    networks = grid.INIT_SCALES.size * grid.LEARNING_RATES.size * model.STARTS
    imagined_retest = course.parts[2].stop - course.parts[2].start
    plain_step = plain / (len(course) * rich_twin().settings["passes"])
    plain_fit = plain_step * networks * (len(course) + course.parts[1].stop + imagined_retest)
    yield Figure(
        f"A whole fit, against its {networks:,} networks in the plain PyTorch loop",
        f"{plain_fit / seconds:,.0f}× faster ({plain_fit:.0f} s, extrapolated)",
    )
