"""`tools` and `ask`."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path

from autagent.clip import MAX_SECONDS
from autagent.commands.opening import Equipment
from autagent.defaults import Hearing
from autagent.tools.declaring import Finding
from autagent.tools.toolbox import Failure
from icml26 import log
from icml26.audio import read_audio
from icml26.errors import UserError
from icml26.records import tidy

Evidence = Mapping[str, Finding | Failure]


def _as_json(evidence: Evidence) -> dict[str, dict[str, object]]:
    return {
        name: asdict(found) if isinstance(found, Finding) else {"failed": found.cause}
        for name, found in evidence.items()
    }


def _print(evidence: Evidence) -> None:
    rows = [
        (name, found.text if isinstance(found, Finding) else f"failed: {found.cause}")
        for name, found in evidence.items()
    ]
    log.print_table(("tool", "finding"), rows)


def tools(audio: Path, only: Sequence[str], equipment: Equipment, as_json: bool) -> None:
    (toolbox := equipment.toolbox()).check(only)
    evidence = toolbox.evidence(audio, only or list(toolbox.tools))
    if all(isinstance(found, Failure) for found in evidence.values()):
        raise UserError(f"{audio}: no tool gave a finding")
    if as_json:
        log.print_json(_as_json(evidence))
    else:
        _print(evidence)


def gather_choices(flagged: Sequence[str], trailing: Sequence[str]) -> list[str]:
    """`--choices a b c` comes as one flagged value and two arguments."""
    if trailing and not flagged:
        raise UserError(f"unexpected {trailing[0]!r}; quote the question, or use --choices")
    choices = list(dict.fromkeys(map(tidy, (*flagged, *trailing))))
    if len(choices) == 1 or not all(choices):
        raise UserError('--choices takes two or more, none blank, as in --choices "C major" D')
    return choices


def ask(
    audio: Path,
    question: str,
    choices: Sequence[str],
    policy: str,
    reasoner: str | None,
    hearing: Hearing,
    equipment: Equipment,
    as_json: bool,
) -> None:
    if not (question := tidy(question)):
        raise UserError("the question is blank")
    read_audio(audio, MAX_SECONDS)  # before the models load
    answer = equipment.agent(policy, reasoner, hearing).ask(audio, question, choices)
    if as_json:
        found = {"tools": list(answer.evidence), "evidence": _as_json(answer.evidence)}
        log.print_json({"answer": answer.text or None, **found})
        return
    print(answer.text or "(the reasoner gave no answer)", end="\n\n")
    if answer.evidence:
        _print(answer.evidence)
    else:
        print("No tool was called.")
