"""The diagnostic page: one HTML file, with no scripts and nothing to fetch."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from bespoke.benchmark import CRITERIA
from bespoke.judging.verdicts import MEASURES, Verdict, grouped, summarise
from icml26.pages import render_page


def _system(verdicts: Sequence[Verdict]) -> dict[str, Any]:
    users = {user: (summarise(own), own) for user, own in grouped(verdicts, "user").items()}
    cells = [(s[key], user, key) for user, (s, _) in users.items() for key in CRITERIA if s[key]]
    return {
        "summary": summarise(verdicts),
        "users": users,
        "weakest": [
            (
                user,
                key,
                min((v for v in users[user][1] if v.ratings), key=lambda v: v.ratings[key].score),
            )
            for _, user, key in sorted(cells)[:3]
        ],
        "failures": Counter(each.failure for each in verdicts if each.failure),
    }


def report_page(verdicts: Sequence[Verdict]) -> str:
    return render_page(
        "bespoke",
        "templates/report.html.jinja",
        systems={name: _system(own) for name, own in grouped(verdicts, "system").items()},
        measures=MEASURES,
        judges=sorted({each.judge for each in verdicts if each.judge}),
        model_labelled=any(each.model_labelled for each in verdicts),
    )
