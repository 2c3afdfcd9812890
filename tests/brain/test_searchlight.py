import mne
import mne_rsa
import numpy as np
import pandas as pd
import pingouin
import pytest
from scipy.spatial.distance import pdist
from scipy.stats import rankdata, spearmanr

from tests.support.seeds import seeds_task
from yoked.brain.chance import mirror, quantiles, shuffles
from yoked.brain.ranks import unit_ranks
from yoked.brain.searchlight import Responses, searchlight
from yoked.brain.sensors import Sensors
from yoked.brain.synthetic import meg_info, smooth_noise

GEOMETRY = seeds_task().geometries("different")["training"]
EVERY = np.ones(36, bool)


def responses(data, *, good=None, present=EVERY, models=GEOMETRY.models, partial=()):
    """From data shaped (configurations, channels, times)."""
    good = np.ones(data.shape[1], bool) if good is None else good
    read = data.transpose(1, 2, 0).__getitem__
    return Responses(read=read, good=good, present=present, models=models, partial=partial)


def distances(data, scope, time=0):
    first, second = GEOMETRY.scopes[scope]
    return 1 - np.corrcoef(data[:, :, time])[first, second]


def test_ranks_are_scipys_with_ties_and_gaps():
    values = np.random.default_rng(0).uniform(-1, 1, (6, 50))
    values[1], values[2] = values[1].round(1), np.sign(values[2])
    values[3], values[4, 8], values[5, 7] = 0.3, np.nan, np.nan
    columns = np.arange(0, 50, 2)
    ranks, defined = unit_ranks(values, columns)
    assert defined.tolist() == [True, True, True, False, False, True]
    expected = rankdata(values[defined][:, columns], axis=1) - 13
    np.testing.assert_allclose(ranks[defined], expected / np.linalg.norm(expected, axis=1)[:, None])
    assert not ranks[~defined].any()


@pytest.mark.parametrize(("bad", "absent"), [([], []), ([0, 77], [4, 30])])
def test_the_maps_are_those_of_mne_rsa(bad, absent):
    info = meg_info(20)
    data = smooth_noise(info, 36, 2, np.random.default_rng(1)).astype(float)
    sensors = Sensors.of({"file": info}, np.arange(2) / 20, kind=None, radius_mm=40)
    assert (len(sensors.names), len(sensors.neighbourhoods)) == (204, 102)
    good, present = ~np.isin(np.arange(204), bad), ~np.isin(np.arange(36), absent)
    data[~present], data[:, ~good] = np.nan, 1e6
    person = responses(data, good=good, present=present)
    [ours] = searchlight([person], GEOMETRY.scopes, sensors.neighbourhoods, 2).maps

    kept = mne.pick_info(info, np.flatnonzero(good))
    evokeds = [mne.EvokedArray(each[good], kept) for each in data[present]]
    matrices = np.full((6, 36, 36), np.nan)
    for matrix, (model, scope) in zip(matrices, ours, strict=True):
        matrix[GEOMETRY.scopes[scope]] = GEOMETRY.models[model][scope]
    models = [each[present][:, present][np.triu_indices(present.sum(), 1)] for each in matrices]
    theirs = mne_rsa.rsa_evokeds(
        evokeds, models, spatial_radius=0.04, temporal_radius=0, ignore_nan=True
    )
    for found, expected in zip(ours.values(), theirs, strict=True):
        np.testing.assert_allclose(found[sensors.site_of][good], expected.data, atol=1e-6)
        assert np.isfinite(found).all()


def test_each_time_is_analysed_by_itself():
    data = np.random.default_rng(2).normal(size=(36, 5, 300))
    data[:, :, 200] = 0
    [maps] = searchlight([responses(data)], GEOMETRY.scopes, [np.arange(5), np.arange(2)], 300).maps
    found, too_few_channels = maps["relevant", "across"]
    model = GEOMETRY.models["relevant"]["across"]
    for time in (0, 127, 128, 299):
        expected = spearmanr(distances(data, "across", time), model).statistic
        assert found[time] == pytest.approx(expected, abs=1e-6)
    assert np.flatnonzero(np.isnan(found)).tolist() == [200]
    assert np.isnan(too_few_channels).all()


def test_partial_correlations_are_pingouins():
    random = np.random.default_rng(3)
    data = random.normal(size=(36, 8, 1))
    stimulus, relevant = (GEOMETRY.models[name]["across"] for name in ("stimulus", "relevant"))
    twin = stimulus / 30 + distances(data, "across") + random.normal(size=324)
    twins = {"twin": twin, "copy": stimulus, "constant": 0 * twin, "dead": twin * np.nan}
    models = {**GEOMETRY.models, **{name: {"across": own} for name, own in twins.items()}}
    person = responses(data, models=models, partial=twins)
    [maps] = searchlight([person], GEOMETRY.scopes, [np.arange(8)], 1).maps
    frame = pd.DataFrame({"x": distances(data, "across"), "y": twin, "a": stimulus, "b": relevant})
    expected = pingouin.partial_corr(frame, "x", "y", ["a", "b"], method="spearman")["r"].item()
    assert maps["twin", "across"].item() == pytest.approx(expected, abs=1e-6)
    plain = spearmanr(frame["x"], stimulus).statistic
    assert maps["stimulus", "across"].item() == pytest.approx(plain, abs=1e-6)
    assert {model for model, _ in maps} == {"stimulus", "relevant", "twin"}


@pytest.mark.parametrize(("absent", "tolerance"), [([], 1e-6), ([20], 3e-3)])
def test_the_noise_ceiling_is_that_of_a_plain_loop(absent, tolerance):
    random = np.random.default_rng(4)
    group = random.normal(size=(36, 8, 1)) + random.normal(size=(5, 36, 8, 1))
    group[0, absent] = np.nan
    people = [responses(each, present=np.isfinite(each[:, 0, 0])) for each in group]
    found = searchlight(people, GEOMETRY.scopes, [np.arange(8)], 1).ceilings["spatial"].ravel()
    own = np.array([distances(each, "spatial") for each in group])
    ranks = rankdata(own, axis=1, nan_policy="omit")
    ranks -= np.nanmean(ranks, axis=1, keepdims=True)

    def fit(who, others):
        return spearmanr(own[who], np.nanmean(others, axis=0), nan_policy="omit").statistic

    lower = np.mean([fit(who, np.delete(ranks, who, axis=0)) for who in range(5)])
    upper = np.mean([fit(who, ranks) for who in range(5)])
    assert found == pytest.approx([lower, upper], abs=tolerance)
    assert 0.1 < lower < upper


def test_shuffles_relabel_the_configurations_within_a_scope():
    points = np.random.default_rng(5).normal(size=(6, 2))
    rows = shuffles(np.triu_indices(6, 1))
    assert len(np.unique(rows, axis=0)) > 150
    for row in rows[:5]:
        matrix = np.zeros((2, 6, 6))
        matrix[:, *np.triu_indices(6, 1)] = pdist(points), pdist(points)[row]
        np.testing.assert_allclose(*np.linalg.eigvalsh(matrix, UPLO="U"))
    for row in shuffles(GEOMETRY.scopes["across"])[:5]:
        assert sorted(row) == list(range(324)) != row.tolist()
        assert (np.ptp(row.reshape(18, 18) // 18, axis=1) == 0).all()


def test_mirroring_keeps_a_skewed_distribution_and_turns_it_round():
    draws = np.random.default_rng(6).gamma(4, 0.03, (2, 50_000)) * [[1], [0.5]] - 0.1
    chances = list(map(quantiles, draws))
    for values, terms in ((draws[0], chances[:1]), (draws[0] - draws[1], chances)):
        mirrored = mirror(values, terms)
        assert spearmanr(values, mirrored).statistic == pytest.approx(-1)
        levels = [0.025, 0.5, 0.975]
        assert np.quantile(mirrored, levels) == pytest.approx(np.quantile(values, levels), abs=4e-3)
    assert mirror(np.array([0.3, -0.9]), [quantiles(np.array([]))]) == pytest.approx([-0.3, 0.9])
