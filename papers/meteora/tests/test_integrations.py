"""The adapters, inside the real LangChain and LlamaIndex."""

import pytest
from langchain_core.documents import Document
from langchain_core.runnables import RunnableLambda
from llama_index.core import Document as IndexDocument
from llama_index.core import MockEmbedding, VectorStoreIndex
from llama_index.core.llms import MockLLM
from llama_index.core.node_parser import TokenTextSplitter

from meteora import Meteora
from meteora.integrations.langchain import MeteoraCompressor
from meteora.integrations.llamaindex import MeteoraPostprocessor

QUESTION = "Can I have a dog?"


@pytest.fixture
def system(served, encoder):
    return Meteora.load("openai:test", encoder=encoder, rationales=1, cache=False)


def test_langchain_gets_the_clause_its_true_neighbour_and_the_reasons(system, clauses):
    text = "\n\n".join(clauses)
    retrieved = [  # out of order, and without the clause before the one on pets
        Document(
            clauses[n], id=str(n), metadata={"source": "a", "start_index": text.index(clauses[n])}
        )
        for n in (6, 4, 0, 3, 1)
    ]
    compressor = MeteoraCompressor(system=system)
    kept = RunnableLambda(lambda query: compressor.compress_documents(retrieved, query)).invoke(
        QUESTION
    )
    assert [(d.id, d.metadata["meteora"]["step"]) for d in kept] == [
        ("3", "pairing"),
        ("4", "expansion"),
    ]
    assert kept[0].metadata["meteora"]["rationales"][0].startswith("[Pets]")
    assert not any("meteora" in document.metadata for document in retrieved)
    assert compressor.compress_documents([], QUESTION) == []


@pytest.mark.parametrize("keep_flagged", [False, True])
def test_langchain_drops_a_contradiction_unless_asked(keep_flagged, system, clauses):
    retrieved = [Document(text) for text in (*clauses, clauses[3].replace("may", "may not"))]
    compressor = MeteoraCompressor(system=system, keep_flagged=keep_flagged)
    flags = [
        d.metadata["meteora"]["flag"] for d in compressor.compress_documents(retrieved, QUESTION)
    ]
    assert [flag["kind"] for flag in flags] == ["contradiction"] * 2 * keep_flagged


def test_a_llamaindex_query_engine_answers_from_the_selection(system, clauses):
    splitter = TokenTextSplitter(chunk_size=17, chunk_overlap=0, tokenizer=str.split)
    nodes = splitter.get_nodes_from_documents([IndexDocument(text=" ".join(clauses))])
    engine = VectorStoreIndex(nodes, embed_model=MockEmbedding(embed_dim=4)).as_query_engine(
        llm=MockLLM(), similarity_top_k=7, node_postprocessors=[MeteoraPostprocessor(system=system)]
    )
    response = engine.query(QUESTION)
    assert [node.text for node in response.source_nodes] == [clauses[3], clauses[2], clauses[4]]
    assert response.source_nodes[0].metadata["meteora"]["step"] == "pairing"
    prompt = str(response)  # the mock model repeats it
    assert clauses[3] in prompt
    assert clauses[0] not in prompt
    assert "[Pets]" not in prompt
