from functools import cache
from itertools import combinations, product

import mne
import numpy as np
import pytest
from scipy import stats
from scipy.sparse import csr_array

from tests.support.seeds import seeds_task
from yoked.brain.clusters import Graph, against_zero, between_groups
from yoked.brain.contrasts import MapContrast, Maps
from yoked.brain.searchlight import Responses, searchlight
from yoked.brain.sensors import Sensors
from yoked.brain.synthetic import meg_info, patterns_of, smooth_noise

ONE_SITE = Graph(csr_array((1, 1)), np.ones(1, int))


@cache
def sensors():
    return Sensors.of({"file": meg_info(50)}, np.arange(12) / 50, kind=None, radius_mm=40)


def noise(people, seed):
    """At each site, with an effect of each sign."""
    maps = smooth_noise(sensors().info, people, 12, np.random.default_rng(seed))[:, ::2]
    maps[:, :10, 2:6] += 1
    maps[:, 5:20, 6:] -= 0.7
    return maps.astype(float)


def for_mne(maps):
    return maps[:, sensors().site_of].transpose(0, 2, 1)


@cache
def mne_options():
    adjacency, _ = mne.channels.find_ch_adjacency(sensors().info, "grad")
    return {"adjacency": adjacency, "out_type": "mask", "tail": 0, "verbose": "error"}


def places_of(theirs, ours):
    """Checks that the clusters are the same, and gives each of MNE's place among ours."""
    t, masks = theirs[:2]
    np.testing.assert_allclose(for_mne(ours.t[None])[0], t, rtol=1e-5, atol=1e-6)
    labels = for_mne(ours.labels[None])[0]
    places = [labels[mask][0] for mask in masks]
    assert sorted(places) == list(range(len(ours.mass)))
    for place, mask in zip(places, masks, strict=True):
        assert ((labels == place) == mask).all()
        assert ours.mass[place] == pytest.approx(t[mask].sum())
    assert {*np.sign(ours.mass)} == {-1, 1}
    return places


def test_one_groups_clusters_and_exact_p_values_are_mnes():
    maps = noise(8, 0)
    ours = against_zero(maps, sensors().graph, permutations=1000, seed=0, mirrored=-maps)
    theirs = mne.stats.spatio_temporal_cluster_1samp_test(
        for_mne(maps), n_permutations=1000, **mne_options()
    )
    np.testing.assert_allclose(ours.p_plain[places_of(theirs, ours)], theirs[2])
    # With no skew to allow for, and every permutation tried, the two p-values are one.
    np.testing.assert_allclose(ours.p, ours.p_plain)
    assert ours.p[0] < 0.05


def test_random_permutations_come_near_the_exact_p_values_and_repeat():
    maps = noise(12, 1)
    exact, drawn, again = (
        against_zero(maps, sensors().graph, permutations=count, seed=3)
        for count in (5000, 1000, 1000)
    )
    assert (exact.permutations, drawn.permutations) == (4096, 1000)
    np.testing.assert_allclose(drawn.p, exact.p, atol=0.05)
    assert drawn.p.tolist() == again.p.tolist()
    assert drawn.p.min() >= 0.001


def test_single_precision_changes_no_p_value(monkeypatch):
    maps, options = noise(27, 6) - 0.1, {"permutations": 200, "seed": 0}
    quick = against_zero(maps, sensors().graph, mirrored=0.1 - maps, **options)
    monkeypatch.setattr("yoked.brain.clusters._MANY_PEOPLE", 28)
    slow = against_zero(maps, sensors().graph, mirrored=0.1 - maps, **options)
    np.testing.assert_array_equal([quick.p, quick.p_plain], [slow.p, slow.p_plain])


def test_the_clusters_between_groups_are_mnes():
    first, second = noise(4, 2), -noise(3, 3)
    ours = between_groups(first, second, sensors().graph, permutations=1000, seed=0)

    def by_mne(one, other):
        return mne.stats.spatio_temporal_cluster_test(
            [for_mne(one), for_mne(other)],
            threshold=stats.t.ppf(0.975, 5),
            stat_fun=mne.stats.ttest_ind_no_p,
            n_permutations=2,
            **mne_options(),
        )

    places_of(by_mne(first, second), ours)
    # MNE's null has only positive clusters, so every split is given to it as the data.
    both, null = np.concatenate([first, second]), []
    for chosen in map(list, combinations(range(7), 4)):
        t, masks, *_ = by_mne(both[chosen], np.delete(both, chosen, axis=0))
        null.append(max(abs(t[mask].sum()) for mask in masks))
    expected = (np.array(null) >= abs(ours.mass)[:, None] - 1e-9).mean(axis=1)
    np.testing.assert_allclose(ours.p, expected)


def test_a_mirrored_test_is_that_of_a_plain_loop():
    values = np.array([0.9, 1.4, 0.2, 2.0, 0.8, 1.1, -0.3])
    others = 0.3 - 0.8 * values
    found = against_zero(
        values[:, None, None], ONE_SITE, permutations=128, seed=0, mirrored=others[:, None, None]
    )
    tests = stats.ttest_1samp(list(product(*zip(values, others, strict=True))), 0, axis=1)
    t = np.where(tests.pvalue < 0.05, tests.statistic, 0)
    tails = np.minimum((t >= t[:, None]).mean(axis=1), (t <= t[:, None]).mean(axis=1))
    assert found.p.tolist() == [np.mean(tails <= tails[0])]


def test_a_missing_value_leaves_one_person_out_at_that_point():
    first, second = noise(7, 4), noise(6, 5)
    first[0, 3], first[1:, 4], first[:, 5], second[:, 5] = np.nan, np.nan, np.nan, np.nan
    options = {"graph": sensors().graph, "permutations": 20, "seed": 0}
    for found, expected, undefined in (
        (
            against_zero(first, mirrored=-first, **options),
            stats.ttest_1samp(first[:, :4], 0, nan_policy="omit"),
            [4, 5],
        ),
        (
            between_groups(first, second, **options),
            stats.ttest_ind(first[:, :4], second[:, :4], nan_policy="omit"),
            [5],
        ),
    ):
        np.testing.assert_allclose(found.t[:4], expected.statistic, rtol=1e-5)
        assert ((found.labels[:4] >= 0) == (expected.pvalue < 0.05)).all()
        assert np.flatnonzero(np.isnan(found.t).any(axis=1)).tolist() == undefined


def test_maps_with_no_cluster_give_no_p_value():
    maps = np.array([1.0, -1, 2, -2])[:, None, None]
    assert not len(against_zero(maps, ONE_SITE, permutations=9, seed=0, mirrored=-maps).p)


def searched_pool(random, pool, scopes, strongest=0):
    """Everyone's maps and chances. With `strongest`, each has an effect of up to that size."""
    rho, chances = {}, {}
    for phase, geometry in seeds_task().geometries("same").items():
        count, model = len(geometry.configurations), geometry.models["relevant"]
        for who in range(pool):
            data = smooth_noise(sensors().info, count, 12, random)
            if strongest:
                effect = patterns_of(geometry, model, 204, random)
                data += random.uniform(0, strongest) * effect[..., None]
            person = Responses(
                read=data.transpose(1, 2, 0).copy().__getitem__,
                good=np.ones(204, bool),
                present=np.ones(count, bool),
                models={"relevant": model},
            )
            pairs = {name: geometry.scopes[name] for name in scopes}
            found = searchlight([person], pairs, sensors().neighbourhoods, 12)
            rho |= {(who, phase, *key): own for key, own in found.maps[0].items()}
            chances |= {(who, phase, *key): own for key, own in found.chances[0].items()}
    return rho, chances


def false_positives(random, pool, rho, chances, contrasts, studies=500):
    """By `p` and by `p_plain`, for each contrast. Studies are drawn from one pool."""
    hits = np.zeros((len(contrasts), 2))
    for study in range(studies):
        groups = dict(zip("ab", random.choice(pool, (2, 14), replace=False).tolist(), strict=True))
        maps = Maps(groups=groups, phases=(), models=(), scopes=(), rho=rho, chances=chances)
        for row, contrast in zip(hits, contrasts, strict=True):
            found = maps.test(contrast, sensors().graph, permutations=300, seed=study)
            row += [(found.p < 0.05).any(), (found.p_plain < 0.05).any()]
    print(*hits.T / studies)
    return hits.T / studies


@pytest.mark.slow
def test_smooth_noise_gives_false_positives_at_five_percent():
    """Through the searchlight, whose correlations are skewed."""
    random, pool = np.random.default_rng(0), 600
    rho, chances = searched_pool(random, pool, ("conceptual", "across"))
    contrasts = [
        MapContrast(("a",), ("training",), "relevant", "conceptual"),
        MapContrast(("a",), ("training",), "relevant", "across"),
        MapContrast(("a",), ("test", "training"), "relevant", "conceptual"),
        MapContrast(("a", "b"), ("training",), "relevant", "conceptual"),
    ]
    rates, plain_rates = false_positives(random, pool, rho, chances, contrasts)
    assert rates == pytest.approx([0.05] * 4, abs=0.025)
    assert plain_rates[0] > 0.1


@pytest.mark.slow
def test_an_effect_that_both_phases_share_gives_false_differences_at_five_percent():
    """Shuffling knows nothing of such an effect, nor of how it varies between people."""
    random, pool, which = np.random.default_rng(1), 300, ("relevant", "conceptual")
    rho, chances = searched_pool(random, pool, which[1:], strongest=0.6)
    test, training = (
        np.mean([rho[who, phase, *which] for who in range(pool)], axis=0)
        for phase in ("test", "training")
    )
    assert training.mean() > 0.1
    for who in range(pool):
        rho[who, "test", *which] += training - test
    contrast = MapContrast(("a",), ("test", "training"), *which)
    rates, _ = false_positives(random, pool, rho, chances, [contrast])
    assert rates == pytest.approx([0.05], abs=0.025)
