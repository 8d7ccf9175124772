from itertools import permutations, product

import numpy as np
import pytest
import scikit_posthocs
from hypothesis import assume, given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats
from statsmodels.stats.multitest import multipletests

from mlrun.report import stats as statistics
from mlrun.report.scores import rank_rows

# Few distinct values, so that ties are common.
blocks = arrays(float, st.tuples(st.integers(2, 12), st.integers(3, 7)), elements=st.integers(0, 5), fill=st.nothing())


@given(blocks)
def test_ranks_and_friedman_match_scipy(gains):
    ranks = rank_rows(gains)
    np.testing.assert_array_equal(ranks, stats.rankdata(-gains, axis=1))
    assume(not (ranks == ranks[0]).all())
    ours, theirs = statistics.friedman(ranks), stats.friedmanchisquare(*gains.T)
    assert (ours.chi2, ours.chi2_p) == pytest.approx(tuple(theirs), abs=1e-6)
    n, k = gains.shape
    assert ours.f_p == pytest.approx(stats.f.sf(ours.f, k - 1, (k - 1) * (n - 1)))
    assert ours.permuted or ours.rejects == (ours.f > ours.critical_f)


def test_iman_davenport_is_the_analysis_of_variance_of_the_ranks():
    ranks = rank_rows(np.random.default_rng(0).integers(0, 4, (9, 5)).astype(float))
    between = 9 * ((ranks.mean(axis=0) - 3) ** 2).sum() / 4
    residual = ((ranks - ranks.mean(axis=0)) ** 2).sum() / (4 * 8)
    assert statistics.friedman(ranks).f == pytest.approx(between / residual)


def test_the_constants_of_nine_methods():
    ranks = rank_rows(np.random.default_rng(0).random((30, 9)))
    assert statistics.friedman(ranks).critical_f == pytest.approx(1.9785, abs=5e-5)
    assert statistics.nemenyi_q(9) == pytest.approx(3.102, abs=5e-4)
    assert statistics.critical_difference(9, 30) == pytest.approx(2.193, abs=5e-4)
    assert statistics.critical_difference(9, 10) == pytest.approx(3.80, abs=5e-3)


@pytest.mark.parametrize("k", [2, 3, 12, 60])
def test_q_matches_scipy(k):
    assert statistics.nemenyi_q(k) * 2**0.5 == pytest.approx(stats.studentized_range.ppf(0.95, k, np.inf), abs=1e-8)


@pytest.mark.parametrize(
    "ranks",
    [
        [[1, 2, 3], [1, 2, 3]],
        [[1, 2, 3], [1, 2, 3], [2, 1, 3]],
        [[1, 2, 3]] * 3,
        [[1, 2.5, 2.5]] * 3 + [[2, 2, 2]] * 2,
        [[1, 2.5, 2.5]] * 4 + [[2.5, 1, 2.5], [1.5, 1.5, 3]],
        [[1, 2, 3]] * 4 + [[1, 3, 2], [3, 1, 2]],
        [[1, 2, 3, 4], [1.5, 1.5, 3, 4]],
        [[1, 2, 3, 4], [3, 1, 4, 2], [1, 2, 3, 4], [2, 1, 3, 4]],
    ],
)
def test_few_blocks_are_judged_by_their_exact_distribution(ranks):
    every = np.array(list(product(*map(permutations, ranks))))
    exact = np.mean((every.sum(axis=1) ** 2).sum(axis=1) >= (np.sum(ranks, axis=0) ** 2).sum())
    test = statistics.friedman(np.array(ranks, dtype=float))
    assert test.permuted
    assert test.p == pytest.approx(exact)
    assert test.rejects == (exact < 0.05)


def test_blocks_in_which_all_methods_tie_are_no_evidence():
    gains = np.array([[1.0, 0, 0]] * 3 + [[0, 0, 0]] * 2)
    test = statistics.friedman(rank_rows(gains))
    assert (test.f_p, test.p) == pytest.approx((0.026, 1 / 9), abs=5e-4)
    for k, ties in product((3, 9), (1, 30)):
        ranks = rank_rows(np.random.default_rng(k).random((3, k)))
        padded = np.vstack([ranks, np.full((ties, k), (k + 1) / 2)])
        assert statistics.friedman(padded).p == statistics.friedman(ranks).p


def test_the_figures_that_the_manual_gives_for_three_blocks():
    test = statistics.friedman(np.array([[1.0, 2, 3], [1, 2, 3], [2, 1, 3]]))
    assert (test.f_p, test.p) == pytest.approx((0.049, 0.194), abs=5e-4)


def test_a_sampled_p_does_not_depend_on_the_order_of_blocks_or_methods():
    ranks = rank_rows(np.random.default_rng(0).integers(0, 5, (4, 7)).astype(float))
    assert statistics.friedman(ranks).p == statistics.friedman(ranks[::-1, ::-1]).p


def test_identical_methods_do_not_differ():
    test = statistics.friedman(rank_rows(np.full((5, 3), 0.3) + np.array([0, 0, 1e-16])))
    assert (test.chi2, test.f_p) == (0, 1)
    assert statistics.wilcoxon_p(np.zeros(8)) == 1
    assert statistics.corrected_t_p(np.zeros(15), 0.25) == 1


@pytest.mark.parametrize("shape", [(4, 3), (10, 9), (30, 12)])
def test_nemenyi_matches_scikit_posthocs(shape):
    gains = (np.random.default_rng(1).normal(size=shape) + np.linspace(0, 3, shape[1])).round()
    ranks = rank_rows(gains).mean(axis=0)
    ours = [[statistics.nemenyi_p(a - b, shape[1], shape[0]) for b in ranks] for a in ranks]
    np.testing.assert_allclose(ours, scikit_posthocs.posthoc_nemenyi_friedman(gains), atol=1e-9)


@given(arrays(float, st.integers(2, 9), elements=st.floats(1, 9)), st.floats(0, 8))
def test_cliques_are_maximal_and_join_exactly_the_close_pairs(ranks, cd):
    groups = [set(group) for group in statistics.cliques(ranks, cd)]
    for a, b in np.ndindex(len(ranks), len(ranks)):
        assert any({a, b} <= group for group in groups) == (abs(ranks[a] - ranks[b]) <= cd)
    assert not any(a < b for a in groups for b in groups)


def test_holm_matches_statsmodels():
    p = np.random.default_rng(2).random(9) ** 3
    np.testing.assert_allclose(statistics.holm(p), multipletests(p, method="holm")[1])


def test_the_corrected_t_test_is_the_paired_one_with_a_wider_variance():
    differences = np.random.default_rng(3).normal(0.5, 1, 15)
    plain = stats.ttest_1samp(differences, 0)
    assert statistics.corrected_t_p(differences, 0) == pytest.approx(plain.pvalue)
    widened = plain.statistic / np.sqrt(1 + 15 / 4)
    assert statistics.corrected_t_p(differences, 1 / 4) == pytest.approx(2 * stats.t.sf(abs(widened), 14))
