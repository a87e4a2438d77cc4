"""Markers and imputation, against scipy, statsmodels and hidden counts."""

import anndata
import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats
from scipy.special import expit

import peakscope
from benchmarks.explore import hidden_recovery
from peakscope.analysis import importance, recovery
from peakscope.analysis.groups import Groups, correlation, profile
from peakscope.analysis.imputation import Decoder
from peakscope.analysis.logistic import DepthAdjusted
from peakscope.analysis.markers import find_markers
from peakscope.io import columns as by_column
from peakscope.io import counts as by_row
from tests.by_column import columns_of
from tests.planted import MARKERS, planted

pytestmark = pytest.mark.explore


@pytest.fixture
def groups(data):
    return Groups.of(data.obs["cell_type"])


def n_markers(columns, groups, test="depth"):
    return sum(map(len, find_markers(columns, groups, test).best().values()))


def test_the_copy_by_column_equals_the_counts_at_any_block_size(data, tmp_path, monkeypatch):
    data.X[3, 7] = 70_000
    monkeypatch.setattr(by_row, "BLOCK_ENTRIES", 500)
    monkeypatch.setattr(by_column, "BLOCK_ENTRIES", 300)
    columns = columns_of(data.X, tmp_path)
    whole = np.hstack(list(columns.map(lambda block: block.toarray())))
    np.testing.assert_array_equal(whole, data.X.toarray())
    for some in ([9, 7, 8, 9, 9, 0, 1], []):
        some = np.array(some, dtype=int)
        np.testing.assert_array_equal(columns.take(some).toarray(), whole[:, some])
    np.testing.assert_array_equal(columns.totals, whole.sum(axis=1))


def test_wilcoxon_and_welch_agree_with_scipy(data, groups, tmp_path):
    columns = columns_of(data.X, tmp_path)
    values = (data.X.toarray() * 1e4 / columns.totals[:, None]).astype(np.float32).astype(float)
    pair = groups.only(["type 2", "type 0"])
    for compared in (groups, pair):
        inside, outside = values[compared.codes == 0], values[compared.codes > 0]
        oracles = {
            "wilcoxon": stats.mannwhitneyu(inside, outside, use_continuity=False),
            "welch": stats.ttest_ind(inside, outside, equal_var=False),
        }
        for test, oracle in oracles.items():
            table = find_markers(columns, compared, test).table(compared.names[0])
            assert len(table) > 1000
            np.testing.assert_allclose(table["p"], oracle.pvalue[table.index], rtol=1e-3)
            adjusted = sm.stats.multipletests(table["p"], method="fdr_bh")[1]
            np.testing.assert_allclose(table["FDR"], adjusted)
    np.testing.assert_allclose(table["open in group"], (inside > 0).mean(axis=0)[table.index])


@pytest.mark.filterwarnings("ignore")
def test_the_likelihood_ratio_agrees_with_statsmodels(data, groups, tmp_path):
    columns = columns_of(data.X, tmp_path)
    depth, inside = np.log(columns.n_open), (groups.codes == 1).astype(float)
    peaks, ones = np.arange(0, 400, 10), np.ones(len(depth))
    table, is_open = find_markers(columns, groups).table("type 1"), data.X[:, peaks].toarray() > 0
    x = depth - depth.mean()
    ours = [
        DepthAdjusted(x, is_open.sum(axis=0), x @ is_open, fit_slope=fit).z(
            inside > 0, inside @ is_open
        )
        for fit in (True, False)
    ]
    for place, peak in enumerate(peaks):
        y, roots = data.X[:, peak].toarray()[:, 0] > 0, []
        for base, offset in ((np.c_[ones, depth], None), (ones, depth)):
            null, full = (
                sm.GLM(y, x, sm.families.Binomial(), offset).fit()
                for x in (base, np.c_[base, inside])
            )
            roots.append(np.sign(full.params[-1]) * np.sqrt(2 * (full.llf - null.llf)))
        np.testing.assert_allclose([z[place] for z in ours], roots, atol=0.02)
        if peak in table.index and roots[0] * roots[1] > 0:
            assert table.at[peak, "z"] == pytest.approx(min(roots, key=abs), abs=0.02)


def test_planted_markers_are_found_with_their_fold_change(data, groups, tmp_path):
    found = find_markers(columns_of(data.X, tmp_path), groups)
    for number, peaks in enumerate(found.best().values()):
        is_planted = peaks // MARKERS == number
        assert is_planted.sum() > 0.85 * MARKERS and is_planted.mean() > 0.9
    assert found.table("type 0")["log2 fold change"].loc[range(MARKERS)].median() == pytest.approx(
        3, abs=0.4
    )


def test_a_peak_open_in_all_of_a_group_and_nowhere_else_ranks_first(data, groups, tmp_path):
    counts = data.X.tolil()
    counts[:, 999] = (groups.codes == 2)[:, None]
    assert find_markers(columns_of(counts, tmp_path), groups).best(1)["type 2"] == [999]


@pytest.mark.parametrize("name", ["forebrain", "marrow"])
def test_shuffled_labels_and_depth_alone_give_almost_no_markers(real, name, tmp_path):
    data, rng = anndata.read_h5ad(real / "data" / f"{name}.h5ad"), np.random.default_rng(0)
    columns, types = (
        columns_of(data.X, tmp_path),
        Groups.of(data.obs["cell_type"].astype("category")),
    )
    assert n_markers(columns, types) > 5000
    assert n_markers(columns, Groups(rng.permutation(types.codes), types.names, types.colors)) <= 5
    is_thin, counts = rng.random(data.n_obs) < 0.5, data.X.astype(int)
    counts.data = rng.binomial(counts.data, np.repeat(np.where(is_thin, 0.3, 1), counts.getnnz(1)))
    thinned, halves = columns_of(counts, tmp_path), Groups(is_thin.astype(int), ("a", "b"), (0, 1))
    assert n_markers(thinned, halves) <= 10
    assert n_markers(thinned, halves, "wilcoxon") > 1000


def test_a_decoder_row_is_the_penalised_logistic_fit(data, tmp_path):
    columns, z = columns_of(data.X, tmp_path), np.eye(3)[data.obs["cell_type"].cat.codes]
    decoder = Decoder(columns, np.arange(len(z)), z)
    weights = decoder.fit(np.arange(200))
    is_open = data.X[:, :200].toarray() > 0
    gradient = decoder._z.T @ (is_open - expit(decoder._z @ weights + decoder.offset[:, None]))
    np.testing.assert_allclose(gradient, np.r_[0, 4, 4, 4][:, None] * weights, atol=0.02)
    is_marker = np.arange(200) // MARKERS == z.argmax(axis=1)[:, None]
    assert decoder.binary(weights)[is_marker].mean() > 0.95
    assert decoder.binary(weights)[:, :180][~is_marker[:, :180]].mean() < 0.02


@pytest.mark.parametrize("name", ["forebrain", "leukemia"])
def test_imputation_recovers_hidden_counts_better_than_mean_times_depth(real, name):
    found = hidden_recovery(name)
    assert found["AUROC, imputed"] > found["AUROC, mean x depth"] + 0.005
    assert found["log-likelihood gained for each hidden count"] > 0.02


def test_imputed_cells_are_closer_to_their_group_than_raw_ones(data, groups, tmp_path):
    columns, peaks = columns_of(data.X, tmp_path), np.arange(400)
    decoder = Decoder(columns, np.arange(240), peakscope.cluster(data, umap=False).obsm["X_scagde"])
    opened = profile(columns.only(peaks), groups).opened
    table = recovery.correlations(decoder, peaks, decoder.fit(peaks), groups, opened)
    cell, is_open = table.index[0], data.X[:, :400].toarray() > 0
    others = (groups.codes == groups.codes[cell]) & (np.arange(240) != cell)
    assert table.at[cell, "Raw"] == pytest.approx(
        stats.pearsonr(is_open[cell] * 1.0, is_open[others].mean(axis=0))[0], abs=1e-5
    )
    assert table["Imputed"].median() > table["Raw"].median() + 0.3


def test_modules_find_planted_courses_and_their_number():
    rng, ramp = np.random.default_rng(0), np.linspace(0, 1, 10)
    kind = rng.integers(3, size=900)
    history = np.stack([ramp, 0.5 + 0 * ramp, 1 - ramp], axis=1)[:, kind] + rng.normal(
        0, 0.02, (10, 900)
    )
    history[:, :5] = 0
    np.testing.assert_array_equal(importance.modules(history), np.r_[[-1] * 5, kind[5:]])
    assert importance.modules(history, 5).max() == 4


def test_statistics_of_groups(tmp_path):
    data = planted(cells=900)
    groups, columns = Groups.of(data.obs["cell_type"]), columns_of(data.X, tmp_path)
    found = profile(columns, groups)
    sums = np.stack([data.X[groups.codes == g].sum(axis=0).A1 for g in range(3)])
    rates = sums / sums.sum(axis=1, keepdims=True) * 1e6
    entropy, spread, share = importance.statistics(found).to_numpy().T
    np.testing.assert_allclose(entropy, stats.entropy(rates, base=2), rtol=1e-4)
    np.testing.assert_allclose(spread, np.ptp(rates, axis=0), atol=0.01)
    np.testing.assert_allclose(share, data.X.getnnz(axis=0) / 900, rtol=1e-5)
    assert correlation(found, groups.names).loc["type 0", "type 2"] == pytest.approx(
        np.corrcoef(np.log1p(rates))[0, 2], abs=1e-4
    )
    top = importance.top_by_group((np.arange(1500) < 180) * 1.0, found, 10)
    assert [set(peaks // MARKERS) for peaks in top] == [{0}, {1}, {2}]


def test_a_sure_but_slight_difference_is_no_marker(tmp_path):
    rng, inside = np.random.default_rng(0), np.arange(20_000) < 10_000
    chances = np.full((len(inside), 30), 0.3)
    chances[inside, :2] = 0.38, 0.6
    groups = Groups((~inside).astype(int), ("a", "b"), (0, 1))
    found = find_markers(columns_of((rng.random(chances.shape) < chances) * 1, tmp_path), groups)
    assert found.table("a").at[0, "FDR"] < 1e-6 and found.best()["a"].tolist() == [1]
