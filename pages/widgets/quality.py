"""The Data page's Quality tab: which cells and peaks are good?"""

from functools import lru_cache, partial

import numpy as np
import pandas as pd
import streamlit as st

from pages.widgets import jobs, loaded, quality_cards, quality_peaks
from pages.widgets.charts import toolbar
from pages.widgets.text import md
from peakscope.figures import quality as figures
from peakscope.prepare import measures as m
from peakscope.prepare import thresholds
from peakscope.prepare.thresholds import Limits
from peakscope.workspace import quality
from peakscope.workspace.datasets import Dataset
from peakscope.workspace.filters import current_filter, load_filter, use_filter
from peakscope.workspace.jobs import Request
from peakscope.workspace.projects import Project
from peakscope.workspace.quality import Rules

_COLUMNS = 3


def quality_tab(project: Project, dataset: Dataset) -> None:
    def concerns(request: Request) -> bool:
        return request.task in ("quality", "recount") and request.dataset == dataset.id

    job = jobs.running(project, concerns)
    quality_peaks.open_recounted(project)
    with st.container():  # always there, so that what follows keeps its place
        if job:
            jobs.progress(job)
        else:
            jobs.last_failure(project, concerns)
            _offer_to_measure(project, project.dataset(dataset.id))
    _filter_editor(project, project.dataset(dataset.id))


def _offer_to_measure(project: Project, dataset: Dataset) -> None:
    done, genes = quality.measured(dataset, _measures(dataset)[1]), quality.genes_for(dataset)
    if not done and dataset.fragments:
        label = "Measure quality"
        note = "Adds doublet scores and what the fragments tell, to filter and colour cells by."
    elif not done:
        label, note = "Score doublets", "Finds cells that look like two nuclei in one droplet."
    elif genes and genes.id != done.genes:
        label, note = "Measure TSS enrichment", f"With the genes of {md(genes.name)}."
    else:
        return
    with toolbar():
        request = Request(task="quality", dataset=dataset.id)
        st.button(label, icon=":material/straighten:", on_click=jobs.start, args=(project, request))
        st.caption(note)


@st.fragment
def _filter_editor(project: Project, dataset: Dataset) -> None:
    table, libraries, proposed = _measures(dataset)
    in_use = quality.rules_in_use(dataset)
    draft = quality_peaks.Draft(dataset, in_use)
    rules = _completed(draft.rules, proposed)
    failed = thresholds.failing(table, libraries, rules.limits)
    kept = ~failed.any(axis=1).to_numpy()
    n_peaks = int((~quality.unwanted_peaks(dataset, loaded.peaks(dataset), rules)).sum())

    with toolbar():
        st.markdown(
            f"**{kept.sum():,} of {len(kept):,} cells** and **{n_peaks:,} of "
            f"{dataset.matrix.peaks:,} peaks** pass.  \n:small[{_state(dataset, rules, in_use)}]",
            width="stretch",
        )
        if current_filter(dataset):
            st.button("Use no filter", on_click=use_filter, args=(dataset, None))
        st.button(
            "Use this filter",
            type="primary",
            disabled=rules == in_use or not (kept.any() and n_peaks),
            on_click=quality.use_rules,
            args=(dataset, rules),
        )
        quality_peaks.menu(project, dataset, draft)
        st.button(
            "Reset limits",
            help="Back to those proposed from the data, in every library.",
            type="tertiary",
            disabled=rules.limits == proposed,
            on_click=partial(draft.change, limits=proposed),
        )
    library = _pick_library(dataset, libraries, kept)
    own = libraries == library
    cards = {"knee": partial(quality_cards.knee_card, _knee(dataset), library)}
    for name in quality_cards.HELP:
        if name in table and (values := table.loc[own, name]).notna().any():
            card = quality_cards.measure_card
            cards[name] = partial(card, draft, rules, library, values, failed.get(name))
    if (curves := _curves(dataset)) is not None:
        for name, points in curves[curves["library"] == library].groupby("curve", sort=False):
            cards[name] = partial(quality_cards.curve_card, name, points)
    for first in range(0, len(cards), _COLUMNS):
        for column, name in zip(st.columns(_COLUMNS), list(cards)[first:], strict=False):
            key = f"card_{quality_cards.slug(name)}"
            with column.container(border=True, gap="xsmall", height="stretch", key=key):
                cards[name]()
    _say_what_is_missing(dataset, table)


def _completed(rules: Rules, proposed: Limits) -> Rules:
    """With the proposal wherever the user has set nothing."""
    limits = {
        library: {name: rules.limits.get(library, {}).get(name, r) for name, r in ranges.items()}
        for library, ranges in proposed.items()
    }
    return rules.model_copy(update={"limits": limits})


def _state(dataset: Dataset, rules: Rules, in_use: Rules | None) -> str:
    if rules == in_use:
        return ":green[New runs use this filter. Nothing is deleted.]"
    if id := current_filter(dataset):
        n_cells = load_filter(dataset, id).cells.sum()
        return f":orange[Not in use yet: new runs use your earlier filter, of {n_cells:,} cells.]"
    return ":gray[Not in use yet: new runs take every cell and peak.]"


def _pick_library(dataset: Dataset, libraries: pd.Categorical, kept: np.ndarray) -> str:
    names = list(libraries.categories)
    if len(names) == 1:
        return names[0]
    with toolbar():
        name = st.selectbox(
            "Library", names, key=f"quality.{dataset.id}.library", width=260,
            label_visibility="collapsed",
        )  # fmt: skip
        own = kept[libraries == name]
        st.caption(
            f"Each of the {len(names)} libraries has its own limits. "
            f"In this one, {own.sum():,} of {len(own):,} cells pass."
        )
    return name


def _say_what_is_missing(dataset: Dataset, table: pd.DataFrame) -> None:
    done = quality.measured(dataset, _measures(dataset)[1])
    if not dataset.fragments:
        st.caption(
            "TSS enrichment, fragment sizes, nucleosome signal and share in peaks need the "
            "fragments file. Open the folder that holds both it and the matrix."
        )
    elif not quality.genes_for(dataset) and m.TSS not in table:
        st.caption("TSS enrichment needs genes: add those of this build in the Genome tab.")
    elif done and done.genes and m.TSS not in table:
        st.caption("No fragment lies at the start of a gene, so the genes may be of another build.")
    if done and table[m.DOUBLET_SCORE].isna().all():
        st.caption("There are too few cells in a library to score doublets.")


@lru_cache(maxsize=4)
def _measures(dataset: Dataset) -> tuple[pd.DataFrame, pd.Categorical, Limits]:
    cells = loaded.cells(dataset)
    table, libraries = quality.measures(dataset, cells), m.libraries_of(cells)
    return table, libraries, thresholds.propose(table, libraries)


@lru_cache(maxsize=4)
def _knee(dataset: Dataset) -> pd.DataFrame:
    barcodes = dataset.barcode_totals()
    if barcodes is None:
        table, libraries, _ = _measures(dataset)
        barcodes = pd.DataFrame({"library": libraries, "total": table[m.COUNTS], "is_cell": True})
    return figures.knee_points(barcodes)


_curves = lru_cache(maxsize=4)(quality.curves)
