"""Conversations, corpora and judgements in each layout."""

import gzip
import json

import pytest

from dualreform import Passage, Turn, read_corpus, read_logs
from dualreform.geography import DIALOGUES
from dualreform.reproduce.suites import elliptical
from dualreform.trec import read_qrels
from dualreform.turns import why_unusable
from icml26.errors import UserError

SAID = ["Who wrote Emma?", "Jane Austen.", "When?", "In 1815."]
CHAT = [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(SAID)]
NUMBERED = {"Conversation_no": 7, "Turn_no": 2, "Context": SAID[:2], "Question": "When?"}
LAYOUTS = {
    "chat": {"id": 7, "messages": [*CHAT[:2], {**CHAT[2], "relevant": ["p 1"]}, CHAT[3]]},
    "qrecc": {**NUMBERED, "Truth_answer": SAID[3], "Truth_passages": ["p_1"]},
    "topiocqa": {**NUMBERED, "Answer": SAID[3], "Gold_passage": {"id": "wiki:p_1", "text": "x"}},
    "mtrag": {
        "conversation_id": "7",
        "input": [
            {"speaker": s, "text": t} for s, t in zip(("user", "agent", "user"), SAID, strict=False)
        ],
        "targets": [{"speaker": "agent", "text": SAID[3]}],
        "contexts": [{"document_id": "p_1", "text": "x"}],
    },
    "inscit": {
        "7": {
            "turns": [
                {"context": SAID[:1], "labels": []},
                {
                    "context": SAID[:3],
                    "labels": [
                        {
                            "response": SAID[3],
                            "evidence": [{"passage_id": "p 1", "passage_text": "x"}],
                        }
                    ],
                },
            ]
        }
    },
}


def read_passages(path):
    return list(read_corpus(path))


@pytest.fixture
def file(tmp_path):
    def file(name, content):
        text = content if isinstance(content, str | bytes) else json.dumps(content)
        (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
        return tmp_path / name

    return file


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_turn(file, layout):
    logs = read_logs(file("log.json", [LAYOUTS[layout]]))
    assert logs.turns[-1] == Turn("7_2", "7", tuple(SAID[:2]), "When?", "In 1815.")
    assert logs.qrels == {"7_2": {"p_1": 1}}


def test_a_real_chat_log_keeps_only_what_was_said(file):
    messages = [
        {"role": "system", "content": "Be brief."},
        {"role": "assistant", "content": "Hello!"},
        {
            "role": "user",
            "content": [{"type": "image_url"}, {"type": "text", "text": "Who is it?"}],
        },
        {"role": "assistant", "content": None, "tool_calls": []},
        {"role": "tool", "content": "hidden"},
        {"role": "assistant", "content": "Jane"},
        {"role": "assistant", "content": "Austen."},
        {"from": "human", "value": "When?"},
    ]
    first, second = read_logs(file("log.jsonl", {"messages": messages})).turns
    assert (first.history, first.query, first.response) == ((), "Who is it?", "Jane Austen.")
    assert (second.history, second.response) == (("Who is it?", "Jane Austen."), "")


@pytest.mark.parametrize(
    ("response", "cause"),
    [
        (" … ", "empty"),
        ("UNANSWERABLE", "unanswerable"),
        ("Sorry, I don’t have that information.", "unanswerable"),
        ("I couldn't find that. However, Kartini schools were opened for girls.", None),
        ("The documents do not contain the answer.", "unanswerable"),
        ("We don't provide refunds after 30 days.", None),
        ("No.", None),
        ("1815", None),
    ],
)
def test_responses_that_point_nowhere_are_told_apart(response, cause):
    assert why_unusable(response) == cause


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("beir.jsonl", '{"_id": "1", "title": "Café", "text": "A  novel."}\n'),
        ("pyserini.jsonl", '\ufeff{"id": 1, "contents": "Cafe\u0301: A novel."}\r\n\r\n'),
        ("list.json", '[\n {"id": "1",\n "text": "Café: A novel."}\n]'.encode("utf-16")),
        ("dpr.tsv", 'id\ttext\ttitle\n1\t"A novel."\tCafé\n'),
        ("dpr.tsv.gz", gzip.compress('id\ttext\ttitle\n1\t"A novel."\tCafé\n'.encode())),
        ("marco.tsv", "1\tCafé: A novel.\n"),
        ("excel.csv", "Title;ID;Text\r\nCafé;1;A novel.\r\n".encode("cp1252")),
    ],
)
def test_every_corpus_layout_gives_the_same_passage(file, name, content):
    assert list(read_corpus(file(name, content))) == [Passage("1", "Café: A novel.")]


def test_beirs_judgements_are_read(file):
    assert read_qrels(file("test.tsv", "query-id\tcorpus-id\tscore\nq\tp\t2\n")) == {"q": {"p": 2}}


@pytest.mark.parametrize(
    ("reader", "name", "content", "cause"),
    [
        (read_logs, "a.jsonl", "", "empty"),
        (read_logs, "a.jsonl", b"\x89PNG\x00\x00\x01\xff", "not a text file"),
        (read_logs, "a.jsonl", json.dumps(LAYOUTS["chat"]) + '\n{"messages": [', "line 2"),
        (read_logs, "a.jsonl", {"prompt": "Hi"}, "expected `messages`"),
        (read_logs, "a.jsonl", {"messages": "Hi"}, "not a list"),
        (read_logs, "a.jsonl", {"messages": [{"role": "cook", "content": "Hi"}]}, "'cook'"),
        (read_logs, "a.jsonl", [LAYOUTS["chat"]] * 2, "7_1 is given twice"),
        (read_passages, "a.jsonl", [{"id": 1, "text": "a"}] * 2, "used twice"),
        (read_passages, "a.jsonl", {"id": 1}, "text is missing"),
        (read_passages, "a.jsonl.gz", gzip.compress(b'{"id": 1, "text": "a"}')[:-9], "whole gzip"),
        (read_passages, "a.csv", "name,size\na,1\n", "no header row"),
        (read_qrels, "a.txt", "q 0 p high\n", "line 1"),
    ],
)
def test_bad_input_is_named_with_its_cause(file, reader, name, content, cause):
    with pytest.raises(UserError, match=f"{name}.*{cause}"):
        reader(file(name, content))


def test_the_example_splits_share_no_country_and_no_wording(demo):
    splits = [read_logs(demo / f"{name}.jsonl") for name in DIALOGUES]
    countries = [{p[:2] for grades in logs.qrels.values() for p in grades} for logs in splits]
    questions = [{turn.query for turn in logs.turns} for logs in splits]
    for sets in (countries, questions):
        assert len(set.union(*sets)) == sum(map(len, sets))


def test_the_stress_test_keeps_five_new_words():
    turn = Turn(
        "t", "c", tuple(SAID[:2]), "When?", "Jane Austen wrote Emma in 1814 and 1815 at home."
    )
    assert elliptical(turn).response == "in 1814 and 1815 at"


def test_a_stray_quotation_mark_swallows_no_passage(file):
    corpus = file("a.tsv", 'id\ttext\n1\t"opened\n2\tplain\n3\tclosed"\n')
    assert [each.text for each in read_corpus(corpus)] == ['"opened', "plain", 'closed"']
    with pytest.raises(UserError, match="unexpected end"):
        read_passages(file("a.csv", 'id,text\n1,"opened\n2,plain\n'))


def test_an_unnamed_chat_keeps_its_id_among_other_files(file):
    first, second = (file(f"{n}.jsonl", {"messages": CHAT[:n]}) for n in (1, 4))
    assert read_logs([first, second]).turns[1:] == read_logs(second).turns
