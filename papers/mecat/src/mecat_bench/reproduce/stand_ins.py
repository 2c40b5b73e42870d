"""Files in the real data's formats, so that the smoke profile runs every path with no download."""

import json
import shutil
from pathlib import Path

from mecat_bench.datasets import FLUENCY_EXAMPLES, FLUENCY_LABELS
from mecat_bench.example import write_captions, write_fluency, write_sounds
from mecat_bench.references import read_references
from mecat_bench.writers import write_rows

CLIPS = 16


def write_stand_ins(folder: Path) -> None:
    entries = read_references("mecat-captions").within(["0MA"]).entries
    some, others = entries[:CLIPS], entries[CLIPS : 2 * CLIPS]
    write_captions(folder, some)
    write_fluency(folder / FLUENCY_EXAMPLES, [entry.texts["short"][0] for entry in others])
    write_fluency(folder / FLUENCY_LABELS, [entry.texts["short"][0] for entry in some])
    judged = []
    for entry, other in zip(some[:4], others, strict=False):
        own, wrong, votes = entry.texts["short"], other.texts["short"][0], [1, 1, -1]
        pairs = {
            "HC": [*own[:2], votes],
            "HI": [own[0], wrong, votes],
            "MM_1": [own[1], wrong, votes],
        }
        judged.append({**pairs, "references": own})
    (folder / "stand_in_eval.json").write_text(json.dumps(judged), "utf-8")
    write_sounds(folder / "sounds", 2)
    (folder / "clips").mkdir()
    heard = some[0]
    shutil.copyfile(folder / "sounds/Music/music-0.wav", folder / "clips" / f"{heard.key}.wav")
    question = {"audio": heard.key, "question": "What is heard?", "answer": heard.texts["short"][0]}
    write_rows(folder / "qa.jsonl", [question])
