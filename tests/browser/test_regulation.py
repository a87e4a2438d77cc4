"""From the demo's clusters to factors, names and links, in a real browser."""

import re

import pandas as pd
import pytest
from playwright.sync_api import expect

from peakscope.demo import simulate
from tests.browser.driver import click, downloaded, enter, pick, press, see, tab, visit

pytestmark = pytest.mark.regulation

PATH = "Folder, or paste a path"
CSV = re.compile("^CSV$")


def write_files(folder):
    """Motifs, marker genes and variants that follow what the demo planted."""
    demo, lines = simulate(10), []
    for name, word in {"<b>GATA</b>": "AGATAAGA", "EBF": "TCCCCAGGGA"}.items():
        lines += [f">{name}", *(" ".join(str(20 * (b == base)) for b in word) for base in "ACGT")]
    (folder / "own.jaspar").write_text("\n".join(lines))
    peaks = demo.source.var.assign(gene=[f"SIM{n // 20 + 1}" for n in range(len(demo.source.var))])
    planted = peaks[peaks["promoter"] & peaks["programme"].isin(["erythroid", "B"])]
    planted.rename(columns={"programme": "cell type"}).to_csv(folder / "markers.csv")
    red = peaks[peaks["programme"] == "erythroid"]
    red.assign(trait="Red cells").to_csv(folder / "variants.csv")


def test_motifs_activity_traits_names_and_links(page, server):
    write_files(server.folder)
    click(page, "Open the demo")
    see(page, "Explore cells")
    visit(page, "Regulation")
    tab(page, "Traits")
    pick(page, "Groups", "cell_type")
    enter(page, PATH, server.folder / "variants.csv")
    expect(page.locator(".st-key-trait_deviations")).to_contain_text("Red cells")
    assert (
        pd.read_csv(downloaded(page, "button", CSV)).nsmallest(1, "p")["set"].item() == "Erythroid"
    )

    tab(page, "Motif activity")
    click(page, "Add")
    enter(page, PATH, server.folder / "own.jaspar")
    see(page, "From your file own.jaspar")
    press(page, "Heatmap")
    expect(page.locator(".st-key-deviation_heatmap")).to_contain_text("<b>GATA</b>")
    tab(page, "Known motifs")
    press(page, "Logos")
    expect(page.locator(".st-key-logos")).to_contain_text("EBF")
    first = pd.read_csv(downloaded(page, "button", CSV)).groupby("set")["motif"].first()
    assert first[["Erythroid", "B"]].tolist() == ["<b>GATA</b>", "EBF"]

    tab(page, "Cell types")
    enter(page, PATH, server.folder / "markers.csv")
    see(page, "Monocyte: no good match")
    click(page, "Accept all")
    tab(page, "Enhancers")  # at once, which must not lose the names
    tab(page, "Cell types")
    see(page, re.compile("erythroid: erythroid"))  # a pattern, so that letter case counts

    tab(page, "Links")
    see(page, re.compile(r"[\d,]+ links"))
    page.get_by_test_id("stDataFrame").filter(visible=True).click(position={"x": 80, "y": 55})
    expect(page.locator(".st-key-genome")).to_contain_text("Co-accessibility")
    expect(page.locator(".st-key-genome")).to_contain_text("erythroid")
