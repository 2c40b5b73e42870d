"""Graphs and questions in each layout."""

import gzip
import json
import shutil
from pathlib import Path

import pytest
from mirror import mirrored

from icml26.errors import UserError
from icml26.records import Record
from kbqar1 import KnowledgeBase, load_files, parse, read_questions, show
from kbqar1.actions import to_actions
from kbqar1.drills import make_drills
from kbqar1.freebase import from_graph_query
from kbqar1.graph.names import FREEBASE, Names
from kbqar1.graph.sparql import to_sparql
from kbqar1.linking import link
from kbqar1.reproduce.suites import topic
from kbqar1.sexpr import parts, relations_in, shape
from kbqar1.world_questions import EACH, NEW_COMPOSITION, write_world

TABLE = "Zoë (singer)\tage\t30\nBo\tknows\tZoë (singer)\nBo\tage\t4.5\n"
TURTLE = """@prefix : <http://example.org/people#> .
:zoe <http://www.w3.org/2000/01/rdf-schema#label> "Zoë (singer)"@en ; :age 30 .
:Bo :knows :zoe ; :age 4.5 ; :pet [ :age 1 ] ."""
N_TRIPLES = """<urn:p:z> <http://schema.org/name> "Zo\\u00EB (singer)" .
<urn:p:z> <urn:p:age> "30"^^<http://www.w3.org/2001/XMLSchema#int> .
<urn:p:Bo> <urn:p:knows> <urn:p:z> .
"""
GRAPHS = {
    "plain.tsv": TABLE.encode(),
    "windows.txt": TABLE.replace("\n", "\r\n\r\n").encode("utf-16"),
    "packed.tsv.gz": gzip.compress(TABLE.encode()),
    "excel.csv": 'Tail;Head;Rel;No\n30;"Zoë (singer)";age;1\nZoë (singer);Bo;knows;\n'.encode(
        "cp1252"
    ),
    "graph.ttl": b"\xef\xbb\xbf" + TURTLE.encode(),
    "graph.nt": N_TRIPLES.encode(),
}


@pytest.mark.parametrize("name", GRAPHS)
def test_every_layout_gives_the_same_graph(tmp_path, name):
    (tmp_path / name).write_bytes(GRAPHS[name])
    load_files([tmp_path / name], tmp_path / "kb")
    kb = KnowledgeBase.open(tmp_path / "kb")
    (member,) = kb.execute(parse("(AND (JOIN (R knows) Bo) (gt age 5))")).members
    assert kb.label(member) == "Zoë (singer)"
    assert [each.target for each in link("How old is zoe, singer?", kb)] == [member]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.tsv", b"", "empty"),
        ("a.tsv", b"a\tb\tc\nd\te", "line 2"),
        ("a.tsv", b"subject\trelation\tobject\n", "no triples"),
        ("a.tsv", b"\x89PNG\x00\x01\xff\x00", "not a text file"),
        ("a.ttl", TURTLE.encode()[:-20], "not valid Turtle"),
        ("a.nt.gz", gzip.compress(N_TRIPLES.encode())[:-12], "not valid N-Triples"),
        ("a.pdf", b"%PDF", "name a .tsv"),
    ],
)
def test_a_bad_graph_is_named_and_the_old_one_kept(tmp_path, family, name, content, cause):
    shutil.copytree(family, tmp_path / "kb")
    (tmp_path / name).write_bytes(content)
    with pytest.raises(UserError, match=f"{name}.*{cause}"):
        load_files([tmp_path / name], tmp_path / "kb")
    assert {path.name for path in tmp_path.iterdir()} == {name, "kb"}
    assert KnowledgeBase.open(tmp_path / "kb").exists(parse("(AND person person)"))


def test_a_knowledge_base_of_format_1_opens(tmp_path):
    shutil.unpack_archive(Path(__file__).parent / "saved" / "format-1-kb.zip", tmp_path)
    kb = KnowledgeBase.open(tmp_path)
    assert kb.execute(parse("(JOIN (R age) Lord_Byron)")).answers == ["36"]
    assert [show(each.target) for each in link("Countess of Lovelace", kb)] == ["Ada_Lovelace"]


def test_webqsp_constraints_time_and_order_become_one_form(tmp_path):
    role = {
        "Operator": "Equal",
        "ArgumentType": "Entity",
        "Argument": "m.2",
        "NodePredicate": "p.role",
    }
    dated = {"Operator": "LessOrEqual", "Argument": "2012-12-31", "NodePredicate": "p.from"}
    first = {
        "TopicEntityMid": "m.1",
        "InferentialChain": ["p.post", "p.holder"],
        "Constraints": [each | {"SourceNodeIndex": 0} for each in (role, dated)],
        "Time": {"IsRelativeToNow": False, "Start": "2012-01-01", "AssociatedConstraints": [1]},
        "Order": {
            "SourceNodeIndex": 1,
            "NodePredicate": "p.age",
            "SortOrder": "Descending",
            "Count": 1,
        },
        "Answers": [{"AnswerArgument": "m.3"}],
    }
    parses = [first, {"Answers": [{"AnswerArgument": "m.4"}]}]
    (tmp_path / "q.json").write_text(
        json.dumps({"Questions": [{"RawQuestion": "?", "Parses": parses}]})
    )
    (question,) = read_questions(tmp_path / "q.json")
    post = "(TC (AND (JOIN (R p.post) m.1) (JOIN p.role m.2)) p.from 2012)"
    assert show(question.form) == f"(ARGMAX (JOIN (R p.holder) {post}) p.age)"
    assert question.answers == ({"m.3"}, {"m.4"})


def test_graphquestions_gives_a_form_from_its_graph_and_names_as_answers(tmp_path):
    nodes = [
        {"nid": 0, "node_type": "class", "id": "c.ship", "question_node": 1, "function": "count"},
        {"nid": 1, "node_type": "entity", "id": "m.1", "friendly_name": "Cunard"},
        {"nid": 2, "node_type": "literal", "id": "9.5^^float", "function": ">="},
    ]
    edges = [
        {"start": 1, "end": 0, "relation": "c.owns"},
        {"start": 0, "end": 2, "relation": "c.beam"},
    ]
    record = {"question": "?", "answer": ["3"], "graph_query": {"nodes": nodes, "edges": edges}}
    (tmp_path / "q.json").write_text(json.dumps([record]))
    (question,) = read_questions(tmp_path / "q.json")
    assert show(question.form) == "(COUNT (AND (AND c.ship (JOIN (R c.owns) m.1)) (ge c.beam 9.5)))"
    assert (question.answers, question.entities) == (({"3"},), (("m.1", "Cunard"),))


@pytest.mark.parametrize(
    ("name", "questions", "forms"),
    [
        ("grailqa-sample/*reference.json", 32, 32),
        ("webqsp-partial/WebQSP*", 393, 114),
        ("agentbench-kg/std.json", 150, 150),
    ],
)
def test_the_real_samples_become_actions_and_valid_sparql(name, questions, forms):
    import pyoxigraph

    read = read_questions(mirrored(name))
    found = [question.form for question in read if question.form]
    assert (len(read), len(found)) == (questions, forms)
    for form in found:
        assert to_actions(form, [])[0]
        pyoxigraph.Store().query(to_sparql(form, Names(prefixes={"": FREEBASE})))


def test_grailqas_graphs_give_the_forms_that_it_publishes():
    for record in json.loads(mirrored("grailqa-sample/*reference.json").read_text()):
        ours, theirs = (
            from_graph_query(Record("", record["graph_query"])),
            parse(record["s_expression"]),
        )
        steps = [
            {getattr(p, "step", None) or getattr(p, "path", None) for p in parts(f)}
            for f in (ours, theirs)
        ]
        assert (set(relations_in(ours)), steps[0]) == (set(relations_in(theirs)), steps[1])


@pytest.mark.parametrize(
    ("graph", "questions"),
    [
        ("pathquestion/PQL2-KB.txt", "PQL-2H.txt"),
        ("pathquestion/2H-kb.txt", "PQ-2H.txt"),
        ("wc2014/WC2014.txt", "WC-C.txt"),
    ],
)
def test_every_real_gold_path_gives_its_answers(tmp_path, graph, questions):
    load_files([mirrored(graph)], tmp_path / "kb")
    kb = KnowledgeBase.open(tmp_path / "kb")
    for question in read_questions(mirrored(graph).with_name(questions)):
        assert {
            answer.removeprefix(":") for answer in kb.execute(question.form).answers
        } == question.answers[0]


def test_the_embedded_questions_need_every_action_and_keep_the_splits_apart(tmp_path):
    write_world(tmp_path)
    splits = {name: read_questions(tmp_path / f"{name}.jsonl") for name in EACH}
    topics = [set(map(topic, questions)) for questions in splits.values()]
    assert len(set.union(*topics)) == sum(map(len, topics))
    assert len({action.name for q in splits["train"] for action in to_actions(q.form, [])[0]}) == 6
    composed = {shape(q.form) for q in splits["test"] if q.kind == NEW_COMPOSITION}
    assert len(composed) == 5
    assert not composed & {shape(question.form) for question in splits["train"]}


def test_drills_come_from_the_graph_alone_and_repeat_by_seed(kb):
    drills = make_drills(kb, 300, seed=1)
    assert drills == make_drills(kb, 300, seed=1)
    assert len({action.name for drill in drills for action in to_actions(drill.form, [])[0]}) == 6
    assert all(drill.answers[0] for drill in drills)


def test_a_tables_values_are_typed_by_their_relation(tmp_path):
    rows = "a born 1990|b born 1985-03-02|a zip 02134|a year 1984|b year 1990|1984 by c"
    rows += "|7 cites 8|8 cites 7"
    (tmp_path / "a.tsv").write_text(rows.replace(" ", "\t").replace("|", "\n"))
    load_files([tmp_path / "a.tsv"], tmp_path / "kb")
    kb = KnowledgeBase.open(tmp_path / "kb")
    forms = ["(gt born 1980^^gYear)", "(JOIN (R zip) a)", "(gt year 1980)", "(JOIN (R cites) :7)"]
    assert [kb.execute(parse(f)).answers for f in forms] == [
        ["a", "b"],
        [":02134"],
        ["a", "b"],
        [":8"],
    ]


@pytest.mark.parametrize("cell", ["05/01/2004", "5 Jan 2004", "1,200"])
def test_a_value_in_a_local_format_gets_a_warning(tmp_path, capsys, cell):
    (tmp_path / "a.tsv").write_text(f"a\tb\t{cell}\n")
    load_files([tmp_path / "a.tsv"], tmp_path / "kb")
    assert f"{cell} is read as a name" in capsys.readouterr().err
