"""Did it read my files right? Which cells are good? Which genome is this?"""

import streamlit as st

from pages.widgets import jobs, loaded, place
from pages.widgets.charts import toolbar
from pages.widgets.genome import genome_tab
from pages.widgets.opener import adder, opener
from pages.widgets.quality import quality_tab
from pages.widgets.sample_sheet import samples_tab
from pages.widgets.text import md
from peakscope.prepare.measures import COUNTS, OPEN_PEAKS
from peakscope.workspace.datasets import Dataset
from peakscope.workspace.jobs import Request
from peakscope.workspace.projects import Project

_GIST = 2
_ROWS = 1000


def is_import(request: Request) -> bool:
    return request.task in ("import", "example")


def gist(report: list[str]) -> str:
    more = len(report) - _GIST
    rest = f" The import report has {more} more notes." if more > 1 else ""
    return md(" ".join(report[:_GIST] if rest else report) + rest)


def summary(project: Project, dataset: Dataset) -> None:
    record, depth, cells = dataset.record, dataset.depth(), loaded.cells(dataset)
    with toolbar():
        st.subheader(md(record.name), anchor=False, width="content")
        if dataset.fragments:
            st.badge("Fragments")
        if dataset.rna_path:
            st.badge("RNA")
        st.space("stretch")
        if st.button("Cluster these cells", type="primary", icon=":material/arrow_forward:"):
            st.switch_page("pages/cluster.py")
    with st.container(horizontal=True):
        st.metric("Cells", f"{record.cells:,}")
        if "sample" in cells and (samples := cells["sample"].nunique()) > 1:
            st.metric("Samples", f"{samples:,}")
        st.metric("Peaks", f"{dataset.matrix.peaks:,}")
        st.metric("Counts per cell", f"{depth[COUNTS].median():,.0f}", help="The median")
        st.metric("Open peaks per cell", f"{depth[OPEN_PEAKS].median():,.0f}", help="The median")
        st.metric("Genome", md(dataset.build))
    report = dataset.report()
    st.caption(gist(report))
    if empty := int((depth[COUNTS] == 0).sum()):
        st.warning(f"{empty:,} cells have no counts. They get a cluster, but it means nothing.")
    names = ["Quality", "Samples", "Genome", "Cells", "Peaks", "Import report"]
    quality, sheet, genome, cell_tab, peak_tab, report_tab = st.tabs(names)
    report_tab.markdown("\n".join(f"- {md(line)}" for line in report))
    with quality:
        quality_tab(project, dataset)
    with sheet:
        samples_tab(dataset)
    with genome:
        genome_tab(project, dataset)
    with cell_tab:
        adding = st.expander("Add a cell table or RNA", key="adding", on_change="rerun")
        if adding.open:
            with adding:
                adder(project, dataset)
        head = cells.head(_ROWS)
        st.dataframe(
            head.join(depth.head(_ROWS).set_axis(head.index), lsuffix=" (file)"), height=300
        )
    peak_tab.dataframe(loaded.peaks(dataset).head(_ROWS), height=300)
    for tab, rows in ((cell_tab, record.cells), (peak_tab, dataset.matrix.peaks)):
        if rows > _ROWS:
            tab.caption(f"The table shows the first {_ROWS:,} rows.")


st.title("Data")
project = place.project()
job = jobs.follow(project, is_import) if project else None
dataset = place.dataset(project)

if project and not job:
    jobs.last_failure(project, is_import)
if job:
    st.markdown(f"Opening {md(job.request.name)}")
    jobs.progress(job)
elif project and dataset:
    with st.expander("Add another data set to this project"):
        opener(project, dataset)
    summary(project, dataset)
else:
    opener(project, None)
