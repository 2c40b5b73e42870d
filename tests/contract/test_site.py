import re
import shutil
from html import unescape
from urllib.parse import unquote, urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright
from repository import ALL_PAPERS, ROOT

from icml26.recording import recorded
from icml26.site import build

LAPTOP, PHONE = {"width": 1280, "height": 800}, {"width": 360, "height": 740}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    build(ROOT, folder := tmp_path_factory.mktemp("site"))
    return folder


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium")):
        pytest.skip("needs Chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def page(browser):
    page, problems = browser.new_page(viewport=LAPTOP, offline=True), []
    page.on("pageerror", lambda error: problems.append(error))
    page.on("request", lambda sent: sent.url.startswith("http") and problems.append(sent.url))
    yield page
    page.close()
    assert problems == []


def largest_run(paper):
    return recorded(ROOT, paper, "full") or recorded(ROOT, paper, "laptop")


def test_no_link_or_anchor_is_dead(site):
    texts = {path: path.read_text() for path in site.rglob("*.html")}
    for path, text in texts.items():
        for link in re.findall(r'<\w+ [^>]*?(?:src|href)="(.*?)"', text):
            if not (address := urlsplit(unescape(link))).scheme:
                target = (path.parent / unquote(address.path)).resolve() if address.path else path
                assert target.is_file(), f"{path}: {link}"
                if address.fragment:
                    assert f'id="{unquote(address.fragment)}"' in texts[target], f"{path}: {link}"


@pytest.mark.parametrize("name", ALL_PAPERS)
def test_a_papers_page_has_its_claims_its_plots_and_the_command(site, name):
    text = unescape((site / "papers" / name / "index.html").read_text())
    for claim in recorded(ROOT, name, "laptop").claims:
        assert claim.statement in text
        assert claim.paper in text
    assert f"{name} reproduce --profile laptop" in text
    assert '<img src="results/' in text


def test_the_claims_are_filtered_and_lead_to_their_paper(site, page):
    claims = [(paper, claim) for paper in ALL_PAPERS for claim in largest_run(paper).claims]
    refuted = [(paper, claim) for paper, claim in claims if claim.verdict == "not supported"]
    rows = page.locator("tr[data-paper]:visible")
    page.goto((site / "index.html").as_uri())
    expect(rows).to_have_count(len(claims))
    page.get_by_label("Verdict").select_option("not supported")
    expect(rows).to_have_count(len(refuted))
    paper, claim = refuted[-1]
    page.get_by_label("Paper", exact=True).select_option(paper)
    expect(rows).to_have_count(sum(name == paper for name, _ in refuted))
    page.get_by_role("searchbox").fill("no-claim-says-this")
    expect(page.get_by_role("status")).to_have_text(f"0 of {len(claims)} claims")
    page.get_by_role("searchbox").fill(claim.id.upper())
    rows.last.get_by_role("link").click()
    expect(page.locator("tr:target")).to_contain_text(claim.statement)


def test_every_page_fits_a_phone_and_shows_its_pictures(site, page):
    page.set_viewport_size(PHONE)
    for path in site.rglob("*.html"):
        page.goto(path.as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"], path
        assert page.evaluate("[...document.images].every(each => each.naturalWidth)"), path


def test_sounds_play_and_animations_are_there(site, page):
    page.goto((site / "papers/polyphonia/index.html").as_uri())
    page.locator("audio").first.evaluate("sound => { sound.muted = true; return sound.play(); }")
    page.wait_for_function("document.querySelector('audio').currentTime > 0")
    assert {path.relative_to(site).parts[1] for path in site.rglob("*.gif")} >= {"gano", "meshflow"}
