"""Starts the real server and drives it in Chromium. The benchmarks use this too."""

import os
import re
import shutil
import socket
import subprocess
import sys
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

PATIENCE = 150_000  # ms; the first start on a computer compiles UMAP
expect.set_options(timeout=PATIENCE)


def chromium_path():
    return next(
        filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
    )


@contextmanager
def chromium():
    flags = [
        "--disable-background-networking",
        "--disable-component-update",
        "--enable-unsafe-swiftshader",
    ]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium_path(), args=flags)


def real_data_flags():
    """They let a server read the real data, if there is any."""
    real = os.environ.get("PEAKSCOPE_TEST_DATA")
    return ["--folder", real] if real else []


class Server:
    """Peakscope with `folder` as its home, its start folder and the place of its projects."""

    def __init__(self, folder, *flags, command=None, env=None):
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.port = probe.getsockname()[1]
        self.folder, self.root = folder, f"http://127.0.0.1:{self.port}"
        default = [sys.executable, "-m", "peakscope", "--no-browser", "--port"]
        self._command = [*(command or default), str(self.port), *map(str, flags)]
        self._env = {k: v for k, v in os.environ.items() if not k.startswith("PEAKSCOPE")}
        self._env |= {"HOME": str(folder), "USERPROFILE": str(folder), **(env or {})}

    def start(self):
        self.process = subprocess.Popen(
            self._command, cwd=self.folder, env=self._env, stdout=subprocess.PIPE, text=True
        )
        links = (re.search(r"http://\S+token=\S+", line) for line in self.process.stdout)
        self.link = next(filter(None, links))[0]
        return self

    def stop(self):
        self.process.terminate()
        self.process.wait()
        self.process.stdout.close()

    __enter__ = start

    def __exit__(self, *error):
        self.stop()

    def open(self, browser, **options):
        page = browser.new_context(viewport={"width": 1366, "height": 768}, **options).new_page()
        page.set_default_timeout(60_000)
        page.goto(self.link)
        return page


def click(page, name):
    page.get_by_role("button", name=name).first.click()


def see(page, text):
    expect(page.get_by_text(text).first).to_be_visible()


def visit(page, title):
    page.get_by_test_id("stSidebarNav").get_by_role("link", name=title).click()
    expect(
        page.get_by_role("heading", name="Peakscope" if title == "Home" else title, exact=True)
    ).to_be_visible()


def tab(page, name):
    page.get_by_role("tab", name=name, exact=True).click()
    settle(page)


def press(page, name):
    """One of a row of buttons."""
    page.get_by_role("radio", name=name, exact=True).click()
    settle(page)


def settle(page):
    """Until the page has answered the last click."""
    page.wait_for_timeout(300)
    expect(page.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")


def drag(page, chart, *corners):
    """Through points given as shares of the plot's width and height."""
    settle(page)
    box = page.locator(f"{chart} .nsewdrag").first.bounding_box()
    first, *rest = [(box["x"] + x * box["width"], box["y"] + y * box["height"]) for x, y in corners]
    page.mouse.move(*first)
    page.wait_for_timeout(200)
    page.mouse.down()
    for corner in rest:
        page.mouse.move(*corner, steps=4)
    page.mouse.up()


def pick(page, label, option):
    page.get_by_role("combobox", name=label).click()
    page.get_by_role("option", name=option).first.click()
    settle(page)


def enter(page, label, value):
    box = page.get_by_label(label, exact=True)
    box.fill(str(value))
    box.press("Enter")
    settle(getattr(page, "page", page))


def open_file(page, path):
    click(page, "New project")
    enter(page, "Folder, or paste a path", path)


def train(page):
    click(page, "Cluster these cells")
    see(page, "Press Train")
    click(page, "Train")
    see(page, "Explore cells")


def rename(page, names):
    """Groups, in the Cells page's editing panel."""
    for old, new in names.items():
        enter(page, f"Name of {old}", new)
        expect(page.get_by_label(f"Name of {new}", exact=True)).to_be_visible()


def shown_run(page):
    return re.search(r"run=([\w-]+)", page.url)[1]


@contextmanager
def new_picture(page):
    """Waits for the preview that the block brings about."""
    before = shown_run(page)
    yield
    expect(page).not_to_have_url(re.compile(f"run={before}"))
    see(page, "Keep this run")
    expect(page.locator(".st-key-umap .main-svg").first).to_be_visible()


def move_slider(page, label):
    """By a tenth of its range."""
    with new_picture(page):
        page.get_by_role("slider", name=label).press("PageUp")


def score(page, name):
    metric = page.get_by_test_id("stMetric").filter(has_text=name)
    return float(metric.get_by_test_id("stMetricValue").inner_text())


def downloaded(page, role, name):
    with page.expect_download(timeout=PATIENCE) as download:
        page.get_by_role(role, name=name).filter(visible=True).click()
    return download.value.path()


def saved(page, menu, item):
    page.get_by_role("button", name=menu).first.click()
    path = downloaded(page, "button", item)
    page.keyboard.press("Escape")
    return path
