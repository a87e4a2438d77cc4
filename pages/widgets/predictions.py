"""The views of an annotation."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import streamlit as st

from pages.widgets import loaded, place
from pages.widgets.agreement import show_scores
from pages.widgets.charts import chart, panes, save_menu, saved_chart, selectable, toolbar
from pages.widgets.text import md
from peakscope.analysis import annotation, metrics
from peakscope.figures import maps
from peakscope.figures.bars import bars
from peakscope.figures.confusion import confusion_matrix
from peakscope.figures.river import river
from peakscope.workspace.runs import Run, runs_of

HEIGHT = 410
_HELD_OUT = "held out"


@dataclass(frozen=True)
class Comparison:
    """Some of the joint cells, with what is known of them and what was predicted."""

    rows: np.ndarray
    known: pd.Series
    best: pd.Series  # the best label, even for unknown cells
    shown: pd.Series
    bar: st.delta_generator.DeltaGenerator

    @property
    def table(self) -> pd.DataFrame:
        return annotation.confusion(self.known, self.shown)


def joint_map(run: Run) -> None:
    result, points = loaded.result(run), run.layout()
    names = place.distinct(dict(enumerate(result.record["samples"])))
    roles = [
        f"{'Query' if n == len(names) - 1 else 'Reference'}: {name}" for n, name in names.items()
    ]
    table = pd.DataFrame(
        {
            "Type": result.joint_groups,
            "Sample": pd.Categorical.from_codes(result.sample, roles),
            "Confidence": result.confidence,
        }
    )
    bar = toolbar()
    by = (
        bar.segmented_control(
            "Colour by", list(table), default="Type", required=True, label_visibility="collapsed"
        )
        or "Type"
    )
    if bar.toggle("Query only", value=by == "Confidence", disabled=by == "Confidence"):
        table, points = table[result.shown], points[result.shown]
    if by == "Confidence":
        sure = ~result.unknown[result.shown]
        figure = (
            maps.by_number(points[sure], table[by][sure], HEIGHT)
            if sure.any()
            else maps.plain(points[:0])
        )
        figure.add_traces(maps.by_label(points[~sure], table["Type"][~sure], _colors(run)).data)
        figure.update_traces(showlegend=False, selector=0)
    else:
        colors = _colors(run) if by == "Type" else None
        figure = maps.by_label(
            points, table[by], colors, HEIGHT, written=by == "Type" and len(_colors(run)) <= 12
        )
    chart(figure, "umap")
    with bar:
        save_menu(figure, "umap", lambda: table.assign(UMAP_1=points[:, 0], UMAP_2=points[:, 1]))


def agreement(run: Run) -> None:
    c, result = _compared(run), loaded.result(run)
    with st.container(horizontal=True):
        show_scores(annotation.scores(c.known, c.best))
        show_scores({"Imbalance": annotation.imbalance(result.labels[result.labels >= 0])})
    table = c.table
    height = min(HEIGHT + 110, 220 + 30 * len(table))
    figure = confusion_matrix(table, "Predicted type", height, clickable=True)
    left, right = panes([2.1, 1], table.shape[1])
    with left:
        key = f"confusion-{run.id}-{place.get('labels')}"
        chosen = selectable(figure, key, "points", tools=False)["points"]
    points, is_lit = run.layout(), np.zeros(len(result.sample), dtype=bool)
    note = "Click a square to light up its cells."
    for point in chosen[:1]:
        known, shown = table.index[int(point["y"])], table.columns[int(point["x"])]
        is_lit[c.rows[(c.known.to_numpy() == known) & (c.shown.to_numpy() == shown)]] = True
        note = f"{is_lit.sum():,} cells of {known} were called {shown}."
    with right:
        st.caption(md(note))
        chart(maps.lit(points, is_lit, HEIGHT - 60), "lit")
    with c.bar:
        save_menu(figure, "confusion", lambda: table)


def recall(run: Run) -> None:
    c = _compared(run)
    shares = annotation.recall(c.table)
    saved_chart(bars(shares, _colors(run), HEIGHT), "recall", shares.to_frame(), c.bar)


def rivers(run: Run) -> None:
    """Into the predicted types, from the query's clusters or any of its label columns."""
    predicted, sources = loaded.groups(run)[1].labels, dict(loaded.columns_of(run)[0])
    clusterings = runs_of(run.dataset, "scagde")
    if clusterings:
        latest = clusterings[-1]
        sources[f"Clusters: {latest.name}"] = loaded.groups(latest)[1].labels[predicted.index]
    bar = toolbar()
    if not clusterings:
        st.page_link(
            "pages/cluster.py", label="Cluster the query, to cross its clusters with these types"
        )
    if not sources:
        return
    assert run.record.choice
    first = run.record.choice.references[0].labels
    order = sorted(sources, key=lambda name: (name != first, not name.startswith("Clusters: ")))
    name = bar.selectbox("From", order, label_visibility="collapsed")
    table = metrics.confusion(predicted, sources[name].rename(name)).T
    saved_chart(river(table, _colors(run), HEIGHT), "river", table, bar)


def _colors(run: Run) -> dict[str, int]:
    return loaded.groups(run)[1].colors


def _compared(run: Run) -> Comparison:
    """With a query column that holds some of the reference's types, or else held-out cells."""
    result = loaded.result(run)
    assert run.record.choice
    renamed = {
        old: new for r in run.record.choice.references for old, new in r.names.items() if new
    }
    columns = {
        name: known
        for name, column in loaded.columns_of(run)[0].items()
        if (known := column.astype(object).replace(renamed)).isin(result.record["types"]).any()
    }
    options = {f"query:{name}": f"Query cells, against their {name}" for name in columns}
    options[_HELD_OUT] = f"Held-out reference {result.record['held_out']}"
    bar = toolbar()
    chosen = place.choose(
        "Score on", "labels", options, bar.selectbox, label_visibility="collapsed"
    )
    groups = result.joint_groups
    best = pd.Series(pd.Categorical.from_codes(result.predicted, groups.categories))
    if chosen == _HELD_OUT:
        rows = np.flatnonzero(result.labels >= 0)
        return Comparison(rows, pd.Series(groups[rows]), best[rows], best[rows], bar)
    rows = np.flatnonzero(result.shown)
    return Comparison(
        rows, columns[chosen.removeprefix("query:")], best[rows], pd.Series(groups[rows]), bar
    )
