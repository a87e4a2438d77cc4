"""Annotating, in a real browser."""

import re

import anndata
import pytest
from playwright.sync_api import expect

from tests.browser.driver import (
    Server,
    click,
    downloaded,
    enter,
    new_picture,
    open_file,
    pick,
    score,
    see,
    tab,
    visit,
)
from tests.browser.genome_steps import MARKS, open_marrow_with_genome, switch, wait_for_page
from tests.planted import planted

pytestmark = pytest.mark.annotate


@pytest.mark.slow
def test_one_marrow_donor_annotates_the_other(browser, real, tmp_path):
    with Server(tmp_path, "--folder", real) as server:
        page = server.open(browser)
        open_marrow_with_genome(page, real)
        visit(page, "Annotate")
        see(page, "10,000 of its 10,000 peaks match")
        for mark in MARKS:
            switch(page, mark)
        click(page, "Train")
        see(page, "3,790 cells labelled")
        see(page, re.compile(r"sequence for \d+ of them, H3K27ac, H3K4me1, H3K4me3"))
        with new_picture(page):
            switch(page, "H3K4me1")
        see(page, "H3K27ac, H3K4me3")

        tab(page, "Agreement")
        assert score(page, "Kappa") > 0.72
        pick(page, "Score on", "Held-out reference cells")

        click(page, "Explore cells")
        expect(page.locator(".st-key-umap .legend").first).to_contain_text("17_B")
        click(page, "Download result")
        result = anndata.read_h5ad(downloaded(page, "link", "h5ad"))
        assert set(result.obs["batch"]) == {"BMMC_D5T1"}
        assert (
            result.obs["predicted_type"].astype(str) == result.obs["cell_type"].astype(str)
        ).mean() > 0.75


def test_an_unlabelled_query_with_a_type_that_the_reference_lacks(page, server):
    reference, query = planted(seed=1, types=4), planted(seed=2, types=4)
    reference[reference.obs["cell_type"] != "type 3"].write_h5ad(server.folder / "atlas.h5ad")
    strangers = (query.obs.pop("cell_type") == "type 3").sum()
    query.write_h5ad(server.folder / "mine.h5ad")
    open_file(page, server.folder / "atlas.h5ad")
    page.get_by_text("Add another data set").click()
    enter(page, "Folder, or paste a path", server.folder / "mine.h5ad")
    expect(page.get_by_role("heading", name="mine")).to_be_visible()
    visit(page, "Annotate")
    see(page, "accessibility alone")
    click(page, "Train")
    see(page, "240 cells labelled")
    flagged = re.search(r"(\d+) unknown", page.locator(".st-key-status").inner_text())[1]
    assert int(flagged) == pytest.approx(strangers, abs=6)
    expect(page.locator(".st-key-umap .legend").first).to_contain_text("Unknown")
    tab(page, "Agreement")
    assert score(page, "Kappa") > 0.9
    expect(page.get_by_role("combobox", name="Score on")).to_have_value("Held-out reference cells")
    see(page, "Click a square")
    page.locator("[class*=st-key-confusion] .scatterlayer .point").first.click(force=True)
    see(page, re.compile(r"cells of type \d were called"))
    tab(page, "Recall")
    expect(page.locator(".st-key-recall")).to_contain_text("type 2")


@pytest.mark.slow
def test_the_demo_crosses_types_with_clusters(page):
    click(page, "Open the demo")
    see(page, "Explore cells")
    visit(page, "Annotate")
    see(page, "Press Train")
    wait_for_page(page)
    click(page, "Train")
    tab(page, "River")
    pick(page, "From", "Clusters")
    click(page, "Save figure")
    assert downloaded(page, "button", "SVG").read_bytes().startswith(b"<?xml")
