import numpy as np
import pandas as pd
import pingouin
import pytest
from scipy import stats
from statsmodels.formula.api import ols
from statsmodels.stats.anova import anova_lm

from yoked.stats.anova import mixed_anova, one_way_anova
from yoked.stats.intervals import eta_squared_interval, t_noncentrality_interval
from yoked.stats.t_tests import one_sample_t, paired_t, student_t


def draw(*shape, mean=0.0, seed=0):
    return np.random.default_rng([seed, *shape]).normal(mean, 1, shape)


@pytest.mark.parametrize("alternative", ["two-sided", "greater", "less"])
def test_t_tests_agree_with_scipy(alternative):
    a, b, c = draw(20, mean=0.6), draw(31), draw(20, seed=1)
    for ours, oracle, arguments in [
        (student_t(a, b, alternative=alternative), stats.ttest_ind, (a, b)),
        (paired_t(a, c, alternative=alternative), stats.ttest_rel, (a, c)),
        (one_sample_t(a, 0.2, alternative=alternative), stats.ttest_1samp, (a - 0.2, 0)),
    ]:
        theirs = oracle(*arguments, alternative=alternative)
        assert (ours.statistic, ours.df, ours.p) == pytest.approx(
            (theirs.statistic, theirs.df, theirs.pvalue)
        )
        assert (ours.difference_low, ours.difference_high) == pytest.approx(
            tuple(oracle(*arguments).confidence_interval())
        )


def test_cohens_d_agrees_with_pingouin_and_keeps_its_sign():
    a, b = draw(20), draw(31, mean=1)
    result = student_t(a, b)
    assert result.effect_size == pytest.approx(pingouin.compute_effsize(a, b))
    assert result.effect_low < result.effect_size < result.effect_high < 0


@pytest.mark.parametrize("df", [1, 2, 10, 99, 3000])
@pytest.mark.parametrize("t", [-6.1, 0, 0.3, 2.5, 40, 600])
def test_the_interval_of_d_ends_where_t_is_just_significant(t, df):
    low, high = t_noncentrality_interval(t, df)
    assert stats.nct.cdf(t, df, [low, high]) == pytest.approx([0.975, 0.025], abs=1e-5)


@pytest.mark.parametrize("df_error", [2, 148, 3000])
@pytest.mark.parametrize("f", [60, 5e4])
def test_the_interval_of_eta_squared_ends_where_f_is_just_significant(f, df_error):
    shares = np.array(eta_squared_interval(f, 2, df_error))
    shifts = shares / (1 - shares) * (df_error + 3)
    assert stats.ncf.cdf(f, 2, df_error, shifts) == pytest.approx([0.975, 0.025], abs=1e-5)


def test_intervals_carry_on_smoothly_for_the_vast_statistics_of_twins():
    assert t_noncentrality_interval(1000.01, 99) == pytest.approx(
        t_noncentrality_interval(999.99, 99), rel=1e-3
    )
    assert eta_squared_interval(1.0001e6, 1, 99) == pytest.approx(
        eta_squared_interval(0.9999e6, 1, 99), rel=1e-6
    )


@pytest.mark.parametrize(("df_effect", "df_error"), [(1, 8), (2, 50), (5, 3000)])
def test_a_tiny_f_does_not_rule_out_every_effect(df_effect, df_error):
    ends = stats.f.isf([1, 0.98, 0.95, 0.8], df_effect, df_error)
    lows, highs = np.transpose([eta_squared_interval(f, df_effect, df_error) for f in ends])
    shifts = highs / (1 - highs) * (df_effect + df_error + 1)
    assert not lows.any()
    assert shifts[:3] == pytest.approx(stats.chi2.ppf(0.95, 1))
    assert stats.ncf.cdf(ends[3], df_effect, df_error, shifts[3]) == pytest.approx(0.025, abs=1e-5)


def test_one_way_anova_agrees_with_pingouin_on_unequal_groups():
    groups = [draw(12), draw(20, mean=1), draw(7, mean=-0.5)]
    rows = [{"group": index, "y": y} for index, group in enumerate(groups) for y in group]
    theirs = pingouin.anova(pd.DataFrame(rows), dv="y", between="group").iloc[0]
    ours = one_way_anova(groups)
    assert (ours.statistic, ours.df_numerator, ours.df, ours.p, ours.effect_size) == pytest.approx(
        tuple(theirs[["F", "ddof1", "ddof2", "p_unc", "np2"]])
    )


@pytest.mark.parametrize("levels", [2, 4])
def test_mixed_anova_agrees_with_pingouin_on_equal_groups(levels):
    groups = [draw(14, levels, seed=seed) + np.arange(levels) * seed / 3 for seed in range(3)]
    rows = [
        {"group": group, "person": f"{group}-{person}", "task": task, "y": y}
        for group, cells in enumerate(groups)
        for (person, task), y in np.ndenumerate(cells)
    ]
    theirs = pingouin.mixed_anova(
        pd.DataFrame(rows), dv="y", within="task", between="group", subject="person"
    )
    ours = mixed_anova(groups, between="group", within=["task"])
    assert list(ours) == ["group", "task", "group × task"]
    assert [effect.statistic for effect in ours.values()] == pytest.approx(list(theirs["F"]))
    assert [effect.effect_size for effect in ours.values()] == pytest.approx(list(theirs["np2"]))
    residuals = pd.DataFrame(np.concatenate([group - group.mean(axis=0) for group in groups]))
    assert ours["task"].df_numerator == pytest.approx((levels - 1) * pingouin.epsilon(residuals))


def test_two_within_factors_and_unequal_groups_agree_with_type_three_regression():
    groups = [draw(9, 2, 2) + np.array([[0, 1], [0.5, 0]]), draw(23, 2, 2, mean=0.4)]
    ours = mixed_anova(groups, between="group", within=["task", "novelty"])
    assert len(ours) == 7
    for within, weights in {
        "": [1, 1, 1, 1],
        "task": [1, 1, -1, -1],
        "novelty": [1, -1, 1, -1],
        "task × novelty": [1, -1, -1, 1],
    }.items():
        scores = np.concatenate(groups).reshape(-1, 4) @ weights
        table = pd.DataFrame({"y": scores, "group": ["a"] * 9 + ["b"] * 23})
        theirs = anova_lm(ols("y ~ C(group, Sum)", table).fit(), typ=3)[["F", "PR(>F)"]]
        interaction = ours[f"group × {within}" if within else "group"]
        assert (interaction.statistic, interaction.p) == pytest.approx(tuple(theirs.iloc[1]))
        if within:
            assert (ours[within].statistic, ours[within].p) == pytest.approx(tuple(theirs.iloc[0]))


def test_missing_values_drop_the_learner():
    assert student_t([1, 2, None, 4], [2, np.nan, 5, 9]) == student_t([1, 2, 4], [2, 5, 9])
    assert paired_t([1, None, 3, 7], [2, 5, 9, 7]) == paired_t([1, 3, 7], [2, 9, 7])


def test_too_few_or_constant_data_give_no_test():
    assert one_sample_t([]) is None
    assert one_sample_t([0.1] * 7) is None
    assert paired_t([], []) is None
    assert paired_t([0.1, 0.2, 0.3], [0.2, 0.3, 0.4]) is None
    assert student_t([1], [2, 3]) is None
    assert student_t([0, 0], [0, 0]) is None
    assert one_way_anova([[1, 2, 3]]) is None
    assert one_way_anova([[1, 1], [2, 2]]) is None
    assert mixed_anova([draw(5, 2), []], between="group", within=["task"]) is None
