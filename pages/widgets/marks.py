"""The switches for sequence and histone marks, and the test of which marks help."""

from typing import Any

import pandas as pd
import streamlit as st

from pages.widgets import jobs, place
from pages.widgets.charts import download
from pages.widgets.study import bound
from pages.widgets.text import md
from pages.widgets.trainer import Trainer
from peakscope.io.tables import to_csv
from peakscope.pipelines.plan import mark_sets
from peakscope.progress import duration
from peakscope.workspace.jobs import Request
from peakscope.workspace.queue import expected_seconds
from peakscope.workspace.resources import Resource, chain_between, resources
from peakscope.workspace.studies import Choice
from peakscope.workspace.trials import trial_path

_VERDICTS = {1: "helps", 0: "no clear difference", -1: "hurts"}


def genome_switches(trainer: Trainer, choice: Choice) -> None:
    build = trainer.project.dataset(choice.references[0].dataset).build
    sequences, tracks = resources("sequence", build), _tracks(trainer, choice)

    # Several quick clicks arrive together, so each builds on the latest choice.
    def change(**fields: Any) -> None:
        trainer.choice = (trainer.choice or choice).model_copy(update=fields)
        trainer.moved()

    def use(mark: str, ids: list[str]) -> None:
        others = {track.id for name, group in tracks.items() if name != mark for track in group}
        change(
            marks=tuple(sorted(others.intersection((trainer.choice or choice).marks).union(ids)))
        )

    # What was removed, or belongs to another reference's build, is switched off.
    offered = {r.id for group in (sequences, *tracks.values()) for r in group}
    sequence = choice.sequence if choice.sequence in offered else None
    if (sequence, marks := tuple(m for m in choice.marks if m in offered)) != (
        choice.sequence,
        choice.marks,
    ):
        trainer.choice = choice.model_copy(update={"sequence": sequence, "marks": marks})
        st.rerun()

    bound(
        st.toggle,
        "DNA sequence",
        bool(sequence),
        lambda on: change(sequence=sequences[0].id if on else None),
        disabled=not sequences,
        help="Let peaks with similar DNA inform each other.",
    )
    for mark, group in tracks.items():
        every = place.distinct({track.id: track.tissue or track.name for track in group})
        used = [id for id in every if id in choice.marks]
        bound(
            st.toggle,
            md(mark),
            bool(used),
            lambda on, m=mark, ids=tuple(every): use(m, list(ids) * on),
            help=md(", ".join(every.values())),
        )
        if used and len(every) > 1:
            bound(
                st.multiselect,
                f"{md(mark)} from",
                used,
                lambda ids, m=mark: use(m, ids),
                options=list(every),
                format_func=every.get,
                label_visibility="collapsed",
            )
    if any(len(group) > 1 for group in tracks.values()):
        trainer.controls.draw(["merge"])
    if not (sequences and tracks):
        lacks = " or ".join(["sequence"] * (not sequences) + ["histone marks"] * (not tracks))
        alone = "" if sequences or tracks else ", so it runs on accessibility alone"
        st.caption(md(f"No {lacks} set up for {build}{alone}."))
        st.page_link("pages/data.py", label="Set up the genome", icon=":material/arrow_forward:")


def which_marks_help(trainer: Trainer, choice: Choice) -> None:
    tracks = _tracks(trainer, choice)
    if not tracks:
        st.info("There are no histone marks to try; add some on the Data page.")
        return
    # Marks that are switched on keep their chosen tissues; the others are tried with all of theirs.
    groups = [[track.id for track in group] for group in tracks.values()]
    ids = [id for group in groups for id in [i for i in group if i in choice.marks] or group]
    tried = choice.model_copy(update={"marks": tuple(sorted(ids))})
    request = trainer.request().model_copy(update={"task": "marks", "choice": tried, "like": None})
    path = trial_path(trainer.dataset, tried, request.settings)

    def is_mine(other: Request) -> bool:
        return (other.task, other.dataset) == ("marks", trainer.dataset.id)

    if job := jobs.running(trainer.project, is_mine):
        jobs.progress(job)
    elif path.exists():
        _ranking(pd.read_parquet(path))
    else:
        jobs.last_failure(trainer.project, is_mine)
        sets = len(mark_sets(list(tracks)))
        seconds = 1.2 * sets * expected_seconds(trainer.project, request)
        st.markdown(
            f"Tries {sets} sets of marks with three seeds each, and ranks them on held-out "
            f"reference cells. It takes about {duration(seconds)}, and you can keep working."
        )
        st.button("Try each set of marks", on_click=jobs.start, args=(trainer.project, request))


def _ranking(table: pd.DataFrame) -> None:
    helpful = table[table["clear"] > 0]
    if len(helpful):
        st.success(md(f"{helpful['marks'].iloc[0]} scores best, clearly above no marks."))
    elif (table["clear"] < 0).any():
        st.info("No set of marks is clearly better than none, and some are worse.")
    else:
        st.info("No clear difference: marks neither help nor hurt on these cells.")
    names = {
        "marks": "Marks",
        "kappa": "Held-out kappa",
        "spread": "Spread over seeds",
        "clear": "Against no marks",
    }
    shown = (
        table.assign(clear=table["clear"].map(_VERDICTS)).rename(columns=names).set_index("Marks")
    )
    number = st.column_config.NumberColumn(format="%.3f")
    st.dataframe(
        shown, column_config={"Held-out kappa": number, "Spread over seeds": number}, row_height=28
    )
    download("Ranking (CSV)", lambda: to_csv(shown), "marks.csv")


def _tracks(trainer: Trainer, choice: Choice) -> dict[str, list[Resource]]:
    """By mark: those on the reference's build, and those that a chain lifts to it."""
    build = trainer.project.dataset(choice.references[0].dataset).build
    tracks: dict[str, list[Resource]] = {}
    for track in resources("histone"):
        if track.build == build or chain_between(track.build, build):
            tracks.setdefault(track.mark, []).append(track)
    return tracks
