"""The example's chats and corpus, and tiny language models with random weights."""

import pytest

from dualreform import Index, cli, read_corpus, read_logs
from dualreform.geography import write_geography
from icml26.llm.miniature import save_miniature


@pytest.fixture(scope="session")
def app():
    return cli.app


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    write_geography(folder)
    return folder


@pytest.fixture(scope="session")
def passages(demo):
    return list(read_corpus(demo))


@pytest.fixture(scope="session")
def index(passages):
    return Index.build(passages)


@pytest.fixture(scope="session")
def logs(demo):
    return read_logs(demo / "train.jsonl")


@pytest.fixture(scope="session")
def miniatures(tmp_path_factory, passages):
    folders = {kind: tmp_path_factory.mktemp(kind) for kind in ("causal", "seq2seq")}
    for kind, folder in folders.items():
        save_miniature(folder, [each.text for each in passages], kind)
    return {kind: str(folder) for kind, folder in folders.items()}
