"""Time and memory of the commands on Granite, and of training on ten times the usual text."""

from pathlib import Path
from tempfile import TemporaryDirectory

from huggingface_hub import hf_hub_download

from icml26.costs import cost_of
from xpert.reproduce.profiles import GRANITE

with TemporaryDirectory() as scratch:
    folder = Path(scratch)

    def report(title, line):
        print(f"{title}: {cost_of('xpert', *line.split(), folder=folder)}", flush=True)

    report("example", "example demo")
    for name in ("code", "maths"):
        (folder / f"{name}.jsonl").write_text(
            100 * (folder / f"demo/text/{name}.jsonl").read_text()
        )
    domains = "--domain code.jsonl --domain maths.jsonl"
    report("profile, 2 × 2,048 tokens of 60 MB", f"profile {GRANITE} {domains} --tokens 2048")
    report("extract, all 24 layers", "extract profile.json")
    name, _, revision = GRANITE.partition("@")
    sizes = (
        hf_hub_download(name, "model.safetensors", revision=revision),
        folder / "knowledge.safetensors",
    )
    print(
        "checkpoint {:,.0f} MB, knowledge {:,.0f} MB".format(
            *(Path(p).stat().st_size / 1e6 for p in sizes)
        )
    )
    small = "--config demo/target.json --fit-tokenizer demo/text"
    report("init, 1M parameters", f"init knowledge.safetensors {small} -o small")
    (folder / "wide.json").write_text(
        '{"hidden_size": 1024, "intermediate_size": 3072, "num_hidden_layers": 16, '
        '"num_attention_heads": 16, "tie_word_embeddings": true}'
    )
    report("init, 268M parameters", "init knowledge.safetensors --config wide.json -o wide")
    report("train, 20 steps on 1 MB", "train small demo/text -o a --set course.steps=20")
    report("train, 20 steps on 30 MB", "train small code.jsonl -o b --set course.steps=20")
