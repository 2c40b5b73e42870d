"""The commands, as a user runs them."""

import base64
import html
import io
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import soundfile
import torch
from processes import accelerate, on_two_processes

import audiomosaic
from audiomosaic import index, pretraining
from audiomosaic.cli import app
from audiomosaic.model import Model
from icml26.checkpoints import CheckpointFile
from icml26.llm.miniature import save_miniature

SAVED = Path(__file__).parent / "saved_models"
TINY = (
    "--preset quick --set steps=6 --set encoder.width=8 --set encoder.hidden=8 --set projector=8,4"
)


@pytest.fixture
def run(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        status, printed, error = command(app, *arguments, "--json")
        assert status == 0, error
        return json.loads(printed)

    return run


def test_pretraining_lists_broken_files_and_resumes(run, command, sounds, clips, monkeypatch):
    folder = shutil.copytree(sounds / "bass", Path("in"))
    whole = clips[0].path.read_bytes()
    for name, content in (("empty.wav", b""), ("text.mp3", b"hello"), ("cut.flac", whole[:9000])):
        (folder / name).write_bytes(content)
    arguments = ["pretrain", folder, *TINY.split(), "-o"]
    skipped = " ".join(run(*arguments, "whole")["skipped"])
    assert all(name in skipped for name in ("empty.wav", "text.mp3", "cut.flac"))

    def save_and_stop(self, *parts, losses):
        if len(losses) == 3:
            save(self, *parts, losses=losses)
            raise KeyboardInterrupt

    save = CheckpointFile.save
    with monkeypatch.context() as patch:
        patch.setattr(pretraining, "SECONDS_BETWEEN_CHECKPOINTS", 0)
        patch.setattr(pretraining, "SAVING_SHARE", np.inf)
        patch.setattr(CheckpointFile, "save", save_and_stop)
        assert command(app, *arguments, "broken")[0] != 0
    assert "differs in seed" in command(app, *arguments, "broken", "--seed", 1)[2]
    assert "resuming after step 3" in command(app, *arguments, "broken")[2]
    assert Model.load("broken").digest() == Model.load("whole").digest()
    assert not Path("broken.checkpoint").exists()


def test_two_processes_train_what_one_does(run, sounds):
    arguments = ["pretrain", str(sounds), *TINY.split()]
    alone = run(*arguments, "-o", "one")
    options = ["-o", "two", "--set", "chunk=3", "--device", "cpu", "--json"]
    printed = on_two_processes("audiomosaic", *arguments, *options, launcher=accelerate)
    assert json.loads(printed)["loss"] == pytest.approx(alone["loss"], rel=1e-3)
    path = next(sounds.rglob("*.flac"))
    one, two = (audiomosaic.embed_file(Model.load(name), path) for name in ("one", "two"))
    assert torch.allclose(one, two, atol=0.02)


def test_pretraining_goes_on_from_a_model(run, saved, sounds):
    options = ["--preset", "quick", "--set", "epochs=1", "-o"]
    further = run("pretrain", sounds, "--from", saved, *options, "further")
    assert further["steps"] == 5
    assert further["loss"]["last"] < run("pretrain", sounds, *options, "new")["loss"]["last"]


def test_embed_agrees_with_the_hear_interface(run, saved, clips):
    samples = np.tile(soundfile.read(clips[0].path, dtype="float32")[0], 17)
    soundfile.write("=long.wav", samples, 16_000)
    Path("bad.ogg").write_text("x")
    assert len(run("embed", saved, "=long.wav", "bad.ogg", "-o", "out.csv")["skipped"]) == 1
    run("embed", saved, "=long.wav", "--timestamps")
    model, audio = audiomosaic.load_model(saved / "model.safetensors"), torch.tensor(samples)[None]
    name, *values = Path("out.csv").read_text().splitlines()[1].split(",")
    scene = audiomosaic.get_scene_embeddings(audio, model)
    assert (name, scene.shape) == ("'=long.wav", (1, model.scene_embedding_size))
    assert np.array(values, float) == pytest.approx(scene[0].numpy(), abs=1e-4)
    embeddings, times = audiomosaic.get_timestamp_embeddings(audio, model)
    with np.load("embeddings.npz") as written:
        assert written["embeddings"] == pytest.approx(embeddings[0].numpy(), abs=1e-3)
        assert 1000 * written["seconds"] == pytest.approx(times[0].numpy())
    assert times[0].numpy() == pytest.approx(np.arange(128, 68_100, 256))


def test_search_finds_a_quieter_excerpt_and_rereads_only_changes(run, saved, sounds, monkeypatch):
    folder = shutil.copytree(sounds, Path("in"))
    source, other = sorted((folder / "organ").iterdir())[:2]
    soundfile.write("query.wav", 0.6 * soundfile.read(source)[0][8000:], 16_000)
    assert run("search", saved, "query.wav", folder)["matches"][0]["file"] == str(source)
    shutil.copyfile(source, other)
    read, embed = [], index.embed_file
    monkeypatch.setattr(index, "embed_file", lambda m, path: read.append(path) or embed(m, path))
    (best,) = run("search", saved, source, folder, "--top", 1)["matches"]
    assert (read, best["file"], best["similarity"]) == ([other], str(other), pytest.approx(1))


@pytest.fixture
def page(run, saved, sounds):
    folder = shutil.copytree(sounds / "pipes", Path("in", '<b>"x'))
    shutil.copy(next(folder.iterdir()), Path("in", os.fsdecode(b"caf\xe9.flac")))
    assert run("map", saved, "in")["files"] == 9
    return Path("map.html").read_text()


def test_the_map_holds_each_sound_and_keeps_names_as_text(page):
    previews = re.findall('data-sound="(.*?)"', page)
    samples, rate = soundfile.read(io.BytesIO(base64.b64decode(html.unescape(previews[0]))))
    assert (len(previews), len(samples) / rate) == (9, pytest.approx(4, abs=0.2))
    assert samples.std() > 0.01
    assert "<b>" not in page


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
def test_a_click_plays_its_sound(page):
    click = (
        "<script>dots[1].click(); document.title = player.src.slice(0, 15) + player.paused</script>"
    )
    Path("click.html").write_text(page + click)
    browser = ["chromium", "--headless", "--no-sandbox", "--user-data-dir=profile", "--dump-dom"]
    browser += ["--autoplay-policy=no-user-gesture-required", Path("click.html").resolve().as_uri()]
    dom = subprocess.run(browser, capture_output=True, text=True, timeout=120).stdout
    assert "<title>data:audio/mpegfalse" in dom
    assert '<output>&lt;b&gt;"x/' in dom


def test_a_probe_beats_chance_and_classifies(run, saved, sounds):
    result = run("probe", saved, sounds, "-o", "probed")
    assert (result["split"], len(result["folds"])) == ("by group", 4)
    assert result["score"] > 2 * result["chance"]
    labels = [each["labels"] for each in run("classify", "probed", sounds / "bass")["files"]]
    assert labels.count(["bass"]) >= 6


@pytest.mark.parametrize("how", ["probe", "finetune"])
def test_mixtures_get_several_labels(run, saved, sounds, how):
    rng, rows, names = np.random.default_rng(0), ["file,labels"], ("bass", "pipes", "strings")
    sources = [soundfile.read(sorted((sounds / name).iterdir())[0])[0] for name in names]
    for number in range(48):
        chosen = np.roll(np.arange(3), number)[: 1 + number % 2]
        mix = sum(rng.uniform(0.3, 0.5) * np.roll(sources[i], rng.integers(64_000)) for i in chosen)
        soundfile.write(f"{number}.wav", mix, 16_000)
        rows.append(f"{number}.wav,{';'.join(names[i] for i in chosen)}")
    Path("labels.csv").write_text("\n".join(rows))
    result = run(how, saved, "labels.csv", "-o", "model")
    assert (result["metric"], result["score"] > 90 > 70 > result["chance"]) == ("mAP", True)
    assert sorted(run("classify", "model", "1.wav")["files"][0]["labels"]) == ["bass", "strings"]


def test_a_bridge_is_saved_with_its_language_model(run, saved, sounds):
    save_miniature(Path("tiny"), [folder.name for folder in sounds.iterdir()])
    options = ["--set", "language_model=tiny", "--set", "prompt=Sound:", "-o", "bridged"]
    loss = run("bridge", saved, sounds, *options)["loss"]
    assert loss["last"] < loss["first"]
    assert Model.load("bridged").digest() == Model.load(saved).digest()
    said = run("describe", sounds / "bass", "--model", "bridged")["files"]
    assert [Path(each["file"]) for each in said] == sorted((sounds / "bass").iterdir())


def test_format_1_gives_what_it_gave(tmp_path):
    soundfile.write(tmp_path / "a.wav", 0.5 * np.sin(np.arange(50_000) ** 1.2 / 20), 16_000)
    model = Model.load(SAVED / "format-1")
    logits = model.logits(audiomosaic.embed_file(model, tmp_path / "a.wav"))
    assert logits.tolist() == pytest.approx(
        json.loads((SAVED / "format-1.json").read_text()), abs=2e-3
    )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("pretrain nowhere -o new", "nowhere: no such file or folder"),
        ("pretrain model -o new", "model: holds no sound files"),
        ("pretrain a.flac -o new", "a.flac: gave 1 segments"),
        ("pretrain bass -o bass", "holds more than a model"),
        ("pretrain bass -o new --set encoder.patch_mels=7", "must be a multiple"),
        ("pretrain bass -o new --set size=3", "unknown key"),
        ("pretrain bass -o model --from model", "is the model to start from"),
        ("pretrain bass -o new --from model --set encoder.depth=9", "are those of model"),
        ("embed encoder a.flac", "`audiomosaic pretrain` makes one"),
        ("embed model a.flac -o a.flac", "must end in .npz or .csv"),
        ("embed model a.flac -o a.flac/out.npz", "cannot be written"),
        ("embed model cut.flac", "cut.flac: "),
        ("embed model empty.wav", "empty.wav: the file is empty"),
        ("embed cut a.flac", "damaged"),
        ("search model empty.wav bass", "empty.wav: the file is empty"),
        ("map model a.flac", "at least three"),
        ("probe model bass", "is in no class's folder"),
        ("probe model a.flac", "a.flac: not a text file"),
        ("finetune model one.csv -o new", "one.csv: needs at least two classes"),
        ("classify model a.flac", "has no classes"),
        ("describe a.flac --model model", "no language model"),
        ("import-weights a.flac -o new", "not a whole safetensors file"),
        ("import-weights model -o new", "not a ViT in timm's layout"),
        ("example bass", "not an empty folder"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(run, command, saved, sounds, arguments, cause):
    whole = next(shutil.copytree(sounds / "bass", Path("bass")).iterdir()).read_bytes()
    shutil.copytree(saved, "model"), shutil.copytree(saved, "cut")
    contents = {"a.flac": whole, "cut.flac": whole[:9000], "empty.wav": b""}
    contents |= {"cut/model.safetensors": b"\x10", "one.csv": b"file,label\na.flac,bass"}
    for name, content in contents.items():
        Path(name).write_bytes(content)
    files = {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}
    status, printed, error = command(app, *arguments.split())
    assert (status, printed, len(error.splitlines())) == (1, "", 1)
    assert cause in error
    assert files == {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}
