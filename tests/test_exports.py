"""What leaves Peakscope, read back by other tools."""

import io
import zipfile

import anndata
import numpy as np
import pandas as pd
import pytest
import scanpy
import scipy.io

from peakscope import InputError
from peakscope.analysis import edits
from peakscope.cli import main
from peakscope.figures import maps
from peakscope.figures.export import render
from peakscope.figures.report import report
from peakscope.workspace import groupings, handover, methods, packing
from peakscope.workspace.exports import write_h5ad, write_reference
from peakscope.workspace.filters import save_filter
from peakscope.workspace.layouts import tsne_path
from peakscope.workspace.peak_sets import peak_sets, save_peak_set
from peakscope.workspace.resources import add_file, resources
from peakscope.workspace.runs import find_run, runs_of
from peakscope.workspace.studies import Choice, Labelled, Selection

pytestmark = pytest.mark.tuning


@pytest.fixture
def run(do, dataset):
    """On a filter, with a group that the user named like a formula."""
    kept = save_filter(dataset, np.arange(240) % 7 > 0, np.arange(1500) % 9 > 0, "Some", {})
    settings = {"clusters": 5, "neighbors": 9, "seed": 3}
    run = find_run(
        dataset, do(task="cluster", dataset=dataset.id, settings=settings, filter=kept).id
    )
    groupings.edit_grouping(
        dataset, run.grouping(), edits.renamed(run.grouping().labels, {"0": "=1+1"})
    )
    return run


def repeated(project, run, folder, monkeypatch):
    monkeypatch.chdir(folder)
    (folder / methods.SETTINGS_FILE).write_bytes(methods.recipe(project, run))
    assert main([*methods.command(project, run), "--force"]) == 0
    return anndata.read_h5ad("repeated.h5ad")


def test_the_settings_file_repeats_a_clustering_from_the_export_or_the_original(
    project, run, data, tmp_path, monkeypatch
):
    for write in (lambda path: write_h5ad(run, path), data.write_h5ad):
        write(tmp_path / "result.h5ad")
        again = repeated(project, run, tmp_path, monkeypatch)
        assert again.obs["cluster"].to_dict() == run.grouping().labels.to_dict()
        np.testing.assert_array_equal(again.obsm["X_umap"], run.array("umap"))
    (tmp_path / "bad.json").write_text("{}")
    assert main(["cluster", "result.h5ad", "--settings", "bad.json", "--out", "x.h5ad"]) == 2


def test_the_settings_file_repeats_an_annotation_within_one_file(
    project, do, data, tmp_path, monkeypatch
):
    data.obs["donor"] = np.where(np.arange(240) % 2, "a", "b")
    data.write_h5ad(tmp_path / "two.h5ad")
    id = do(task="import", path=str(tmp_path / "two.h5ad"), name="two").id
    reference = Labelled(
        dataset=id, column="donor", values=("a",), labels="cell_type", names={"type 0": "T"}
    )
    choice = Choice(
        references=(reference,), query=Selection(dataset=id, column="donor", values=("b",))
    )
    run = find_run(project.dataset(id), do(task="annotate", dataset=id, choice=choice).id)
    write_h5ad(run, tmp_path / "result.h5ad")
    write_reference(run, 0, tmp_path / "reference1.h5ad")
    again = repeated(project, run, tmp_path, monkeypatch).obs
    assert "T" in set(again["predicted_type"])
    np.testing.assert_array_equal(again["confidence"], run.result().obs["confidence"])
    assert "transferred from two (a) with scDIFF [1]" in methods.methods(run)[0]


def test_the_h5ad_opens_in_scanpy(run, tmp_path):
    write_h5ad(run, tmp_path / "result.h5ad")
    data = scanpy.read_h5ad(tmp_path / "result.h5ad")
    scanpy.pp.neighbors(data, use_rep="X_scagde", method="gauss")
    assert data.obsp["connectivities"].shape == (205, 205) and "=1+1" in set(
        data.obs["My groups 1"]
    )


def test_signac_files_hold_the_counts(run, data, tmp_path):
    handover.write_signac(run, tmp_path / "signac.zip")
    zipfile.ZipFile(tmp_path / "signac.zip").extractall(tmp_path)
    cells = pd.read_csv(tmp_path / "cells.csv", index_col=0)
    assert (scipy.io.mmread(tmp_path / "matrix.mtx.gz").T != data[cells.index].X).nnz == 0
    assert (tmp_path / "peaks.bed").read_text().splitlines()[1] == "chr2\t1000\t1500"


def test_loupe_files_have_original_barcodes_and_no_formula(project, do, run, data, tmp_path):
    files = handover.loupe_files(run)
    assert files["umap.csv"].startswith(b"Barcode,UMAP-1,UMAP-2\ncell1,")
    assert files["groups.csv"].startswith(b"Barcode,Cluster,My groups 1\n")
    assert b",'=1+1" in files["groups.csv"] and b",=" not in files["groups.csv"]
    data.obs["sample"] = np.repeat(["x/1", "y"], 120)
    data.obs_names = [f"AC{n % 120}-1" for n in range(240)]
    data.write_h5ad(tmp_path / "two.h5ad")
    id = do(task="import", path=str(tmp_path / "two.h5ad"), name="two").id
    files = handover.loupe_files(find_run(project.dataset(id), do(task="cluster", dataset=id).id))
    assert sorted(files) == ["1_x_1_groups.csv", "1_x_1_umap.csv", "2_y_groups.csv", "2_y_umap.csv"]
    assert pd.read_csv(io.BytesIO(files["2_y_umap.csv"]))["Barcode"].tolist() == list(
        data.obs_names[120:]
    )


def test_methods_give_the_real_settings_and_the_report_keeps_text_as_text(run):
    paragraph, cited = methods.methods(run)
    assert "205 cells and 1,333 peaks" in paragraph and "neighbors = 9" in paragraph
    assert f"numpy {np.__version__}" in paragraph and "scAGDE" in cited[0]
    figure = maps.by_label(run.layout(), run.grouping().labels)
    page = report(
        "<script>", ["<i>"], {"<b>": figure, "t": pd.DataFrame({"a": ["<u>"]})}, paragraph, cited
    ).decode()
    assert not any(tag in page for tag in ("<script", "<i>", "<b>", "<u>", "http"))
    assert b'width="252.28' in render(figure, "svg", 89)  # points


def test_a_project_archive_opens_elsewhere_with_its_genome_files(
    project, run, tmp_path, monkeypatch
):
    (tmp_path / "mark.bed").write_text("chr1\t0\t100\n")
    mark = add_file(tmp_path / "mark.bed", "histone", "unknown", mark="H3K27ac")
    run.mark(name="Best", starred=True)
    packing.pack(project, archive := tmp_path / "project.zip")
    with zipfile.ZipFile(archive, "a") as file:
        assert not any(name.startswith(("cache", "jobs")) for name in file.namelist())
        file.writestr("../../outside.txt", "x")
    monkeypatch.setenv("PEAKSCOPE_PROJECTS", str(tmp_path / "other" / "projects"))
    (dataset,) = packing.unpack(archive).datasets()
    (copy,) = runs_of(dataset)
    assert (copy.name, copy.note.starred) == ("Best", True)
    assert copy.grouping().labels.equals(run.grouping().labels)
    assert list(groupings.grouping_names(dataset).values()) == ["Best", "My groups 1"]
    assert [r.id for r in resources("histone")] == [mark.id]
    assert [p.parent for p in tmp_path.rglob("outside.txt")] == [dataset.folder.parents[1]]
    archive.write_bytes(archive.read_bytes()[:5000])
    with pytest.raises(InputError, match="damaged"):
        packing.unpack(archive)


def test_tsne_keeps_planted_types_apart(do, run, data):
    do(task="tsne", dataset=run.dataset.id, run=run.id)
    points, types = np.load(tsne_path(run)), data.obs["cell_type"].to_numpy()[run.mask()]
    closest = np.linalg.norm(points[:, None] - points, axis=2).argsort(axis=1)[:, 1]
    assert (types[closest] == types).mean() > 0.95


def test_a_project_archive_keeps_peak_sets_and_the_way_back_from_edits(project, run, tmp_path):
    save_peak_set(run.dataset, "Gained", np.array([3, 5]))
    packing.pack(project, tmp_path / "sent.zip")
    (dataset,) = packing.unpack(tmp_path / "sent.zip").datasets()
    assert peak_sets(dataset)["Gained"].tolist() == [3, 5]
    edited = groupings.load_grouping(dataset, *groupings.own_groupings(dataset))
    assert "=1+1" in edited.colors and "0" in groupings.undo(dataset, edited).colors
