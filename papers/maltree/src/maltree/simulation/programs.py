"""A program as a list of routines, how it mutates, and what it would do if run.

A routine does some arithmetic and then one harmless thing: it prints a line, asks whether a file
exists, or makes a system call that only reads, such as getpid.
"""

from dataclasses import dataclass, replace
from random import Random
from typing import Any, Literal

from maltree.simulation.x86 import QUERIES, random_arithmetic

FOLDERS = "/etc /opt /srv /var/lib /var/log /usr/share /run /tmp".split()  # noqa: SIM905
SUFFIXES = "conf log db json pid cache txt ini".split()  # noqa: SIM905
VERBS = """
loading checking saving reading sorting merging counting updating skipping opening closing
parsing sending waiting clearing copying
""".split()  # noqa: SIM905
NOUNS = """
album archive backup badge bookmark budget calendar chapter chart contact diary draft folder
font garden glossary invoice journal label ledger lesson letter library map meeting menu note
order palette photo playlist poem puzzle receipt recipe report route schedule score sketch slide
stamp survey table theme ticket timer track voucher weather
""".split()  # noqa: SIM905
FIRST_ROUTINES = 120
BODY_INSTRUCTIONS = (10, 60)


@dataclass(frozen=True)
class Routine:
    action: Literal["print", "look", "query"]
    subject: str
    """The line, the path, or the name of the system call."""
    arithmetic: tuple[bytes, ...]


Program = tuple[Routine, ...]


def first_program(random: Random) -> Program:
    return tuple(_new_routine(random) for _ in range(FIRST_ROUTINES))


def _new_routine(random: Random) -> Routine:
    pick, body = random.choice, _new_body(random)
    match pick(["print", "look", "look", "query"]):
        case "print":
            return Routine("print", f"{pick(VERBS)} the {pick(NOUNS)} {pick(NOUNS)}", body)
        case "look":
            path = f"{pick(FOLDERS)}/{pick(NOUNS)}/{pick(NOUNS)}.{pick(SUFFIXES)}"
            return Routine("look", path, body)
        case _:
            return Routine("query", pick(list(QUERIES)), body)


def _new_body(random: Random) -> tuple[bytes, ...]:
    return random_arithmetic(random, random.randint(*BODY_INSTRUCTIONS))


def mutated(program: Program, random: Random) -> Program:
    """One edit, each kind as likely as the next. Only the first three can change behaviour."""
    routines, at = list(program), random.randrange(len(program))
    match random.choice(["add", "remove", "repurpose", "rewrite", "patch", "move"]):
        case "add":
            routines.insert(at, _new_routine(random))
        case "remove" if len(routines) > FIRST_ROUTINES // 2:
            del routines[at]
        case "repurpose":
            routines[at] = replace(_new_routine(random), arithmetic=routines[at].arithmetic)
        case "rewrite":
            routines[at] = replace(routines[at], arithmetic=_new_body(random))
        case "move":
            routines.insert(random.randrange(len(program)), routines.pop(at))
        case _:
            body = routines[at].arithmetic
            cut = random.randrange(len(body))
            patched = (*body[:cut], *random_arithmetic(random, 8), *body[cut + 8 :])
            routines[at] = replace(routines[at], arithmetic=patched)
    return tuple(routines)


def behaviour_report(program: Program, sha256: str) -> dict[str, Any]:
    """A report in CAPE's layout, worked out from the routines: nothing is run."""
    calls = {"print": "write", "look": "access"}
    return {
        "target": {"file": {"sha256": sha256}},
        "behavior": {
            "summary": {"files": [part.subject for part in program if part.action == "look"]},
            "processes": [
                {"calls": [{"api": calls.get(part.action, part.subject)} for part in program]}
            ],
        },
    }
