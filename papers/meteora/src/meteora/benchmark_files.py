"""Reads questions with gold evidence: LegalBench-RAG (CUAD included), QASPER and FinQA."""

import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, NonNegativeInt, TypeAdapter, ValidationError

from icml26 import log
from icml26.errors import UserError
from icml26.settings import first_problem
from meteora.chunks import Span, one_spaced
from meteora.documents import Document, parse_json, read_plain, well_formed
from meteora.examples import Benchmark, Example

Shape = TypeVar("Shape")
Documents = dict[str, Document]

# LegalBench-RAG opens a query by naming its document, and here only that one is searched.
NAMES_ITS_DOCUMENT = re.compile(r"^Consider .*?; ")


class Snippet(BaseModel):
    file_path: str
    span: tuple[NonNegativeInt, NonNegativeInt]
    answer: str | None = None


class LegalTest(BaseModel):
    query: str
    snippets: list[Snippet]
    answers: list[str] = []


class QasperAnswer(BaseModel):
    evidence: list[str]
    extractive_spans: list[str] = []
    yes_no: bool | None = None
    free_form_answer: str = ""

    @property
    def text(self) -> str:
        verdict = {True: "yes", False: "no", None: ""}[self.yes_no]
        return verdict or ", ".join(self.extractive_spans) or self.free_form_answer


class QasperAnnotation(BaseModel):
    answer: QasperAnswer


class QasperQuestion(BaseModel):
    question: str
    answers: list[QasperAnnotation]


class QasperSection(BaseModel):
    section_name: str | None = None
    paragraphs: list[str]


class QasperFloat(BaseModel):
    caption: str


class QasperPaper(BaseModel):
    title: str
    abstract: str
    full_text: list[QasperSection]
    qas: list[QasperQuestion]
    figures_and_tables: list[QasperFloat] = []


class FinQuestion(BaseModel):
    question: str
    gold_inds: dict[str, str]
    answer: str | float = ""
    exe_ans: str | float = ""


class FinReport(BaseModel):
    id: str
    pre_text: list[str]
    table: list[list[str]]
    post_text: list[str]
    qa: FinQuestion


def read_benchmark(path: str | Path) -> Benchmark:
    """The format is recognised by its shape. Questions with no evidence at hand are left out."""
    path = Path(path)
    data = parse_json(read_plain(path), str(path))
    documents: Documents = {}
    if isinstance(data, list):
        found = _finqa(_checked(list[FinReport], data, path, "FinQA"), documents)
    elif isinstance(data, dict) and "tests" in data:
        tests = _checked(list[LegalTest], data["tests"], path, "LegalBench-RAG")
        found = _legalbench(tests, documents, path)
    else:
        found = _qasper(_checked(dict[str, QasperPaper], data, path, "QASPER"), documents)
    examples = list(found)
    usable = [e for e in examples if e.question.strip() and e.spans and all(e.spans.values())]
    if not usable:
        raise UserError(f"{path}: holds no question whose evidence is in a document at hand")
    if skipped := len(examples) - len(usable):
        log.warn(
            f"{path.name}: left out {skipped:,} of {len(examples):,} questions for want of evidence"
        )
    return Benchmark(documents, []).keeping(usable)


def _checked(shape: type[Shape], data: Any, path: Path, name: str) -> Shape:
    try:
        return TypeAdapter(shape).validate_python(data)
    except ValidationError as error:
        raise UserError(
            f"{path}: not a LegalBench-RAG, QASPER or FinQA file; as {name}, {first_problem(error)}"
        ) from error


def _legalbench(tests: list[LegalTest], documents: Documents, path: Path) -> Iterator[Example]:
    folder = path.resolve().parent
    corpus = next((p for p in (folder / "corpus", folder.parent / "corpus") if p.is_dir()), folder)
    for name in {snippet.file_path for test in tests for snippet in test.snippets}:
        if Path(name).is_absolute() or ".." in Path(name).parts:
            raise UserError(f"{path}: the file_path {name!r} leads out of the corpus folder")
        # Windows cannot hold a colon in a name, so copies of the corpus replace it.
        for file in (corpus / name.replace(":", "_"), corpus / name):
            if file.is_file():
                documents[name] = Document(name, read_plain(file))
    for test in tests:
        spans: dict[str, list[Span]] = {}
        if all(snippet.file_path in documents for snippet in test.snippets):
            for snippet in test.snippets:
                span = _true_span(snippet, documents[snippet.file_path].text, path)
                spans.setdefault(snippet.file_path, []).append(span)
        yield Example(well_formed(NAMES_ITS_DOCUMENT.sub("", test.query)), spans, test.answers)


def _true_span(snippet: Snippet, text: str, path: Path) -> Span:
    """A byte order mark or CRLF shifts offsets, so the quoted text decides where there is one."""
    start, end = snippet.span
    quote = unicodedata.normalize("NFC", snippet.answer or "").replace("\ufeff", "")
    if start < end <= len(text) and (not quote or text[start:end] == quote):
        return start, end
    pattern = r"\s+".join(map(re.escape, quote.split()))
    if places := [match.span() for match in re.finditer(pattern, text) if pattern]:
        return min(places, key=lambda place: abs(place[0] - start))
    raise UserError(f"{path}: {snippet.file_path} does not hold the snippet at [{start}, {end}]")


def _laid_out(name: str, pieces: list[str]) -> tuple[Document, list[Span]]:
    """The pieces as the paragraphs of one document, and where each lies."""
    text, spans = "", []
    for piece in pieces:
        spans.append((len(text), len(text) + len(piece)))
        text += well_formed(piece) + "\n\n"
    return Document(name, text), spans


def _qasper(papers: dict[str, QasperPaper], documents: Documents) -> Iterator[Example]:
    for name, paper in papers.items():
        pieces = [paper.title, paper.abstract]
        for section in paper.full_text:
            pieces += [section.section_name or "", *section.paragraphs]
        pieces += [item.caption for item in paper.figures_and_tables]
        documents[name], spans = _laid_out(name, pieces)
        places = {one_spaced(p): span for p, span in zip(pieces, spans, strict=True) if p.strip()}
        for qa in paper.qas:
            answers = [annotation.answer for annotation in qa.answers]
            quotes = {
                one_spaced(q.removeprefix("FLOAT SELECTED:")) for a in answers for q in a.evidence
            }
            gold = sorted(places[quote] for quote in quotes & places.keys())
            yield Example(qa.question, {name: gold}, [a.text for a in answers if a.text])


def _finqa(reports: list[FinReport], documents: Documents) -> Iterator[Example]:
    for report in reports:
        name = re.sub(r"-\d+$", "", report.id)  # the questions about one page are numbered
        lines = [(f"text_{n}", line) for n, line in enumerate(report.pre_text + report.post_text)]
        rows = [(f"table_{n}", " | ".join(row)) for n, row in enumerate(report.table)]
        pieces = dict(lines[: len(report.pre_text)] + rows + lines[len(report.pre_text) :])
        document, spans = _laid_out(name, list(pieces.values()))
        if documents.setdefault(name, document) != document:
            name = report.id
            documents[name] = Document(name, document.text)
        gold = [span for key, span in zip(pieces, spans, strict=True) if key in report.qa.gold_inds]
        answers = [str(answer) for answer in (report.qa.answer, report.qa.exe_ans) if answer != ""]
        yield Example(report.qa.question, {name: gold}, answers)
