"""Which peaks the model finds important, and what kind of peaks those are."""

from functools import lru_cache

import numpy as np
import pandas as pd
import streamlit as st

from pages.widgets import computed, loaded, place
from pages.widgets.charts import clicked, download, panes, save_menu, saved_chart, toolbar
from pages.widgets.locus import open_peak
from pages.widgets.marker_views import searchable
from pages.widgets.scope import Scope
from peakscope.analysis import importance
from peakscope.figures import by_group
from peakscope.figures.heatmaps import heatmap, standardised
from peakscope.io.tables import to_csv
from peakscope.workspace.runs import Run, runs_of

_HEIGHT = 490
_DRAWN = 400  # rows of the training heatmap


def importance_maps(scope: Scope) -> None:
    run, dataset = _clustering(scope), scope.dataset
    result, hints = loaded.result(run), lambda rows: computed.peak_hints(dataset, rows).tolist()
    history = result.importance_history
    left, right = panes([1, 1], len(scope.groups.names))
    with left:
        bar = toolbar()
        bar.markdown("**Over training**", width="stretch")
        modules = _modules(run, _module_count(bar))
        order = np.lexsort((-history[-1], modules))
        # The most important modules are the smallest, so each module gets the same room.
        members = [order[modules[order] == m] for m in range(modules.max() + 1)]
        drawn = [part[:: -(-len(part) * len(members) // _DRAWN) or 1] for part in members]
        rows = np.concatenate([[], *drawn]).astype(int)
        first = result.importance_steps[0]
        moments = [
            f"pass {n - first + 1}" if n < 0 else f"step {n}" for n in result.importance_steps
        ]
        steps = pd.Index(moments, name="Training")
        blocks = {f"M{m + 1} ({len(members[m]):,})": len(part) for m, part in enumerate(drawn)}
        table = pd.DataFrame(history[:, rows].T, columns=steps)
        figure = heatmap(table, "Importance", _HEIGHT, rows=blocks, hints=hints(rows))
        figure.update_xaxes(tickangle=-45)
        clicked(figure, "importance", lambda point: open_peak(dataset, rows[int(point["y"])]))
        with bar:
            names = loaded.peaks(dataset).index
            save_menu(
                figure,
                "importance",
                lambda: pd.DataFrame(history.T, names, steps).assign(module=modules + 1),
            )
    with right:
        bar, groups = toolbar(), scope.groups
        bar.markdown("**The most important, by group**", width="stretch")
        found = computed.profile_of(computed.columns(dataset), groups)
        best = importance.top_by_group(history[-1], found, max(3, 200 // len(groups.names)))
        top = np.concatenate(best)
        rates = pd.DataFrame(found.per_million[:, top].T, hints(top), list(groups.names))
        blocks = dict(zip(groups.names, map(len, best), strict=True))
        figure = heatmap(
            standardised(rates),
            "Accessibility, z-score",
            _HEIGHT,
            rows=blocks,
            limits=(-2.5, 2.5),
            hints=hints(top),
        )
        clicked(figure, "important", lambda point: open_peak(dataset, top[int(point["y"])]))
        with bar:
            save_menu(figure, "important_peaks", lambda: rates)
    st.caption(
        "Each row is a peak; click one to see it on the Genome page. On the left, peaks whose "
        "importance moves alike form a module, and an even sample of each is drawn. The fast "
        "preset learns in passes over the counts, and then in gradient steps."
    )


def selection(scope: Scope) -> None:
    run, dataset = _clustering(scope), scope.dataset
    found = computed.profile_of(computed.columns(dataset), scope.groups)
    sets = importance.peak_sets(loaded.result(run).var["selected"], found)
    bar, values = toolbar(), importance.statistics(found)
    bar.markdown("**The peaks that the model selected, against the others**", width="stretch")
    numbers = values.assign(**sets).set_axis(loaded.peaks(dataset).index)
    saved_chart(by_group.distributions(values, sets, 240), "selection", numbers, bar)
    if not computed.gene_file(dataset):
        computed.lacking_genes(dataset)
    classes = computed.peak_table(dataset)["class"]
    left, right = st.columns(2, gap="medium")
    with left:
        bar = toolbar()
        bar.markdown("**Classes of each set**", width="stretch")
        table = pd.DataFrame(
            {name: classes[mask].value_counts(sort=False) for name, mask in sets.items()}
        ).T
        saved_chart(by_group.make_up(table, height=250), "classes", table, bar)
    with right:
        bar = toolbar()
        bar.markdown("**Classes of each module**", width="stretch")
        modules = _module_names(_modules(run, _module_count(bar)))
        table = classes.groupby([modules, classes], observed=False).size().unstack()
        saved_chart(by_group.make_up(table, height=250), "modules-make-up", table, bar)


def all_peaks(scope: Scope) -> None:
    dataset = scope.dataset
    table = computed.peak_table(dataset).assign(**{"cells open": computed.columns(dataset).sizes})
    if run := _clustering_or_none(scope):
        modules = _module_names(_modules(run, st.session_state.get("modules")))
        table = table.assign(**loaded.result(run).var, module=modules)
        table = table.sort_values("importance", ascending=False, kind="stable")
    searchable(scope, table, "peak", f"{len(table):,} peaks")
    with st.container(width=200):
        download("All peaks (CSV)", lambda: to_csv(table.set_index("peak")), "peaks.csv")
    if "gene" not in table:
        computed.lacking_genes(dataset)


def _clustering_or_none(scope: Scope) -> Run | None:
    """The chosen run; or if that is an annotation, the latest clustering."""
    if scope.run and scope.run.method == "scagde":
        return scope.run
    return next(reversed(runs_of(scope.dataset, "scagde")), None)


def _clustering(scope: Scope) -> Run:
    if not (run := _clustering_or_none(scope)):
        place.lacking(
            "Peak importance comes from clustering.",
            "pages/cluster.py",
            "Train on the Cluster page",
        )
    return run


def _module_count(bar: st.delta_generator.DeltaGenerator) -> int | None:
    return bar.selectbox(
        "Modules",
        range(2, importance.MAX_MODULES + 1),
        index=None,
        format_func="{} modules".format,
        placeholder="Modules: automatic",
        key="modules",
        persist_state="session",
        label_visibility="collapsed",
        width=180,
    )


@lru_cache(maxsize=4)
def _modules(run: Run, count: int | None) -> np.ndarray:
    return importance.modules(loaded.result(run).importance_history, count)


def _module_names(modules: np.ndarray) -> pd.Categorical:
    return pd.Categorical.from_codes(modules, [f"M{m + 1}" for m in range(modules.max() + 1)])
