import math

import numpy as np
import pytest
from chat_server import chat_server, completion

from icml26.errors import UserError
from icml26.llm import load_model
from meteora import Document, Index, Meteora, defaults
from meteora.encoders import PairScorer
from meteora.rationales import Rationale
from meteora.verifier import LanguageModelVerifier, NliVerifier

BAN = "The tenant may not keep a dog or a cat in the flat during the tenancy."


def test_nli_flags_both_sides_of_a_contradiction_and_nothing_else(clauses, nli, encoder):
    verifier = NliVerifier(nli, encoder)
    paraphrase = "During the tenancy the tenant is allowed to keep a dog or a cat in the flat."
    assert verifier.examine("pets?", [], [*clauses, paraphrase, clauses[3], "1."]) == [None] * 10
    flags = verifier.examine("pets?", [], [*clauses, f"{clauses[0]}\n{BAN}"])
    assert np.flatnonzero([bool(flag) for flag in flags]).tolist() == [3, 7]
    assert flags[3].reason == f"“{clauses[3]}” against “{BAN}”"


def test_a_reranker_is_refused_as_an_nli_model(clauses, encoder):
    verifier = NliVerifier(PairScorer(defaults.CROSS_ENCODER, "cpu"), encoder)
    with pytest.raises(UserError, match="not an NLI model"):
        verifier.examine("pets?", [], [clauses[3], BAN])


def test_the_language_model_verifier_follows_the_papers_rules(monkeypatch):
    verdicts = {
        "alpha": ("sound", 0.6),
        "beta": ("violation", 0.6),
        "gamma": ("error", 0.85),
        "delta": ("error", 0.95),
        "omega": ("contradiction", 0.6),
    }

    def respond(body):
        prompt = body["messages"][-1]["content"]
        if prompt.startswith("Summarise"):
            return completion(f"gist of {prompt.split()[-1]}")
        word, share = verdicts[prompt.split("Passage: ")[1].split()[0]]
        others = {"sound", "violation", "error", "contradiction"} - {word}
        likeliest = {word: math.log(share)} | dict.fromkeys(others, math.log((1 - share) / 3))
        return completion(word, likeliest=likeliest)

    with chat_server(monkeypatch, respond) as received:
        verifier = LanguageModelVerifier(load_model("openai:test", cache=False))
        flags = verifier.examine("why?", [Rationale("a", "b", "two amounts")], list(verdicts))
    kinds = [flag and flag.kind for flag in flags]
    assert kinds == [None, "violation", None, "error", "contradiction"]
    (third,) = (text for body in received if "Passage: gamma" in (text := str(body)))
    assert all(part in third for part in ("why?", "two amounts", "gist of alpha", "gist of beta"))
    assert "gist of delta" not in third


def test_flagged_evidence_never_reaches_the_writer(clauses, encoder, served):
    index = Index(encoder, chunk_words=16)
    index.add([Document("lease", " ".join([*clauses[:3], f"Also: {BAN}", *clauses[3:]]))])
    system = Meteora.load("openai:test", encoder=encoder, rationales=1, cache=False)
    finding = system.ask("Can I have a dog?", index.candidates())
    dropped = [item.chunk.text for item in finding.evidence if item.flag]
    prompt = served[-1]["messages"][-1]["content"]
    assert len(dropped) == 2
    assert finding.answer == "Yes"
    assert all(item.chunk.text in prompt for item in finding.kept)
    assert "keep a dog" not in prompt
