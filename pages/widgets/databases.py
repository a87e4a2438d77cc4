"""Choosing a database, and adding one from a file or by download."""

from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from pages.widgets import jobs, place
from pages.widgets.browser import browse
from pages.widgets.genome_files import build_names
from pages.widgets.scope import Scope
from pages.widgets.text import md
from peakscope.io.text import plain_name
from peakscope.workspace.catalog import OFFERS, Content
from peakscope.workspace.databases import PLACED, Database, add_database, build_named, databases
from peakscope.workspace.jobs import Request

table_of = lru_cache(maxsize=4)(Database.table)
_SHEETS = (".csv", ".tsv", ".txt", ".xlsx")


@dataclass(frozen=True)
class _Kind:
    name: str
    formats: str
    endings: tuple[str, ...]


_KINDS: dict[Content, _Kind] = {
    "motifs": _Kind("motifs", "A MEME or JASPAR file.", (".meme", ".jaspar", ".pfm", ".txt")),
    "sets": _Kind("gene sets", "A GMT file of gene symbols.", (".gmt",)),
    "markers": _Kind(
        "marker genes",
        "PanglaoDB's or CellMarker's file, a GMT, or a table with the columns cell type and gene.",
        (".gmt", *_SHEETS),
    ),
    "elements": _Kind(
        "known elements",
        "A BED file or a table of loci, such as VISTA's enhancers or a list from dbSUPER.",
        (".bed", "peak", *_SHEETS),
    ),
    "variants": _Kind(
        "trait variants",
        "A BED file, or a table with chrom and pos; columns of traits and posteriors are used.",
        (".bed", *_SHEETS),
    ),
    "tissues": _Kind(
        "expression by tissue",
        "A GCT file or a table, with gene symbols down and tissues across.",
        (".gct", *_SHEETS),
    ),
    "reference": _Kind(
        "labelled RNA",
        "Gene counts of labelled cells: h5ad, h5mu or a Seurat object.",
        (".h5ad", ".h5mu", ".rds", ".rda", ".rdata"),
    ),
}


def required(scope: Scope, content: Content, bar: DeltaGenerator) -> Database:
    database = chosen(scope, content, bar)
    assert database
    return database


def chosen(
    scope: Scope, content: Content, bar: DeltaGenerator, built_in: str | None = None
) -> Database | None:
    """None stands for the built-in one. With nothing to choose, it asks for one and stops."""

    def is_mine(request: Request) -> bool:
        return request.task == "database" and OFFERS[request.name].content == content

    kind, found = _KINDS[content], {database.id: database for database in databases(content)}
    names = {id: d.name for id, d in found.items()} | ({"": built_in} if built_in else {})
    job = jobs.running(scope.project, is_mine)

    def show_download() -> None:
        if job:
            jobs.progress(job)
        else:
            jobs.last_failure(scope.project, is_mine)

    if not names:
        st.info(f"This needs {kind.name}. Add a file once, and every project can use it.")
        with st.container(width=760):
            with st.container():
                show_download()
            _adding(scope, content)
        st.stop()
    newest = next((database.added for database in found.values()), "")  # a new one gets chosen
    id = bar.selectbox(
        kind.name.capitalize(),
        list(names),
        format_func=place.distinct(names).__getitem__,
        key=f"database.{content}.{newest}",
        persist_state="session",
        label_visibility="collapsed",
        width=230,
    )
    key = f"adding.{content}.{newest}"
    with bar.popover("Add", icon=":material/add:", type="tertiary", key=key, on_change="rerun"):
        if st.session_state[key]:
            with st.container(width=600):
                with st.container():
                    show_download()
                if id:
                    label = md(f"Remove {names[id]}")
                    st.button(label, icon=":material/close:", on_click=found[id].remove)
                _adding(scope, content)
    if job and not st.session_state[key]:
        show_download()
    return found.get(id)


def credit(database: Database) -> str:
    if database.licence:
        return md(f"{database.name}, version {database.version}; licence: {database.licence}.")
    return md(f"From your file {database.name}, under its source's licence.")


def _adding(scope: Scope, content: Content) -> None:
    kind, build = _KINDS[content], None
    for name, offer in OFFERS.items():
        if offer.content == content:
            button, words = st.columns([2, 3], vertical_alignment="center")
            fetch = partial(jobs.start, scope.project, Request(task="database", name=name))
            button.button(name, icon=":material/download:", width="stretch", on_click=fetch)
            words.caption(md(f"Version {offer.version}; licence: {offer.licence}"))
    if content in PLACED:
        build = st.selectbox(
            "The file's build",
            build_names(scope.dataset.build),
            index=None,
            placeholder="As its name says, or else that of these peaks",
        )

    def add(path: Path) -> None:
        add_database(path, content, build=build or build_named(path, scope.dataset.build))

    st.caption(kind.formats)
    browse(f"database {content}", lambda path: plain_name(path).endswith(kind.endings), add)
