"""Labelled clips: from a folder per language, a CSV, or Common Voice's TSV files."""

import os
import random
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from icml26 import log
from icml26.audio import AUDIO_SUFFIXES
from icml26.errors import UserError
from icml26.tables import MISSING_MARKS, Table, read_table, read_text

COMMON_VOICE_TABLE = "validated.tsv"
SPLITS = frozenset({"train", "dev", "val", "valid", "validation", "test"})
MAX_TABLE_BYTES = 2_000_000_000
# Formats that libsndfile cannot read. They are named in a warning, not passed over in silence.
OTHER_SOUND_SUFFIXES = frozenset({".m4a", ".aac", ".wma", ".webm", ".mp4", ".amr"})

PATH = {"path": ("file", "file name", "file path", "audio", "audio path", "clip", "wav")}
OPTIONAL = {
    "language": ("lang", "label"),
    "locale": (),
    "accent": ("accents", "dialect"),
    "speaker": ("speaker id", "client id"),
    "text": ("sentence", "transcript", "transcription"),
}


@dataclass(frozen=True)
class Clip:
    """What is not known is an empty string."""

    path: Path
    language: str
    accent: str = ""
    speaker: str = ""
    text: str = ""
    locale: str = ""

    @property
    def group(self) -> str:
        """What a split must keep together: the speaker, or else the file."""
        return self.speaker or str(self.path)


def read_corpus(*sources: str | Path) -> list[Clip]:
    """The clips of all the sources. A file that is listed twice counts once."""
    clips: dict[Path, Clip] = {}
    for source in map(Path, sources):
        for clip in _read_folder(source) if source.is_dir() else _read_listing(source):
            first = clips.setdefault(Path(os.path.normpath(clip.path.absolute())), clip)
            if first.language != clip.language:
                both = f"{first.language} and {clip.language}"
                raise UserError(f"{source}: {clip.path} is labelled both {both}")
    return _with_one_spelling(list(clips.values()))


def _with_one_spelling(clips: list[Clip]) -> list[Clip]:
    """A stray `EN` or `en.` takes the commonest spelling, or it would be a language of its own."""
    usual: dict[str, str] = {}
    spelling = {
        label: usual.setdefault(unicodedata.normalize("NFKC", label).casefold().strip(". "), label)
        for label, _ in Counter(clip.language for clip in clips).most_common()
    }
    return [replace(clip, language=spelling[clip.language]) for clip in clips]


def at_most(clips: Sequence[Clip], per_language: int, seed: int) -> list[int]:
    """The sorted positions of a random sample of up to `per_language` clips of each language."""
    taken, chosen = Counter[str](), []
    for position in random.Random(seed).sample(range(len(clips)), len(clips)):
        taken[clips[position].language] += 1
        if taken[clips[position].language] <= per_language:
            chosen.append(position)
    return sorted(chosen)


def sound_files(folder: Path) -> list[Path]:
    """Every sound file under a folder, less the hidden ones that archives and editors leave."""
    files = [
        path
        for path in sorted(_files_under(folder, set()))
        if _visible(path.relative_to(folder).parts)
    ]
    if unreadable := [path for path in files if path.suffix.lower() in OTHER_SOUND_SUFFIXES]:
        log.warn(f"left out {len(unreadable)} file(s) such as {unreadable[0]}; convert them to WAV")
    return [path for path in files if path.suffix.lower() in AUDIO_SUFFIXES]


def _files_under(folder: Path, seen: set[Path]) -> Iterator[Path]:
    """Follows links to folders, which `rglob` does not, and enters none twice."""
    seen.add(folder.resolve())
    for path in sorted(folder.iterdir()):
        if not path.is_dir():
            yield path
        elif path.resolve() not in seen:
            yield from _files_under(path, seen)


def _visible(names: Iterable[str]) -> bool:
    return not any(name.startswith((".", "__MACOSX")) for name in names)


def _read_folder(folder: Path) -> list[Clip]:
    tables = [*folder.glob(COMMON_VOICE_TABLE), *sorted(folder.glob(f"*/{COMMON_VOICE_TABLE}"))]
    if tables:
        listed = {table.parent for table in tables}
        for other in () if folder in listed else sorted({*folder.iterdir()} - listed):
            if other.is_dir() and _visible([other.name]):
                log.warn(f"left out {other}, which has no {COMMON_VOICE_TABLE}; name it apart")
        return [clip for table in tables for clip in _read_listing(table)]
    clips = []
    for language in sorted(folder.iterdir()):
        for path in (
            sound_files(language) if language.is_dir() and _visible([language.name]) else ()
        ):
            parts, transcript = path.relative_to(language).parts, path.with_suffix(".txt")
            written = transcript.is_file() and transcript.stat().st_size > 0
            text = read_text(transcript).strip() if written else ""
            clips.append(Clip(path, language.name, parts[0] if parts[1:] else "", text=text))
    if not clips:
        raise UserError(f"{folder}: found no <language>/<sound file> and no {COMMON_VOICE_TABLE}")
    if splits := sorted({clip.language for clip in clips if clip.language.lower() in SPLITS}):
        raise UserError(f"{folder}: {splits[0]} is no language; give {folder / splits[0]} itself")
    return clips


def _read_listing(path: Path) -> list[Clip]:
    if path.suffix.lower() in AUDIO_SUFFIXES:
        raise UserError(f"{path}: a sound file has no label; give a folder of languages or a table")
    table = _read_common_voice(path) or read_table(path, PATH, OPTIONAL)
    blank = [""] * len(table.lines)
    locales = table.names("locale") if "locale" in table else blank
    if "language" in table:
        languages = table.names("language")
    elif "locale" in table:  # as in the paper, zh-CN, zh-HK and zh-TW are one language
        languages = [locale.replace("_", "-").partition("-")[0] for locale in locales]
    else:
        raise UserError(f"{path}: needs a language column beside its path column")
    accents, speakers, texts = (
        ["" if cell in MISSING_MARKS else cell for cell in table.cells.get(column, blank)]
        for column in ("accent", "speaker", "text")
    )
    clips = []
    for row, name in enumerate(table.text("path")):
        accent = accents[row]
        if locales[row] not in ("", languages[row]):
            accent = f"{locales[row]} {accent}".strip()
        file = _locate(table, row, name)
        clips.append(Clip(file, languages[row], accent, speakers[row], texts[row], locales[row]))
    return clips


def _read_common_voice(path: Path) -> Table | None:
    """Common Voice never quotes a cell, and a quotation mark in a sentence may stay unclosed."""
    lines = read_text(path, MAX_TABLE_BYTES).replace("\r\n", "\n").replace("\r", "\n").split("\n")
    header = lines[0].split("\t")
    if not {"client_id", "path", "sentence"} <= set(header):
        return None
    names = {"client_id": "speaker", "sentence": "text", "accents": "accent"}
    positions = {names.get(name, name): position for position, name in enumerate(header)}
    table = Table(path, [], {name: [] for name in positions if name in {*PATH, *OPTIONAL}})
    for number, line in enumerate(lines[1:], start=2):
        if line.strip() and line != lines[0]:
            cells = line.split("\t") + [""] * len(header)
            table.lines.append(number)
            for name, column in table.cells.items():
                column.append(cells[positions[name]].strip())
    if not table.lines:
        raise UserError(f"{path}: holds a header but no rows")
    # Early releases have no locale column, and name only the folder.
    table.cells.setdefault("locale", [path.resolve().parent.name] * len(table.lines))
    return table


def _locate(table: Table, row: int, name: str) -> Path:
    for folder in (table.path.parent, table.path.parent / "clips", Path()):
        for spelling in (name, name.replace("\\", "/")):
            if (folder / spelling).is_file():
                return folder / spelling
    raise table.error(row, f"no such file: {name}")
