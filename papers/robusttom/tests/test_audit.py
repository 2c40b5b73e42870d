import json
import random
from dataclasses import replace

import numpy as np
import pytest
from chat_server import chat_server, completion
from scipy.stats import binomtest
from sklearn.metrics import mutual_info_score
from sklearn.metrics.cluster import contingency_matrix, expected_mutual_information

from icml26.llm import load_model
from robusttom import Item, Rule, audit_items, resistant_subset
from robusttom.audit.findings import binomial_tail, holm
from robusttom.audit.lexical import dependence
from robusttom.audit.probes import Probes
from robusttom.audit.proposals import propose
from robusttom.audit.surface import Surface
from robusttom.pages import audit_page

PLACES = ["box", "jar", "bag", "tin", "urn", "pot", "vat", "bin"]
STORY = Item(
    "1",
    "Ann and Bob entered. The key is in the red box. Ann left. Bob moved the key from the red box "
    "to the jar.\nBob likes the blue box. Bob left! The coin is in the bag.",
    "Where does Bob think Ann thinks the key is?",
    ("the red box", "the jar", "the blue box", "the bag"),
    0,
    "1",
)


def noise(count, seed=0, options=4, repeats=1):
    """Each story names its options in a random order. The answer is random too."""
    rng, items = random.Random(seed), []
    for number in range(count):
        choices = [place + "x" * rng.randrange(4) for place in rng.sample(PLACES, options)]
        story = " ".join(f"Ann saw the {each}." for each in rng.sample(choices, options))
        item = Item("", story, "Where?", tuple(choices), rng.randrange(options), str(number))
        items += [
            replace(item, id=f"{number}-{n}", type="ab"[number % 2], order=1 + number % 3)
            for n in range(repeats)
        ]
    return items


def planted(items, rule, share=1.0, only=lambda item: True):
    rng = random.Random(0)
    return [
        replace(item, answer=picks[0])
        if only(item) and rng.random() < share and (picks := rule.apply(Surface(item)))
        else item
        for item in items
    ]


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ({"pick": "first-mentioned"}, [0]),
        ({"pick": "last-mentioned"}, [3]),
        ({"pick": "most-mentioned"}, [0]),
        ({"pick": "last-mentioned", "among": {"on_topic": True}}, [1]),
        ({"pick": "first-mentioned", "among": {"words": ["Moved"]}}, [0]),
        ({"pick": "last-mentioned", "among": {"naming": "outermost", "without": ["likes"]}}, [1]),
        ({"pick": "last-mentioned", "before": {"words": ["left"], "naming": "innermost"}}, [0]),
        ({"pick": "last-mentioned", "before": {"words": ["left"], "naming": "any"}}, [2]),
        ({"pick": "last-mentioned", "before": {"words": ["slept"]}}, [3]),
        ({"pick": "first-mentioned", "after": {"words": ["left"]}}, [3]),
        (
            {"pick": "last-mentioned", "after": {"words": ["left"]}, "among": {"words": ["key"]}},
            [1],
        ),
        ({"pick": "first-mentioned", "after": {"words": ["slept"]}}, []),
        ({"pick": "shortest"}, [1, 3]),
        ({"pick": "containing", "words": ["box"]}, [0, 2]),
        ({"pick": "lacking", "words": ["the"]}, []),
        ({"pick": "position", "position": 2}, [1]),
        ({"pick": "position", "position": 9}, []),
    ],
)
def test_a_rule_picks_what_it_says(rule, expected):
    assert Rule.model_validate(rule).apply(Surface(STORY)) == expected


def test_chinese_options_are_found():
    item = Item("1", "钥匙在盒子里。小明把钥匙放进抽屉。", "钥匙在哪里？", ("盒子", "抽屉"), 0, "1")
    assert Rule(pick="last-mentioned").apply(Surface(item)) == [1]


def test_the_p_value_is_the_binomial_tests_and_repeats_do_not_shrink_it():
    rule = Rule(pick="last-mentioned")
    single = Probes.run(planted(noise(80), rule, 0.3))
    repeated = Probes.run([each for item in single.items for each in [item] * 5])
    at = [each.name for each in single.rules].index("mentioned last")
    accuracy, baseline = (each[at] for each in single.accuracies(np.arange(80)))
    expected = binomtest(round(80 * accuracy), 80, baseline, "greater").pvalue
    assert binomial_tail(single, np.arange(80))[at] == pytest.approx(expected)
    assert binomial_tail(repeated, np.arange(400))[at] == pytest.approx(expected)


def test_holm_by_hand():
    assert holm(np.array([0.04, 0.01, 0.03, 0.5])) == pytest.approx([0.09, 0.04, 0.09, 0.5])


def test_the_lexical_share_is_scikit_learns_adjusted_information():
    rng = np.random.default_rng(0)
    answers = rng.integers(6, size=150)
    favoured = np.where(rng.random(150) < 0.5, answers, rng.integers(-1, 6, size=150))
    chance = expected_mutual_information(contingency_matrix(favoured, answers), 150)
    found, entropy = mutual_info_score(favoured, answers), mutual_info_score(answers, answers)
    ours = dependence(favoured, answers, np.full(150, 6), 4000)
    assert ours.share == pytest.approx((found - chance) / (entropy - chance), abs=0.002)
    assert ours.p < 0.001


def test_the_number_of_options_is_no_lexical_shortcut():
    rng = np.random.default_rng(0)
    options = np.repeat([2, 20], 2000)
    assert dependence(rng.integers(options), rng.integers(options), options, 200).share < 0.01


@pytest.mark.parametrize(("count", "options", "repeats"), [(60, 2, 1), (60, 8, 1), (20, 4, 10)])
def test_random_labels_raise_no_alarm(count, options, repeats):
    verdicts = [audit_items(noise(count, seed, options, repeats)).verdict for seed in range(15)]
    assert verdicts.count("free") >= 14


@pytest.mark.parametrize(
    "rule", [Rule(pick="last-mentioned"), Rule(pick="longest"), Rule(pick="position", position=1)]
)
def test_a_planted_shortcut_is_found_and_filtered_out(rule):
    found = audit_items(planted(noise(900), rule, 0.5))
    best = found.findings[0].probes[0].rule
    assert (found.verdict, best.pick) == ("prone", rule.pick)
    after = audit_items(kept := resistant_subset(found))
    assert after.verdict == "free"
    assert len(kept) > 400
    assert {p.rule: p.accuracy for p in after.findings[0].probes}[best] > 0.2  # and not reversed
    solutions = {item.id: item.solution for item in found.probes.items}
    assert all(item.solution == solutions[item.id] for item in kept)


def test_a_shortcut_in_one_order_is_found_there():
    items = planted(noise(600), Rule(pick="first-mentioned"), 0.6, lambda item: item.order == 3)
    found = audit_items(items)
    assert found.verdict == "prone in parts"
    assert [each.name for each in found.findings if each.flagged] == ["order 3"]


def test_the_lexical_test_finds_what_no_rule_picks():
    items = [
        replace(item, answer=(picks[0] + 1) % 4)
        for item in noise(400)
        if len(picks := Rule(pick="longest").apply(Surface(item))) == 1
    ]
    whole = audit_items(items).findings[0]
    assert (whole.lexical_flagged, whole.shortcuts) == (True, [])


def test_a_models_rules_are_read_as_data_and_tested_on_other_stories(monkeypatch, tmp_path):
    wanted = {"pick": "first-mentioned", "after": {"words": ["saw"], "which": "first"}}
    items = planted(noise(200), Rule.model_validate(wanted))
    code = {"pick": f"open({str(tmp_path / 'ran')!r}, 'w')"}
    replies = iter([f"Sure!\n```json\n[{json.dumps(wanted)}, {json.dumps(code)}]\n```", "No idea."])
    with chat_server(monkeypatch, lambda body: completion(next(replies))) as sent:
        proposals = propose(load_model("openai:x", batch_size=1, cache=False), items, replies=2)
    assert (proposals.rules, proposals.unusable) == ([Rule.model_validate(wanted)], 1)
    assert not (tmp_path / "ran").exists()
    assert len(proposals.probe_set) == 192
    assert not any(item.story in str(sent[0]) for item in proposals.probe_set)
    assert audit_items(items).findings[0].shortcuts == []
    assert audit_items(proposals.probe_set, proposals.rules).findings[0].probes[0].accuracy == 1


def test_the_page_shows_examples_as_text():
    items = planted(noise(100), Rule(pick="last-mentioned"))
    page = audit_page(audit_items([replace(i, story=f"<script> {i.story}") for i in items]), "<b>")
    assert "Shortcut: mentioned last" in page
    assert "&lt;script&gt; Ann saw" in page
    assert "<script" not in page
