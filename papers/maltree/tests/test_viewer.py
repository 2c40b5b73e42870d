"""The page, in a real browser."""

import shutil

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from maltree import Samples, Tree
from maltree.newick import from_newick
from maltree.viewer import render_page

BROWSER = next(
    filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
)
MARKUP = "</script><img src=x onerror=alert(1)>{{DATA}}"
COLOURS_DRAWN = """async () => {
  await new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)));
  const { data } = pen.getImageData(0, 0, canvas.width / 2, canvas.height);
  return [...new Set(new Uint32Array(data.buffer))];
}"""

pytestmark = pytest.mark.skipif(BROWSER is None, reason="needs Chromium on the PATH")


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=BROWSER)


@pytest.fixture
def visit(browser, tmp_path):
    page, problems = browser.new_page(), []
    page.on("pageerror", lambda error: problems.append(error))
    page.on("dialog", lambda dialog: problems.append(dialog.message))
    page.on("request", lambda sent: sent.url.endswith("page.html") or problems.append(sent.url))

    def load(tree, samples):
        (tmp_path / "page.html").write_text(render_page(tree, samples, MARKUP), "utf-8")
        page.goto((tmp_path / "page.html").as_uri())
        return page

    yield load
    page.close()
    assert problems == []


def test_15000_leaves_can_be_zoomed_searched_and_recoloured(visit, random_tree):
    shape = random_tree(15_000)
    tree = Tree([MARKUP, *shape.names[1:]], shape.parent, shape.length)
    families = [f"family {place // 1000}" for place in tree.position[:15_000]]
    page = visit(tree, Samples.of(tree.names, None, [MARKUP, *families[1:]], np.arange(15_000)))
    shown, details = page.locator("#shown"), page.locator("#details")
    expect(shown).to_have_text("leaves 1–15,000 of 15,000")
    by_family = set(page.evaluate(COLOURS_DRAWN))
    page.select_option("#colour", "date")
    assert len(set(page.evaluate(COLOURS_DRAWN)) - by_family) > 10

    page.click("#zoom-in")
    expect(shown).to_have_text("leaves 3,751–11,250 of 15,000")
    page.mouse.move(300, 300)
    page.mouse.down()
    page.mouse.move(300, 700)
    page.mouse.up()
    expect(shown).to_have_text("leaves 1–7,500 of 15,000")
    page.mouse.wheel(0, 2000)
    expect(shown).to_have_text("leaves 1–15,000 of 15,000")

    page.fill("#search", "S14999")
    page.press("#search", "Enter")
    expect(page.locator("#matches")).to_have_text("1 of 1")
    expect(details).to_contain_text(str(np.datetime64(14_999, "D")))
    page.click("#tree", position={"x": 900, "y": 3})
    first_row = int(shown.inner_text().split()[1].split("–")[0].replace(",", "")) - 1
    clicked = tree.names.index(details.locator("dd").first.inner_text())
    assert tree.position[clicked] - first_row in (0, 1)

    page.locator("#legend button").last.click()
    page.press("#search", "Enter")
    assert details.locator("dd").all_inner_texts()[:2] == [MARKUP, MARKUP]
    assert page.title() == MARKUP


def test_a_branch_selects_its_clade(visit):
    tree = from_newick("((a:1,b:1):8,(c:1,d:1):8);")
    page = visit(tree, Samples.of(tree.names, None, list("XYZZ"), ["2020", "2021", "2022", "NaT"]))
    page.evaluate(COLOURS_DRAWN)
    page.click("#tree", position={"x": 100, "y": page.evaluate("plotHeight()") / 4})
    expect(page.locator("#details")).to_contain_text("X (1), Y (1)")
    expect(page.locator("#details")).to_contain_text("2020-01-01 to 2021-01-01")
    expect(page.locator("textarea")).to_have_value("a\nb")


def test_one_leaf_without_labels(visit):
    page = visit(Tree.from_parents(["only"], [-1], [0]), None)
    page.click("#tree")
    expect(page.locator("#details")).to_contain_text("only")
