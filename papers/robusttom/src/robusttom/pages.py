"""The audit's page and the cues' heat map: single files, with no scripts and nothing to fetch."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from icml26.pages import render_page
from robusttom.audit.findings import Audit, Finding, Probe
from robusttom.audit.lexical import FEATURES
from robusttom.audit.surface import Surface

if TYPE_CHECKING:
    from robusttom.cues import Grounding, HeatMap

EXAMPLES = 3


def _render(template: str, **values: Any) -> str:
    return render_page("robusttom", f"templates/{template}.html.jinja", **values)


def audit_page(audit: Audit, name: str) -> str:
    found: dict[Any, list[tuple[Finding, Probe]]] = {}
    for finding in audit.findings:
        for probe in finding.shortcuts:
            found.setdefault(probe.rule, []).append((finding, probe))
    shortcuts = [(rule, each, [*_examples(audit, *each[0])]) for rule, each in found.items()]
    return _render("audit", audit=audit, name=name, shortcuts=shortcuts, features=FEATURES)


def _examples(audit: Audit, finding: Finding, probe: Probe) -> Iterator[Any]:
    """Short items of different stories that the rule gets right, and one that it gets wrong."""
    items, credit = audit.probes.items, audit.probes.credit[:, audit.probes.rules.index(probe.rule)]
    rows = finding.rows[:2000]
    best = credit[rows].max()
    for chosen, count in ((rows[credit[rows] == best], EXAMPLES), (rows[credit[rows] == 0], 1)):
        distinct = {items[row].group: items[row] for row in chosen}.values()
        for item in sorted(distinct, key=lambda item: len(item.story))[:count]:
            yield item, probe.rule.apply(Surface(item))


def cues_page(grounding: "Grounding", maps: Sequence["HeatMap"], name: str) -> str:
    return _render("cues", summary=grounding.summary(), maps=maps, name=name)
