import base64
import re
import wave
from dataclasses import replace

import pytest
from markdown_it import MarkdownIt
from toy_paper import REPRODUCTION

from icml26.harness import Audio, Dialogue, Figure, Table, reproduce

AWKWARD = "<script>x</script> | *a* [b](c) `d` _e_ &amp; $\\f$"


@pytest.fixture
def out(tmp_path, monkeypatch):
    monkeypatch.setenv("TOY_JOURNAL", str(tmp_path / "journal"))
    with wave.open(str(tmp_path / "clip.wav"), "wb") as clip:
        clip.setparams((1, 2, 8000, 0, "NONE", ""))
        clip.writeframes(bytes(160))
    exhibits = [
        Figure("A plot", AWKWARD, lambda figure: figure.subplots().set_title(AWKWARD)),
        Table("A table", "", ["name", "value"], [[AWKWARD, "1"]]),
        Audio("A clip", "", [(AWKWARD, tmp_path / "clip.wav")]),
        Dialogue("A talk", "", [("user", AWKWARD)]),
    ]
    reproduce(replace(REPRODUCTION, exhibits=lambda config, runs: exhibits), "laptop", tmp_path)
    return tmp_path


def test_the_page_holds_its_own_media(out):
    sources = re.findall(r'(?:src|href)="(.*?)"', (out / "report.html").read_text())
    assert [source.partition("/")[0] for source in sources] == ["data:image", "data:audio"]
    picture, sound = (base64.b64decode(source.partition(",")[2]) for source in sources)
    assert picture.startswith(b"\x89PNG")
    assert sound == (out / "clip.wav").read_bytes()


def test_text_stays_text_in_both_reports(out):
    escaped = AWKWARD.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    rendered = MarkdownIt("commonmark").enable("table").render((out / "report.md").read_text())
    for page in (rendered, (out / "report.html").read_text()):
        assert "<script" not in page
        assert page.count(escaped) == 4


def test_the_markdown_links_lead_to_files(out):
    links = re.findall(r"(?<!\\)\]\((.+?)\)", (out / "report.md").read_text())
    assert [(out / link).is_file() for link in links] == [True, True]
