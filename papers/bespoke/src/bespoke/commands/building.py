"""`example`, `import` and `annotate`."""

import sys
import webbrowser
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from bespoke.answers import read_answers
from bespoke.building.drafts import Drafts, check_name
from bespoke.building.exports import read_export
from bespoke.building.server import AnnotationServer
from bespoke.example import write_example
from bespoke.layouts import CHATS, SEARCHES, load_benchmark
from icml26 import log
from icml26.errors import UserError
from icml26.examples import give_example
from icml26.files import write_atomically


def example(folder: Path, as_json: bool) -> None:
    give_example(folder, write_example, "a model-labelled benchmark", as_json)


def import_history(exports: Sequence[Path], out: Path, user: str, as_json: bool) -> None:
    """A session that is there is replaced only if it has grown, as its owner may have edited it."""
    check_name(user, "--user")
    if out.is_file():
        raise UserError(f"{out}: not a folder")
    sessions, added = [session for path in exports for session in read_export(path)], Counter[str]()
    for session in sorted(sessions, key=lambda each: -len(each.text)):
        (folder := out / session.kind / user).mkdir(0o700, parents=True, exist_ok=True)
        path = folder / session.name
        old = "\n".join(path.read_text("utf-8", "replace").splitlines()) if path.exists() else None
        if old is None or (old and old != session.text and session.text.startswith(old)):
            write_atomically(path, f"{session.text}\n")
            added[session.kind] += 1
    known = len(sessions) - added.total()
    result = {"chats": added[CHATS], "searches": added[SEARCHES], "already_there": known}
    sentence = (
        "added {chats:,} chats and {searches:,} search sessions; {already_there:,} were there"
    )
    log.finish(as_json, result, sentence.format(**result))


def annotate(
    folder: Path, user: str, paths: Sequence[Path], port: int, browser: bool, as_json: bool
) -> None:
    benchmark = load_benchmark(folder, may_be_empty=True)
    answers = [each for path in paths for each in read_answers(path, benchmark)]
    drafts = Drafts(folder, user, benchmark.queries, answers)
    drafts.all()  # a damaged file is better told of here than on the page
    with AnnotationServer(drafts, port) as server, suppress(KeyboardInterrupt):
        log.finish(as_json, {"url": server.url}, f"annotating as {user} at {server.url}")
        sys.stdout.flush()
        log.info("stop with Ctrl-C")
        if browser:
            webbrowser.open(server.url)
        server.serve_forever()
