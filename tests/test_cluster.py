"""The whole method, through the Python API, on planted truth."""

import anndata
import numpy as np
import pytest
import scipy.sparse as sp
import torch
from scipy.special import expit
from sklearn.metrics import adjusted_rand_score, roc_auc_score

import peakscope
from peakscope.demo import PROGRAMMES, simulate
from peakscope.io import counts as counts_module
from peakscope.io.counts import Counts
from peakscope.io.h5ad import to_anndata
from peakscope.models import training
from peakscope.models.scagde import stages as scagde_stages
from peakscope.pipelines import plan
from peakscope.pipelines import stages as stages_module
from peakscope.pipelines.cluster import cluster
from peakscope.pipelines.stages import Stages
from peakscope.progress import SILENT, Progress
from peakscope.settings import ClusterSettings
from tests.planted import MARKERS, planted

pytestmark = pytest.mark.cluster

SHORT = {"autoencoder_steps": 8, "pretrain_steps": 8, "cluster_steps": 8}


def run(data, stages=None, **settings):
    counts = Counts.from_matrix(data.X)
    return cluster(counts, ClusterSettings(**settings), stages or Stages(SILENT), umap=False)


def ari(data):
    return adjusted_rand_score(data.obs["cell_type"], data.obs["cluster"])


def test_defaults_find_the_planted_types_and_their_markers(data):
    counts = data.X.copy()
    assert peakscope.cluster(data, peaks=3 * MARKERS) is data
    assert data.obs["cluster"].nunique() == 3 and ari(data) > 0.97
    assert data.var["selected"].sum() == 3 * MARKERS
    assert data.var["selected"].iloc[: 3 * MARKERS].mean() > 0.9
    assert (data.var["importance"].min(), data.var["importance"].max()) == (0, 1)
    assert data.obsm["X_umap"].shape == (data.n_obs, 2)
    assert data.uns["peakscope"]["settings"]["peaks"] == 3 * MARKERS
    assert (counts != data.X).nnz == 0


def test_the_paper_preset_learns_too_at_reduced_size(data):
    steps = {"autoencoder_steps": 150, "pretrain_steps": 150, "cluster_steps": 50}
    peakscope.cluster(data, umap=False, preset="paper", clusters=3, learning_rate=2e-3, **steps)
    assert data.obsm["X_scagde"].shape == (data.n_obs, 10)
    assert ari(data) > 0.9


def test_one_seed_gives_one_result_and_leaves_the_callers_random_numbers(data):
    torch.manual_seed(5)
    state = torch.get_rng_state()
    first = run(data, seed=1, **SHORT)
    assert torch.equal(torch.get_rng_state(), state)
    torch.manual_seed(6)
    np.testing.assert_array_equal(first.embedding, run(data, seed=1, **SHORT).embedding)


def test_the_number_of_threads_changes_only_the_rounding():
    data, before, found = planted(cells=400, fold=3), torch.get_num_threads(), []
    for threads in (1, 2):
        torch.set_num_threads(threads)
        found.append(run(data, **SHORT).embedding)
        assert torch.get_num_threads() == threads
    torch.set_num_threads(before)
    np.testing.assert_allclose(*found, atol=0.05)


class Recorder(Progress):
    def __init__(self):
        self.stages = []

    def stage(self, name):
        self.stages.append(name)


@pytest.mark.parametrize(
    ("change", "first_rerun"),
    [
        ({"min_cells": 12}, plan.FILTER),
        ({"rare_percent": 5}, plan.FILTER),
        ({"encoder": "peaks"}, plan.SUMMARISE),
        ({"seed": 1}, plan.RANK),
        ({"learning_rate": 0.01}, plan.RANK),
        ({"autoencoder_steps": 4}, plan.RANK),
        ({"neighbors": 5}, plan.LINK),
        ({"peaks": 200}, plan.PRETRAIN),
        ({"pretrain_steps": 4}, plan.PRETRAIN),
        ({"weight_graph": 40}, plan.PRETRAIN),
        ({"weight_kl": 0.5}, plan.PRETRAIN),
        ({"weight_bernoulli": 4}, plan.PRETRAIN),
        ({"weight_cluster": 4}, plan.TIGHTEN),
        ({"weight_cluster": 0}, plan.TIGHTEN),
        ({"cluster_steps": 4}, plan.TIGHTEN),
        ({"clusters": 5}, plan.TIGHTEN),
    ],
)
def test_each_setting_moves_the_result_and_reruns_only_what_follows(
    data, tmp_path, change, first_rerun
):
    cold, warm = Recorder(), Recorder()
    before = run(data, Stages(cold, tmp_path, "digest"), **SHORT)
    after = run(data, Stages(warm, tmp_path, "digest"), **SHORT | change)
    assert warm.stages == cold.stages[cold.stages.index(first_rerun) :]
    assert before.embedding.shape != after.embedding.shape or not np.allclose(
        before.embedding, after.embedding, atol=1e-3
    )
    np.testing.assert_array_equal(after.embedding, run(data, **SHORT | change).embedding)


def test_the_cache_tells_data_apart_survives_damage_and_stays_small(tmp_path, monkeypatch):
    def compute(digest, value):
        return Stages(SILENT, tmp_path, digest).run("a", {}, lambda: {"x": np.full(1000, value)})[
            "x"
        ][0]

    assert (compute("one", 1), compute("two", 2), compute("one", 3)) == (1, 2, 1)
    for file in tmp_path.iterdir():
        file.write_bytes(file.read_bytes()[:100])
    assert compute("one", 4) == 4
    monkeypatch.setattr(stages_module, "CACHE_BYTES", 20_000)
    for number in range(9):
        compute(str(number), number)
    assert sum(file.stat().st_size for file in tmp_path.iterdir()) <= 20_000


def test_the_clustering_losses_tighten_clusters_and_can_be_left_out():
    data = planted(fold=5)

    def looseness(result):
        z, labels = result.embedding, result.labels
        return sum(z[labels == k].var(axis=0).sum() for k in range(3)) / z.var(axis=0).sum()

    without, strong = (
        run(data, clusters=3, weight_cluster=0),
        run(data, clusters=3, weight_cluster=10, cluster_steps=60),
    )
    assert "soft" not in without.losses and strong.losses["hard"].max() > 0
    assert looseness(strong) < 0.9 * looseness(without)


def test_the_decoder_and_the_course_of_importance_are_kept(data):
    r = run(data)
    chance = expit(r.embedding @ r.decoder_weight.T + r.decoder_bias + r.decoder_offset[:, None])
    is_own_marker = (
        r.decoder_peaks // MARKERS == data.obs["cell_type"].cat.codes.to_numpy()[:, None]
    )
    markers = r.decoder_peaks < 3 * MARKERS
    without_depth = (r.embedding @ r.decoder_weight.T)[:, markers]
    assert roc_auc_score(is_own_marker[:, markers].ravel(), without_depth.ravel()) > 0.95
    assert chance.mean() == pytest.approx((data.X > 0).mean(), rel=0.1)
    assert r.importance_history.shape == (len(r.importance_steps), data.n_vars)
    assert not np.allclose(r.importance_history[0], r.importance_history[-1], atol=1e-3)


def test_large_data_is_read_in_blocks_from_disk_and_trained_on_a_sample(h5ad_file, monkeypatch):
    monkeypatch.setattr(counts_module, "BLOCK_ENTRIES", 3_000)
    monkeypatch.setattr(scagde_stages, "_TRAINING_CELLS", 100)
    assert ari(peakscope.cluster(anndata.read_h5ad(h5ad_file, backed="r"), umap=False)) > 0.97


def test_cells_without_counts_get_a_label_and_disturb_nothing(data):
    data.X = sp.diags((np.arange(data.n_obs) >= 10).astype(int), dtype=int) @ data.X
    peakscope.cluster(data, umap=False, clusters=3)
    assert data.obs["cluster"].notna().all() and np.isfinite(data.obsm["X_scagde"]).all()
    assert ari(data[10:]) > 0.95


@pytest.mark.parametrize("cells", [3, 4, 12, 17, 33])
def test_defaults_are_clamped_to_tiny_data(cells):
    data = peakscope.cluster(planted(cells=cells))
    assert np.isfinite(data.obsm["X_scagde"]).all() and np.isfinite(data.obsm["X_umap"]).all()
    assert data.uns["peakscope"]["settings"]["neighbors"] == min(15, cells)


def test_identical_cells_do_not_break_it():
    data = peakscope.cluster(anndata.AnnData(np.ones((30, 50))), umap=False, clusters=2)
    assert np.isfinite(data.obsm["X_scagde"]).all()


def test_genes_beside_the_peaks_are_not_used(data):
    data.var["feature_types"] = ["Peaks"] * 1000 + ["Gene Expression"] * 500
    alone = peakscope.cluster(data[:, :1000].copy(), umap=False, **SHORT)
    peakscope.cluster(data, umap=False, **SHORT)
    np.testing.assert_array_equal(
        data.var["importance"], np.r_[alone.var["importance"], np.zeros(500)]
    )


def test_the_demo_holds_what_it_says_and_is_not_trivial():
    demo = simulate()
    data = to_anndata(demo.source)
    sizes = data.obs["cell_type"].value_counts(normalize=True)
    assert len(sizes) == 8 and sizes.min() < 0.025
    assert data.obs.groupby("condition", observed=True)["sample"].nunique().tolist() == [2, 2]
    for peak in data.var[
        data.var["has_motif"] & (data.var["programme"] == "erythroid")
    ].itertuples():
        bases = demo.genome.sequences[peak.chrom][peak.start : peak.end].decode()
        assert PROGRAMMES["erythroid"][1] in bases or "TCTTATCT" in bases
    default, chosen = (ari(peakscope.cluster(data, umap=False, clusters=k)) for k in (None, 8))
    assert default + 0.03 < chosen < 0.97


def test_a_stage_that_does_not_fit_the_gpu_runs_again_on_the_cpu(monkeypatch):
    def compute():
        drawn = torch.rand(3).numpy()
        if training.device().type == "cuda":
            raise torch.OutOfMemoryError
        return {"drawn": drawn}

    expected = Stages(SILENT).run("a", {"seed": 3}, lambda: {"drawn": torch.rand(3).numpy()})
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    found = Stages(SILENT).run("a", {"seed": 3}, compute)
    np.testing.assert_array_equal(found["drawn"], expected["drawn"])
    assert training.device().type == "cuda"
