"""The audit page's highlighting."""

import html
import re

from meteora import Document, Evidence, Finding, Index, audit_page
from meteora.rationales import Rationale
from meteora.selection import Choice
from meteora.verifier import Flag


def test_the_page_holds_the_whole_document_once_and_marks_what_was_dropped(encoder):
    text = " ".join(f"<w{number}>" for number in range(900))
    index = Index(encoder, chunk_words=20)
    index.add([Document("a", text)])
    chunks, rationales = index.candidates().chunks, [Rationale("", "words")]
    flag = Flag("contradiction", 0.95, "<b>this</b> against that")
    evidence = [
        Evidence(chunks[20], Choice(20, "pairing", (0,), 0.5), rationales),
        Evidence(chunks[40], Choice(40, "cut-off", (0,), 0.4), rationales, flag),
        Evidence(chunks[21], Choice(21, "expansion", (0,), 0.3, beside=20), rationales),
    ]
    page = audit_page(Finding("q", rationales, evidence), index)
    body = page.partition('<div class="text">')[2].partition("</div>")[0]

    def marked(kind):
        return html.unescape("".join(re.findall(f'<mark class="{kind}">(.*?)</mark>', body)))

    assert html.unescape(re.sub(r"<(summary|span).*?</\1>|<.*?>", "", body)) == text
    assert "<details>" in body
    assert marked("flagged") == chunks[40].text
    assert marked("chosen") + marked("context") == text[chunks[20].start : chunks[21].end]
    assert "2 used, 1 dropped" in page
    assert "(95%): &lt;b&gt;this" in page
    assert set(re.findall('href="#(.*?)"', page)) == set(re.findall(' id="(.*?)"', page))
