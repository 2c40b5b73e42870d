"""Documents, the index file and the three benchmark formats."""

import io
import json
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from pypdf import PdfWriter

from icml26.errors import UserError
from meteora import Document, Index, documents, read_documents
from meteora.benchmark_files import read_benchmark

TEXT = "Café rules\n\nNo “dogs” after six.\nRent is £900.\n"
SAVED_AS = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "windows-1252": lambda text: text.encode("cp1252"),
}


def pdf(*pages):
    stream = io.BytesIO()
    with PdfPages(stream) as file:
        for text in pages:
            figure = Figure()
            figure.text(0.1, 0.5, text)
            file.savefig(figure)
    return stream.getvalue()


def locked_pdf():
    writer, stream = PdfWriter(io.BytesIO(pdf("secret"))), io.BytesIO()
    writer.encrypt("password")
    writer.write(stream)
    return stream.getvalue()


@pytest.mark.parametrize("way", SAVED_AS)
def test_a_file_reads_the_same_however_it_was_saved(way, tmp_path):
    (tmp_path / "a.md").write_bytes(SAVED_AS[way](TEXT))
    record = json.dumps({"_id": 7, "text": TEXT}, ensure_ascii=False)
    (tmp_path / "b.jsonl").write_bytes(SAVED_AS[way](f'{record}\n\n{{"contents": "x"}}\n'))
    found = {document.name: document.text for document in read_documents([tmp_path])}
    assert found == {"a.md": TEXT, "b.jsonl#7": TEXT, "b.jsonl#2": "x"}


def test_places_are_pages_in_a_pdf_and_lines_elsewhere(tmp_path):
    (tmp_path / "a.pdf").write_bytes(pdf("The rent is due.", "", "No dogs."))
    (document,) = read_documents([tmp_path / "a.pdf"])
    assert [document.locate(document.text.index(w)) for w in ("The", "No")] == ["page 1", "page 3"]
    assert Document("a", TEXT).locate(TEXT.index("Rent")) == "line 4"


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.txt", b"", "the file is empty"),
        ("a.txt", b" \n\n", "holds no text"),
        ("a.txt", b"\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR", "not a text file"),
        ("a.txt", b"x" * 50_001, "past the"),
        ("a.docx", b"PK\x03\x04", "cannot read .docx"),
        ("a.pdf", b"plain words", "not a readable PDF"),
        ("a.pdf", lambda: pdf("cut short")[:900], "not a readable PDF"),
        ("a.pdf", lambda: pdf(""), "OCR"),
        ("a.pdf", locked_pdf, "password"),
        ("a.jsonl", b'{"text": "a"}\n{"text": "b', "line 2: not valid JSON"),
        ("a.jsonl", b'{"text": 3}', 'line 1: expected an object with some "text"'),
        ("a.jsonl", b'{"id": 1, "text": "a"}\n{"id": 1, "text": "b"}', "line 2: .* by line 1"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_document_is_named_with_the_cause(name, content, cause, tmp_path, monkeypatch):
    monkeypatch.setattr(documents, "MAX_BYTES", 50_000)
    (tmp_path / name).write_bytes(content() if callable(content) else content)
    with pytest.raises(UserError, match=f"{name}.*{cause}"):
        read_documents([tmp_path / name])


def test_an_index_of_format_1_still_opens():
    index = Index.load(Path(__file__).parent / "saved" / "format-1.index")
    pool = index.candidates()
    assert [chunk.text for chunk in pool.chunks] == ["No dogs are allowed.", "Rent is £900."]
    assert index.entries["b.pdf"].document.locate(0) == "page 1"
    np.testing.assert_allclose(
        pool.vectors[:1], index.encoder.encode([pool.chunks[0].text]), atol=1e-4
    )


def test_a_damaged_foreign_or_newer_index_is_refused(clause_index, tmp_path):
    path, tensors = tmp_path / "index", {"vectors": np.zeros(1)}
    clause_index.save(path)
    for content, cause in (
        (path.read_bytes()[:-50], "damaged"),
        (b"some notes of mine", "not a meteora index"),
        (safetensors.numpy.save(tensors), "not a meteora index"),
        (safetensors.numpy.save(tensors, {"meteora-index": "2"}), "upgrade meteora"),
    ):
        path.write_bytes(content)
        with pytest.raises(UserError, match=cause):
            Index.load(path)


def read(tmp_path, data):
    (tmp_path / "set.json").write_text(json.dumps(data))
    benchmark = read_benchmark(tmp_path / "set.json")
    return [(e.question, e.quotes(benchmark.documents), e.answers) for e in benchmark.examples]


def legal(file_path, span, answer):
    snippet = {"file_path": file_path, "span": span, "answer": answer}
    return {"query": "Consider the lease of A and B; How much?", "snippets": [snippet]}


@pytest.mark.parametrize("way", SAVED_AS)
def test_legalbench_spans_survive_other_encodings_and_missing_files(way, tmp_path):
    (tmp_path / "corpus" / "cuad").mkdir(parents=True)
    (tmp_path / "corpus" / "cuad" / "a_ b.txt").write_bytes(SAVED_AS[way](TEXT))
    start = TEXT.index("Rent") + (3 if way == "crlf" else 0)
    tests = [
        legal(name, [start, start + 13], "Rent is £900.") for name in ("cuad/a: b.txt", "gone")
    ]
    assert read(tmp_path, {"tests": tests}) == [("How much?", ["Rent is £900."], [])]


def test_qasper_evidence_is_the_union_over_its_annotators(tmp_path):
    answers = [
        {"answer": {"evidence": ["We use  news."], "extractive_spans": ["news"], "yes_no": None}},
        {"answer": {"evidence": ["FLOAT SELECTED: Table 1: Sizes"], "yes_no": False}},
    ]
    unanswerable = [{"answer": {"unanswerable": True, "evidence": []}}]
    paper = {
        "title": "A study",
        "abstract": "We study.",
        "full_text": [{"section_name": None, "paragraphs": ["Hello.", "", "We use news."]}],
        "figures_and_tables": [{"file": "1.png", "caption": "Table 1: Sizes"}],
        "qas": [
            {"question": "Data?", "answers": answers},
            {"question": "?", "answers": unanswerable},
        ],
    }
    assert read(tmp_path, {"1901.1": paper}) == [
        ("Data?", ["We use news.", "Table 1: Sizes"], ["news", "no"])
    ]


def test_finqa_numbers_its_text_across_the_table(tmp_path):
    report = {
        "id": "ACME/2009/page_4.pdf-1",
        "pre_text": ["sales rose .", "."],
        "table": [["", "2009"], ["revenue", "$ 5"]],
        "post_text": ["costs were $ 4 ."],
        "qa": {"question": "profit?", "gold_inds": {"text_2": "", "table_1": ""}, "exe_ans": 1.0},
    }
    assert read(tmp_path, [report]) == [("profit?", ["revenue | $ 5", "costs were $ 4 ."], ["1.0"])]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ({"tests": []}, "no question"),
        ({"tests": [{"query": "a"}]}, "0.snippets: Field required"),
        ({"tests": [legal("../a.txt", [0, 1], None)]}, "leads out of the corpus"),
        ({"tests": [legal("a.txt", [0, 4], "absent")]}, "does not hold the snippet"),
        ({"tests": [legal("a.txt", [0, 400], None)]}, "does not hold the snippet"),
        ([{"id": "a"}], "as FinQA"),
        ("words", "not a LegalBench-RAG, QASPER or FinQA file"),
    ],
)
def test_a_bad_benchmark_is_named_with_the_cause(data, cause, tmp_path):
    (tmp_path / "a.txt").write_bytes(TEXT.encode())
    with pytest.raises(UserError, match=f"set.json: .*{cause}"):
        read(tmp_path, data)
