"""What the training pages share: Train, Live, the settings and the status line."""

from collections.abc import Callable
from contextlib import suppress
from typing import Literal, NoReturn

import streamlit as st

from pages.widgets import jobs, place
from pages.widgets.charts import toolbar
from pages.widgets.settings import Controls
from pages.widgets.text import problem
from peakscope.errors import InputError
from peakscope.progress import duration
from peakscope.settings import AnnotateSettings, ClusterSettings, Settings
from peakscope.workspace.datasets import Dataset
from peakscope.workspace.filters import current_filter, load_filter
from peakscope.workspace.jobs import Request
from peakscope.workspace.projects import Project
from peakscope.workspace.queue import expected_seconds
from peakscope.workspace.runs import Run
from peakscope.workspace.studies import Choice

LIVE_SECONDS = 300  # a longer training waits for the Train button
_KINDS: dict[str, tuple[str, type[Settings]]] = {
    "cluster": ("scagde", ClusterSettings),
    "annotate": ("scdiff", AnnotateSettings),
}


def open_trainer(task: str) -> NoReturn:
    """Go to its page, where the controls take the values of the chosen run, or a running job."""
    st.session_state.pop(f"trainer.{task}", None)
    st.switch_page(f"pages/{task}.py")


class Trainer:
    """The page's running `job`, the `run` on screen, its `controls`, and any `choice`."""

    def __init__(
        self, project: Project, dataset: Dataset, task: Literal["cluster", "annotate"]
    ) -> None:
        self.project, self.dataset, self._task = project, dataset, task
        method, self._model = _KINDS[task]
        self.job = jobs.follow(project, self._is_mine)
        self.run = place.run(dataset, method)
        self.controls = Controls(self._model, self.moved)
        self._state = st.session_state.setdefault(
            f"trainer.{task}", {"shown": None, "choice": None}
        )
        self._follow()

    @property
    def filter(self) -> str | None:
        """The selection that is being retrained, or else the data set's quality filter."""
        return self._state.get("selection") or current_filter(self.dataset)

    def use_all_cells(self) -> None:
        self._state["selection"] = None

    @property
    def choice(self) -> Choice | None:
        choice: Choice | None = self._state["choice"]
        return choice and choice.with_current_filters(self.project)

    @choice.setter
    def choice(self, choice: Choice) -> None:
        self._state["choice"] = choice

    def request(self, preview: bool = False) -> Request:
        return Request(
            task=self._task,
            dataset=self.dataset.id,
            settings=self.controls.chosen,
            filter=None if self.choice else self.filter,
            choice=self.choice,
            like=place.get("run"),
            preview=preview,
        )

    def moved(self) -> None:
        with suppress(InputError):  # the status line says why
            wanted = st.session_state["live"] and self.run
            if wanted and expected_seconds(self.project, self.request()) < LIVE_SECONDS:
                jobs.submit(self.project, self.request(preview=True))

    def buttons(self, *, ready: bool = True) -> None:
        busy = bool(self.job and not self.job.request.preview)
        with toolbar():
            st.button(
                "Train",
                type="primary",
                icon=":material/play_arrow:",
                on_click=self._train,
                width="stretch",
                disabled=busy or not ready,
            )
            help = "After the first training, moving a control previews its effect at once."
            st.toggle("Live", value=True, key="live", persist_state="session", help=help)

    def advanced(self) -> None:
        with st.expander("Advanced"):
            self.controls.draw(self.controls.advanced())
            st.button("Reset all settings", on_click=self.controls.reset)

    def status(self, what: str, headline: Callable[[Run], str]) -> None:
        """`what` Train would do; and for a run that matches the controls, its `headline`."""
        if self.job:
            jobs.progress(self.job)
            return
        try:
            seconds = expected_seconds(self.project, self.request())
        except InputError as error:
            problem(str(error))
            return
        jobs.last_failure(self.project, self._is_mine)
        run = self.run
        if not run or not self._made(run):
            what = "apply these settings" if run else what
            st.info(f"Press Train to {what}. It takes about {duration(seconds)}.")
            return
        with toolbar():
            st.markdown(headline(run), width="stretch")
            if run.is_preview:
                st.badge("Preview", color="orange")
                st.button("Keep this run", icon=":material/bookmark:", on_click=self._keep)
            if st.button("Explore cells", icon=":material/arrow_forward:"):
                st.switch_page("pages/cells.py")

    def _keep(self) -> None:
        assert self.run
        self.run.keep()

    def _train(self) -> None:
        with suppress(InputError):  # the status line says why
            jobs.submit(self.project, self.request())

    def _is_mine(self, request: Request) -> bool:
        return (request.task, request.dataset) == (self._task, self.dataset.id)

    def _made(self, run: Run) -> bool:
        chosen = self._model.parse(self.controls.chosen).fitted_to(len(run.array("umap")))
        wanted = chosen.model_dump(), self.choice, self.request().filter
        return wanted == (
            self._model.parse(run.settings).model_dump(),
            run.record.choice,
            run.record.filter,
        )

    def _follow(self) -> None:
        """The controls take a run's values when it comes on screen.

        Not if it has just arrived from them, since they may have moved on meanwhile.
        """
        before, shown = self._state["shown"], (self.run or self.dataset).id
        arrived = st.session_state.pop(jobs.ARRIVED, None) == shown
        self._state["shown"] = shown
        if before == shown or (
            arrived and before and self.dataset.id == self._state.get("dataset")
        ):
            return
        settings, choice, filter = {}, None, None
        if self.job:
            request = self.job.request
            settings, choice, filter = request.settings, request.choice, request.filter
        elif self.run:
            record = self.run.record
            settings, choice, filter = self.run.settings, record.choice, record.filter
        self.controls.load(settings)
        selection = filter if load_filter(self.dataset, filter).is_selection else None
        self._state.update(choice=choice, selection=selection, dataset=self.dataset.id)
