import re
from types import SimpleNamespace

import numpy as np
import pytest
import scipy.special
import scipy.stats
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics.pairwise import cosine_similarity
from sklearn.preprocessing import minmax_scale, normalize

from icml26.llm import NoLogProbabilities, Reply, load_model
from icml26.llm.miniature import save_miniature
from uka import Agent, KnowledgeBase, Lesson, selection
from uka.agent import Manner
from uka.belief import Belief, Mind
from uka.defaults import Language, Method, Rule
from uka.lessons import Contents
from uka.reproduce.claims import spearman
from uka.voice import Voice, vote
from uka.wording import Line, prompts

SAID = [Line(True, "Hello."), Line(False, "What is wrong?"), Line(True, "I lost my job.")]


@given(st.lists(st.floats(-30, 0), min_size=1, max_size=5))
def test_chances_and_entropy_match_scipy(scores):
    belief = Belief(("h",) * len(scores), tuple(scores))
    assert belief.chances == pytest.approx(scipy.special.softmax(scores))
    assert belief.entropy == pytest.approx(scipy.stats.entropy(belief.chances), abs=1e-9)


def test_uncertainty_and_support_match_scikit_learn():
    rng = np.random.default_rng(0)
    imagined, expected = rng.normal(size=(3, 2, 4, 8)), []
    for candidate in imagined:
        directions = normalize(candidate.mean(axis=1))
        expected.append(1 - cosine_similarity(directions, [directions.mean(axis=0)]).mean())
    assert selection.uncertainty(imagined) == pytest.approx(expected)
    assert selection.uncertainty(imagined[:, :1]) == pytest.approx(np.zeros(3))
    assert selection.uncertainty(np.eye(2).reshape(1, 2, 1, 2)) == pytest.approx(1 - 0.5**0.5)
    replies, lessons = normalize(rng.normal(size=(3, 8))), normalize(rng.normal(size=(9, 8)))
    nearest = [np.mean(sorted(row)[-5:]) for row in cosine_similarity(replies, lessons)]
    assert selection.support(replies, lessons, 5) == pytest.approx(nearest)
    assert selection.scaled(np.array(nearest)) == pytest.approx(minmax_scale(nearest), abs=1e-6)


@pytest.mark.parametrize(
    ("rule", "training", "testing"), [(Rule.figure, 2, 3), (Rule.code, 3, 2), (Rule.code_zh, 3, 0)]
)
def test_each_rule_picks_its_corner(rule, training, testing):
    uncertain, supported = np.array([0, 0, 1, 1.0]), np.array([0, 1, 0, 1.0])
    picked = [selection.merit(uncertain, supported, rule, each).argmax() for each in (True, False)]
    assert picked == [training, testing]


def test_a_score_is_the_mean_log_probability_of_the_users_words_alone(tmp_path, embed):
    save_miniature(tmp_path, [line.text for line in SAID])
    mind = Mind(voice := Voice(load_model(str(tmp_path), "cpu"), Language.en), embed)
    (belief,) = mind.weigh([SAID], [["They are sad.", "They are out of work."]], 0)
    tokenizer = transformers.AutoTokenizer.from_pretrained(tmp_path)
    model = transformers.AutoModelForCausalLM.from_pretrained(tmp_path)
    for hypothesis, score in zip(belief.hypotheses, belief.scores, strict=True):
        asked = voice.prompt("imagine", mind.role((), hypothesis, SAID[1].text))
        text = tokenizer.apply_chat_template(
            [{"role": "user", "content": asked}], tokenize=False, add_generation_prompt=True
        )
        prompt, words = (tokenizer(t).input_ids for t in (text + 'Seeker: "', SAID[2].text))
        loss = model(
            torch.tensor([prompt + words]), labels=torch.tensor([[-100] * len(prompt) + words])
        ).loss
        assert score == pytest.approx(-loss.item(), abs=1e-4)


class Scripted:
    """A served model that writes `write(prompt)`, and gives each hypothesis a set score."""

    name = "openai:scripted"

    def __init__(self, write, scores=None):
        self.write, self.scores, self.batches = write, scores, []

    def generate(self, asked, sampling, prefill=""):
        self.batches.append(asked)
        return [Reply(self.write(each), "stop") for each in asked]

    def likelihood(self, asked, replies, prefill):
        if self.scores is None:
            raise NoLogProbabilities("none")
        return [[next(v for k, v in self.scores.items() if k in each)] for each in asked]


@pytest.mark.parametrize(
    ("earlier", "now", "kept"),
    [
        ({}, {}, ["NEW"]),
        ({"H1": -2}, {"H1": -3}, ["H1"]),
        ({"H1": -2}, {"H1": -1}, ["H1", "NEW"]),
        ({"H1": -2, "H2": -3}, {"H1": -5, "H2": -3}, ["H1", "H2"]),
        ({"H1": -2, "H2": -3}, {"H1": -3.1, "H2": -3}, ["H2", "NEW"]),
        ({"H1": -2, "H2": -3}, {"H1": -1, "H2": -9}, ["H1", "NEW"]),
    ],
)
def test_a_hypothesis_is_added_when_the_best_score_or_the_entropy_rises(embed, earlier, now, kept):
    scores = {**now, "NEW": -4}
    mind = Mind(Voice(Scripted(lambda asked: "NEW", scores), Language.en), embed)
    (belief,) = mind.update([SAID], [Belief(tuple(earlier), tuple(earlier.values()))], 0)
    assert belief == Belief(tuple(kept), tuple(scores[each] for each in kept))


def test_without_likelihoods_the_hypothesis_that_imagines_the_message_wins(embed):
    model = Scripted(lambda asked: "I lost my job." if "work" in asked else "She left.")
    (belief,) = Mind(Voice(model, Language.en), embed).weigh([SAID], [["love", "work"]], 0)
    assert belief.scores == pytest.approx((-10, 0))


@pytest.mark.parametrize(
    ("method", "training", "chosen"),
    [
        (Method.uka, True, "Love or work?"),
        (Method.no_knowledge, False, "Love or work?"),
        (Method.no_uncertainty, False, "Take a walk."),
        (Method.no_belief, False, "Take a walk."),
        (Method.no_belief, True, "Oh."),
    ],
)
def test_a_turn_prefers_the_telling_question_or_the_known_advice(embed, method, training, chosen):
    offers = iter(["Oh.", "Take a walk.", "Love or work?"])

    def write(asked):
        if not isinstance(asked, str):
            return next(offers)
        telling = "says: Love or work?" in asked
        return ("Work." if "H1" in asked else "Love.") if telling else "Fine."

    model = Scripted(write, {"H1": -2, "H2": -3})
    knowledge = KnowledgeBase(Contents(Language.en, [Lesson("Low.", "Suggest a walk.")]), embed)
    earlier = Belief(("H1", "H2"), (-2, -3))
    (turn,) = Agent(model, knowledge, Manner(method=method)).turns([SAID], [earlier], training)
    assert turn.reply == chosen
    (candidates,) = (each for each in model.batches if each and not isinstance(each[0], str))
    assert ("Suggest a walk." in candidates[0][0].content) == method.learns
    assert (3 * 2 * 3 in map(len, model.batches)) == (chosen == "Love or work?")


@pytest.mark.parametrize(
    ("reply", "named"),
    [
        ("Answer: Solved.", "solved"),
        ("Better, but not solved", "better"),
        ("It is unsolved", None),
        ("The seeker does not feel better.", None),
        ("No better; the same.", "same"),
        ("worse or better", None),
    ],
)
def test_a_vote_is_for_the_one_option_named(reply, named):
    options = prompts(Language.en)["critic"]["options"]
    assert vote(reply, options) == [each == named for each in options]


@pytest.mark.parametrize("language", list(Language))
def test_every_option_alone_is_a_vote_for_itself(language):
    for task in ("compare", "critic", "emotion"):
        options = prompts(language)[task]["options"]
        assert [vote(each, options) for each in options] == np.eye(
            len(options), dtype=bool
        ).tolist()


def test_a_cut_off_reply_ends_with_its_last_whole_sentence():
    replies = [Reply(" sad. It costs 3.5 and", "length"), Reply("", "refused")]
    model = SimpleNamespace(name="local", generate=lambda *_: replies)
    assert Voice(model, Language.en).reply(["a", "b"], 0, "They feel") == ["They feel sad.", ""]


def test_both_languages_have_every_prompt():
    def fields(words):
        return {
            (task, key): set(re.findall(r"\{\w+\}", text)) if isinstance(text, str) else len(text)
            for task, parts in words.items()
            if isinstance(parts, dict)
            for key, text in parts.items()
        }

    assert fields(prompts(Language.en)) == fields(prompts(Language.zh))


def test_rank_correlation_matches_scipy():
    rows = np.random.default_rng(0).integers(5, size=(40, 2))
    assert spearman(rows) == pytest.approx(scipy.stats.spearmanr(*rows.T).statistic)
