import re

from repository import ALL_PAPERS, ROOT

from icml26 import site
from icml26.recording import recorded


def test_the_site_shows_every_recorded_claim_and_has_no_dead_link(tmp_path):
    site.build(ROOT, tmp_path)
    for page in tmp_path.rglob("*.html"):
        for link in re.findall(r'(?:src|href)="(.*?)"', page.read_text()):
            assert (page.parent / link).is_file(), f"{page}: {link}"
    for paper in ALL_PAPERS:
        assert f"{paper}/laptop/index.html" in (tmp_path / "index.html").read_text()
        page = (tmp_path / paper / "laptop" / "index.html").read_text()
        assert all(claim.id in page for claim in recorded(ROOT, paper, "laptop").claims)
