"""The editor as an expert uses it, in Chromium."""

import re

import numpy as np
import pandas as pd
import pytest

from semkb import EntityLinker, KnowledgeBase, load_model
from semkb.selection.relations import stored_relations

expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=90_000)


@pytest.fixture
def page(browser_page):
    browser_page.set_default_timeout(90_000)
    return browser_page


def press(page, name):
    page.get_by_role("button", name=name, exact=True).first.click()


def sees(page, text):
    expect(page.get_by_text(text).first).to_be_visible()


def pick(page, label, text):
    field = page.get_by_label(label, exact=True)
    field.click()
    field.press_sequentially(text)
    page.get_by_role("option", name=text, exact=True).click()
    expect(page.get_by_role("option")).to_have_count(0)


def test_from_a_bare_store_to_a_better_informed_model(page, serve, clinic, markup, patients, tmp_path):
    requests, url = [], serve(clinic)
    page.on("request", lambda request: requests.append(request.url))
    page.goto(url)
    sees(page, f"illness {markup[:30]}")
    press(page, "Predict this")
    details = page.get_by_test_id("details")
    sees(page, "Rank 1 of")

    page.locator("svg text", has_text="shoe <img").first.click()
    sees(details, f"About {markup}")
    press(page, "knowledge alone")
    expect(page.get_by_role("columnheader", name="Evidence")).to_have_count(0)
    press(page, "Relevant")
    sees(details, re.compile(r"Rank [12] of \d+ \(was"))
    assert len(stored_relations(KnowledgeBase(clinic))) == 1
    page.locator("svg text", has_text="shoe <img").first.hover()
    press(page, "Undo")
    sees(page, "Undone:")
    assert not stored_relations(KnowledgeBase(clinic))

    page.get_by_role("tab", name="Rules").click()
    wrong = sum(each["fever"] and not each["flu"] for each in patients)
    sees(details, f"right and {wrong} wrong")
    press(page, "Add a rule")
    page.get_by_label("Name", exact=True).fill(f"hot {markup}")
    press(page, "Check")
    sees(page, "Choose 1 or more conditions")
    pick(page, "Feature", "temperature")
    page.get_by_label("Value").fill("38")
    page.get_by_label(re.compile("^Then ")).click()
    page.get_by_role("option", name="flu <img").click()
    press(page, "Check")
    sees(page.get_by_role("dialog"), f"It applies to {sum(each['temperature'] >= 38 for each in patients)} of 60")
    press(page, "Save")
    expect(page.get_by_role("cell", name=f"hot {markup}")).to_be_visible()
    sees(page, "until you retrain")

    press(page, "Retrain")
    expect(page.get_by_test_id("model")).to_have_count(2)
    with page.expect_download() as download:
        press(page, "Download")
    download.value.save_as(tmp_path / "model.semkb")
    assert f"hot {markup}" in [rule.name for rule in load_model(tmp_path / "model.semkb").theory_.rules]

    page.get_by_role("tab", name="Cases").click()
    page.get_by_role("cell", name="p00 <img").click()
    sees(page.locator(".semkb-explanation"), "p00 <img src=x")
    press(page, "Close")
    page.get_by_label("Any other entity").fill(":new")
    press(page, "Explain")
    sees(page, re.compile("says “flu <img.* for new"))

    page.reload()
    page.get_by_role("tab", name="History").click()
    sees(page, f"Added the rule “hot {markup}”")
    assert page.locator("img").count() == 0 and page.evaluate("window.injected") is None
    assert all(each.startswith((url, "data:", "blob:")) for each in requests)


def test_a_doubtful_link_is_settled(page, serve, tmp_path, markup):
    lines = [f'<urn:c:{n}> rdfs:label "Town{"abcdefghijkl"[n] * 3}" ; <urn:size> {n} .' for n in range(12)]
    lines += [f'<urn:c:{at}> rdfs:label "Paris" ; <urn:in> """{at} {markup}.""" .' for at in ("France", "Texas")]
    (tmp_path / "world.ttl").write_text("@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> ." + "\n".join(lines))
    names = [f"Town{letter * 3}" for letter in "abcdefghijkl"] + ["Paris"]
    pd.DataFrame({"city": names, "kind": ["small"] * 6 + ["large"] * 7}).to_csv(tmp_path / "towns.csv", index=False)
    KnowledgeBase(tmp_path / "world.kb").load(tmp_path / "world.ttl")

    page.goto(serve(tmp_path / "world.kb", "--table", tmp_path / "towns.csv", "--link", "city", "--target", "kind"))
    sees(page, "Model 1:")
    page.get_by_role("tab", name="Links (1 open)").click()
    page.get_by_role("cell", name="Paris").click()
    expect(page.get_by_test_id("candidate")).to_have_count(2)
    for name, n_found in (("Townaaa", 1), ("Paris", 2)):
        page.get_by_label("Another name").fill(name)
        press(page, "Search")
        expect(page.get_by_test_id("candidate")).to_have_count(n_found)
    press(page.get_by_test_id("candidate").filter(has_text=f"Texas {markup}"), "This one")
    sees(page, "settled by you")
    linker = EntityLinker(KnowledgeBase(tmp_path / "world.kb"), links="editor")
    assert linker.link(["Paris"])["iri"].tolist() == ["urn:c:Texas"]
    press(page, "Retrain")
    sees(page, "Model 2:")
    page.get_by_role("tab", name="Cases").click()
    page.get_by_label("Find a case").fill("Texas")
    expect(page.locator("tbody tr")).to_have_text([re.compile("Paris")])


def test_two_thousand_features_reach_the_browser_a_page_at_a_time(page, serve, tmp_path):
    table = pd.DataFrame(np.random.default_rng(0).integers(0, 3, (24, 2000))).add_prefix("gene")
    KnowledgeBase(tmp_path / "genes.kb").add_dataset(table.assign(kind=["a", "b"] * 12), "genes", target="kind")
    page.goto(serve(tmp_path / "genes.kb", "--depth", "0"))
    sees(page, "1 to 10 of 2,000")
    assert page.locator("*").count() < 1000
    page.get_by_label("Find a feature").fill("gene1999")
    sees(page, "1 to 1 of 1")
    page.get_by_role("cell", name="gene1999").click()
    sees(page.get_by_test_id("details"), "column “gene1999”")
    press(page, "Add a relation")
    pick(page, "That", "kind")
    press(page, "Save")
    sees(page.get_by_test_id("details"), "Rank 1 of 2,000")
