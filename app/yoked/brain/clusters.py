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
from yoked.printing import brief_fields

Array = NDArray[np.float64]
Correlations = Callable[[NDArray[Any]], NDArray[Any]]
"""For rows of designs, each point's r in t = r √(df / (1 − r²))."""

THRESHOLD = 0.05
_MANY_PEOPLE = 20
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

    __repr__ = brief_fields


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
    # Single precision halves the work. With fewer people, permutations can tie, and must stay tied.
    precision = np.float32 if len(maps) >= _MANY_PEOPLE else np.float64
    found = finder.test(_product_with(unit), signs, precision)
    if mirrored is None:
        return found
    others = _by_point(mirrored)[0]
    sums = _product_with(_by_sign(values, others))
    squares = _product_with(_by_sign(people * values**2, people * others**2))

    null = finder.largest_masses(
        lambda rows: _over_root(sums(rows), squares(rows)),
        np.column_stack([signs, np.ones(len(signs))]),
        precision,
    )
    rarest = np.minimum(*(_share_as_large(tail, tail) for tail in null.T))
    own = np.where(found.mass > 0, *(_share_as_large(tail, abs(found.mass)) for tail in null.T))
    return replace(found, p=_share_as_large(1 / rarest, 1 / own), permutations=len(null))


def _product_with(matrix: Array) -> Correlations:
    """In the precision of the rows that it is given."""
    single = matrix.astype(np.float32)
    return lambda rows: rows @ (single if rows.dtype == np.float32 else matrix)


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
    return _Finder(people - 2, graph).test(correlations, members, np.float64)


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
    """Finds the clusters under each design. The first design is the data as they are."""

    def __init__(self, df: NDArray[np.intp], graph: Graph) -> None:
        degrees = np.arange(1, max(df.max(), 0) + 1)
        critical = stdtrit(degrees, 1 - THRESHOLD / 2)
        limits = np.append(np.nan, critical / np.sqrt(degrees + critical**2))[np.maximum(df, 0)]
        earlier = csr_array(tril(graph.adjacency + graph.adjacency.T, k=-1))
        self._df, self._sites = np.where(df > 0, df, np.nan), len(graph.channels)
        self._runs, self._masses = np.empty((3, len(df)), np.intp), np.empty(len(df))
        self._arguments = (
            *(limits, self._df, earlier.indptr.astype(np.intp), earlier.indices.astype(np.intp)),
            *(graph.channels.astype(np.float64), self._runs, self._masses),
        )

    def largest_masses(self, correlations: Correlations, designs: Array, precision: type) -> Array:
        """For each design, the size of its largest positive cluster and of its largest negative."""
        step = max(_VALUES_AT_ONCE // len(self._df), 1)
        rest: NDArray[Any] = designs[1:].astype(precision)
        others = np.split(rest, range(step, len(rest), step))
        batches = map(correlations, [designs[:1], *others])
        return np.array([_join(row, *self._arguments)[1:] for batch in batches for row in batch])

    def test(self, correlations: Correlations, designs: Array, precision: type) -> Clusters:
        null = self.largest_masses(correlations, designs, precision).max(axis=1)
        observed = correlations(designs[:1])[0]
        begins, ends, roots = self._runs[:, : _join(observed, *self._arguments)[0]]
        heads, members = np.unique(roots, return_inverse=True)
        order = np.argsort(-abs(self._masses[heads]), kind="stable")
        labels = np.full(len(observed), -1, np.int32)
        for begin, end, label in zip(begins, ends, np.argsort(order)[members], strict=True):
            labels[begin:end] = label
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


@cached_kernel(error_model="numpy")
def _over_root(sums: Array, squares: Array) -> Array:
    for row in range(len(sums)):
        for point in range(sums.shape[1]):
            sums[row, point] /= np.sqrt(squares[row, point])
    return sums


@cached_kernel(inline="always")
def _root(roots: Any, run: int) -> int:
    while roots[run] != run:
        roots[run] = roots[roots[run]]
        run = roots[run]
    return run


@cached_kernel(error_model="numpy")
def _join(
    r: Any, limits: Any, df: Any, starts: Any, earlier: Any, weights: Any, runs: Any, masses: Any
) -> tuple[int, float, float]:
    """Union-find over runs, which are stretches of time in which one site is past its limits.

    It gives their number and the largest masses. `runs` gets each one's first point, the point
    after its last, and its cluster's first run, under which `masses` has the cluster's mass.
    """
    times, count = len(r) // len(weights), 0
    begins, ends, roots = runs[0], runs[1], runs[2]
    first_runs = np.zeros(len(weights) + 1, np.intp)
    sides, edges = np.zeros(times + 2, np.int8), np.empty(times + 2, np.intp)
    for site in range(len(weights)):
        offset, changes = site * times, 0
        own, own_limits = r[offset : offset + times], limits[offset : offset + times]
        for time in range(times):
            sides[time + 1] = (own[time] > own_limits[time]) - (own[time] < -own_limits[time])
        for time in range(times + 1):
            edges[np.uintp(changes)] = time
            changes += sides[time] != sides[time + 1]
        for change in range(changes - 1):
            if sides[edges[change] + 1]:
                begin, end, mass = offset + edges[change], offset + edges[change + 1], 0.0
                for point in range(np.uintp(begin), np.uintp(end)):
                    mass += r[point] * np.sqrt(df[point] / max(1 - r[point] ** 2, _ROUNDING))
                begins[count], ends[count], roots[count] = begin, end, count
                masses[count] = weights[site] * mass
                count += 1
        first_runs[site + 1] = count
        for other in earlier[starts[site] : starts[site + 1]]:
            ours, theirs, shift = first_runs[site], first_runs[other], (site - other) * times
            while ours < count and theirs < first_runs[other + 1]:
                end, their_end = ends[ours], ends[theirs] + shift
                overlap = min(end, their_end) > max(begins[ours], begins[theirs] + shift)
                if overlap & (masses[ours] * masses[theirs] > 0):
                    one, two = _root(roots, ours), _root(roots, theirs)
                    roots[max(one, two)] = min(one, two)
                ours += end <= their_end
                theirs += end > their_end
    positive = negative = 0.0
    for run in range(count):
        root = roots[run] = roots[roots[run]]
        masses[root] += masses[run] * (root != run)
        positive, negative = max(positive, masses[root]), max(negative, -masses[root])
    return count, positive, negative
