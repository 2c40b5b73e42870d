"""The checkout's Markdown as HTML whose links stay inside the site."""

import itertools
import os
import re
from html import escape
from pathlib import Path
from urllib.parse import unquote, urlsplit

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup

from icml26.files import write_atomically

SOURCES = ("README.md", "CONTRIBUTING.md", "docs/*.md", "papers/*/README.md", "papers/*/docs/*.md")
SOUNDS, PICTURES = (".ogg", ".wav", ".flac", ".mp3"), (".png", ".gif", ".jpg", ".svg", ".webp")


def _page_of(source: Path) -> Path:
    if source.name != "README.md":
        return source.with_suffix(".html")
    return source.with_name("index.html" if source.parent.name else "about.html")


class Manuals:
    """Paths are from the root of the checkout, and of the site."""

    def __init__(self, root: Path, site: Path) -> None:
        self.root, self._site = root, site
        found = (path.relative_to(root) for each in SOURCES for path in sorted(root.glob(each)))
        self.pages = {source: _page_of(source) for source in found}
        self._parser = MarkdownIt("js-default")  # this preset has tables, and no raw HTML

    def html(self, text: str, source: Path, page: Path, prefix: str = "") -> Markup:
        """`prefix` goes before the headings' ids."""
        tokens = self._parser.parse(re.sub(r"(?m)^<!-- /?generated -->$", "", text))
        for token, following in itertools.pairwise(tokens):
            if token.type == "heading_open":
                words = re.sub(r"[^\w\- ]", "", following.content.lower())
                token.attrSet("id", prefix + words.replace(" ", "-"))
            if token.children:
                self._relink(token.children, source, page)
        body = self._parser.renderer.render(tokens, self._parser.options, {})
        framed = body.replace("<table>", '<div class="scroll"><table>')
        return Markup(framed.replace("</table>", "</table></div>"))

    def _relink(self, tokens: list[Token], source: Path, page: Path) -> None:
        """A sound becomes a player. A link to what the site lacks, such as code, becomes text."""
        for at, token in enumerate(tokens):
            key = {"link_open": "href", "image": "src"}.get(token.type)
            if not key or (address := urlsplit(str(token.attrGet(key)))).scheme or not address.path:
                continue
            target = Path(os.path.normpath(source.parent / unquote(address.path)))
            place, anchor = self._place(target, address.fragment)
            link = place and Path(os.path.relpath(place, page.parent)).as_posix()
            if link and target.suffix not in SOUNDS:
                token.attrSet(key, link + (anchor and f"#{anchor}"))
            elif key == "href":
                end = next(each for each in tokens[at:] if each.type == "link_close")
                player = f'<audio controls preload="none" src="{escape(link or "")}">'
                token.type = end.type = "html_inline"
                token.content, end.content = (player, "</audio>") if link else ("", "")

    def _place(self, target: Path, anchor: str) -> tuple[Path | None, str]:
        if target.name == "report.md":
            papers, paper, _, *profile = target.parent.parts
            return Path(papers, paper, "index.html"), "".join(profile) or "laptop"
        if target.suffix in (*SOUNDS, *PICTURES):
            write_atomically(self._site / target, (self.root / target).read_bytes())
            return target, ""
        return self.pages.get(target) or self.pages.get(target / "README.md"), anchor
