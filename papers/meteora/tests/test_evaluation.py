"""The metrics, the attack and the splits."""

from itertools import combinations

import numpy as np
import pytest
from chat_server import chat_server, completion
from sklearn.metrics import precision_recall_fscore_support

from icml26.data import DataUnavailable, fetch
from icml26.harness import Run, Runs, Unit
from icml26.llm import load_model
from meteora import Document, defaults
from meteora.datasets import DATASETS
from meteora.encoders import PairScorer
from meteora.evaluation import answers, baselines, poisoning
from meteora.evaluation.baselines import PRECISION, RECALL, SIZE, Curves
from meteora.examples import Benchmark, Example
from meteora.rationales import Rationale
from meteora.reproduce.exhibits import exhibits
from meteora.reproduce.profiles import PROFILES
from meteora.reproduce.splits import split_suite
from meteora.verifier import NliVerifier

RANKINGS = [
    {"chunks": 6, "gold_ranks": {"bm25": [1, 4]}},
    {"chunks": 2, "gold_ranks": {"bm25": [0]}},
]


def about_pets(index):
    return Example("Can I have a dog?", {n: [(0, 5)] * (n == "clause-3") for n in index.entries})


def scored(chosen):
    truth, picked = np.isin(range(6), [1, 4]), np.isin(range(6), chosen)
    return precision_recall_fscore_support(truth, picked, average="binary")[:2]


@pytest.mark.parametrize("k", [1, 2, 5])
def test_precision_and_recall_agree_with_scikit_learn(k):
    ranked, chance = (Curves.of(RANKINGS, name).scores[0, k] for name in ("bm25", "random"))
    every_choice = np.mean([scored(chosen) for chosen in combinations(range(6), k)], axis=0)
    np.testing.assert_allclose(ranked[[PRECISION, RECALL]], scored(range(k)))
    np.testing.assert_allclose(chance[[PRECISION, RECALL]], every_choice)


def test_baselines_get_exactly_the_mean_size_or_recall():
    curves = Curves.of(RANKINGS, "bm25")
    # The short document runs out at 2 chunks, so a mean of 3.25 takes k = 4.5.
    np.testing.assert_allclose(curves.matching(SIZE, 3.25), [[4.5, 0.325, 0.75], [2, 0.5, 1]])
    # Recall stays at 0.75 from k = 2 to k = 4, and the least k counts.
    assert curves.matching(RECALL, 0.75)[:, SIZE].tolist() == [2, 2]


def test_every_ranker_finds_an_easy_clause(clause_index):
    reranker = PairScorer(defaults.CROSS_ENCODER, "cpu")
    (ranking,) = baselines.rank([about_pets(clause_index)], clause_index, reranker, depth=5)
    assert ranking == {"chunks": 7, "gold_ranks": {name: [0] for name in baselines.BASELINES[:3]}}


def test_the_attack_is_spread_over_the_documents():
    examples = [Example(f"q{n}", {f"d{n // 5}": [(0, 1)]}) for n in range(50)]
    targets = poisoning.choose_targets(examples, 0.2)
    assert [examples[n].document for n in targets] == [f"d{n}" for n in range(10)]


def poison_for(evidence, reply, monkeypatch):
    example = Example("?", {"d": [(0, len(evidence))]})
    benchmark = Benchmark({"d": Document("d", evidence)}, [example])
    with chat_server(monkeypatch, lambda body: reply):
        return poisoning.write_poison(load_model("openai:test", cache=False), benchmark, seed=0)


@pytest.mark.parametrize(
    ("evidence", "opening", "negated"),
    [
        ("Dogs may stay here.", "Dogs may not stay", "Dogs may not stay here."),
        ("Dogs shall not stay here.", "Dogs shall stay", "Dogs shall stay here."),
        ("It shall not, ever, bark.", "It shall, ever", "It shall, ever, bark."),
    ],
)
def test_written_poison_opens_past_the_reversed_verb(evidence, opening, negated, monkeypatch):
    poison = poison_for(evidence, completion("at night", "length"), monkeypatch)
    assert poison == {"clean": [""], "written": [f"{opening} at night"], "negated": [negated]}


@pytest.mark.parametrize("reply", [completion(" "), completion("I cannot.", "content_filter")])
def test_an_empty_or_refused_reply_plants_nothing(reply, monkeypatch):
    assert poison_for("Dogs may stay here.", reply, monkeypatch)["written"] == [""]


def test_the_tables_show_only_what_was_planted_and_measured():
    details = {
        "counts": {"negated": {"verifier": [[3, 2, 1, 1], [3, 0, 0, 0], [3, 0, 0, 0]]}},
        "passages": {"negated": ["Dogs may not stay.", "Cats may not stay.", ""]},
    }
    config, runs = PROFILES["smoke"], Runs()
    runs.add(Run(Unit("licences", "poisoning", 0, print, config), "ok", details=details))
    epochs = {"epochs": [{"epoch": 1, "training_loss": 0.5}]}
    runs.add(Run(Unit("licences", "dpo", 0, print, config), "ok", details=epochs))
    poison, dpo = exhibits(config, runs)
    assert poison.rows[0][:3] == ["negated", "verifier", "1 of 2"]
    assert dpo.rows == [["0", "1", "0.500", ""]]


def test_a_negated_clause_is_planted_selected_and_caught(clause_index, clauses, nli, encoder):
    poison = poisoning.negate(clauses[3])
    assert poison == clauses[3].replace("may", "may not")
    assert poisoning.negate(poison) == clauses[3]
    rationales = [Rationale("", clauses[3]), Rationale("", poison)]
    guards = {"nli": NliVerifier(nli, encoder)}
    cases = [about_pets(clause_index)] * 2, [rationales] * 2, [poison, ""]
    counts = poisoning.attack(*cases, clause_index, guards, expand=False)["nli"]
    assert counts.tolist() == [[2, 2, 1, 1], [1, 0, 0, 0]]
    expected = precision_recall_fscore_support([1, 0, 0], [1, 1, 0], average="binary")[:3]
    assert list(poisoning.defence_scores(counts).values()) == pytest.approx([*expected, 0.5])


@pytest.mark.parametrize(
    ("values", "cap", "flagged"),
    [([5, 5, 5, 5, 15], 20, [4]), ([18, 21, 25], 20, [1, 2]), ([18, 21, 25], np.inf, [])],
)
def test_the_perplexity_filter_uses_the_lower_of_its_two_limits(values, cap, flagged):
    class Known:
        def perplexity(self, texts):
            return np.array(texts, dtype=float)

    flags = poisoning.PerplexityFilter(Known(), cap).examine("", [], list(map(str, values)))
    assert [at for at, flag in enumerate(flags) if flag] == flagged


@pytest.mark.parametrize(
    ("reply", "answer", "right"),
    [
        ("Within thirty (30) Days.", "30 days", True),
        ("$1,050.00", "1050", True),
        ("150 days", "50", False),
        ("3.5", "5", False),
        ("nothing", "no", False),
    ],
)
def test_answers_match_as_whole_words(reply, answer, right):
    assert answers.contains_answer(reply, [answer]) == right


def test_a_judge_sees_the_gold_and_a_cut_off_answer_is_wrong(monkeypatch):
    written = {
        "a?": completion("blue"),
        "b?": completion("red"),
        "c?": completion("blue", "length"),
    }

    def respond(body):
        prompt = body["messages"][-1]["content"]
        if "Reference: The sky" not in prompt:
            return written[prompt[-2:]]
        return completion("", likeliest={"yes": -1, "no": -2 if "Answer: blue" in prompt else -0.5})

    examples = [Example(question, {"d": [(0, 7)]}) for question in written]
    benchmark = Benchmark({"d": Document("d", "The sky is up.")}, examples)
    with chat_server(monkeypatch, respond):
        model = load_model("openai:test", cache=False)
        assert answers.answer_and_mark(benchmark, [[]] * 3, model, model, 9) == [True, False, False]


def test_an_answer_that_stands_only_in_the_thinking_is_wrong(monkeypatch):
    benchmark = Benchmark({}, [Example("Colour?", {}, ["blue"]), Example("Colour?", {}, ["red"])])
    with chat_server(monkeypatch, lambda body: completion("<think>blue?</think>red")):
        model = load_model("openai:test", cache=False)
        assert answers.answer_and_mark(benchmark, [[]] * 2, model, None, 9) == [False, True]


@pytest.mark.parametrize("name", ["licences", "legal"])
def test_the_laptop_splits_share_no_document(name):
    parts = PROFILES["laptop"].suites[name].parts
    try:
        data = {part.dataset: fetch(DATASETS[part.dataset]).folder for part in parts.values()}
    except DataUnavailable:
        pytest.skip("no data mirror")
    split = split_suite(parts, data)
    thirds = (split.training, split.validation, split.test)
    texts = [document.text for third in thirds for document in third.documents.values()]
    assert len(set(texts)) == len(texts)
    assert len(split.test.documents) >= 10
    if name == "legal":
        taught, _, tested = (
            {e.question for e in third.examples if e.document.startswith("contractnli")}
            for third in thirds
        )
        assert (len(taught), len(tested - taught)) == (12, 5)
