"""What a biologist does, in a real browser."""

import re

import anndata
import pandas as pd
import psutil
import pytest
from playwright.sync_api import expect

from tests.browser.driver import (
    click,
    downloaded,
    enter,
    move_slider,
    open_file,
    pick,
    score,
    see,
    shown_run,
    tab,
    train,
    visit,
)
from tests.planted import planted, write_cellranger_h5, write_matrix_folder

pytestmark = pytest.mark.cluster


def test_forebrain_from_open_to_confusion_matrix_and_downloads(page, real):
    open_file(page, real / "data")
    click(page, "forebrain.h5ad")
    see(page, "140,102")
    train(page)
    enter(page, "Number of clusters", 8)
    see(page, "8 clusters")
    move_slider(page, "Neighbours")
    move_slider(page, "Graph")
    click(page, "Keep this run")
    expect(page.get_by_text("Keep this run")).to_be_hidden()
    click(page, "Explore cells")
    assert score(page, "ARI") > 0.7
    expect(page.locator(".st-key-confusion").get_by_text("EX3")).to_be_visible()
    click(page, "More")
    assert score(page, "Silhouette") > 0.1
    page.keyboard.press("Escape")

    click(page, "Download result")
    result = anndata.read_h5ad(downloaded(page, "link", "h5ad"))
    table = pd.read_csv(downloaded(page, "button", "Cell table"), index_col=0, dtype=str)
    assert table["cluster"].to_dict() == result.obs["cluster"].to_dict()
    settings = result.uns["peakscope"]["settings"]
    assert (settings["clusters"], settings["neighbors"], settings["weight_graph"]) == (8, 25, 20)


def test_the_demo_opens_in_one_click_and_says_that_it_is_simulated(page):
    click(page, "Open the demo")
    see(page, "Explore cells")
    see(page, "Simulated data")
    page.get_by_text("Training losses").click()
    expect(page.locator(".st-key-losses")).to_contain_text("Bernoulli")
    visit(page, "Data")
    tab(page, "Genome")
    see(page, "genes.bed")
    expect(page.get_by_text("the build is likely wrong")).to_have_count(0)
    visit(page, "Cells")
    pick(page, "Colour by", "Counts in peaks")
    expect(page.locator(".st-key-umap .colorbar")).to_be_visible()
    pick(page, "Colour by", "cell_type")
    expect(page.locator(".st-key-umap .legend").first).to_contain_text("Dendritic")
    page.reload()
    expect(page.locator(".st-key-umap .legend").first).to_contain_text("Dendritic")
    click(page, "Save figure")
    assert downloaded(page, "button", "PDF").read_bytes().startswith(b"%PDF")


def test_uploads_of_a_matrix_folder_and_an_h5(page, tmp_path):
    click(page, "New project")
    page.get_by_role("tab", name="Upload").click()
    folder = write_matrix_folder(planted(cells=111), tmp_path / "m", gzipped=True)
    page.locator("input[type=file]").set_input_files(list(folder.iterdir()))
    see(page, "peaks.bed.gz")
    page.wait_for_load_state("networkidle")
    click(page, "Open these files")
    expect(page.get_by_test_id("stMetricValue").first).to_have_text("111")

    page.get_by_text("Add another data set").click()
    page.get_by_role("tab", name="Upload").click()
    page.locator("input[type=file]").set_input_files(
        write_cellranger_h5(planted(), tmp_path / "b.h5")
    )
    click(page, "Open these files")
    expect(page.get_by_test_id("stMetricValue").first).to_have_text("240")


def test_bad_input_gets_one_sentence(page, server):
    (server.folder / "notes.h5ad").write_text("hello")
    planted(cells=20).write_h5ad(server.folder / "few.h5ad")
    open_file(page, server.folder / "notes.h5ad")
    see(page, "notes.h5ad is not a count matrix")
    enter(page, "Folder, or paste a path", server.folder / "..")
    see(page, "outside the folders")
    enter(page, "Folder, or paste a path", "~")
    click(page, "few.h5ad")
    train(page)
    enter(page, "Number of clusters", 21)
    see(page, "21 clusters, but there are only 20 cells")
    enter(page, "Number of clusters", 2)
    see(page, "Keep this run")
    page.get_by_role("slider", name="Neighbours").press("PageUp")
    see(page, "K is 25 neighbours, but there are only 20 cells")


def test_users_text_stays_text(page, server):
    odd = "![x](http://127.0.0.1:9/x) <i>é</i> :smile: *a*"
    data = planted()
    data.obs[odd.replace("/", "|")] = data.obs.pop("cell_type").cat.rename_categories(
        {"type 0": "<i>%{x}</i>"}
    )
    data.uns["genome"] = odd
    data.write_h5ad(server.folder / "__a__ [b](c) $x$.h5ad")
    open_file(page, server.folder)
    click(page, "__a__ [b](c) $x$.h5ad")
    expect(page.get_by_role("heading", name="__a__ [b](c) $x$")).to_be_visible()
    assert page.get_by_test_id("stMetricValue").last.text_content().replace("\u2060", "") == odd
    train(page)
    visit(page, "Cells")
    pick(page, "Colour by", "*a*")
    expect(page.locator(".st-key-umap .legend").first).to_contain_text("<i>%{x}</i>")
    expect(page.locator(".st-key-confusion")).to_contain_text("<i>%{x}</i>")


@pytest.mark.stress
def test_refresh_second_tab_cancel_killed_worker_and_restart_lose_nothing(page, server):
    planted().write_h5ad(server.folder / "planted.h5ad")
    open_file(page, server.folder / "planted.h5ad")
    train(page)
    run, address = shown_run(page), page.url

    page.get_by_text("Advanced").click()
    enter(page, "Graph steps", 100_000)
    see(page, "Press Train to apply")
    click(page, "Train")
    see(page, "The embedding as it trains")
    expect(page.locator(".st-key-live-losses")).to_contain_text("Bernoulli")
    page.reload()
    see(page, re.compile(r"Training on the graph: about \d+ min left"))
    other = page.context.new_page()
    other.goto(address)
    click(other, "Cancel")
    see(page, "Press Train to apply")
    other.close()

    click(page, "Train")
    see(page, "The embedding as it trains")
    for worker in psutil.Process(server.process.pid).children(recursive=True):
        worker.kill()
    see(page, "The worker stopped before it finished")

    server.stop()
    page.goto(server.start().link)
    page.goto(address)
    see(page, "Explore cells")
    assert shown_run(page) == run
