import shutil
import threading

import pytest
import requests
from playwright.sync_api import expect, sync_playwright

from bespoke import Answer, load_benchmark
from bespoke.benchmark import CRITERIA, Rating
from bespoke.building.drafts import Draft, Drafts
from bespoke.building.server import AnnotationServer

BROWSER = next(
    filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
)
MARKUP = "<img src=x onerror=alert(1)> é猫"


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    offered = [Answer("hidden system", "ann", "1", MARKUP), Answer("s", "bob", "1", "not hers")]
    with AnnotationServer(Drafts(tmp_path, "ann", answers=offered)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def browser():
    if BROWSER is None:
        pytest.skip("needs Chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=BROWSER)


@pytest.fixture
def visit(browser, server):
    problems = []

    def open_page():
        page = browser.new_page()
        page.on("pageerror", lambda error: problems.append(error))
        page.on("dialog", lambda dialog: problems.append(dialog.message))
        page.goto(server.url)
        expect(page.get_by_text("Queries of ann")).to_be_visible()
        return page

    yield open_page
    assert problems == []


def test_what_is_typed_is_saved_and_comes_back(visit, tmp_path):
    page = visit()
    page.get_by_text("+ New query").click()
    page.get_by_label("Your query").fill(MARKUP)
    page.get_by_label("What you really need").fill("calm")
    page.get_by_label("Its facts").fill("One.\n\nTwo.")
    expect(page.get_by_role("status")).to_have_text("Saved")
    page.reload()
    expect(page.get_by_label("Response 1")).to_have_value(MARKUP)
    assert "hidden system" not in page.content()
    for score, title in enumerate(CRITERIA.values(), 2):
        group = page.get_by_role("group", name=title)
        group.get_by_role("radio").nth(score - 1).check()
        group.get_by_label("Why?").fill(f"because {score}")
    expect(page.get_by_role("status")).to_have_text("Saved")
    (query,) = load_benchmark(tmp_path).queries
    assert (query.user, query.text, query.need, query.claims) == (
        "ann",
        MARKUP,
        "calm",
        ["One.", "Two."],
    )
    assert [shot.ratings["tone"] for shot in query.shots] == [Rating(4, "because 4")]


def test_a_failed_save_is_shown_and_tried_again(visit, tmp_path):
    page = visit()
    page.route("**/drafts/*", lambda route: route.abort())
    page.get_by_text("+ New query").click()
    page.get_by_label("Your query").fill("Tea?")
    expect(page.get_by_role("status")).to_contain_text("not saved")
    page.unroute("**/drafts/*")
    expect(page.get_by_role("status")).to_have_text("Saved", timeout=20_000)
    assert load_benchmark(tmp_path).queries[0].text == "Tea?"


def test_a_second_tab_does_not_overwrite_the_first(visit, server, tmp_path):
    server.drafts.save("1", Draft(query="Tea?"))
    first, second = visit(), visit()
    first.get_by_label("Your query").fill("Coffee?")
    expect(first.get_by_role("status")).to_have_text("Saved")
    second.get_by_label("Your query").fill("Milk?")
    expect(second.get_by_role("status")).to_contain_text("another tab")
    assert load_benchmark(tmp_path).queries[0].text == "Coffee?"


def test_it_is_on_loopback_and_answers_only_at_its_own_address(server, tmp_path):
    root = server.url.removesuffix(server.prefix)
    assert server.server_address[0] == "127.0.0.1"
    assert requests.get(f"{root}/drafts").status_code == 404
    assert requests.put(f"{root}/drafts/1", json={}).status_code == 404
    assert requests.put(f"{server.url}drafts/a%2Fb", json={}).status_code == 400
    assert (
        requests.put(
            f"{server.url}drafts/1", json={"response_list": [{"tone": {"score": 9}}]}
        ).status_code
        == 400
    )
    assert not any(tmp_path.iterdir())
