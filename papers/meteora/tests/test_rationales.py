import pytest
from chat_server import chat_server, completion

from icml26.errors import UserError
from icml26.llm import load_model
from meteora.rationales import (
    EXAMPLES,
    Rationale,
    RationaleGenerator,
    RationaleSettings,
    format_rationales,
    parse_rationales,
)

TWO = [Rationale("Term", "How long it lasts.", "two dates."), Rationale("End", "Notice to quit.")]


@pytest.mark.parametrize(
    "reply",
    [
        "<rationale_1>[Term] How long it lasts. Flag: two dates.</rationale_1>"
        "<rationale_2>[End] Notice to quit.</rationale_2> I hope this helps.",
        "Here you are:\n1. [Term] How long\nit lasts.\nFlag: two dates.\n2) [End] Notice to quit.",
        "1. **[Term]** How long it lasts. Flag: two dates.\n\n2. [End]: Notice to quit.\n\nDone!",
    ],
)
def test_tags_and_lists_give_the_same_rationales(reply):
    assert parse_rationales(reply) == TWO


def test_what_is_formatted_parses_back():
    for rationales in EXAMPLES.values():
        assert parse_rationales(format_rationales(rationales)) == list(rationales)


def generate(monkeypatch, respond, **settings):
    with chat_server(monkeypatch, respond) as received:
        model = load_model("openai:test", cache=False)
        found = RationaleGenerator(model, RationaleSettings(**settings)).generate(["a?", "a?"])
    return found, received


def test_one_reply_can_hold_them_all_and_repeats_are_dropped(monkeypatch):
    reply = completion(format_rationales([*TWO, TWO[0]]))
    found, received = generate(monkeypatch, lambda body: reply, count=3, per_reply=3)
    assert (found, len(received)) == ([TWO, TWO], 1)


def test_an_empty_reply_is_tried_again(monkeypatch):
    replies = iter([completion(""), completion(None), completion("1. [End] Notice to quit.")])
    assert generate(monkeypatch, lambda body: next(replies), count=1)[0][0] == TWO[1:]


def test_a_model_that_never_answers_is_an_error(monkeypatch):
    with pytest.raises(UserError, match="no rationale for 'a\\?' in 3 tries"):
        generate(monkeypatch, lambda body: completion(""), count=2)
