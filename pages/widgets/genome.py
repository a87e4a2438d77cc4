"""The Data page's Genome tab: the data set's build, and the files that are set up for it."""

from functools import lru_cache

import streamlit as st

from pages.widgets import genome_files, jobs, loaded
from pages.widgets.text import md, problem
from peakscope.errors import InputError
from peakscope.genome.builds import BUILDS, UNKNOWN, check_fits
from peakscope.genome.intervals import windows
from peakscope.genome.promoters import PromoterOverlap, promoter_overlap
from peakscope.io.genes import read_genes
from peakscope.io.genome_names import Kind
from peakscope.io.sequence import open_sequence
from peakscope.io.twobit import N
from peakscope.workspace.datasets import Dataset
from peakscope.workspace.jobs import Request, jobs_of
from peakscope.workspace.projects import Project
from peakscope.workspace.resources import Resource, resources

_SAMPLED_PEAKS = 10_000
_USES: dict[Kind, str] = {
    "sequence": "The DNA under each peak, for motifs and for Annotate.",
    "histone": "They show Annotate the active promoters and enhancers.",
    "genes": "They give gene activity, search by name, and a check of the build.",
    "chain": "Needed only to combine data or marks of different builds.",
}


def is_setup(request: Request) -> bool:
    return request.task in ("genome", "download")


def genome_tab(project: Project, dataset: Dataset) -> None:
    if "chrom" not in loaded.peaks(dataset):
        st.info("These peaks have no coordinates, so genome files cannot be used with them.")
        return
    build = dataset.build
    with st.container(horizontal=True, vertical_alignment="bottom"):
        _build_picker(dataset)
        genome_files.add_button(project, build)
        st.caption("Optional. Genome files are set up once, and shared by all your projects.")
    with st.container():  # always there, so that what follows keeps its place
        _messages(project, dataset)
    others = []
    for column, kind in zip(st.columns(len(_USES), border=True), _USES, strict=True):
        every = resources(kind)
        here = [resource for resource in every if build in (resource.build, resource.to_build)]
        others += [resource for resource in every if resource not in here]
        with column:
            st.markdown(f"**{genome_files.KINDS[kind]}**")
            for resource in here:
                _row(resource, _title(resource), _note(dataset, resource))
            if not here:
                st.caption(f"None yet. {_USES[kind]}")
            if build in BUILDS:
                genome_files.download_button(project, kind, build, here)
    if others:
        with st.expander(f"Files for other builds ({len(others)})"):
            for resource in others:
                kind_name = genome_files.KINDS[resource.kind]
                _row(resource, f"{resource.build} · {kind_name} · {_title(resource)}", "")


def _build_picker(dataset: Dataset) -> None:
    def change() -> None:
        try:
            dataset.set_build(st.session_state["genome.build"] or UNKNOWN)
        except InputError as error:
            st.session_state["genome.refused"] = str(error)

    st.session_state["genome.build"] = dataset.build
    st.selectbox(
        "Genome build",
        genome_files.build_names(dataset.build),
        key="genome.build",
        on_change=change,
        accept_new_options=True,
        width=200,
        help="The build that the reads were aligned to. For any other genome, type its name.",
    )


def _messages(project: Project, dataset: Dataset) -> None:
    if refused := st.session_state.pop("genome.refused", None):
        problem(refused)
    running = (job for job in jobs_of(project) if is_setup(job.request) and not job.outcome())
    if job := next(running, None):
        jobs.progress(job)
    else:
        jobs.last_failure(project, is_setup)
    build = dataset.build
    for sequence in resources("sequence", build):
        if mismatch := _mismatch(dataset, build, sequence):
            problem(f"{sequence.name} does not fit this data set. {mismatch}")
    own = next((_promoters(dataset, genes) for genes in resources("genes", build)), None)
    if own and own.is_low and not dataset.record.simulated:  # whose peaks are evenly spaced
        st.warning(
            f"Only {own.share:.0%} of the peaks lie at the promoters of {md(build)}, about as many "
            "as by chance. Unless promoter peaks were left out, the build is likely wrong. "
            f"{_better_build(dataset)}",
            icon=":material/warning:",
        )
    elif build == UNKNOWN:
        st.info(
            "The peaks do not show which build they are on. Choose it above, or type the name of "
            f"another genome and add its files. {_better_build(dataset)}"
        )


def _better_build(dataset: Dataset) -> str:
    found = {genes.build: _promoters(dataset, genes) for genes in resources("genes")}
    folds = {build: overlap.fold for build, overlap in found.items() if overlap.is_high}
    best = max(folds, key=lambda build: folds[build], default=UNKNOWN)
    return "" if best == UNKNOWN else f"They do crowd at the promoters of {md(best)}."


def _row(resource: Resource, title: str, note: str) -> None:
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall", wrap=False):
        st.markdown(
            f":small[{md(title)}]" + (f"  \n:small[:gray[{note}]]" if note else ""), width="stretch"
        )
        with st.popover(":material/delete:", type="tertiary", key=f"genome.remove.{resource.id}"):
            st.caption(f"From {md(resource.url or resource.name)}. Your own files are not touched.")
            st.button(
                "Remove from all projects",
                key=f"genome.sure.{resource.id}",
                on_click=resource.remove,
            )


def _title(resource: Resource) -> str:
    if resource.kind == "chain":
        return f"{resource.build} to {resource.to_build}"
    return ", ".join(filter(None, (resource.mark, resource.tissue))) or resource.name


def _note(dataset: Dataset, resource: Resource) -> str:
    if resource.kind == "sequence":
        return f"Has DNA for {_share_with_sequence(dataset, resource):.0%} of peaks"
    if resource.kind == "genes" and not dataset.record.simulated:
        overlap = _promoters(dataset, resource)
        return f"{overlap.share:.0%} of peaks are at promoters, {overlap.fold:.1f} times chance"
    return ""


@lru_cache(maxsize=32)
def _mismatch(dataset: Dataset, build: str, sequence: Resource) -> str:
    try:
        check_fits(loaded.peaks(dataset), build, open_sequence(sequence.path).sizes, sequence.build)
    except InputError as error:
        return str(error)
    return ""


@lru_cache(maxsize=32)
def _share_with_sequence(dataset: Dataset, sequence: Resource) -> float:
    peaks = loaded.peaks(dataset)
    middles = windows(peaks.iloc[:: len(peaks) // _SAMPLED_PEAKS + 1], 1)
    return float((open_sequence(sequence.path).codes(middles, 1) != N).mean())


@lru_cache(maxsize=32)
def _promoters(dataset: Dataset, genes: Resource) -> PromoterOverlap:
    return promoter_overlap(loaded.peaks(dataset), read_genes(genes.path))
