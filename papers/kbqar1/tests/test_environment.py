"""Linking, the actions, the gate, and what an episode earns."""

import pytest

from kbqar1 import Question, parse
from kbqar1.environment import Environment
from kbqar1.episodes import Episode, Rules, make_tasks
from kbqar1.gate import Gate
from kbqar1.linking import link
from kbqar1.rewards import answer_f1, reward
from kbqar1.sexpr import Step, show

PARENTS = "Find_relation [ e1 | parent ]"


@pytest.fixture
def environment(kb, gate):
    return Environment(kb, link("Ada Lovelace, London, 2004 and 40", kb), gate)


@pytest.fixture
def play(kb, gate):
    def play(
        *moves, answers=(("Lord_Byron", "Anne_Milbanke"),), think="<think> so </think>", **rules
    ):
        question = Question("Who bore Ada Lovelace?", tuple(map(frozenset, answers)))
        episode = Episode.start(make_tasks([question], kb, Rules())[0], Rules(**rules), gate)
        for move in moves:
            episode.take(f"{think} {move}")
        return episode

    return play


@pytest.mark.parametrize(
    ("question", "found"),
    [
        ("Who is ADA LOVELACE's parent?", ["Ada_Lovelace"]),
        ("the countess of lovelace and lord_byron", ["Ada_Lovelace", "Lord_Byron"]),
        ("When was Anne Milbank born?", ["Anne_Milbanke"]),
        (
            "Löndon above 1.5 million on 2004-05-01, or 1,200",
            ["London", "1500000", "2004-05-01", "1200"],
        ),
        ("which person has a home town?", []),
    ],
)
def test_linking(kb, question, found):
    assert [show(each.target) for each in link(question, kb)] == found


@pytest.mark.parametrize(
    ("actions", "answers"),
    [
        (f"{PARENTS} Find_relation [expression1|home_town]", ["Durham", "London"]),
        (
            f"{PARENTS} Find_relation [ e2 | home_town ] Merge [ expression1 | expression2 ]",
            ["Lord_Byron"],
        ),
        (f"{PARENTS} Order [ MIN | expression1 | born ]", ["Lord_Byron"]),
        ("Order [ MIN | person | age ]", ["Ada_Lovelace", "Lord_Byron"]),
        ("Compare [ gt | age | v2 ] Merge [ expression1 | person ]", ["Anne_Milbanke"]),
        ("Compare [ lt | born | 1792 ]", ["Lord_Byron"]),
        ("Find_relation [ e2 | mayoralty ] Time_constraint [ from | v1 ]", ["term_1"]),
        ("Find_relation [ e2 | mayoralty ] Time_constraint [ to | NOW ]", ["term_2"]),
        ("Find_relation [ 67 | age ]", ["Anne_Milbanke"]),
        (f"{PARENTS} Count [ expression1 ]", ["2"]),
    ],
)
def test_each_action(environment, kb, actions, answers):
    assert "error" not in environment.act(actions)
    assert kb.execute(environment.expressions[environment.latest]).answers == answers


@pytest.mark.parametrize(
    ("action", "feedback"),
    [
        ("look around", "write from 1 to 12 actions"),
        ("Search [ e1 ]", "Search is no action"),
        ("Merge [ e1 ]", "write Merge [ expression | expression or class ]"),
        ("Find_relation [ e9 | parent ]", "e9 is unknown ; use e1 e2 v1 v2 person"),
        ("Find_relation [ e1 | salary ]", "no salary here ; use age born parent"),
        ("Order [ TOP | person | age ]", "neither MAX nor MIN"),
        ("Compare [ eq | age | 3 ]", "eq is none of"),
        ("Compare [ gt | age | e1 ]", "neither a number nor a date"),
        ("Time_constraint [ from | NOW ]", "no expression yet"),
        ("Count [ v1 ]", "is a value"),
        ("Count [ <a b> ]", "not a whole IRI"),
        ("Count [ person ] Count(expression1)", "write each as"),
    ],
)
def test_every_mistake_is_explained_and_changes_nothing(environment, action, feedback):
    assert feedback in environment.act(action)
    assert (environment.expressions, environment.mistakes) == ({}, 1)


def test_the_gate_has_three_bands(environment, kb):
    assert environment.act("Find_relation [ Lord_Byron | homeTown ]").startswith(
        "used home_town ; "
    )
    assert environment.act("Find_relation [ Lord_Byron | town ]").startswith(
        "used home_town of home_town "
    )
    assert environment.act("Find_relation [ Lord_Byron | city ]").startswith("error")
    assert environment.absent_relations == 3
    assert (
        Environment(kb, [], None).act("Find_relation [ Lord_Byron | town ]") == "expression1 : none"
    )


def test_the_real_encoder_mends_a_synonym_and_refuses_a_stranger():
    present = [Step(name) for name in ("gender", "people.person.place_of_birth", "spouse")]
    gate = Gate()
    assert gate.rule(Step("wife"), present).nearest[0] == Step("spouse")
    verdicts = [gate.rule(Step(name), present).verdict for name in ("Spouse", "wife", "altitude")]
    assert verdicts == ["sure", "tentative", "refused"]


def test_the_reward_is_f1_and_a_tenth_for_the_format(play):
    act = f"<action> {PARENTS} </action>"
    assert reward(play(act, "<answer> expression1 </answer>")) == pytest.approx(1.1)
    assert reward(play(act, "<answer> expression1 </answer>", think="")) == 1
    assert reward(play(act, "<answer> Lord_Byron </answer>")) == pytest.approx(2 / 3 + 0.1)
    assert reward(play(act, "<answer> expression1 </answer>", answers=[["London"]])) == 0
    assert reward(play(act)) == 0
    assert reward(play(act, "<answer> expression1 </answer>", think="<think> 1 < 2 </think>")) > 1


def test_the_best_gold_set_counts_and_labels_match(play):
    moves = f"<action> {PARENTS} </action>", "<answer> expression1 </answer>"
    assert answer_f1(play(*moves, answers=[["London"], ["lord byron", "Anne Milbanke"]])) == 1


def test_an_answer_that_no_query_found_is_turned_down(play):
    episode = play("<answer> Lord_Byron Anne_Milbanke </answer>")
    assert (episode.done, reward(episode)) == (False, 0)
    assert episode.turns[0].observation == "error : no expression holds Lord_Byron"


def test_an_episode_ends_at_its_last_turn_or_after_a_single_one(play):
    assert [play(*["hmm"] * count).done for count in (5, 6)] == [False, True]
    single = play(f"<action> {PARENTS} </action>", single_turn=True)
    assert (single.done, answer_f1(single)) == (True, 1)
    assert single.form == parse("(JOIN (R parent) Ada_Lovelace)")
