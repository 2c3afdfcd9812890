"""The notices and the methods paragraph of an analysis of recordings."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import mne
import numpy as np

from yoked.brain.chance import SHUFFLES
from yoked.brain.clusters import THRESHOLD, Clusters
from yoked.brain.contrasts import ALPHA, MapContrast, Maps
from yoked.brain.people import Coverage
from yoked.brain.searchlight import FEWEST_CHANNELS
from yoked.brain.sensors import KINDS, Sensors

_MOST_NAMED = 6


def _listed(names: Sequence[str]) -> str:
    more = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + f" and {more} more" * (more > 0)


def on_recordings(coverage: Sequence[Coverage], left_out: Mapping[str, str]) -> Iterator[str]:
    by_notice: dict[str, dict[str, None]] = defaultdict(dict)
    for who, reason in left_out.items():
        by_notice[f"Left out ({reason})"][who] = None
    for row in coverage:
        for applies, notice in (
            (not row.epochs, f"No epochs, and so no maps, in {row.phase}"),
            (
                row.epochs and row.empty_configurations,
                f"Configurations with no epoch in {row.phase} were left out for",
            ),
            (row.bad_channels, "Bad channels were left out for"),
            (row.repeated, "Trials with several epochs, which were all used, for"),
        ):
            if applies:
                by_notice[notice][row.participant] = None
    yield from (f"{notice}: {_listed(list(people))}." for notice, people in by_notice.items())
    if dropped := sum(row.dropped for row in coverage):
        trials = sum(row.trials for row in coverage)
        yield f"{dropped:,} of {trials:,} trials ({dropped / trials:.2%}) have no epoch."


def on_maps(
    maps: Maps, sensors: Sensors, coverage: Sequence[Coverage], titles: Mapping[str, str]
) -> Iterator[str]:
    blind = np.zeros(len(sensors.neighbourhoods), np.bool_)
    for rho in maps.rho.values():
        blind |= np.isnan(rho).all(axis=1)
    if names := np.array(sensors.names)[blind[sensors.site_of]].tolist():
        yield (
            f"Some or all people have fewer than {FEWEST_CHANNELS} good channels near "
            f"{_listed(names)}. They have no value there, and the tests use the others."
        )
    for model in maps.models:
        lacking = {
            row.participant: None
            for row in coverage
            for scope in maps.scopes
            if row.epochs and (row.participant, row.phase, model, scope) not in maps.rho
        }
        if lacking:
            yield (
                f"{titles[model]}: maps are missing for {_listed(list(lacking))}. A map needs "
                "enough configurations and good channels, and a model whose distances vary. "
                "A twin needs a hidden layer."
            )


def on_tests(maps: Maps, tests: Mapping[MapContrast, Clusters]) -> Iterator[str]:
    if few := {each.names[0]: None for each in maps.contrasts() if each not in tests}:
        yield f"Some or all tests were not run, for lack of people, in: {_listed(list(few))}."
    if weak := {
        each.names[0]: None for each, test in tests.items() if test.permutations <= 2 / ALPHA
    }:
        yield (
            f"With so few people or permutations, some or all tests can hardly reach p < {ALPHA} "
            f"in: {_listed(list(weak))}."
        )


def methods(
    sensors: Sensors,
    maps: Maps,
    coverage: Sequence[Coverage],
    *,
    models: str,
    twins: bool,
    partial: bool,
    permutations: int,
    seed: int,
) -> str:
    groups = ", ".join(f"{name}: n = {len(own)}" for name, own in maps.groups.items())
    lost = sum(row.dropped for row in coverage) / sum(row.trials for row in coverage)
    first, last = (f"{time * 1000:z.0f}".replace("-", "−") for time in sensors.times[[0, -1]])
    sentences = [
        f"We analysed epochs from {first} to {last} ms, sampled at {sensors.info['sfreq']:g} Hz, "
        f"over {len(sensors.names)} {KINDS[sensors.kind]} ({groups}); {lost:.2%} of trials had no "
        "epoch. Each person's epochs were averaged for each configuration, separately for "
        f"{' and '.join(maps.phases)}. For each channel and time point, we took the correlation "
        "distance (1 − Pearson's r) between configurations over the good channels within "
        f"{sensors.radius_mm:g} mm, and compared these distances with each model's by Spearman "
        "correlation. Pairs with a configuration that had no epoch were left out for that person.",
        models,
        "The correlation distances between the mean hidden activities of each person's own twins, "
        "after training, were further models." * twins,
        "The other models of the same scope were partialled out of their ranks and of the "
        "recordings'." * (twins and partial),
        "Correlations were tested against zero in each group, between phases and between groups, "
        f"with Student's t. Points with p < {THRESHOLD} (two-tailed) and the same sign were joined "
        "across successive times and adjacent channels, as defined by MNE-Python "
        f"{mne.__version__}. Each cluster's sum of t was compared with the largest in each of "
        f"{permutations:,} permutations (random seed {seed}), or in all of them where there were "
        f"no more, and was significant at p < {ALPHA}, two-tailed. Between groups, the group "
        "labels were shuffled. Within a group, each person's map was either kept or flipped. "
        "Such correlations are skewed by chance, which makes the usual sign-flip test find too "
        "many negative clusters, so we used Yoked's modification of it. A flip took each value to "
        "the opposite quantile (the 95th percentile to the 5th, say) of that map's chance "
        f"distribution. That came from {SHUFFLES} shuffles of the person's configurations, pooled "
        "over places and times or, between phases, was that of the difference of two independent "
        "draws. Each sum was ranked among the permutations' largest of its own sign, and p was "
        "the share of permutations with as high a rank in either tail. This test is approximate, "
        "and its false-positive rate has been checked on simulated data only. The usual test's "
        "p-values are given beside it, as plain p. No "
        "correction was made for the number of tests. The noise ceiling was people's mean "
        "Spearman correlation with their group's mean ranked distances, without their own (lower "
        "bound) and with them (upper bound).",
    ]
    return " ".join(filter(None, sentences))
