import json
from collections import Counter

import pytest
from mirror import mirrored

from autagent import is_correct, read_questions
from autagent.scoring import summarise
from icml26.errors import UserError

ROW = {"id": "1", "audio_path": "a.wav", "question": "Who?", "choices": ["A man", "A woman"]}
ROW["answer"] = "A woman"


@pytest.mark.parametrize(
    ("given", "right"),
    [("a woman.", True), ("It is a WOMAN", True), ("woman", False), ("B", False), ("", False)],
)
def test_an_answer_needs_every_word(given, right):
    assert is_correct(given, ROW["answer"], ROW["choices"]) == right
    assert not is_correct(f"{given}, or a man", ROW["answer"], ROW["choices"])


@pytest.mark.parametrize(
    ("name", "first", "lenient"),
    [("mmau/mmau-test-mini.json", 39.8, 9), ("mmar/MMAR-meta.jsonl", 28.0, 20)],
)
def test_the_benchmarks_score_as_under_their_own_scorers(name, first, lenient):
    questions = read_questions(mirrored(name))
    assert summarise(questions, [q.choices[0] for q in questions])["accuracy"] == pytest.approx(
        first
    )
    accepted = [
        any(is_correct(each, q.answer, q.choices) for each in q.choices if each != q.answer)
        for q in questions
    ]
    assert sum(accepted) == lenient
    shuffled = [each.shuffled(0) for each in questions]
    chance = 100 * sum(1 / len(each.choices) for each in questions) / len(questions)
    scores = summarise(shuffled, [each.choices[0] for each in shuffled])
    assert scores["accuracy"] == pytest.approx(chance, abs=4)


def test_a_table_reads_as_json_does(tmp_path):
    (tmp_path / "q.json").write_text(json.dumps([ROW]))
    (tmp_path / "q.csv").write_text(
        "ID;Audio;Question;A;B;C;Answer\r\n1;a.wav;Who?;A man;A woman;;B\r\n", "utf-8-sig"
    )
    (tmp_path / "q.tsv").write_text(
        "id\taudio\tquestion\tchoices\tanswer\n1\ta.wav\tWho?\t['A man', 'A woman']\tA woman\n"
    )
    first, *others = (read_questions(tmp_path / f"q.{kind}") for kind in ("json", "csv", "tsv"))
    assert others == [first, first]


@pytest.mark.parametrize("answer", ["C", "c"])
def test_a_blank_choice_keeps_its_letter(tmp_path, answer):
    rows = f"audio,question,option_a,option_b,option_c,answer\na.wav,Who?,A man,,A child,{answer}\n"
    (tmp_path / "q.csv").write_text(rows)
    (question,) = read_questions(tmp_path / "q.csv")
    assert (question.choices, question.answer) == (("A man", "A child"), "A child")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"answer": "A robot"}, "none of the choices"),
        ({"question": " "}, "blank"),
        ({"audio_path": None}, "audio_path is missing"),
        ({"choices": 7}, "not a list"),
        ({}, "used twice"),
    ],
)
def test_a_bad_row_is_named(tmp_path, change, cause):
    (path := tmp_path / "q.jsonl").write_text(f"{json.dumps(ROW)}\n{json.dumps(ROW | change)}")
    with pytest.raises(UserError, match=f"q.jsonl, line 2: .*{cause}"):
        read_questions(path)


def test_splits_share_no_clip_and_the_reworded_questions_no_wording(demo):
    train, test, reworded = (
        read_questions(demo / f"{n}.jsonl") for n in ("train", "test", "reworded")
    )
    sounds = Counter(path.read_bytes() for path in {each.audio for each in (*train, *test)})
    assert set(sounds.values()) == {1}
    assert not {each.text for each in reworded} & {each.text for each in (*train, *test)}
    assert [each.answer for each in reworded] == [each.answer for each in test]
