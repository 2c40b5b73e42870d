import gzip
import json
import shutil
from pathlib import Path

import pytest
import torch
from processes import on_two_processes
from safetensors.torch import load_file
from transformers import AutoModelForCausalLM, AutoTokenizer

from icml26.errors import UserError
from icml26.llm.miniature import save_miniature
from xpert import Activation, read_documents

SAVED = Path(__file__).parent / "saved"
TARGET = {
    "hidden_size": 16,
    "intermediate_size": 20,
    "num_hidden_layers": 3,
    "num_attention_heads": 2,
}
DOMAINS = "--domain <b>=prose.txt --domain sums.txt --tokens 64"
BRIEF = "--set course.steps=6 --set course.batch=2 --set length=16 --set course.rate=0.01"


@pytest.fixture
def inputs(tmp_path, mixture, domains):
    shutil.copytree(mixture()[1], tmp_path / "moe")
    shutil.copytree(SAVED, tmp_path / "saved")
    (tmp_path / "target.json").write_text(json.dumps(TARGET))
    for name, texts in domains.items():
        (tmp_path / f"{name}.txt").write_text("\n".join(texts))


@pytest.mark.usefixtures("inputs")
def test_from_a_mixture_to_compared_curves(run, command, app):
    assert run(*f"profile moe {DOMAINS}".split())["domains"] == ["<b>", "sums"]
    assert "<h2>&lt;b&gt;</h2>" in Path("profile.html").read_text()
    assert len(run("extract", "profile.json")["layers"]) == 2
    for name, flag, teacher in (("ours", "", ""), ("control", "--random", "--teacher moe")):
        run(*f"init knowledge.safetensors --config target.json -o {name} {flag}".split())
        run(*f"train {name} prose.txt sums.txt -o {name}-trained {BRIEF} {teacher}".split())
    ids = AutoTokenizer.from_pretrained("ours")("the cat", return_tensors="pt").input_ids
    assert AutoModelForCausalLM.from_pretrained("ours")(ids).logits.isfinite().all()
    control, ours = run("compare", "control-trained", "ours-trained", "-o", "curves.png")
    assert control["tokens_to_target"] <= control["tokens"] == ours["tokens"] == 192
    assert Path("curves.png").read_bytes().startswith(b"\x89PNG")
    assert run(*f"train ours-trained prose.txt -o more {BRIEF}".split())["curve"][0][0] == 192
    assert "another validation text" in command(app, "compare", "ours-trained", "more")[2]


@pytest.mark.usefixtures("inputs")
def test_two_processes_train_the_language_model_that_one_does(run):
    training = f"train start prose.txt sums.txt {BRIEF} --device cpu -o".split()
    run("profile", "moe", *DOMAINS.split())
    run("extract", "profile.json")
    run("init", "knowledge.safetensors", "--config", "target.json", "-o", "start")
    alone = run(*training, "one")["curve"]
    together = json.loads(on_two_processes("xpert", *training, "two", "--json"))["curve"]
    assert alone[-1][1] < alone[0][1]
    torch.testing.assert_close(together, alone, atol=1e-4, rtol=0)
    weights = (load_file(f"{name}/model.safetensors") for name in ("one", "two"))
    torch.testing.assert_close(*weights, atol=1e-3, rtol=0)


@pytest.mark.usefixtures("inputs")
def test_the_first_formats_still_open(run):
    assert Activation.load(SAVED / "profile-1.json").active == 2
    run("extract", SAVED / "profile-1.json", "--model", "moe")
    made = run(
        "init",
        SAVED / "knowledge-1.safetensors",
        "--config",
        "target.json",
        "-o",
        "new",
        "--tokenizer",
        "moe",
    )
    assert made["filled"] == 1
    assert run("compare", SAVED / "record-1")[0]["tokens"] == 192


@pytest.mark.usefixtures("inputs")
@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (f"profile dense {DOMAINS}", "a dense model (llama)"),
        ("profile moe --domain prose.txt", "two or more domains"),
        (f"profile moe {DOMAINS} --tokens 9999", "tokens, and 9,984 are needed"),
        (f"profile moe {DOMAINS} -o moe/config.json", "one of the inputs"),
        ("extract target.json", "target.json: not a profile"),
        ("extract newer.json", "upgrade xpert"),
        ("extract saved/profile-1.json --model moe --experts 7", "has 6 experts"),
        ("extract saved/profile-1.json --model dense", "unknown layout"),
        ("extract saved/profile-1.json --energy 90", "--energy"),
        ("extract saved/profile-1.json -o moe/model.safetensors", "not a knowledge file"),
        ("init cut.safetensors --config target.json -o new", "damaged"),
        ("init saved/knowledge-1.safetensors --config newer.json -o new", "no hidden_size"),
        ("init saved/knowledge-1.safetensors --config target.json -o moe", "not an empty folder"),
        ("train dense prose.txt -o new --set length=999", "shorter than one window"),
        ("train dense prose.txt -o dense/new", "is inside dense"),
        ("compare dense", "no such file"),
    ],
)
def test_refusals(refusal, arguments, cause):
    save_miniature(Path("dense"), ["the cat"])
    Path("newer.json").write_text('{"format": 2}')
    Path("cut.safetensors").write_bytes((SAVED / "knowledge-1.safetensors").read_bytes()[:-9])
    assert cause in refusal(*arguments.split())


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "\ufeffcafe\u0301?  \r\nyes\r\n".encode()),
        ("a.txt", "café?\nyes".encode("utf-16")),
        ("a.txt.gz", gzip.compress("café?\nyes".encode())),
        ("a.jsonl", b'{"text": "", "kind": "x"}\n{"Text": "caf\\u00e9?\\nyes", "kind": "x"}'),
        ("a.json", '[{"id": "7", "question": "café?", "more": [{"answer": "yes"}]}]'.encode()),
        ("a.csv", 'id;text\n1;"café?\nyes"\n'.encode("cp1252")),
    ],
)
def test_every_layout_gives_the_same_text(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    assert list(read_documents(tmp_path / name)) == list(read_documents(tmp_path)) == ["café?\nyes"]


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.txt", b""), ("a.txt", b" \n"), ("a.txt", b"PAR1\x15\0\0\1"), ("a.jsonl", b'{"text": "cu')],
)
def test_a_bad_text_is_named(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(UserError, match=name):
        list(read_documents(tmp_path / name))
