"""Where the user is: project, data set, run and so on. The ids follow them, and are in the URL."""

from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any, NoReturn

import streamlit as st

from peakscope.errors import InputError
from peakscope.workspace.datasets import Dataset
from peakscope.workspace.projects import Project, all_projects
from peakscope.workspace.runs import Run, runs_of

_KEYS = (
    "project",
    "data",
    "run",
    "other",
    "sweep",
    "groups",
    "split",
    "job",
    "color",
    "labels",
    "gene",
    "peak",
    "locus",
    "marked",
    "condition",
    "treated",
    "control",
    "within",
)


def get(key: str) -> str | None:
    return _ids().get(key)


def go(**ids: str | None) -> None:
    """Move. Changing the project, data set or run forgets what belonged to the old one."""
    here = _ids()
    for position, key in enumerate(_KEYS[:2]):
        if ids.get(key, here.get(key)) != here.get(key):
            here.update(dict.fromkeys(_KEYS[position:]))
    if here["run"] and ids.get("run", here["run"]) != here["run"]:
        here["groups"] = None
    here.update(ids)
    wanted = {key: value for key, value in here.items() if value}
    if st.query_params.to_dict() != wanted:
        st.query_params.from_dict(wanted)


def choose(
    label: str, key: str, names: Mapping[str, str], select: Callable = st.selectbox, **options: Any
) -> str:
    """A select box over `names`, by id, that is tied to the URL. The first is the default."""
    chosen = next((id for id in names if id == get(key)), next(iter(names)))
    go(**{key: chosen})
    # A new widget for each choice, or a poll that was already on its way would undo a move.
    widget = f"place.{key}.{chosen}"
    st.session_state[widget] = chosen

    def changed() -> None:
        # Streamlit also calls this for a box that is gone, if a late poll still reports its value.
        if (picked := st.session_state.get(widget, chosen)) != chosen:
            go(**{key: picked})

    shown = distinct(names).get
    select(label, list(names), format_func=shown, key=widget, on_change=changed, **options)
    return chosen


def typed(
    label: str,
    key: str,
    where: Any,
    accept: Callable[[str], object] = lambda _: True,
    **options: Any,
) -> str:
    """A text box in the container `where`. Gives its text, which goes in the URL if accepted."""
    widget, state = f"place.{key}", st.session_state

    def changed() -> None:
        if accept(text := state[widget].strip()):
            go(**{key: text})
            state[f"{widget}.shown"] = text

    if widget not in state or state.get(f"{widget}.shown") != (get(key) or ""):
        state[widget] = state[f"{widget}.shown"] = get(key) or ""
    return where.text_input(label, key=widget, on_change=changed, **options).strip()


def distinct(names: Mapping[Any, str]) -> dict[Any, str]:
    """Streamlit tells options apart by their text, so equal names get a number."""
    seen: Counter[str] = Counter()
    shown = {}
    for id, name in names.items():
        seen[name] += 1
        shown[id] = f"{name} ({seen[name]})" if seen[name] > 1 else name
    return shown


def openable_projects() -> dict[Project, str | InputError]:
    """Each project's name, or the reason why it does not open."""
    found: dict[Project, str | InputError] = {}
    for project in all_projects():
        try:
            found[project] = project.name
        except InputError as error:
            found[project] = error
    return found


def project() -> Project | None:
    """The chosen project, with a picker in the sidebar."""
    projects = {p: name for p, name in openable_projects().items() if isinstance(name, str)}
    if not projects:
        return None
    chosen = choose(
        "Project", "project", {p.id: n for p, n in projects.items()}, st.sidebar.selectbox
    )
    return next(p for p in projects if p.id == chosen)


def dataset(within: Project | None) -> Dataset | None:
    names = {d.id: d.record.name for d in reversed(within.datasets())} if within else {}
    if not within or not names:
        return None
    return within.dataset(choose("Data set", "data", names, st.sidebar.selectbox))


def run(within: Dataset, method: str | None = None) -> Run | None:
    """Kept runs, starred ones first and baselines last; a preview only if shown."""
    every = runs_of(within, method)[::-1]
    every.sort(key=lambda r: (not r.note.starred, r.record.record["method"] != r.method))
    runs = {r.id: r for r in every if not r.is_preview or r.id == get("run")}
    runs = runs or {r.id: r for r in every[:1]}
    if not runs:
        return None
    names = {id: f"Preview: {r.name}" if r.is_preview else r.name for id, r in runs.items()}
    return runs[choose("Run", "run", names, st.sidebar.selectbox)]


def with_data(within: Project | None) -> tuple[Project, Dataset]:
    """For pages that can do nothing without data."""
    data = dataset(within)
    if not within or not data:
        lacking("There is no data here yet.", "pages/data.py", "Open a file on the Data page")
    if data.record.simulated:
        st.sidebar.badge("Simulated data", icon=":material/science:", color="orange")
    return within, data


def lacking(sentence: str, page: str, link: str) -> NoReturn:
    st.info(sentence)
    st.page_link(page, label=link, icon=":material/arrow_forward:")
    st.stop()


def _ids() -> dict[str, str | None]:
    if "place" not in st.session_state:  # a new tab, or a refresh
        st.session_state["place"] = {key: st.query_params.get(key) for key in _KEYS}
    return st.session_state["place"]
