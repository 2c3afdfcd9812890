"""Two-tailed cluster permutation tests over sensors and time, with the sum of t as the mass.

Neither flipping signs nor swapping labels changes a point's sum of squares. So t is a function of
one weighted sum, and one matrix product gives it for many permutations.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import combinations, product
from math import comb
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, tril
from scipy.special import stdtrit

from yoked.models.kernels.compiling import cached_kernel

Array = NDArray[np.float64]

THRESHOLD = 0.05
_VALUES_AT_ONCE = 4_000_000
_ROUNDING = 1e-9


class Graph(NamedTuple):
    """Which sites touch. A point also touches the next time at its own site."""

    adjacency: csr_array
    channels: NDArray[np.intp]
    """How many channels each site stands for, and so how often it counts in a mass."""


@dataclass(frozen=True, kw_only=True)
class Clusters:
    """They are in order of their size, the largest mass first."""

    t: NDArray[np.float32] = field(repr=False)
    """Shaped (sites, times), and NaN where too few people have a value."""
    labels: NDArray[np.int32] = field(repr=False)
    """Each point's cluster, or -1."""
    mass: Array
    p: Array
    p_plain: Array
    """From the largest absolute mass of each permutation, with no mirroring. This is MNE's test."""
    permutations: int
    """For `p`. The first is the data as they are."""


def against_zero(
    maps: NDArray[Any],
    graph: Graph,
    *,
    permutations: int,
    seed: int,
    mirrored: NDArray[Any] | None = None,
) -> Clusters:
    """For maps shaped (people, sites, times), by flipping each person's sign.

    With `mirrored`, the flip for `p` swaps a person's map for that one, and each tail is judged by
    its own masses. A NaN leaves the person out at that point alone.
    """
    values, present = _by_point(maps)
    people = present.sum(axis=0)
    finder, unit = _Finder(people - 1, graph), _scaled(values, people)
    signs = _signs(len(maps), permutations, seed)
    found = finder.test(lambda rows: rows @ unit, signs)
    if mirrored is None:
        return found
    others = _by_point(mirrored)[0]
    sums, squares = _by_sign(values, others), _by_sign(people * values**2, people * others**2)

    def correlations(rows: Array) -> Array:
        total, length = rows @ sums, rows @ squares
        with np.errstate(invalid="ignore", divide="ignore"):
            total /= np.sqrt(length, out=length)
        return total

    null = finder.largest_masses(correlations, np.column_stack([signs, np.ones(len(signs))]))
    rarest = np.minimum(*(_share_as_large(tail, tail) for tail in null.T))
    own = np.where(found.mass > 0, *(_share_as_large(tail, abs(found.mass)) for tail in null.T))
    return replace(found, p=_share_as_large(1 / rarest, 1 / own), permutations=len(null))


def _signs(people: int, permutations: int, seed: int) -> Array:
    if 2**people <= permutations:
        return np.array(list(product((1.0, -1.0), repeat=people)))
    signs = np.random.default_rng(seed).choice([1.0, -1.0], (permutations, people))
    signs[0] = 1
    return signs


def _by_sign(kept: Array, flipped: Array) -> Array:
    """A row of signs and a final 1, times this, sums whichever of the two each sign chooses."""
    return np.vstack([kept - flipped, (kept + flipped).sum(axis=0)]) / 2


def between_groups(
    first: NDArray[Any], second: NDArray[Any], graph: Graph, *, permutations: int, seed: int
) -> Clusters:
    """Student's t of the first group minus the second, by shuffling who is in which."""
    values, present = _by_point(np.concatenate([first, second]))
    everyone, people = len(values), present.sum(axis=0)
    values -= present * (values.sum(axis=0) / np.maximum(people, 1))
    unit = _scaled(values, len(first) * len(second) / everyone)
    gaps = np.flatnonzero(people < everyone)

    def correlations(rows: Array) -> Array:
        found = rows @ unit
        # Where someone has no value, the groups' sizes depend on the permutation.
        own = rows @ present[:, gaps]
        spread = own * (people[gaps] - own) / np.maximum(people[gaps], 1)
        usual = len(first) * len(second) / everyone
        found[:, gaps] *= np.sqrt(usual / np.where(spread > 0, spread, np.nan))
        return found

    if comb(everyone, len(first)) <= permutations:
        chosen = np.array(list(combinations(range(everyone), len(first))))
    else:
        places = np.tile(np.arange(everyone), (permutations, 1))
        places[1:] = np.random.default_rng(seed).permuted(places[1:], axis=1)
        chosen = places[:, : len(first)]
    members = np.zeros((len(chosen), everyone))
    np.put_along_axis(members, chosen, 1, axis=1)
    return _Finder(people - 2, graph).test(correlations, members)


def _by_point(maps: NDArray[Any]) -> tuple[Array, NDArray[np.bool_]]:
    values = maps.reshape(len(maps), -1).astype(np.float64)
    present = np.isfinite(values)
    values[~present] = 0
    return values, present


def _scaled(values: Array, design_squares: Any) -> Array:
    length = np.sqrt(np.einsum("ij,ij->j", values, values) * design_squares)
    return np.asarray(values / np.where(length > 0, length, np.nan))


def _share_as_large(null: Array, values: Array) -> Array:
    """The data themselves are among the permutations, so it is never 0."""
    smaller = np.sort(null).searchsorted(values * (1 - _ROUNDING))
    return np.maximum(len(null) - smaller, 1) / len(null)


class _Finder:
    """`correlations` gives, for rows of designs, each point's r in t = r √(df / (1 − r²))."""

    def __init__(self, df: NDArray[np.intp], graph: Graph) -> None:
        degrees = np.arange(1, max(df.max(), 0) + 1)
        critical = stdtrit(degrees, 1 - THRESHOLD / 2)
        limits = np.append(np.nan, critical / np.sqrt(degrees + critical**2))[np.maximum(df, 0)]
        earlier = csr_array(tril(graph.adjacency + graph.adjacency.T, k=-1))
        self._df, self._sites = np.where(df > 0, df, np.nan), len(graph.channels)
        self._roots, self._points = np.empty((2, len(df)), np.intp)
        self._masses = np.empty(len(df))
        self._arguments = (
            *(limits, self._df, earlier.indptr.astype(np.intp), earlier.indices.astype(np.intp)),
            *(graph.channels.astype(np.float64), self._roots, self._masses, self._points),
        )

    def largest_masses(self, correlations: Callable[[Array], Array], designs: Array) -> Array:
        """For each design, the size of its largest positive cluster and of its largest negative."""
        step = max(_VALUES_AT_ONCE // len(self._df), 1)
        batches = (correlations(designs[at : at + step]) for at in range(0, len(designs), step))
        return np.array([_join(row, *self._arguments)[1:] for batch in batches for row in batch])

    def test(self, correlations: Callable[[Array], Array], designs: Array) -> Clusters:
        null = self.largest_masses(correlations, designs).max(axis=1)
        observed = correlations(designs[:1])[0]
        inside = self._points[: _join(observed, *self._arguments)[0]]
        heads, members = np.unique(self._roots[inside], return_inverse=True)
        order = np.argsort(-abs(self._masses[heads]), kind="stable")
        labels = np.full(len(observed), -1, np.int32)
        labels[inside] = np.argsort(order)[members]
        mass = self._masses[heads[order]]
        t = observed * np.sqrt(self._df / np.maximum(1 - observed**2, _ROUNDING))
        p = _share_as_large(null, abs(mass))
        return Clusters(
            t=t.astype(np.float32).reshape(self._sites, -1),
            labels=labels.reshape(self._sites, -1),
            mass=mass,
            p=p,
            p_plain=p,
            permutations=len(null),
        )


@cached_kernel(inline="always")
def _root(roots: Any, point: int) -> int:
    while roots[point] != point:
        roots[point] = roots[roots[point]]
        point = roots[point]
    return point


@cached_kernel(error_model="numpy")
def _join(
    r: Any,
    limits: Any,
    df: Any,
    starts: Any,
    earlier: Any,
    weights: Any,
    roots: Any,
    masses: Any,
    points: Any,
) -> tuple[int, float, float]:
    """Union-find over the points past their limits. It counts them, and finds the largest masses.

    They are left in `points`, each with its cluster's first point in `roots`, and its mass there.
    """
    times, count = len(r) // len(weights), 0
    for point in range(len(r)):
        points[count] = point
        count += abs(r[point]) > limits[point]
    site = 0
    for point in points[:count]:
        while point >= (site + 1) * times:
            site += 1
        time, sign, head = point - site * times, np.sign(r[point]), point
        roots[point] = point
        if time and sign * r[point - 1] > limits[point - 1]:
            head = roots[point] = _root(roots, point - 1)
        for link in range(starts[site], starts[site + 1]):
            other = earlier[link] * times + time
            if sign * r[other] > limits[other]:
                found = _root(roots, other)
                roots[max(head, found)] = min(head, found)
                head = min(head, found)
        t = r[point] * np.sqrt(df[point] / max(1 - r[point] ** 2, _ROUNDING))
        masses[point] = weights[site] * t
    for point in points[:count]:
        roots[point] = _root(roots, point)
        if roots[point] != point:
            masses[roots[point]] += masses[point]
    positive = negative = 0.0
    for point in points[:count]:
        positive, negative = max(positive, masses[point]), max(negative, -masses[point])
    return count, positive, negative
