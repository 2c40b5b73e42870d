"""Seven theory-of-mind data sets, as their makers publish them.

Where a set has no options, they are its possible answers, in an order that depends on the id alone.
"""

import itertools
import random
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from icml26 import log
from icml26.errors import UserError
from icml26.files import require_file
from icml26.records import Record, read_records, tidy
from icml26.tables import decode, read_text, split_rows
from robusttom.items import Item
from robusttom.readers.plain import (
    answer_of,
    choices_of,
    item_of,
    split_lettered,
    story_id,
    tidy_story,
)

OPENTOM_STORIES, MUMA_STORIES = "meta_data.json", "texts.json"
OPENTOM_FILES = ("attitude", "location_cg_fo", "location_cg_so", "location_fg_fo", "location_fg_so")
OPENTOM_LABELS = (("Yes", "No"), ("positive", "neutral", "negative"))
BIGTOM_COLUMNS = 19


def _item(
    name: str, story: str, question: str, options: Iterable[str], answer: str, **more: Any
) -> Item:
    choices = sorted(set(map(tidy, options)))
    random.Random(name).shuffle(choices)
    more.setdefault("group", story_id(story))
    right = choices.index(tidy(answer))
    return Item(name, tidy_story(story), tidy(question), tuple(choices), right, **more)


def is_tomi(line: str) -> bool:
    return bool(re.fullmatch(r"1 \w+ entered the \w+\.", line))


def tomi_archive(path: Path, max_bytes: int) -> Iterator[Item]:
    """Its test split. The others can be read once they are unpacked."""
    require_file(path, max_bytes)
    try:
        with zipfile.ZipFile(path) as archive:
            found = [e for e in archive.infolist() if re.search(r"(^|/)\w*test\.txt$", e.filename)]
            if not found:
                raise UserError(f"{path}: not ToMi's archive; unpack it and name a data file")
            if found[0].file_size > max_bytes:
                raise UserError(f"{path}: unpacks to more than {max_bytes / 1e6:,.0f} MB")
            return tomi(path, decode(path, archive.read(found[0])))
    except (zipfile.BadZipFile, zlib.error, RuntimeError) as error:
        raise UserError(f"{path}: not a whole zip file") from error


def tomi(path: Path, text: str) -> Iterator[Item]:
    """The .trace files are not read: a type there tells whether a belief is false."""
    lines, count = list[str](), 0
    for number, line in enumerate(text.splitlines(), 1):
        sentence, _, rest = line.strip().partition(" ")[2].partition("\t")
        if not rest:
            lines += [sentence] if sentence else []
            continue
        story, answer, lines = "\n".join(lines), rest.split("\t")[0], []
        places = set(re.findall(r"(?m)^(?:The \S+ is in|\w+ moved the \S+ to) the (\w+)", story))
        if answer not in places or len(places) < 2:
            raise UserError(f"{path}, line {number}: {answer!r} is not one of the story's places")
        order = 2 if " think " in sentence else int(" look " in sentence)
        kind = "belief" if order else "memory" if "beginning" in sentence else "reality"
        count += 1
        yield _item(str(count), story, sentence, places, answer, type=kind, order=order)
    if lines:
        raise UserError(f"{path}: ends in a story that has no question")


def hi_tom(records: Iterable[Record]) -> Iterator[Item]:
    """Each question is there twice, and the copies' answers disagree. The CoTP copy is read."""
    listed = list(records)
    kept = [each for each in listed if each.get("prompting_type") == "CoTP"] or listed
    for number, record in enumerate(kept, 1):
        item = item_of(record, record.text("sample_id", default=str(number)), Path())
        kind = "belief, deception" if record.get("deception") else "belief"
        yield replace(item, type=kind if item.order else "reality")


def opentom(folder: Path) -> Iterator[Item]:
    stories = next(read_records(folder / OPENTOM_STORIES))
    unanswerable = 0
    for name in OPENTOM_FILES:
        paths = (folder / f"{name}_new.json", folder / f"{name}.json")
        if not (path := next(filter(Path.is_file, paths), None)):
            continue
        asked = next(read_records(path))
        for key in asked.fields:
            story = Record.of(f"{folder / OPENTOM_STORIES}, story {key}", stories.get(key))
            plot = Record.of(story.place, story.get("plot_info"))
            places = (plot.text("original_place"), plot.text("move_to_place"))
            for number, record in enumerate(asked.records(key), 1):
                question, answer = record.text("question"), record.text("answer")
                options = next((each for each in OPENTOM_LABELS if answer in each), places)
                if answer not in options or len(set(options)) < 2:
                    unanswerable += 1
                    continue
                order = 0 if "narrator" in question else 2 if name.endswith("so") else 1
                kind = "belief, coarse" if "cg" in name else "belief, fine" if order else "reality"
                yield _item(
                    f"{key}-{name}-{number}",
                    story.text("narrative"),
                    question,
                    options,
                    answer,
                    type="attitude" if name == "attitude" else kind,
                    order=order,
                    evaluation_only="OpenToM",
                )
    if unanswerable:
        log.warn(f"{folder}: left out {unanswerable} questions whose plot gives no two options")


def tomato(record: Record) -> Item:
    choices = choices_of(record, [record.text(f"a{number}") for number in range(4)])
    story, order = tidy_story(str(record.get("conversation") or "")), record.text("order")
    return Item(
        id=record.text("q_id"),
        story=story,
        question=record.text("q"),
        choices=choices,
        answer=answer_of(record, record.get("a_idx"), choices),
        group=story_id(story),
        type=record.text("mental_state"),
        order=int(order) if order.isdecimal() else None,
        evaluation_only="ToMATO",
    )


def mmtom(record: Record, number: int) -> Item:
    story, _, asked = str(record.get("question")).rpartition("Question:")
    question, mark, options = asked.partition("Please respond")[0].partition("(a)")
    choices = choices_of(record, split_lettered(mark + options))
    return Item(
        id=str(number),
        story=tidy_story(story),
        question=tidy(question),
        choices=choices,
        answer=answer_of(record, record.get("answer"), choices),
        group=record.text("episode"),
        type="belief" if record.text("question_type").startswith("1") else "goal",
        order=1,
    )


def is_muma(record: Record) -> bool:
    first = next(iter(record.fields.values()), None)
    return isinstance(first, dict) and {"questions", "answers"} <= first.keys()


def muma(path: Path, episodes: Record) -> Iterator[Item]:
    stories = next(read_records(path.with_name(MUMA_STORIES)))
    for key, value in episodes.fields.items():
        place = f"{path}, episode {key}"
        questions, answers, labels = (
            Record.of(place, Record.of(place, value).get(name))
            for name in ("questions", "answers", "labels")
        )
        for number, text in questions.fields.items():
            question, mark, options = str(text).partition("A)")
            choices = choices_of(questions, split_lettered(mark + options))
            kind = labels.text(number).replace("_", " ")
            yield Item(
                id=f"{key}-{number}",
                story=stories.text(key),
                question=tidy(question),
                choices=choices,
                answer=answer_of(answers, answers.text(number)[:1], choices),
                group=key,
                type=kind,
                order=2 if kind == "belief of goal" else 1,
            )


def bigtom_rows(path: Path) -> list[tuple[int, list[str]]]:
    """None unless the first row has BigToM's shape."""
    rows = split_rows(path, read_text(path), ";")
    first = list(itertools.islice(rows, 1))
    return [*first, *rows] if first and len(first[0][1]) == BIGTOM_COLUMNS else []


def bigtom(path: Path, rows: Sequence[tuple[int, list[str]]]) -> Iterator[Item]:
    """Forward belief and action questions. The percept is the cue, and its opposite the twin."""
    for line, cells in rows:
        if len(cells) != BIGTOM_COLUMNS or not all(cells[:14]):
            raise UserError(f"{path}, line {line}: not a whole row of BigToM")
        sentences = re.split(r"(?<=\.)\s+", tidy(cells[0]))
        # The fourth sentence states the first belief, and the benchmark's main condition omits it.
        story = " ".join(sentences[:3] + sentences[4:] if len(sentences) == 5 else sentences)
        for kind, column in (("belief", 0), ("action", 2)):
            answers, name = (cells[8 + column], cells[11 + column]), f"{line}-{kind}"
            if answers[0] == answers[1]:
                continue
            for unaware, percept in enumerate(map(tidy, cells[1:3])):
                yield _item(
                    f"{name}-unaware" if unaware else name,
                    f"{story} {percept}",
                    cells[5 + column],
                    answers,
                    answers[unaware],
                    group=str(line),
                    type=kind,
                    order=1,
                    cues=((len(story) + 1, len(story) + 1 + len(percept)),),
                    twin_of=name if unaware else "",
                )
