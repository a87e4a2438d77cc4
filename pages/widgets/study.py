"""Choosing the references and the query, and unifying the references' type names."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import pandas as pd
import streamlit as st

from pages.widgets import loaded, place
from pages.widgets.text import md
from pages.widgets.trainer import Trainer
from peakscope.analysis.cell_columns import donor_column, likeliest_types
from peakscope.prepare.align import align
from peakscope.workspace.datasets import Dataset
from peakscope.workspace.projects import Project
from peakscope.workspace.resources import resources
from peakscope.workspace.studies import Choice, Labelled, Selection, open_study


def first_choice(project: Project, query: Dataset) -> Choice | None:
    """Another labelled data set if there is one; else the largest donor labels the others."""
    offered = sorted(_labelled(project), key=lambda dataset: dataset == query)
    if not offered:
        return None
    reference, cells = _whole(offered[0]), Selection(dataset=query.id)
    if offered[0] == query and (column := donor_column(_labels(query))):
        first, *rest = _labels(query)[column].value_counts().index
        reference = reference.model_copy(update={"column": column, "values": (first,)})
        cells = Selection(dataset=query.id, column=column, values=tuple(rest))
    sequence = next((r.id for r in resources("sequence", offered[0].build)), None)
    return Choice(references=(reference,), query=cells, sequence=sequence)


def editor(trainer: Trainer, choice: Choice) -> None:
    project, offered = trainer.project, {d.id: d for d in _labelled(trainer.project)}

    def change(**fields: Any) -> None:
        trainer.choice = (trainer.choice or choice).model_copy(update=fields)

    def replace(number: int, *new: Labelled) -> None:
        change(references=(*choice.references[:number], *new, *choice.references[number + 1 :]))

    for number, reference in enumerate(choice.references):
        dataset, n = project.dataset(reference.dataset), f" {number + 1}" * bool(number)

        def update(number: int = number, **fields: Any) -> None:
            replace(number, choice.references[number].model_copy(update=fields))

        with st.container(horizontal=True, vertical_alignment="bottom", gap="xsmall"):
            names = place.distinct({id: d.record.name for id, d in offered.items()})
            bound(
                st.selectbox,
                f"Reference{n}",
                reference.dataset,
                lambda id, at=number: replace(at, _whole(offered[id])),
                options=list(names),
                format_func=names.get,
            )
            bound(
                st.selectbox,
                f"Its types{n}",
                reference.labels,
                lambda c, to=update: to(labels=c, names={}),
                options=list(_labels(dataset)),
            )
            _subset(f"Reference{n} cells", dataset, reference, update)
            if len(choice.references) > 1:
                st.button(
                    "",
                    icon=":material/close:",
                    key=f"drop.{number}",
                    help="Remove this reference",
                    on_click=replace,
                    args=(number,),
                )
    with st.container(horizontal=True, vertical_alignment="bottom", gap="xsmall"):
        st.text_input(
            "Query",
            trainer.dataset.record.name,
            disabled=True,
            help="The data set chosen in the sidebar.",
        )
        _subset(
            "Query cells",
            trainer.dataset,
            choice.query,
            lambda **fields: change(query=choice.query.model_copy(update=fields)),
        )
    with st.container(horizontal=True):
        used = [choice.query.dataset, *(r.dataset for r in choice.references)]
        another = _whole(min(offered.values(), key=lambda dataset: used.count(dataset.id)))
        st.button(
            "Add a reference",
            icon=":material/add:",
            type="tertiary",
            on_click=replace,
            args=(len(choice.references), another),
        )
        with st.popover("Unify type names", icon=":material/edit:", type="tertiary"):
            _type_names(project, choice, change)


def bound(
    widget: Callable[..., Any],
    label: str,
    value: Any,
    on_change: Callable[..., None],
    **options: Any,
) -> None:
    """A widget that shows `value`, which is kept elsewhere, and reports its changes."""
    key = f"bound.{label}"
    st.session_state[key] = value
    widget(label, key=key, on_change=lambda: on_change(st.session_state[key]), **options)


def matched_peaks(project: Project, choice: Choice) -> str:
    """Raises InputError if the choice cannot be annotated."""
    builds = [project.dataset(c.dataset).build for c in (*choice.references, choice.query)]
    files = tuple(r.id for kind in ("chain", "sequence", "histone") for r in resources(kind))
    return _matched_peaks(project, choice.model_dump_json(), (*builds, *files))


@lru_cache(maxsize=16)
def _matched_peaks(project: Project, choice: str, _genomes: tuple[str, ...]) -> str:
    with open_study(project, Choice.model_validate_json(choice)) as study:
        study.labels()
        columns = align([sample.peak_set() for sample in study.samples])[-1]
    return f"{(columns >= 0).sum():,} of its {len(columns):,} peaks match"


def _subset(label: str, dataset: Dataset, cells: Selection, update: Callable[..., None]) -> None:
    columns = _labels(dataset)
    bound(
        st.selectbox,
        label,
        cells.column,
        lambda column: update(column=column, values=()),
        options=list(columns),
        index=None,
        placeholder="All",
    )
    if cells.column:
        options = list(columns[cells.column].cat.categories)
        bound(
            st.multiselect,
            f"{label} to use",
            list(cells.values),
            lambda values: update(values=tuple(values)),
            options=options,
            label_visibility="hidden",
        )


def _type_names(project: Project, choice: Choice, change: Callable[..., None]) -> None:
    rows = []
    for number, reference in enumerate(choice.references):
        dataset = project.dataset(reference.dataset)
        sizes = _labels(dataset)[reference.labels][reference.mask(dataset)].value_counts(sort=False)
        rows += [
            (number, reference.name(dataset), name, n, reference.names.get(name, name))
            for name, n in sizes.items()
            if n
        ]
    table = pd.DataFrame(rows, columns=["number", "Reference", "Type", "Cells", "Call it"])
    key = f"names.{hash(choice.model_dump_json())}"  # a new table once the edit is stored

    def store() -> None:
        names = [dict(reference.names) for reference in choice.references]
        for row, edit in st.session_state[key]["edited_rows"].items():
            names[table.at[int(row), "number"]][table.at[int(row), "Type"]] = edit["Call it"] or ""
        change(
            references=tuple(
                r.model_copy(update={"names": n})
                for r, n in zip(choice.references, names, strict=True)
            )
        )

    st.caption(md("Types given the same name become one. Clear a name to leave that type out."))
    st.data_editor(
        table.drop(columns="number"),
        key=key,
        on_change=store,
        hide_index=True,
        disabled=["Reference", "Type", "Cells"],
        width=620,
    )


def _labels(dataset: Dataset) -> dict[str, pd.Series]:
    return loaded.columns(dataset)[0]


def _labelled(project: Project) -> list[Dataset]:
    return [dataset for dataset in project.datasets() if _labels(dataset)]


def _whole(dataset: Dataset) -> Labelled:
    return Labelled(dataset=dataset.id, labels=likeliest_types(_labels(dataset))[0])
