"""Questions about the embedded graph, from templates that between them need all six actions."""

import random
import re
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from icml26.files import write_atomically
from kbqar1.graph.knowledge import KnowledgeBase
from kbqar1.graph.loading import load_files
from kbqar1.graph.names import own_name
from kbqar1.questions import Question, split_of, write_questions
from kbqar1.sexpr import Count, parse, shape
from kbqar1.world import Triple, world_triples

Templates = dict[str, tuple[str, ...]]

GRAPH_FILE = "world.tsv"
EACH = {"train": 45, "validation": 6, "test": 16}
"""Questions of each template."""
SEEN, NEW_WORDING, NEW_COMPOSITION = "seen wording", "unseen wording", "unseen composition"

# A phrase is its logical form and its wordings. C is a country, T a town, L a language, K a
# continent, N a number and Y a year.
PHRASES = {
    "NEAR": (
        "(JOIN (R borders) $C)",
        "neighbours of $C|countries next to $C|countries that border $C",
    ),
    "TOWNS": ("(JOIN country $C)", "cities in $C|big towns of $C|cities that lie in $C"),
    "SPEAK": ("(JOIN language $L)", "countries that speak $L|$L speaking nations|states using $L"),
    "HOME": ("(JOIN (R country) $T)", "the country of $T|the nation that $T is in|the land of $T"),
}
# The last wording of each is kept for testing.
TRAINED: Templates = {
    "(JOIN (R capital) $C)": (
        "what is the capital of $C?",
        "from where is $C governed?",
        "which city is $C's capital?",
    ),
    "(JOIN (R population) $C)": (
        "how many people live in $C?",
        "how populous is $C?",
        "how many people has $C?",
    ),
    "(JOIN (R language) $C)": (
        "what do they speak in $C?",
        "which tongues are official in $C?",
        "in $C, what do people speak?",
    ),
    "TOWNS": (
        "list the TOWNS",
        "which are the TOWNS?",
        "what are the TOWNS?",
    ),
    "(JOIN (R continent) HOME)": (
        "on which continent is $T?",
        "in what part of the world is HOME?",
        "HOME is on which continent?",
    ),
    "(JOIN (R language) HOME)": (
        "what do they speak in HOME?",
        "which tongues are official in HOME?",
        "in HOME, what do people speak?",
    ),
    "(JOIN (R time_zone) (JOIN (R capital) $C))": (
        "which time zone is the capital of $C in?",
        "what clock does $C's capital keep?",
        "the capital of $C is in which time zone?",
    ),
    "(JOIN (R capital) NEAR)": (
        "what are the capitals of the NEAR?",
        "from where are the NEAR governed?",
        "list the capitals of the NEAR",
    ),
    "(AND NEAR (JOIN language $L))": (
        "which NEAR speak $L?",
        "list the NEAR where $L is official",
        "$L is official in which NEAR?",
    ),
    "(AND SPEAK (JOIN continent $K))": (
        "which SPEAK are in $K?",
        "list the SPEAK within $K",
        "what SPEAK lie in $K?",
    ),
    "(ARGMAX NEAR area)": (
        "which of the NEAR is the biggest?",
        "which of the NEAR has the most land?",
        "what is the biggest of the NEAR?",
    ),
    "(ARGMIN NEAR population)": (
        "which of the NEAR has the fewest people?",
        "what is the least populous of the NEAR?",
        "which of the NEAR is the least populous?",
    ),
    "(ARGMAX TOWNS population)": (
        "which of the TOWNS has the most people?",
        "what is the most populous of the TOWNS?",
        "which of the TOWNS is the most populous?",
    ),
    "(JOIN (R capital) (ARGMIN SPEAK area))": (
        "what is the capital of the tiniest of the SPEAK?",
        "from where is the tiniest of the SPEAK governed?",
        "which city is the capital of the tiniest of the SPEAK?",
    ),
    "(AND NEAR (gt population $N))": (
        "which NEAR have over $N people?",
        "list the NEAR with more than $N inhabitants",
        "which NEAR have more than $N inhabitants?",
    ),
    "(AND TOWNS (lt population $N))": (
        "which TOWNS have under $N people?",
        "list the TOWNS with fewer than $N inhabitants",
        "which TOWNS have fewer than $N inhabitants?",
    ),
    "(JOIN (R currency) (TC (JOIN (R currency_period) $C) from $Y))": (
        "what money did $C use in $Y?",
        "in $Y, how did one pay in $C?",
        "how did one pay in $C in $Y?",
    ),
    "(JOIN (R currency) (TC (JOIN (R currency_period) $C) from NOW))": (
        "what money does $C use today?",
        "how does one pay in $C now?",
        "what money does $C use now?",
    ),
    "(COUNT NEAR)": (
        "how many NEAR are there?",
        "count the NEAR",
        "what is the number of NEAR?",
    ),
    "(COUNT SPEAK)": (
        "how many SPEAK are there?",
        "count the SPEAK",
        "what is the number of SPEAK?",
    ),
}
# No training question, and no drill, has one of these arrangements of operators.
COMPOSED: Templates = {
    "(COUNT (AND NEAR (gt population $N)))": (
        "how many NEAR have over $N people?",
        "count the NEAR with more than $N inhabitants",
    ),
    "(JOIN (R capital) (AND NEAR (JOIN language $L)))": (
        "what are the capitals of the NEAR where $L is official?",
    ),
    "(ARGMAX (AND SPEAK (JOIN continent $K)) area)": (
        "which of the SPEAK within $K is the biggest?",
    ),
    "(JOIN (R currency) (TC (JOIN (R currency_period) HOME) from $Y))": (
        "what money did HOME use in $Y?",
    ),
    "(COUNT (JOIN (R language) HOME))": ("how many tongues are official in HOME?",),
}
SLOT = re.compile(r"\$([A-Z])")
ATTEMPTS = 400  # for each question wanted


def _expand(text: str, choose: random.Random | None = None) -> str:
    """Put each phrase's logical form in its place, or with `choose`, one of its wordings."""
    for name, (form, wordings) in PHRASES.items():
        text = text.replace(name, choose.choice(wordings.split("|")) if choose else form)
    return text


def composed_shapes() -> set[str]:
    filled = (
        SLOT.sub(lambda slot: "2000" if slot[1] in "NY" else "x", _expand(t)) for t in COMPOSED
    )
    return {shape(parse(text)) for text in filled}


def _fillers(triples: list[Triple]) -> dict[str, list[str]]:
    objects = defaultdict(list)
    for subject, relation, target in triples:
        objects[relation].append(subject if relation == "time_zone" else target)
    return {
        "C": sorted(set(objects["country"])),
        "T": objects["time_zone"],
        "L": objects["language"],
        "K": objects["continent"],
        "N": [f"{millions} million" for millions in (1, 2, 3, 5, 10, 20, 50)],
        "Y": list(map(str, range(1950, 2020))),
    }


def _from_template(
    template: str, split: str, fillers: dict[str, list[str]], kb: KnowledgeBase, rng: random.Random
) -> Iterator[Question]:
    """The first slot is the topic entity, which decides the split."""
    pattern, wordings = _expand(template), (TRAINED | COMPOSED)[template]
    slots, made = SLOT.findall(pattern), set[str]()
    own = {slots[0]: [name for name in fillers[slots[0]] if split_of(own_name(name)) == split]}
    for _ in range(ATTEMPTS * EACH[split]):
        values = {slot: rng.choice((fillers | own)[slot]) for slot in slots}
        kind = NEW_COMPOSITION if template in COMPOSED else SEEN
        if kind == SEEN and split != "train" and len(made) % 2:
            kind = NEW_WORDING
        options = {SEEN: wordings[:-1], NEW_WORDING: wordings[-1:], NEW_COMPOSITION: wordings}[kind]
        written, text = pattern, _expand(rng.choice(options), rng)
        for slot, value in values.items():
            atom = value.replace(" million", "000000") if slot in "NY" else own_name(value)
            written, text = written.replace(f"${slot}", atom), text.replace(f"${slot}", value)
        form = parse(written)
        if text not in made and kb.exists(form.source if isinstance(form, Count) else form):
            made.add(text)
            answers = (frozenset(kb.execute(form).answers),)
            yield Question(text[0].upper() + text[1:], answers, form, kind=kind)
            if len(made) == EACH[split]:
                return


def write_world(folder: Path) -> None:
    """The graph as a table, and the questions of each split."""
    triples, rng = list(dict.fromkeys(world_triples())), random.Random(0)
    write_atomically(folder / GRAPH_FILE, "".join("\t".join(triple) + "\n" for triple in triples))
    with tempfile.TemporaryDirectory() as scratch:
        load_files([folder / GRAPH_FILE], Path(scratch, "kb"))
        kb, fillers = KnowledgeBase.open(Path(scratch, "kb")), _fillers(triples)
        for split in EACH:
            templates = [*TRAINED, *(COMPOSED if split == "test" else ())]
            made = [q for t in templates for q in _from_template(t, split, fillers, kb, rng)]
            write_questions(folder / f"{split}.jsonl", rng.sample(made, len(made)))
