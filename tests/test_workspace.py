import io
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import anndata
import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

import peakscope
from peakscope import InputError
from peakscope.io.fragment_store import FragmentStore
from peakscope.workspace.exports import cell_table, write_h5ad
from peakscope.workspace.filters import save_filter
from peakscope.workspace.groupings import (
    grouping_names,
    load_grouping,
    own_groupings,
    save_grouping,
    undo,
)
from peakscope.workspace.jobs import Job, Request, jobs_of
from peakscope.workspace.peak_sets import peak_sets
from peakscope.workspace.projects import FORMAT, Project
from peakscope.workspace.queue import Queue
from peakscope.workspace.runs import find_run, runs_of
from peakscope.workspace.sweeps import sweeps_of
from peakscope.workspace.tasks import run_job
from tests.stress.steps import wait

pytestmark = pytest.mark.cluster

FIXTURES = Path(__file__).parent / "projects"
ENDLESS = {"pretrain_steps": 100_000}


@pytest.mark.parametrize("format", range(1, FORMAT + 1))
def test_a_project_of_each_released_format_opens_whole(tmp_path, format):
    project = Project(shutil.copytree(FIXTURES / f"format-{format}", tmp_path / "old"))
    (dataset,) = project.datasets()
    run, annotation = runs_of(dataset)
    assert (run.name, run.filter().name, len(run.layout())) == ("First", "Most", 58)
    assert annotation.grouping().labels.tolist() == dataset.cells()["cell_type"][::2].tolist()
    (own,) = own_groupings(dataset)
    assert "Named" in (named := load_grouping(dataset, own)).colors
    assert undo(dataset, named).labels.equals(run.grouping().labels)
    assert [len(sweep.table()) for sweep in sweeps_of(dataset)] == [2]
    assert peak_sets(dataset)["Some"].tolist() == [0, 1, 2, 3, 4]
    assert FragmentStore(dataset.fragments).totals.sum() == 2 * dataset.depth().iloc[:, 0].sum()
    assert "Share in peaks" in dataset.cells()
    assert (project.name, dataset.record.name, dataset.record.cells) == ("Fixture", "planted", 60)
    with dataset.open() as source:
        assert source.counts.digest() == run.record.matrix
        assert dataset.depth().iloc[:, 0].sum() == source.counts.to_memory().sum()
    table = cell_table(run)
    assert table.groupby("cluster", observed=True)["cell_type"].nunique().tolist() == [1, 1, 1]
    assert load_grouping(dataset, run.id).labels.tolist() == table["cluster"].tolist()
    write_h5ad(run, tmp_path / "out.h5ad")
    assert anndata.read_h5ad(tmp_path / "out.h5ad").uns["peakscope"]["settings"]["clusters"] == 3
    run_job(
        job := Job.create(
            project, Request(task="cluster", dataset=dataset.id, settings=run.settings, like=run.id)
        )
    )
    assert job.outcome().state == "done"


def test_a_newer_format_is_refused(project):
    (project.folder / "project.json").write_text('{"format": 999}')
    with pytest.raises(InputError, match="newer version"):
        project.record()


def test_a_run_equals_the_api_and_outlives_its_source_and_cache(
    project, do, dataset, data, h5ad_file
):
    h5ad_file.unlink()
    job = do(task="cluster", dataset=dataset.id, settings={"clusters": 3})
    shutil.rmtree(project.folder / "cache")
    write_h5ad(find_run(dataset, job.id), h5ad_file)
    found = anndata.read_h5ad(h5ad_file)
    np.testing.assert_array_equal(
        found.obsm["X_umap"], peakscope.cluster(data, clusters=3).obsm["X_umap"]
    )
    assert set(job.status().losses) == {"stage", "step", "bernoulli", "kl", "graph", "soft", "hard"}


def test_a_job_is_safe_to_run_twice(project, do, dataset):
    do(task="cluster", dataset=dataset.id)
    for job in jobs_of(project):
        (job.folder / "outcome.json").unlink()
        run_job(job)
        assert job.outcome().state == "done"
    assert len(project.datasets()) == len(runs_of(dataset)) == len(grouping_names(dataset)) == 1


def test_a_preview_keeps_the_colours_and_becomes_a_run(do, dataset):
    first = find_run(dataset, do(task="cluster", dataset=dataset.id, settings={"clusters": 3}).id)
    job = do(
        task="cluster",
        dataset=dataset.id,
        settings={"clusters": 4, "seed": 1},
        like=first.id,
        preview=True,
    )
    preview = find_run(dataset, job.id)
    before, after = (np.array(r.record.colors)[r.array("labels")] for r in (first, preview))
    assert (before == after).mean() > 0.8 and len(set(preview.record.colors)) == 4
    assert preview.is_preview and list(grouping_names(dataset)) == [first.id]
    assert not preview.keep().is_preview and job.id in grouping_names(dataset)


def test_a_grouping_outlives_its_run_and_refuses_a_stale_write(do, dataset):
    run = find_run(dataset, do(task="cluster", dataset=dataset.id).id)
    labels = run.grouping().labels.tolist()
    run.delete()
    one_tab = other_tab = load_grouping(dataset, run.id)
    assert one_tab.labels.tolist() == labels
    save_grouping(dataset, replace(one_tab, name="mine"))
    with pytest.raises(InputError, match="another tab"):
        save_grouping(dataset, replace(other_tab, name="theirs"))
    assert grouping_names(dataset) == {run.id: "mine"}


def test_a_failed_upload_leaves_nothing(project, do):
    path = project.receive({"../../a.h5ad": io.BytesIO(b"hello")})
    assert (project.folder / path).resolve().is_relative_to(project.folder / "uploads")
    assert "not a count matrix" in do(task="import", path=path).outcome().message
    assert not project.datasets() and not list((project.folder / "uploads").iterdir())


def test_a_job_whose_server_has_gone_says_so(project):
    code = (
        "import sys, pathlib; from peakscope.workspace.jobs import *; "
        "Job.create(Project(pathlib.Path(sys.argv[1])), Request(task='demo'))"
    )
    subprocess.run([sys.executable, "-c", code, project.folder], check=True)
    assert "closed before" in jobs_of(project)[0].outcome().message


@pytest.fixture(scope="module")
def queue():
    yield (queue := Queue())
    queue.stop()


@pytest.fixture
def submit(queue, project, dataset):
    return lambda settings, preview=False: queue.submit(
        project, Request(task="cluster", dataset=dataset.id, settings=settings, preview=preview)
    )


def test_a_newer_move_replaces_older_ones(submit, dataset):
    running = submit(ENDLESS, preview=True)
    wait(running.status)
    waiting, newest = submit(ENDLESS, preview=True), submit({"neighbors": 6}, preview=True)
    assert wait(newest.outcome).state == "done"
    assert running.outcome().state == waiting.outcome().state == "cancelled"
    assert [run.settings["neighbors"] for run in runs_of(dataset)] == [6]


def test_a_slider_does_not_wait_for_a_long_run_which_can_be_cancelled(submit):
    long = submit(ENDLESS)
    assert wait(submit({}, preview=True).outcome).state == "done"
    wait(lambda: long.snapshot() is not None)
    assert not long.outcome()
    long.cancel()
    assert wait(long.outcome).state == "cancelled"


@pytest.mark.stress
def test_a_killed_worker_leaves_a_message_and_a_project_that_works(queue, submit, dataset):
    finished = submit({})
    wait(finished.outcome)
    doomed = submit(ENDLESS, preview=True)
    wait(lambda: doomed.snapshot() is not None)
    queue.quick.start().kill()
    assert "worker stopped" in wait(doomed.outcome).message
    assert [run.id for run in runs_of(dataset)] == [finished.id]
    assert wait(submit({"seed": 1}).outcome).state == "done"


def test_two_filters_of_one_size_do_not_share_cached_stages(do, dataset, data):
    for cells in (np.arange(240) < 200, np.arange(240) >= 40):
        kept = save_filter(dataset, cells, np.ones(data.n_vars, dtype=bool), "Some", {})
        job = do(task="cluster", dataset=dataset.id, filter=kept, settings={"clusters": 3})
        labels = find_run(dataset, job.id).array("labels")
        assert adjusted_rand_score(data.obs["cell_type"][cells], labels) > 0.9
