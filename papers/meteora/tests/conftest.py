"""A small lease, real sentence models, and a language model whose replies are scripted."""

import pytest
from chat_server import chat_server, completion

from icml26.llm.miniature import save_miniature
from meteora import Document, Encoder, Index, defaults
from meteora.encoders import PairScorer

CLAUSES = [
    "The rent is nine hundred pounds, payable on the first day of each calendar month.",
    "The landlord repairs the roof, the boiler and all external walls at his own expense.",
    "A deposit equal to five weeks is held in a protected scheme until the end.",
    "The tenant may keep a dog or a cat in the flat during the tenancy.",
    "Rubbish is collected from the yard every Tuesday and must be put in sealed bags.",
    "Either party can end this agreement by giving two months of notice in plain writing.",
    "Disputes are heard by the courts of England and Wales under the laws in force.",
]


@pytest.fixture(scope="session")
def clauses():
    """Each has 15 words, so that chunks of 16 words with one shared follow them closely."""
    return CLAUSES


@pytest.fixture(scope="session")
def encoder():
    return Encoder(device="cpu")


@pytest.fixture(scope="session")
def nli():
    return PairScorer(defaults.NLI_MODEL, "cpu")


@pytest.fixture(scope="session")
def clause_index(encoder):
    """Each clause is a document, and so exactly one chunk."""
    index = Index(encoder)
    index.add(Document(f"clause-{number}", text) for number, text in enumerate(CLAUSES))
    return index


@pytest.fixture(scope="session")
def miniature(tmp_path_factory):
    folder = tmp_path_factory.mktemp("miniature")
    save_miniature(folder, CLAUSES)
    return str(folder)


@pytest.fixture
def served(monkeypatch):
    """`openai:test` gives a rationale about pets, and answers "Yes". Yields the requests."""

    def respond(body):
        if "search strateg" in body["messages"][0]["content"]:
            return completion("1. [Pets] Whether a dog or a cat may live here. Flag: a total ban.")
        return completion("Yes")

    with chat_server(monkeypatch, respond) as received:
        yield received
