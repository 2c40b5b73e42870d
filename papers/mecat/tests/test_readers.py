"""Predictions and references, as people and tools save them."""

import gzip

import pytest

from icml26.errors import UserError
from mecat_bench.predictions import read_predictions
from mecat_bench.references import read_references

SAID = {"-a1": 'A man says "café", then this audio ends', "7": "None"}
QUOTED = '"A man says ""café"", then this audio ends"'
ESCAPED = '"A man says \\"caf\\u00e9\\", then this audio ends"'
EXCEL = f"Run 3;\r\nCaption;File Name\r\n{QUOTED};-a1.wav\r\n;\r\nNone;x/7.WAV"


def saved(tmp_path, name, content):
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return tmp_path / name


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("official.csv", f"-a1,{QUOTED}\n7,None\n"),
        ("tabs.tsv", f"-a1\t{SAID['-a1']}\n7\tNone"),
        ("excel.csv", EXCEL.encode("cp1252")),
        ("unicode.txt", f"key\tprediction\n'-a1\t{QUOTED}\n7.0\tNone\n".encode("utf-16")),
        ("pandas.csv", f",id,caption,seconds\n0,-a1,{QUOTED},3\n1,7,None,4\n"),
        ("rows.jsonl", f'{{"key": "-a1", "caption": {ESCAPED}}}\n\n{{"id": 7, "text": ["None"]}}'),
        ("keyed.jsonl.gz", gzip.compress(f'{{"-a1": {ESCAPED}}}\n{{"7": "None"}}'.encode())),
        ("object.json", f'\ufeff{{\n "-a1": {ESCAPED},\n "7": {{"caption": "None"}}\n}}'),
        ("array", f'[{{"key": "-a1", "answer": {ESCAPED}}}, {{"key": "7", "answer": "None"}}]'),
    ],
)
def test_every_layout_gives_the_same_predictions(tmp_path, name, content):
    found = read_predictions(saved(tmp_path, name, content))
    assert {key: found.get(key, "long") for key in found.texts} == SAID


@pytest.mark.parametrize("key", ["clip_1", "music", "music-4", "audio2"])
@pytest.mark.parametrize(
    "layout", ['{"KEY": "Speech"}', '{"KEY": {"long": "Speech"}}', "KEY,Speech"]
)
def test_a_key_may_look_like_a_heading(tmp_path, key, layout):
    found = read_predictions(saved(tmp_path, "said", layout.replace("KEY", key)))
    assert found.get(key, "long") == "Speech"


def test_a_folders_files_are_told_apart_by_name(tmp_path):
    saved(tmp_path, "short.csv", "a,brief\n")
    saved(tmp_path, "long.csv", "a,lengthy\n")
    assert read_predictions(tmp_path).texts == {"a": {"long": "lengthy", "short": "brief"}}


@pytest.mark.parametrize(
    "content",
    [
        "audiocap_id,youtube_id,start_time,caption\n1,a,0,x\n2,b,0,z\n3,a,0,y\n",
        "file_name,caption_1,caption_2\na.wav,x,y\nb.wav,z,\n",
        "a,x,y\nb,z\n",
        "id,captions,prediction\na,\"['x', 'y']\",p\nb,['z'],q\n",
        '{"key": "a", "references": ["x", "y"]}\n{"key": "b", "references": "z"}',
    ],
)
def test_any_number_of_references(tmp_path, content):
    (group,) = read_references(saved(tmp_path, "references", content)).groups()
    assert group.references == [["x", "y"], ["z"]]


def test_predictions_are_not_confused_with_the_answers_beside_them(tmp_path, capsys):
    both = saved(tmp_path, "both.csv", "file_name,question,answer,response\na.wav,Who?,gold,said\n")
    (entry,) = read_references(both).entries
    assert (entry.clip, entry.texts) == ("a", {"text": ["gold"]})
    assert read_predictions(both).get(entry.key, "text") == "said"
    assert "scoring response, and ignoring answer" in capsys.readouterr().err


def test_a_question_with_its_own_id_names_its_clip(tmp_path):
    line = '{"id": "q1", "audio": "x/a.wav", "question": "Who?", "answer": "A dog"}'
    (entry,) = read_references(saved(tmp_path, "qa.jsonl", line)).entries
    assert (entry.key, entry.clip) == ("q1", "a")


def test_the_built_in_groups_have_the_published_sizes():
    sizes = [len(group.entries) for group in read_references("mecat-captions").groups()]
    assert sizes == [20052, 20052, 7839, 8593, 2593, 8593, 848, 8593, 20052]
    questions = read_references("mecat-qa")
    sizes = [len(group.entries) for group in questions.groups()]
    assert sizes == [20624, 19767, 18942, 18300, 19756, 2871]
    assert len({entry.clip for entry in questions.entries}) == 20052


@pytest.mark.parametrize(
    ("read", "content", "cause"),
    [
        (read_predictions, "", "empty"),
        (read_predictions, b"\x89PNG\0\0\0\r", "not a text file"),
        (read_predictions, "key,caption\n", "holds no captions"),
        (read_predictions, "just some prose\nand more\n", "a key and a caption"),
        (read_predictions, 'a,"whole"\nb,"cut o', "cut off"),
        (read_predictions, '{"a": "x"}\n{"b": "cut', "line 2: not valid JSON"),
        (read_predictions, gzip.compress(b"a,x\n" * 99)[:-9], "damaged gzip"),
        (read_predictions, "a,x\nb,rain, then hail\n", "line 2: expected one text, found 2"),
        (read_predictions, "a,x\na,y\n", "line 2: the duplicate key a"),
        (read_predictions, '{"a": "x", "a": "y"}', "the duplicate key a"),
        (read_predictions, "key,caption\n,x\n", "the key is missing"),
        (read_predictions, '{"key": "a", "words": "x"}', "the fields key and prediction"),
        (read_predictions, '{"key": "a", "caption": {"x": 1}}', "neither text nor"),
        (read_references, "key,caption\na,x\nb,\n", "line 3: b has no reference"),
        (read_references, "video,begin,caption\na,30,x\n", "name two of these columns"),
        (read_references, "path,caption\ndog/1.wav,x\nrain/1.wav,y\n", "1 is a duplicate"),
        (read_references, "ytid,start_s,caption\na,0,x\na,30,y\n", "a is a duplicate"),
        (read_references, "key,caption,short\na,,y\n", "a has no reference"),
        (read_references, "key,speech\na,x\n", "the domain is missing"),
        (read_references, "key,long\na,x\na,y\n", "a is a duplicate"),
        (read_references, '{"a": {"long": "x"}}\n{"b": "y"}', "plain captions among"),
    ],
)
def test_bad_files_are_named_with_their_cause(tmp_path, read, content, cause):
    with pytest.raises(UserError, match=f"spoilt.*{cause}"):
        read(saved(tmp_path, "spoilt", content))


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_the_size_limit_holds_packed_or_not(tmp_path, monkeypatch, pack):
    monkeypatch.setattr("mecat_bench.records.MAX_BYTES", 1000)
    with pytest.raises(UserError, match="MB limit"):
        read_predictions(saved(tmp_path, "big.csv", pack(b"a,x\n" * 500)))
