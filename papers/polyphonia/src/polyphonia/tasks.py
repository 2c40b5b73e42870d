"""PolyEvalPrompts: a `prompt_multi.json` of edits in each song's folder."""

import json
import re
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any, NamedTuple

from icml26 import UserError
from icml26.files import require_file
from polyphonia.options import Request
from polyphonia.stems import stem_of

FILE = "prompt_multi.json"
MAX_BYTES = 5_000_000
KEY = re.compile(r"(\w[\w -]*?)2([^\W\d][\w -]*)")
SOURCE, PROMPT = "Original Prompt", "Baseline Prompt"
PHRASES = {"vocals": "Vocals", "drums": "Drums", "bass": "Bass", "other": "Others"}


class Task(NamedTuple):
    song: str
    key: str
    """As in `guitar2violin`."""
    request: Request

    @property
    def stem(self) -> str:
        return stem_of(self.request.stem)


def read_tasks(place: Path) -> list[Task]:
    """From one file, or from every such file below a folder. A song is named by its folder."""
    files = sorted(place.rglob(FILE)) if place.is_dir() else [place]
    if not files:
        raise UserError(f"{place}: holds no {FILE}")
    tasks, songs = [], set()
    for path in files:
        require_file(path, MAX_BYTES)
        try:
            edits = json.loads(path.read_bytes())
        except (ValueError, RecursionError) as error:
            raise UserError(f"{path}: not valid JSON ({error})") from error
        if not isinstance(edits, dict) or not edits:
            raise UserError(f"{path}: expected an object of edits, with keys like guitar2violin")
        if (song := path.absolute().parent.name) in songs:
            raise UserError(f"{path}: is the second for a song named {song}")
        songs.add(song)
        tasks += [Task(song, key, _request(path, key, fields)) for key, fields in edits.items()]
    return tasks


def _request(path: Path, key: str, fields: Any) -> Request:
    if not (named := KEY.fullmatch(key)):
        raise UserError(f"{path}: {key!r} is not a key like guitar2violin")
    texts = fields if isinstance(fields, dict) else {}
    texts = {name: " ".join(text.split()) for name, text in texts.items() if isinstance(text, str)}
    if missing := [name for name in (SOURCE, PROMPT) if not texts.get(name)]:
        raise UserError(f"{path}: {key} has no {missing[0]!r}")
    instrument, source, prompt = named[1].replace("_", " "), texts[SOURCE], texts[PROMPT]
    phrase = texts.get(f"{PHRASES[stem_of(instrument)]} Softmask Prompt", "").lower()
    # In eight of the published tasks that phrase is missing from the prompt, or is not new.
    if phrase not in prompt.lower() or phrase in source.lower():
        phrase = _new_words(source, prompt)
    if not phrase:
        raise UserError(f"{path}: {key} adds no word to the original prompt")
    return Request(instrument, phrase, source, prompt)


def _new_words(source: str, prompt: str) -> str:
    old, new = source.split(), prompt.split()
    changes = SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    added = [new[j:k] for kind, _, _, j, k in changes if kind in ("replace", "insert")]
    return " ".join(added[0]).strip(",.") if added else ""
