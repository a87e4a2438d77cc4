"""What a user does to a project, and a check that all of it is still there."""

import time

from starlette.requests import Request as WebRequest

from peakscope.analysis import edits
from peakscope.server.downloads import PROJECT, RESULT, ROUTES, SIGNAC
from peakscope.workspace import groupings
from peakscope.workspace.exports import cell_table
from peakscope.workspace.jobs import Job, Request, jobs_of
from peakscope.workspace.runs import runs_of
from peakscope.workspace.tasks import run_job
from tests.planted import fragments_of, planted, write_matrix_folder

BRIEF = {"clusters": 3, "autoencoder_steps": 5, "pretrain_steps": 5, "cluster_steps": 5}
EXPORTS = (RESULT, SIGNAC, PROJECT)


def wait(condition):
    deadline = time.monotonic() + 300
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.005)
    return value


def write_sample(folder):
    """A small matrix with its fragments."""
    write_matrix_folder(data := planted(cells=60, peaks=300), folder)
    fragments_of(data).to_csv(folder / "fragments.tsv", sep="\t", header=False, index=False)
    return folder


def importing(path):
    return Request(task="import", path=str(path), name="sample")


def training(project, seed=0, **more):
    dataset = project.datasets()[0].id
    return Request(task="cluster", dataset=dataset, settings=BRIEF | {"seed": seed}, **more)


def done_here(project, request):
    run_job(job := Job.create(project, request))
    return job


def edited(project):
    """The user's groups, or before the first edit the run's."""
    dataset = project.datasets()[0]
    own = list(groupings.own_groupings(dataset))
    return groupings.load_grouping(dataset, own[-1]) if own else runs_of(dataset)[0].grouping()


def rename_first(project, name, grouping=None):
    grouping = grouping or edited(project)
    labels = edits.renamed(grouping.labels, {first_name(grouping): name})
    return groupings.edit_grouping(project.datasets()[0], grouping, labels)


def first_name(grouping):
    return grouping.labels.cat.categories[0]


def download(project, file):
    """The response, as the server would send it."""
    ids = {"project": project.id, "run": runs_of(project.datasets()[0])[0].id, "file": file}
    return ROUTES[0].endpoint(WebRequest({"type": "http", "path_params": ids}))


def contents(project):
    """Reads everything. Gives the ids of the data sets, and the clusters of the kept runs."""
    found = {}
    assert project.name
    for dataset in project.datasets():
        with dataset.open() as source:
            assert source.counts.digest() == dataset.matrix.digest
        assert len(dataset.depth()) == dataset.record.cells
        found[dataset.id] = dataset.matrix.digest
        names = groupings.grouping_names(dataset)
        for run in runs_of(dataset):
            clusters = cell_table(run)["cluster"]
            if not run.is_preview:
                assert run.id in names
                found[run.id] = clusters.tolist()
        for id in names:
            assert len(groupings.load_grouping(dataset, id).labels) == dataset.record.cells
    for job in jobs_of(project):
        assert job.outcome(), "it would be shown as running for ever"
        assert job.outcome().state != "done" or job.id in found
    return found


def leftovers(project):
    return list(project.folder.rglob(".partial-*"))
