"""BM25, the metrics and the candidates' scores, each against something independent."""

import math
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import pytrec_eval
from hypothesis import given
from hypothesis import strategies as st

from dualreform import Index, Passage, Turn, defaults, infer_references
from dualreform.bm25 import Analyser
from dualreform.metrics import measure
from dualreform.preferences import CandidateScorer, PreferenceSettings, prefer
from dualreform.trec import read_qrels, write_qrels, write_run
from icml26.errors import UserError

TREC_NAMES = {
    "MRR": "recip_rank",
    "nDCG@3": "ndcg_cut_3",
    "R@5": "recall_5",
    "R@20": "recall_20",
    "R@100": "recall_100",
}
WORDS = st.lists(st.sampled_from(["cat", "cats", "dog", "bird", "fish", "the"]), max_size=6)
PETS = [
    Passage("cats", "Cats purr and chase mice."),
    Passage("dogs", "Dogs bark and chase cats."),
    Passage("fish", "Fish swim."),
]


@given(st.lists(WORDS, min_size=1, max_size=8), WORDS)
def test_bm25_is_lucenes_formula(documents, query):
    texts = [" ".join(["cat", *documents[0]]), *map(" ".join, documents[1:])]
    index, analyse = (
        Index.build(Passage(str(n), t) for n, t in enumerate(texts)),
        Analyser("english"),
    )
    counts = [Counter(analyse(text)) for text in texts]
    mean = sum(each.total() for each in counts) / len(counts)

    def score(own):
        total = 0
        for term in analyse(" ".join(query)):
            held = sum(term in each for each in counts)
            idf = math.log(1 + (len(counts) - held + 0.5) / (held + 0.5))
            total += idf * own[term] / (own[term] + 0.9 * (0.6 + 0.4 * own.total() / mean))
        return total

    expected = {str(number): score(own) for number, own in enumerate(counts) if score(own)}
    assert {hit.id: hit.score for hit in index.search(" ".join(query), 100)} == pytest.approx(
        expected, rel=1e-5
    )


def test_written_runs_get_the_same_scores_from_pytrec_eval(index, logs, tmp_path):
    """The corpus is full of ties; and some judgements are graded, zero, or of a missing passage."""
    rng, turns = np.random.default_rng(0), logs.turns
    ranking, qrels = index.rank([turn.query for turn in turns]), {}
    for turn, rows in zip(turns, ranking.rows, strict=True):
        extra = {index.ids[row]: int(rng.integers(4)) for row in rng.choice(rows[:30], 3)}
        qrels[turn.id] = {**extra, **logs.qrels[turn.id], "elsewhere": int(rng.integers(2))}
    write_run(tmp_path / "run", "raw query", list(qrels), ranking, index)
    write_qrels(tmp_path / "qrels", qrels)
    with (tmp_path / "run").open() as run, (tmp_path / "qrels").open() as judged:
        wanted = {"recip_rank", "ndcg_cut.3", "recall.5,20,100"}
        evaluator = pytrec_eval.RelevanceEvaluator(pytrec_eval.parse_qrel(judged), wanted)
        theirs = evaluator.evaluate(pytrec_eval.parse_run(run))
    assert len(theirs) > 150
    for name, values in measure(ranking.rows, list(qrels.values()), index).items():
        expected = [theirs.get(turn, {}).get(TREC_NAMES[name], 0) for turn in qrels]
        assert values == pytest.approx(expected)
    assert read_qrels(tmp_path / "qrels") == qrels


def test_a_batch_ranks_as_single_queries_do(index, logs, monkeypatch):
    queries = [turn.query for turn in logs.turns[:20]] * 2 + ["", "the"]
    whole = index.rank(queries, 7)
    monkeypatch.setattr("dualreform.index.SCORES_AT_ONCE", 1)
    assert np.array_equal(whole.rows, [index.rank([query], 7).rows[0] for query in queries])
    assert (whole.rows[-2:] == -1).all()


def test_a_candidates_score_is_the_weighted_mean_of_its_metrics():
    scorer = CandidateScorer([["purr", "chase cats bark", "swim"]], Index.build(PETS))
    (scores,) = scorer.score([{"cats": 1}], PreferenceSettings(recall=1, mrr=2, ndcg=1))
    assert scores == pytest.approx([1, (1 + 2 / 2 + 1 / math.log2(3)) / 4, 0])


def test_pairs_set_the_best_against_the_worst_and_need_a_gap():
    settings, scores = (
        PreferenceSettings(pairs=3, gap=0.05),
        np.array([0.5, 0.9, 0.9, 0.0, 0.51, 0.5]),
    )
    found = prefer("abcdef", scores, settings)
    assert (found.best, found.pairs) == ("b", [("b", "d"), ("c", "f")])
    assert prefer("ab", np.zeros(2), settings) is None


def test_a_refinement_is_searched_with_beside_the_response():
    index, turns = Index.build(PETS), [Turn("t", "c", (), "And dogs?", "They chase.")]
    assert infer_references(turns, index) == {"t": {"cats": 1, "dogs": 1}}
    assert infer_references(turns, index, ["purr"], count=1) == {"t": {"cats": 1}}
    assert infer_references(turns, index, ["bark"], count=1) == {"t": {"dogs": 1}}


def test_a_dense_index_finds_by_meaning_and_is_saved(tmp_path):
    built = Index.build(PETS, defaults.ENCODER, device="cpu")
    built.save(tmp_path / "pets.index")
    hits = Index.load(tmp_path / "pets.index", "cpu").search("a puppy making noise")
    assert hits == built.search("a puppy making noise")
    assert [hit.id for hit in hits] == ["dogs", "cats", "fish"]
    assert Index.build(PETS).search("a puppy making noise") == []


def test_an_index_keeps_its_language(tmp_path):
    Index.build([Passage("1", "Die Häuser der Stadt")], language="german").save(
        tmp_path / "de.index"
    )
    index = Index.load(tmp_path / "de.index")
    assert ([hit.id for hit in index.search("Haus")], index.search("die der")) == (["1"], [])


def test_an_index_of_format_1_opens():
    hits = Index.load(Path(__file__).parent / "saved" / "format-1.index").search("barking")
    assert [(hit.id, hit.text) for hit in hits] == [PETS[1]]


def test_a_cut_index_is_refused(index, tmp_path):
    index.save(path := tmp_path / "cut.index")
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(UserError, match=r"cut\.index: not a dualreform index"):
        Index.load(path)


@pytest.mark.parametrize(("text", "query"), [("दिल्ली राजधानी है", "दिल्ली"), ("北京是首都", "首都")])
def test_other_scripts_are_searchable(text, query):
    assert [hit.id for hit in Index.build([*PETS, Passage("x", text)]).search(query)] == ["x"]
