"""A full disk, a read-only folder, and files that are gone."""

import errno
import io
import os
import re
import shutil
from pathlib import Path
from types import SimpleNamespace

import anndata
import numpy as np
import pytest

from peakscope import InputError
from peakscope.errors import explain
from peakscope.io.files import atomic_path
from peakscope.server.downloads import RESULT
from peakscope.workspace import queue, regulation
from peakscope.workspace.exploring import peak_columns
from peakscope.workspace.jobs import Job, JobProgress, Outcome
from peakscope.workspace.tasks import run_job
from tests.planted import planted, write_archive, write_snapatac
from tests.stress import steps

pytestmark = pytest.mark.stress


@pytest.fixture
def refuse(monkeypatch):
    """Makes every change under a folder fail, which permissions would not do for root."""

    def refuse(folder, code=errno.EROFS):
        def guard(module, name, writes):
            real = getattr(module, name)

            def guarded(path, *arguments, **options):
                is_inside = not isinstance(path, int) and Path(path).is_relative_to(folder)
                if is_inside and writes(*arguments, **options):
                    raise OSError(code, os.strerror(code), str(path))
                return real(path, *arguments, **options)

            monkeypatch.setattr(module, name, guarded)

        guard(io, "open", lambda mode="r", *_, **__: set(mode) & set("wax+"))
        guard(os, "open", lambda flags, *_, **__: flags & (os.O_WRONLY | os.O_RDWR))
        for name in ("mkdir", "rename", "replace", "unlink", "utime"):
            guard(os, name, lambda *_, **__: True)

    return refuse


def attempt(project, activity, source, limit, pipe):
    """With no file allowed to grow beyond `limit` bytes. Sends what the user is told."""
    import resource

    os.environ["PEAKSCOPE_PROJECTS"] = str(project.folder.parent)
    wanted = {"import": steps.importing(source), "train": steps.training(project, seed=limit)}
    job = Job.create(project, wanted[activity]) if activity in wanted else None
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # pytest's capture is a file too
    resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))
    try:
        if job:
            run_job(job)
            pipe.send(job.outcome().message)
        elif activity == "edit":
            steps.rename_first(project, f"within {limit}")
            pipe.send("")
        else:
            response = steps.download(project, activity)
            pipe.send("" if response.status_code == 200 else response.body.decode())
    except Exception as error:
        pipe.send(explain(error))


@pytest.mark.slow
def test_a_disk_that_fills_at_any_point_gives_a_sentence_and_harms_nothing(
    forks, trained, sample, tmp_path
):
    snapatac = write_snapatac(planted(cells=60, peaks=300), tmp_path / "snap.h5ad")
    cases = [("import", source) for source in (sample, write_archive(sample, "zip"), snapatac)]
    cases += [(activity, None) for activity in ("train", "edit", *steps.EXPORTS)]
    wrong, refusals = [], 0
    for activity, source in cases:
        before, name = steps.contents(trained), steps.first_name(steps.edited(trained))
        for limit in (0, *(2**n for n in range(8, 24))):
            pipe, theirs = forks.Pipe(duplex=False)
            process = forks.Process(target=attempt, args=(trained, activity, source, limit, theirs))
            process.start()
            process.join()
            sentence = pipe.recv() if pipe.poll() else f"It crashed with {process.exitcode}."
            if not sentence:
                break
            refusals += 1
            if not re.search("file too large|no space left", sentence):
                wrong.append(f"{activity} of {source} within {limit} bytes: {sentence}")
            assert steps.contents(trained) == before and not steps.leftovers(trained)
            assert steps.first_name(steps.edited(trained)) == name
        assert limit and not sentence
    print(f"{refusals} refusals")
    assert not wrong, "\n".join(wrong)


def test_an_array_that_is_cut_short_is_blamed_on_the_disk(tmp_path):
    resource = pytest.importorskip("resource")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.raises(OSError) as refusal, atomic_path(tmp_path / "a.npy") as path:
        resource.setrlimit(resource.RLIMIT_FSIZE, (10**6, before[1]))
        try:
            np.save(path, np.zeros(10**6))
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert re.search("file too large|no space left", explain(refusal.value))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EROFS])
def test_a_job_ends_even_if_its_outcome_cannot_be_written(project, sample, refuse, code):
    job, lane = Job.create(project, steps.importing(sample)), queue.Lane()
    refuse(project.folder, code)
    lane.start = lambda: SimpleNamespace(stdin=io.BytesIO(), poll=lambda: 1)  # a dead worker
    lane.put(job)
    assert os.strerror(code).lower() in steps.wait(Job(job.folder).outcome).message


def test_a_read_only_project_can_be_explored_and_exported(trained, refuse):
    (dataset,) = trained.datasets()
    totals, before = peak_columns(dataset).totals, steps.contents(trained)
    refuse(trained.folder)
    assert steps.contents(trained) == before
    assert (peak_columns(dataset).totals == totals).all()
    assert regulation.stored(dataset, "scan", lambda: np.arange(3)).tolist() == [0, 1, 2]
    response = steps.download(trained, RESULT)
    assert anndata.read_h5ad(response.path).n_obs == 60
    for change in (lambda: steps.rename_first(trained, "T"), lambda: trained.rename("Mine")):
        with pytest.raises(OSError) as refusal:
            change()
        assert "read-only" in explain(refusal.value)


def test_a_read_only_source_is_imported(project, sample, refuse):
    refuse(sample)
    assert steps.done_here(project, steps.importing(sample)).outcome() == Outcome(state="done")


def test_the_copy_by_column_needs_room_first(dataset, monkeypatch):
    """An archive leaves it out, so a page may have to write it."""
    shutil.rmtree(dataset.folder / "derived")
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=1000))
    with pytest.raises(InputError, match="disk space"):
        peak_columns(dataset)


@pytest.mark.parametrize("gone", ["", "matrix.mtx", "fragments.tsv"])
def test_a_source_that_moves_during_its_import_is_named(project, sample, monkeypatch, gone):
    """At each stage in turn, until the import has read all that it needs."""
    source, stage, left = sample / gone, JobProgress.stage, [0]

    def moving(progress, name):
        if not left[0]:
            source.rename(sample.with_name("elsewhere"))
        left[0] -= 1
        stage(progress, name)

    monkeypatch.setattr(JobProgress, "stage", moving)
    for left[0] in range(20):
        outcome = steps.done_here(project, steps.importing(sample)).outcome()
        if left[0] >= 0:
            break
        sample.with_name("elsewhere").rename(source)
        assert "unexpectedly" not in outcome.message and "damaged" not in outcome.message
        steps.contents(project)
    assert outcome.state == "done" and not steps.leftovers(project)
