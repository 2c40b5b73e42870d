"""`polyphonia evaluate` without audio: the tasks, and the stem that each one edits."""

from collections import Counter
from pathlib import Path

from icml26 import log
from polyphonia.tasks import read_tasks


def list_tasks(prompts: Path, as_json: bool) -> None:
    tasks = read_tasks(prompts)
    if as_json:
        log.print_json(
            [
                {"song": each.song, "task": each.key, "stem": each.stem, "phrase": each.request.to}
                for each in tasks
            ]
        )
        return
    rows = [
        (stem, str(count), ", ".join(sorted({t.request.stem for t in tasks if t.stem == stem})))
        for stem, count in Counter(task.stem for task in tasks).most_common()
    ]
    log.print_table(("Stem", "Tasks", "Instruments"), rows)
    log.info(f"{len(tasks):,} tasks on {len({t.song for t in tasks})} songs; --audio runs them")
