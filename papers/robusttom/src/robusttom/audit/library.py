"""The built-in rules. Their words are English."""

from collections import Counter
from collections.abc import Sequence

from robusttom.audit.rules import Anchor, Rule, Sentences
from robusttom.items import Item

LEAVING = ("left", "exited", "leaves", "exits", "departed", "departs")
ENTERING = ("entered", "enters", "returned", "returns")
HEARSAY = ("told", "tells", "claimed", "claims", "said", "says", "likes", "dislikes")
NEGATION = ("not", "no", "never", "t", "cannot")
HEDGES = ("but", "might", "may", "perhaps", "somewhat", "bit")
MOST_CONSTANTS = 26

_FACTS = Sentences(on_topic=True, without=HEARSAY)


def _on_leaving(name: str, after: Anchor | None = None, **anchor: str) -> Rule:
    before = Anchor.model_validate({"words": LEAVING, **anchor})
    return Rule(name=name, pick="last-mentioned", among=_FACTS, before=before, after=after)


def _beside(whom: str, among: Sentences) -> Rule:
    return Rule(name=f"last beside {whom}", pick="last-mentioned", among=among)


OUTERMOST_LEAVES = _on_leaving("when the outermost agent last left", naming="outermost")
FIRST_TO_LEAVE = _on_leaving(
    "when the first agent left their last shared scene",
    # Hi-ToM's scenes end with everybody entering a waiting room, which is no scene.
    after=Anchor(words=ENTERING, naming="all", without=("waiting",)),
    naming="any",
    which="first",
)
LIBRARY = (
    Rule(name="mentioned first", pick="first-mentioned"),
    Rule(name="mentioned last", pick="last-mentioned"),
    Rule(name="mentioned most", pick="most-mentioned"),
    Rule(name="first state of the world", pick="first-mentioned", among=_FACTS),
    Rule(name="true state of the world", pick="last-mentioned", among=_FACTS),
    _beside("the outermost agent", Sentences(naming="outermost")),
    _beside("the innermost agent", Sentences(naming="innermost")),
    _beside("any agent", Sentences(naming="any")),
    OUTERMOST_LEAVES,
    _on_leaving("when the outermost agent first left", naming="outermost", which="first"),
    _on_leaving("when the innermost agent last left", naming="innermost"),
    _on_leaving("when the first agent left", naming="any", which="first"),
    FIRST_TO_LEAVE,
    Rule(name="most like the story", pick="most-overlap"),
    Rule(name="least like the story", pick="least-overlap"),
    Rule(name="most like the question", pick="question-overlap"),
    Rule(name="longest", pick="longest"),
    Rule(name="shortest", pick="shortest"),
    Rule(name="negated", pick="containing", words=NEGATION),
    Rule(name="not negated", pick="lacking", words=NEGATION),
    Rule(name="hedged", pick="containing", words=HEDGES),
)


def constant_rules(items: Sequence[Item]) -> list[Rule]:
    """Each position, and the texts most often on offer. No answer is looked at to choose them."""
    positions = range(1, max(len(item.choices) for item in items) + 1)
    offered = Counter(choice for item in items for choice in item.choices)
    texts = [
        text for text, count in offered.most_common(MOST_CONSTANTS) if count >= len(items) / 10
    ]
    return [
        *(Rule(pick="position", position=position) for position in positions),
        *(Rule(pick="text", text=text) for text in texts if len(text) <= 200),
    ]
