"""Every page and tab in Chromium, by size of data: `python -m benchmarks.clicks [million]`."""

import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import pandas as pd
from playwright.sync_api import expect

from benchmarks.browser import Stopwatch, fresh_page
from benchmarks.common import data_folder, publish
from benchmarks.populations import MILLION, SIZES, Size
from tests.browser import driver, genome_steps

VIEWS = {
    "Data": [],
    "Cluster": [],
    "Compare": [],
    "Cells": ["Marker genes", "Composition", "Correlation"],
    "Peaks": ["Markers", "Imputation", "Selected peaks", "All peaks"],
    "Genome": [],
    "Export": ["Figures", "Methods"],
}
DOWNLOADS = {
    "Cell table": "button",
    "Report": "button",
    "Everything": "link",
    "Signac files": "link",
    "Project archive": "link",
}
_PATIENCE = 3_600_000  # ms

# Resolves with the seconds from the next click to the frame that shows the page's last change.
_WATCH = """() => { window.answered = new Promise(resolve => {
    const app = document.querySelector("[data-testid=stApp]");
    const isBusy = () => app.dataset.testScriptState !== "notRunning"
        || [...app.querySelectorAll(".stPlotlyChart")].some(c => !c.querySelector(".main-svg"));
    let started, shown, hasChanged = true;
    document.addEventListener("pointerdown", () => started = performance.now(), {capture: true});
    const changes = new MutationObserver(() => hasChanged = true);
    changes.observe(app, {childList: true, subtree: true});
    const look = () => {
        if (!started || hasChanged || isBusy()) shown = performance.now();
        hasChanged = false;
        if (performance.now() - shown < 500) return requestAnimationFrame(look);
        changes.disconnect();
        resolve((shown - started) / 1000);
    };
    look();
}); }"""


def answer(page: Any, target: Any) -> float:
    page.evaluate(_WATCH)
    target.click()
    seconds = page.evaluate("window.answered")
    expect(page.get_by_test_id("stAlertContentError")).to_have_count(0, timeout=1)
    return seconds


def tour(page: Any) -> dict[str, float]:
    times = {}
    driver.settle(page)
    for title, tabs in VIEWS.items():
        times[title] = answer(
            page, page.get_by_test_id("stSidebarNav").get_by_text(title, exact=True)
        )
        for name in tabs:
            times[f"{title}: {name}"] = answer(page, page.get_by_role("tab", name=name, exact=True))
        if tabs:
            answer(page, page.get_by_role("tab").first)
    return times


def measured(path: Path, downloads: dict[str, str]) -> dict[str, str]:
    watch = Stopwatch()
    expect.set_options(timeout=_PATIENCE)
    started = time.perf_counter()
    with fresh_page(path.parent) as page:
        page.set_default_timeout(_PATIENCE)
        driver.see(page, "New project")
        watch["start, to the first page"] = f"{time.perf_counter() - started:.1f} s"
        with watch.timing("import"):
            driver.open_file(page, path)
            driver.see(page, "Cluster these cells")
        genome_steps.add_resource(page, data_folder() / "genome/genes/mm10.refGene.txt.gz")
        with watch.timing("train, with the UMAP"):
            driver.train(page)
        first, again = tour(page), tour(page)
        watch |= {view: f"{first[view]:.1f}; {again[view]:.1f}" for view in first}
        for name, role in downloads.items():
            with watch.timing(f"download: {name}"):
                driver.downloaded(page, role, name).unlink()
    return watch


if __name__ == "__main__":
    sizes: list[Size] = [MILLION] if "million" in sys.argv else SIZES
    columns = {}
    for size in sizes:
        with tempfile.TemporaryDirectory() as folder:
            downloads = {} if size == MILLION else DOWNLOADS
            columns[str(size)] = dict(measured(size.written(Path(folder)), downloads))
    publish("clicks_million" if "million" in sys.argv else "clicks", pd.DataFrame(columns))
