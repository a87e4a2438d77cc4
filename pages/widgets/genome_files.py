"""Adding genome files: from this computer, in a dialog, or by download."""

from pathlib import Path

import streamlit as st

from pages.widgets.browser import browse
from pages.widgets.charts import toolbar
from pages.widgets.text import md
from peakscope.genome.builds import BUILDS, UNKNOWN
from peakscope.io.genome_names import Kind, guess, kind_of
from peakscope.workspace import catalog
from peakscope.workspace.catalog import Wanted
from peakscope.workspace.jobs import Request
from peakscope.workspace.projects import Project
from peakscope.workspace.queue import QUEUE
from peakscope.workspace.resources import Resource, resources

KINDS: dict[Kind, str] = {
    "sequence": "Sequence",
    "histone": "Histone marks",
    "genes": "Genes",
    "chain": "Liftover chains",
}
_CHOSEN = "genome.chosen"  # the session's key for the dialog's files; absent while it is closed
_MENUS = {"histone": "genome.menu.histone", "chain": "genome.menu.chain"}
_DOWNLOAD = ":material/download:"


def build_names(*more: str) -> list[str]:
    """The known builds, those that have files, and `more`."""
    named = [resource.build for kind in KINDS for resource in resources(kind)]
    return list(dict.fromkeys(filter(None, [*BUILDS, *named, *more, UNKNOWN])))


def add_button(project: Project, build: str) -> None:
    if st.button("Add genome files", icon=":material/folder_open:"):
        st.session_state[_CHOSEN] = []
    if _CHOSEN in st.session_state:
        _dialog(project, build)


def download_button(project: Project, kind: Kind, build: str, present: list[Resource]) -> None:
    if kind == "histone":
        with st.popover("From ENCODE", icon=_DOWNLOAD, key=_MENUS[kind], on_change="rerun"):
            _encode_form(project, build)
    elif kind == "chain":
        with st.popover("Download", icon=_DOWNLOAD, key=_MENUS[kind], on_change="rerun"):
            _chain_buttons(project, build)
    elif not any(resource.url for resource in present):
        st.button(
            "From UCSC",
            icon=_DOWNLOAD,
            key=f"genome.download.{kind}",
            help="About 800 MB" if kind == "sequence" else "RefSeq genes, under 10 MB",
            on_click=_submit,
            args=(project, [Wanted(kind=kind, build=build, service="UCSC")]),
        )


def _submit(project: Project, files: list[Wanted]) -> None:
    if files[0].service:  # an open menu would hide the progress bar
        st.session_state.update(dict.fromkeys(_MENUS.values(), False))
    settings = {"files": [file.model_dump() for file in files]}
    QUEUE.submit(
        project, Request(task="download" if files[0].service else "genome", settings=settings)
    )


def _encode_form(project: Project, build: str) -> None:
    tissue = st.selectbox(
        "Tissue or cell type",
        catalog.tissues(build),
        accept_new_options=True,
        width=360,
        help="Or type any biosample's name, as encodeproject.org spells it.",
    )
    marks = st.multiselect(
        "Marks", catalog.MARKS, catalog.MARKS[:3], accept_new_options=True, width=360
    )
    on = st.radio(
        "Build of the peaks",
        [build, *catalog.NEIGHBOURS[build]],
        horizontal=True,
        help="Most of ENCODE is on hg38 and mm10. Peaks on another build need a liftover chain.",
    )
    files = [
        Wanted(kind="histone", build=on, mark=mark, tissue=tissue or "", service="ENCODE")
        for mark in marks
    ]
    st.button(
        "Download peaks",
        type="primary",
        disabled=not (tissue and marks),
        on_click=_submit,
        args=(project, files),
    )


def _chain_buttons(project: Project, build: str) -> None:
    for other in catalog.NEIGHBOURS[build]:
        for service in catalog.chain_services(build, other):
            files = [
                Wanted(kind="chain", build=source, to_build=target, service=service)
                for source, target in ((build, other), (other, build))
            ]
            st.button(
                f"To and from {other}, from {service}", on_click=_submit, args=(project, files)
            )
    st.caption("UCSC's chains are for non-commercial use only.")


def _close() -> None:
    st.session_state.pop(_CHOSEN, None)


@st.dialog("Add genome files", width="large", on_dismiss=_close)
def _dialog(project: Project, build: str) -> None:
    chosen: list[Path] = st.session_state.get(_CHOSEN, [])
    left, right = st.columns([4, 5])
    with left:
        browse("genome", lambda path: bool(kind_of(path)), chosen.append)
    with right:
        with st.container(height=460, border=False):
            files = [_file_form(path, build) for path in dict.fromkeys(chosen)]
            if not files:
                st.markdown("Click each file that you want. They are copied, never changed.")
                st.caption(
                    "- **Sequence**: FASTA or 2bit\n"
                    "- **Histone marks**: BED, narrowPeak, broadPeak, gappedPeak or bigWig\n"
                    "- **Genes**: GTF, GFF3, refGene or BED12\n"
                    "- **Liftover chains**: from UCSC or Ensembl"
                )
        unnamed = any(file.kind == "histone" and not file.mark.strip() for file in files)
        with toolbar():
            label = f"Add {len(files)} files" if len(files) > 1 else "Add this file"
            if st.button(label, type="primary", disabled=unnamed or not files):
                _submit(project, files)
                _close()
                st.rerun()
            if unnamed:
                st.caption("Name the mark of each histone file first.")


def _file_form(path: Path, data_build: str) -> Wanted:
    def forget() -> None:
        st.session_state[_CHOSEN] = [other for other in st.session_state[_CHOSEN] if other != path]

    def pick_build(label: str, default: str) -> str:
        names = build_names(data_build, default)
        index = names.index(default)
        return st.selectbox(label, names, index, key=f"{key}.{label}", accept_new_options=True)

    named, key = guess(path), f"genome.file.{path}"
    more = {}
    with st.container(border=True, gap="xsmall"):
        with toolbar():
            st.markdown(f"**{md(path.name)}**", width="stretch")
            st.button("Leave out", type="tertiary", key=f"{key}.forget", on_click=forget)
        first, second, third, fourth = st.columns([5, 4, 4, 4], gap="xsmall")
        kinds = list(KINDS)
        kind = first.selectbox(
            "Holds", kinds, kinds.index(named.kind), KINDS.__getitem__, key=f"{key}.kind"
        )
        with second:
            build = pick_build("From" if kind == "chain" else "Build", named.build or data_build)
        if kind == "chain":
            with third:
                more["to_build"] = pick_build("To", named.to_build or UNKNOWN)
        elif kind == "histone":
            more["mark"] = third.text_input("Mark", named.mark, key=f"{key}.mark")
            more["tissue"] = fourth.text_input("Tissue", named.tissue, key=f"{key}.tissue")
    return Wanted.model_validate({"kind": kind, "build": build, "path": str(path), **more})
