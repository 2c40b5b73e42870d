"""DATE against the official package, a plain reading of its definition, and its closed forms."""

import csv
import importlib
import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from pycocoevalcap.bleu.bleu_scorer import BleuScorer
from pycocoevalcap.cider.cider import Cider
from sentence_transformers import SentenceTransformer
from sklearn.feature_extraction.text import TfidfVectorizer

from icml26.pinned import MINILM
from mecat_bench import Scorer, date, metric, weighting
from mecat_bench.reproduce.overlap import bleu, cider, words
from mecat_bench.tasks import CAPTION_SUBTASKS
from mecat_bench.weighting import soft_idf, token_weights, unit_rows

NAME, _, REVISION = MINILM.partition("@")


def ends_badly(captions):
    return np.array([0.95 if caption.endswith("and") else 0.85 for caption in captions])


@pytest.fixture(scope="module")
def official():
    """The authors' scorer, with a rule in place of the detector that it would download."""
    threads, module = torch.get_num_threads(), importlib.import_module("mecat.DATE")
    torch.set_num_threads(threads)  # importing it leaves torch with one
    module.logger.remove()

    def penalties(captions, batch_size):
        return torch.tensor(np.where(ends_badly(captions) > 0.9, 0.1, 1), dtype=torch.float32)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(module, "RefinedErrorChecker", lambda *_: penalties)
        return module.DATEEvaluator(sbert_model=NAME, device="cpu")


@pytest.mark.parametrize(
    ("theirs", "ours"), [("content_long", "long"), ("mixed_music", "music mixed")]
)
def test_each_clips_scores_are_the_official_ones(official, scorer, entries, tmp_path, theirs, ours):
    subtask = next(each for each in CAPTION_SUBTASKS if each.name == ours)
    references = [entry.texts[subtask.aspect] for entry in entries]
    predictions = [entry.texts["short"][0] for entry in entries]
    predictions[1:5] = ["A dog barks and", "None", "None", predictions[20]]
    keys = [f"{number:03}" for number in range(len(entries))]
    table = tmp_path / "official.csv"
    official.corpus_score(
        predictions, references, save_dataframe_path=str(table), sample_keys=keys, group_name=theirs
    )
    rows = list(csv.DictReader(table.read_text().splitlines()))
    penalising = Scorer(scorer.encoder, ends_badly)
    scores = penalising.score(predictions, penalising.targets(references), subtask.delta)
    assert scores.disfluent.sum() == 1
    for column, values in (
        ("similarity", scores.similarity),
        ("discrimination", scores.discriminability),
        ("date", scores.date),
    ):
        np.testing.assert_allclose(values, [float(row[column]) for row in rows], atol=1e-4)


def test_every_groups_delta_is_the_one_in_effect_officially(official):
    declared = official.date_model.subset_data_delta
    for subtask in CAPTION_SUBTASKS:
        assert subtask.delta == next(iter(declared[subtask.aspect].values()))


sentences = st.lists(st.lists(st.integers(0, 11), max_size=6), min_size=1, max_size=6).filter(any)


@given(sentences, st.integers(0, 9))
def test_weights_follow_their_definition(corpus, seed):
    vectors = torch.randn(12, 5, generator=torch.Generator().manual_seed(seed))
    repeats = [1 + number % 3 for number in range(len(corpus))]

    def squared(a, b):
        return torch.cosine_similarity(vectors[a], vectors[b], dim=0).item() ** 2

    def idf(word):
        presence = [min(1, sum(squared(word, other) for other in each)) for each in corpus]
        return math.log((sum(repeats) + 1) / (np.dot(presence, repeats) + 1)) + 1

    table, sentence = unit_rows(vectors), max(corpus, key=len)
    raw = np.array([idf(a) * sum(squared(a, b) for b in sentence) for a in sentence])
    expected = np.array([raw.max(), *raw, raw.min()]) / raw.mean()
    weights = token_weights(table, soft_idf(table, corpus, repeats), torch.tensor([sentence]))
    np.testing.assert_allclose(weights[0], expected, rtol=5e-3)


def test_with_unrelated_words_the_idf_is_scikit_learns():
    corpus = [[0, 1, 1], [1, 2], [3], [1, 3]]
    expected = TfidfVectorizer(analyzer=list).fit(corpus).idf_
    np.testing.assert_allclose(soft_idf(torch.eye(4), corpus, [1] * 4), expected, rtol=1e-6)


def test_unweighted_similarity_is_the_mean_cosine_with_any_number_of_references(scorer, entries):
    references = [entry.texts["long"][: 1 + n % 3] for n, entry in enumerate(entries[:6])]
    predictions = [entry.texts["short"][0] for entry in entries[:6]]
    plain, peer = (
        Scorer(scorer.encoder, weighted=False),
        SentenceTransformer(NAME, revision=REVISION),
    )
    expected = [
        peer.similarity(peer.encode([said]), peer.encode(wanted)).mean().item()
        for said, wanted in zip(predictions, references, strict=True)
    ]
    found = plain.score(predictions, plain.targets(references)).similarity
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_closed_forms():
    captions = ["a dog barks", "violins play a waltz", "heavy rain on a roof", "an engine idles"]
    perfect = date(captions, captions, encoder=MINILM)
    np.testing.assert_allclose(perfect.date, 2 * 0.75 / 1.75, atol=1e-5)  # S = 1, D = 1 − 1/4
    assert date(captions[:1], captions[:1], encoder=MINILM).discriminability == [0]
    assert not date(captions, captions, delta=4, encoder=MINILM).date.any()


def test_neither_order_nor_block_size_changes_a_score(scorer, entries, monkeypatch):
    references = [entry.texts["short"][1:] for entry in entries]
    predictions = [None, *(entry.texts["short"][0] for entry in entries[1:])]
    whole = scorer.score(predictions, scorer.targets(references))
    monkeypatch.setattr(metric, "BLOCK_CELLS", 100)
    monkeypatch.setattr(weighting, "BLOCK_CELLS", 100)
    backwards = scorer.score(predictions[::-1], scorer.targets(references[::-1]))
    np.testing.assert_allclose(backwards.date[::-1], whole.date, atol=1e-4)
    assert whole.date[0] == 0 < whole.date[1:].min()


def test_odd_texts_get_finite_scores(scorer, capsys):
    odd = ["", "[SEP] [PAD]", "🎵", "rain " * 400]
    assert np.isfinite(scorer.score(odd, scorer.targets(odd)).date).all()
    assert np.isfinite(scorer.score([""] * 4, scorer.targets(odd)).date).all()
    assert "first 256 tokens" in capsys.readouterr().err
    with pytest.raises(ValueError, match="4 predictions"):
        scorer.score(odd[:3], scorer.targets(odd))
    with pytest.raises(ValueError, match="at least one reference"):
        scorer.targets([["rain"], []])


def test_bleu_and_cider_are_those_of_the_coco_toolkit(entries):
    predictions = [" ".join(words(entry.texts["short"][0])) for entry in entries]
    references = [[" ".join(words(text)) for text in entry.texts["long"]] for entry in entries]
    coco = BleuScorer(n=4)
    for pair in zip(predictions, references, strict=True):
        coco += pair
    expected = coco.compute_score(option="closest")[1]
    for order in (1, 4):
        found = [bleu(*pair, order) for pair in zip(predictions, references, strict=True)]
        np.testing.assert_allclose(found, expected[order - 1], atol=1e-7)
    said = {number: [text] for number, text in enumerate(predictions)}
    expected = Cider().compute_score(dict(enumerate(references)), said)[1]
    np.testing.assert_allclose(cider(predictions, references), expected, atol=1e-9)
