"""Pointing at files: to open a data set, or to add a cell table or RNA to one."""

import time
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

import streamlit as st

from pages.widgets import jobs, place
from pages.widgets.browser import browse
from pages.widgets.charts import toolbar
from pages.widgets.examples import pick_example
from pages.widgets.text import md, problem
from peakscope.errors import InputError, explain
from peakscope.io.discovery import samples_in
from peakscope.io.formats import FORMATS, kind_of, looks_readable
from peakscope.io.names import BEDS, TABLES, dataset_name, ends_with
from peakscope.io.peaklists import read_peaks
from peakscope.server import folders
from peakscope.workspace.datasets import Dataset
from peakscope.workspace.imports import ImportChoices
from peakscope.workspace.jobs import Request
from peakscope.workspace.projects import Project

_HELD = "opener.held"
"""The session's key for a peak list or cell table that waits for its counts: path and notice."""


def opener(project: Project | None, dataset: Dataset | None) -> None:
    held: dict[str, tuple[Path, str]] = st.session_state.setdefault(_HELD, {})

    def target() -> Project:
        chosen = project or Project.create()
        place.go(project=chosen.id)
        return chosen

    def take(path: Path, name: str, into: Project | None = None) -> None:
        kind = kind_of(path) if path.is_file() else "folder"
        if kind == "peaks":
            notice = f"is a list of {len(read_peaks(path)):,} peaks. Now open the fragments"
            held[kind] = path, f"{md(path.name)} {notice} to count into them."
        elif kind == "cells" and project and dataset:
            _add(project, dataset, path)
        elif kind == "cells":
            held[kind] = path, f"{md(path.name)} is taken as a cell table. Now open its counts."
        else:
            into = into or target()
            choices = ImportChoices(
                **{kind: _within(into, file) for kind, (file, _) in held.items()},
                # A quick user picks a file before the boxes below have been drawn.
                keep_fragments=st.session_state.get("opener.fragments", True),
                all_barcodes=not st.session_state.get("opener.knee", True),
                within=tuple(map(str, folders.roots())),
            )
            request = Request(
                task="import", path=_within(into, path), name=name, settings=choices.model_dump()
            )
            jobs.submit(into, request)
            held.clear()

    def forget(kind: str) -> None:
        del held[kind]

    def take_path(path: Path) -> None:
        take(path, dataset_name(path))

    for kind, (_, notice) in held.items():
        with toolbar():
            st.info(notice, icon=":material/attach_file:")
            st.button("Forget it", key=f"opener.forget.{kind}", on_click=forget, args=(kind,))
    st.caption(f"Open {FORMATS}. Your files are copied, never changed.")
    on_disk, upload, examples = st.tabs(["On this computer", "Upload", "Examples"])
    with on_disk:
        browse("data", looks_readable, take_path, offer=_folder_offer)
    with upload:
        label = "One file, or all the files of one or several samples together"
        _uploader("opener", label, target, take)
    with examples:
        if request := pick_example():
            jobs.submit(target(), request)
            st.rerun()
    with st.container(horizontal=True):
        st.checkbox(
            "Read the fragments beside a matrix",
            True,
            key="opener.fragments",
            help="They give coverage tracks and TSS enrichment, and make the import slower.",
        )
        st.checkbox(
            "Leave out background barcodes",
            True,
            key="opener.knee",
            help="Finds the cells in an unfiltered matrix. A filtered one loses nothing.",
        )


def adder(project: Project, dataset: Dataset) -> None:
    st.caption(
        "A CSV or xlsx file with a column of barcodes adds its columns, such as cell types or "
        "treatments. A matrix of gene counts for the same cells adds measured RNA."
    )
    on_disk, upload = st.tabs(["From this computer", "By upload"])
    with on_disk:
        browse(
            "adder",
            looks_readable,
            lambda path: _add(project, dataset, path),
            label="Folder, or paste the file's path",
        )
    with upload:
        _uploader(
            "adder",
            "A cell table or an RNA matrix",
            lambda: project,
            lambda path, *_: _add(project, dataset, path),
            several=False,
        )


def _add(project: Project, dataset: Dataset, path: Path) -> None:
    request = Request(
        task="import", dataset=dataset.id, path=_within(project, path), name=path.name
    )
    jobs.submit(project, request)


def _uploader(
    key: str,
    label: str,
    target: Callable[[], Project],
    take: Callable[[Path, str, Project], None],
    several: bool = True,
) -> None:
    state = st.session_state.setdefault(f"{key}.uploads", {"round": 0, "problem": ""})
    widget = f"{key}.upload.{state['round']}"

    def receive() -> None:
        chosen, into = st.session_state[widget], target()
        files = chosen if several else [chosen]
        state.update(round=state["round"] + 1, problem="")  # a new key frees the files' memory
        try:
            if len(by_name := {file.name: file for file in files}) < len(files):
                raise InputError(
                    "Some of these files have the same name; put each sample in a folder, and "
                    "upload the folders as one zip file."
                )
            take(into.folder / into.receive(by_name), _upload_name(list(by_name)), into)
        except (InputError, OSError) as error:
            state["problem"] = explain(error)

    chosen = st.file_uploader(label, accept_multiple_files=several, key=widget)
    action = "Open these files" if several else "Add this file"
    st.button(action, type="primary", disabled=not chosen, on_click=receive, key=f"{key}.receive")
    if state["problem"]:
        problem(state["problem"])


def _upload_name(files: list[str]) -> str:
    counts = [Path(name) for name in files if not ends_with(Path(name), (*TABLES, *BEDS))]
    found = list(dict.fromkeys(dataset_name(path) for path in counts or map(Path, sorted(files))))
    return " + ".join(found[:3]) if counts else found[0]


def _folder_offer(folder: Path) -> str | None:
    """Never the home folder, whose folders are not samples and may ask for permission."""
    return None if folder == Path.home() else _offer(folder, int(time.monotonic() / 20))


@lru_cache(maxsize=16)
def _offer(folder: Path, _period: int) -> str | None:
    try:
        samples = samples_in(folder)
    except (InputError, OSError):
        return None
    if len(samples) > 1:
        return f"Open these {len(samples)} samples as one data set"
    return f"Open {md(samples[0].name)}" if samples else None


def _within(project: Project, path: Path) -> str:
    inside = path.is_relative_to(project.folder)
    return path.relative_to(project.folder).as_posix() if inside else str(path)
