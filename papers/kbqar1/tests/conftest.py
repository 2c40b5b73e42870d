"""A small graph of a family and its posts, and a gate that needs no model."""

import zlib

import numpy as np
import pytest

from kbqar1 import KnowledgeBase, cli, load_files
from kbqar1.gate import Gate

FAMILY = """\
Ada Lovelace|type|person
Ada Lovelace|alias|Countess of Lovelace
Ada Lovelace|parent|Lord Byron
Ada Lovelace|parent|Anne Milbanke
Ada Lovelace|born|1815-12-10
Ada Lovelace|age|36
Lord Byron|type|person
Lord Byron|born|1788-01-22
Lord Byron|age|36
Lord Byron|home_town|London
Anne Milbanke|type|person
Anne Milbanke|born|1792-05-17
Anne Milbanke|age|67
Anne Milbanke|home_town|Durham
London|mayoralty|term 1
London|mayoralty|term 2
term 1|holder|Ken Livingstone
term 1|from|2000-05-04
term 1|to|2008-05-04
term 2|holder|Sadiq Khan
term 2|from|2016-05-09
"""


@pytest.fixture(scope="session")
def app():
    return cli.app


@pytest.fixture(scope="session")
def family(tmp_path_factory):
    folder = tmp_path_factory.mktemp("family")
    (folder / "family.txt").write_text(FAMILY)
    load_files([folder / "family.txt"], folder / "kb")
    return folder / "kb"


@pytest.fixture(scope="session")
def kb(family):
    return KnowledgeBase.open(family)


@pytest.fixture(scope="session")
def gate():
    """Phrases are alike as far as they share words."""

    def embed(texts):
        vectors = np.zeros((len(texts), 4096), np.float32)
        for row, text in enumerate(texts):
            vectors[row, [zlib.crc32(word.encode()) % 4096 for word in text.split()]] = 1
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-9)

    return Gate(embed=embed)
