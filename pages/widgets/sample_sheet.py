"""The sample sheet: each sample's condition, donor and batch, typed or loaded."""

from functools import lru_cache
from pathlib import Path

import pandas as pd
import streamlit as st

from pages.widgets import loaded
from pages.widgets.batches import coinciding
from pages.widgets.browser import uploader
from pages.widgets.charts import download, table_height, toolbar
from pages.widgets.text import md
from peakscope.analysis.cell_columns import BATCH, CONDITION, DONOR, column_like, likeliest_batches
from peakscope.analysis.design import by_sample
from peakscope.io.sample_sheets import USUAL, doubts, read_sample_sheet, tidied
from peakscope.io.tables import to_csv
from peakscope.workspace.datasets import Dataset
from peakscope.workspace.samples import sample_column, save_sheet, use_sample_column

_HELP = {
    "condition": "What is compared, such as control and treated.",
    "donor": "The person or animal. A donor's samples of one condition count as one replicate.",
    "batch": "Samples that were prepared together.",
}


def samples_tab(dataset: Dataset) -> None:
    labels = loaded.columns(dataset)[0]
    options = likeliest_batches(name for name, column in labels.items() if column.nunique() > 1)
    if not options:
        st.info(
            "This data set is one sample. To compare conditions, open the folder that holds all "
            "the samples, or add a cell table that names each cell's sample on the Cells tab."
        )
        return
    left, right = st.columns([2.2, 1], gap="medium")
    key, sample = f"samples.{dataset.id}", sample_column(dataset, options)
    st.session_state[key] = sample
    right.selectbox(
        "Samples are named by",
        options,
        index=None,
        placeholder="Choose a cell column",
        key=key,
        on_change=lambda: use_sample_column(dataset, st.session_state[key] or ""),
    )
    if sample is None:
        left.info("Choose the column that says which sample each cell is from.")
        return
    sheet = _sheet(dataset, sample)
    with right:
        _loader(dataset, sample, sheet)
    with left:
        _editor(dataset, sample, sheet)


@lru_cache(maxsize=4)
def _sheet(dataset: Dataset, sample: str) -> pd.DataFrame:
    """What the cells hold already, and an empty column for each usual one that they lack."""
    labels = loaded.columns(dataset)[0]
    sheet = by_sample(labels, sample)
    kinds = zip(USUAL, (CONDITION, DONOR, BATCH), strict=True)
    usual = [column_like(labels, words) or name for name, words in kinds]
    first = [name for name in usual if name in sheet or name not in labels]
    return sheet.reindex(columns=list(dict.fromkeys([*first, *sheet])), fill_value="")


def _editor(dataset: Dataset, sample: str, sheet: pd.DataFrame) -> None:
    sizes = loaded.columns(dataset)[0][sample].value_counts()
    columns = {name: st.column_config.TextColumn(help=_HELP.get(name)) for name in sheet}
    key = f"sheet.{dataset.id}.{sample}.{st.session_state.setdefault('sheet.loads', 0)}"

    def save() -> None:
        typed = sheet.copy()
        for row, values in st.session_state[key]["edited_rows"].items():
            for name, value in values.items():
                typed.loc[typed.index[int(row)], name] = value
        _save(dataset, sample, sheet, tidied(typed))

    st.data_editor(
        sheet.assign(**{" cells": sizes.reindex(sheet.index).to_numpy()}),
        height=table_height(sheet, 250),
        disabled=["_index", " cells"],
        column_config=columns | {" cells": st.column_config.NumberColumn(format="localized")},
        key=key,
        on_change=save,
    )
    with toolbar():
        st.caption("Type in the table, or paste from a spreadsheet. Each change is saved at once.")
        if sheet.ne("").any(axis=None):
            icon = ":material/arrow_forward:"
            st.page_link("pages/conditions.py", label="Compare conditions", icon=icon)
    if report := st.session_state.pop("sheet.report", None):
        st.success(md(" ".join(report)))
    if sentences := doubts(sheet):
        st.warning(md(" ".join(sentences)), icon=":material/warning:")
    coinciding(dataset, column_like(sheet, BATCH))


def _loader(dataset: Dataset, sample: str, sheet: pd.DataFrame) -> None:
    def receive(path: Path) -> None:
        found, st.session_state["sheet.report"] = read_sample_sheet(path, sheet.index)
        before = sheet.reindex(columns=found.columns, fill_value="")
        _save(dataset, sample, sheet, found.reindex(sheet.index).fillna(before))
        st.session_state["sheet.loads"] += 1  # or what was typed would show over it

    uploader("Or load a sheet (CSV or xlsx)", "sheet", receive)
    download("Download this sheet", lambda: to_csv(sheet), "samples.csv")


def _save(dataset: Dataset, sample: str, old: pd.DataFrame, new: pd.DataFrame) -> None:
    changed = new.ne(old.reindex(columns=new.columns, fill_value="")).any()
    if changed.any():
        save_sheet(dataset, sample, new.loc[:, changed])
