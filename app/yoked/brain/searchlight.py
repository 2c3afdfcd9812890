"""Correlates the distances between a person's responses with models, at every place and time.

A whole group goes through each neighbourhood together. The noise ceiling needs everyone's ranks,
and they would not fit in memory for more than one neighbourhood at a time.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import orth
from scipy.stats import rankdata

from yoked.brain.chance import quantiles, shuffles
from yoked.brain.ranks import Array, unit_ranks
from yoked.models.kernels.compiling import cached_kernel
from yoked.stats.rsa import standardised
from yoked.tasks.geometry import Distances, Pairs

Map = NDArray[np.float32]
"""Shaped (neighbourhoods, times), and NaN where there is no value."""

FEWEST_CHANNELS = 3
"""Over two, every correlation is 1 or -1."""
FEWEST_PAIRS = 6
_RANKS_AT_ONCE = 4_000_000
_NOTHING_LEFT = 1e-9


@dataclass(frozen=True, kw_only=True)
class Responses:
    """One person's mean response to each configuration, and the models to hold it against."""

    read: Callable[[NDArray[np.intp]], NDArray[Any]]
    """For some channels, an array shaped (channels, times, configurations)."""
    good: NDArray[np.bool_]
    """For each channel, whether it can be used."""
    present: NDArray[np.bool_]
    """For each configuration, whether it has a mean."""
    models: Mapping[str, Distances]
    partial: Collection[str] = ()
    """The models from which all the others are partialled out."""


class Searched(NamedTuple):
    maps: list[dict[tuple[str, str], Map]]
    """For each person, by model and scope. A model that predicts no order has none."""
    chances: list[dict[tuple[str, str], Array]]
    """For each of those, the quantiles of ρ with the configurations shuffled."""
    ceilings: dict[str, NDArray[np.float32]]
    """For each scope, a map of the lower bound and one of the upper. One person has none."""


class _Scope:
    """One person's models in one scope, over the pairs whose configurations are both present."""

    def __init__(self, person: Responses, scope: str, pairs: Pairs) -> None:
        first, second = pairs
        self.kept = np.flatnonzero(person.present[first] & person.present[second])
        self.cells = (first * len(person.present) + second)[self.kept]
        ranks = {
            name: unit
            for name, model in person.models.items()
            if len(self.kept) >= FEWEST_PAIRS and scope in model
            if np.isfinite(unit := standardised(rankdata(model[scope][self.kept].tolist()))).all()
        }
        plain = {name: unit for name, unit in ranks.items() if name not in person.partial}
        controls = orth(self._columns(plain.values())) if ranks else self._columns([])
        left = {name: unit - controls @ (unit @ controls) for name, unit in ranks.items()}
        partial = {name: standardised(v) for name, v in left.items() if v @ v > _NOTHING_LEFT}
        self.names, self._plain = [*plain, *partial], len(plain)
        vectors = [*plain.values(), *partial.values(), *(controls.T if partial else ())]
        self._weights = self._columns(vectors).T
        self._pairs = first[self.kept], second[self.kept]
        self.sampled: list[Array] = []
        """The ranks at some places and times, for `chances`."""

    def _columns(self, vectors: Collection[Array]) -> Array:
        return np.array(list(vectors)).reshape(len(vectors), len(self.kept)).T

    def correlations(self, ranks: Array) -> Array:
        """Shaped (models, times)."""
        return self._from_products(self._weights @ ranks.T)

    def chances(self) -> list[Array]:
        if not self.sampled:
            return [quantiles(np.empty(0)) for _ in self.names]
        orders = shuffles(self._pairs)
        weights = self._weights.take(orders, axis=1).reshape(-1, len(self.kept))
        products = (weights @ np.transpose(self.sampled)).reshape(len(self._weights), -1)
        return list(map(quantiles, self._from_products(products)))

    def _from_products(self, products: Array) -> Array:
        rho, explained = products[: len(self.names)], products[len(self.names) :]
        if len(explained):
            left = 1 - np.square(explained).sum(axis=0)
            rho[self._plain :] /= np.sqrt(np.where(left > _NOTHING_LEFT, left, np.nan))
        return rho


class _Ranked(NamedTuple):
    pairs: NDArray[np.intp]
    ranks: Array
    defined: NDArray[np.bool_]


def searchlight(
    people: Sequence[Responses],
    scopes: Mapping[str, Pairs],
    neighbourhoods: Sequence[NDArray[np.intp]],
    times: int,
    progress: Callable[[int], None] = lambda _people: None,
) -> Searched:
    """Spearman's ρ with each model, of the correlation distances over each neighbourhood."""
    shape = (len(neighbourhoods), times)
    plans = [{name: _Scope(each, name, pairs) for name, pairs in scopes.items()} for each in people]
    maps = [
        {name: np.full((len(own.names), *shape), np.nan, np.float32) for name, own in plan.items()}
        for plan in plans
    ]
    ceilings = {name: np.full((2, *shape), np.nan, np.float32) for name in scopes if people[1:]}
    sizes = {name: len(first) for name, (first, _) in scopes.items()}
    step = min(max(_RANKS_AT_ONCE // (len(people) * sum(sizes.values())), 16), 128)
    for place, near in enumerate(neighbourhoods):
        patterns = {
            who: person.read(channels)
            for who, person in enumerate(people)
            if len(channels := near[person.good[near]]) >= FEWEST_CHANNELS
        }
        sampled = place * times // len(neighbourhoods)
        for start in range(0, times, step):
            span = slice(start, start + step)
            group: dict[str, list[_Ranked]] = {name: [] for name in scopes}
            for who, pattern in patterns.items():
                unlikeness = _negated_correlations(pattern[:, span])
                for name, plan in plans[who].items():
                    if plan.names:
                        ranks, defined = unit_ranks(unlikeness, plan.cells)
                        rho = np.where(defined, plan.correlations(ranks), np.nan)
                        maps[who][name][:, place, span] = rho
                        group[name].append(_Ranked(plan.kept, ranks, defined))
                        if 0 <= sampled - start < step and defined[sampled - start]:
                            plan.sampled.append(ranks[sampled - start].copy())
            for name, ranked in group.items():
                if ranked[1:]:
                    ceilings[name][:, place, span] = _noise_ceiling(ranked, sizes[name])
        progress(len(people))
    by_model = [
        {
            (model, name): found
            for name, scope in plan.items()
            for model, found in zip(scope.names, own[name], strict=True)
        }
        for plan, own in zip(plans, maps, strict=True)
    ]
    chances = [
        dict(zip(own, (each for scope in plan.values() for each in scope.chances()), strict=True))
        for plan, own in zip(plans, by_model, strict=True)
    ]
    return Searched(by_model, chances, ceilings)


def _negated_correlations(pattern: NDArray[Any]) -> Array:
    """For each time, the flattened matrix of −r, which has the same order as 1 − r."""
    channels, times, count = pattern.shape
    unit, negated = np.empty((times, channels, count)), np.empty((times, count, channels))
    _standardise(np.ascontiguousarray(pattern), unit, negated)
    return (negated @ unit).reshape(times, -1)


@cached_kernel(error_model="numpy")
def _standardise(pattern: Any, unit: Any, negated: Any) -> None:
    """Over the channels. A constant pattern becomes NaN."""
    channels, times, count = pattern.shape
    mean, scale = np.empty(count), np.empty(count)
    for time in range(times):
        mean[:], scale[:] = 0, 0
        for channel in range(channels):
            for at in range(count):
                mean[at] += pattern[channel, time, at]
        mean /= channels
        for channel in range(channels):
            for at in range(count):
                scale[at] += (pattern[channel, time, at] - mean[at]) ** 2
        for at in range(count):
            scale[at] = 1 / np.sqrt(scale[at])
        for channel in range(channels):
            for at in range(count):
                unit[time, channel, at] = (pattern[channel, time, at] - mean[at]) * scale[at]
            for at in range(count):
                negated[time, at, channel] = -unit[time, channel, at]


def _noise_ceiling(group: Sequence[_Ranked], pairs: int) -> Array:
    """People's mean ρ with the mean ranks of the others, and with those of the whole group."""
    times = len(group[0].ranks)
    total, people = np.zeros((times, pairs)), np.zeros(pairs)
    # Indexing by an array copies, which those who have every pair are spared.
    places = [slice(None) if len(each.pairs) == pairs else each.pairs for each in group]
    for each, own in zip(group, places, strict=True):
        total[:, own] += each.ranks
        people[own] += 1
    mean = total / np.maximum(people, 1)
    of_all: dict[bytes, Array] = {}
    sums, counts = np.zeros((2, times)), np.zeros(times)
    for each, own in zip(group, places, strict=True):
        others = np.ascontiguousarray(total[:, own] - each.ranks)
        others *= 1 / np.maximum(people[own] - 1, 1)
        of_others, defined = unit_ranks(others, np.arange(len(each.pairs)))
        if (key := each.pairs.tobytes()) not in of_all:
            of_all[key] = unit_ranks(mean, each.pairs)[0]
        sums += [np.vecdot(each.ranks, of_others), np.vecdot(each.ranks, of_all[key])]
        counts += each.defined & defined
    return sums / np.where(counts > 1, counts, np.nan)
