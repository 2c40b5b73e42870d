"""`train`, `bench`, `judge` and `train-judge`."""

import csv
import io
import json
import shutil
from pathlib import Path

import numpy as np
import pyarrow
import pytest
import soundfile
import torch
from processes import accelerate, on_two_processes
from pyarrow import parquet
from transformers import DacConfig, DacModel

from icml26.checkpoints import CheckpointFile
from samaudio import Separator, cartoons, training
from samaudio.cli import app
from samaudio.codecs import NeuralCodec
from samaudio.judge_training import read_ratings
from samaudio.metrics import through_codec
from samaudio.sources import find_entries


def settings(text):
    return [word for setting in text.split() for word in ("--set", setting)]


TINY = settings(
    "steps=6 batch=4 detector_steps=1 mixing.seconds=0.5 design.sizes.width=16 "
    "design.text_encoder=miniature design.image_encoder=miniature design.sampling.steps=1"
)


def weights(folder):
    return Path(folder, "model.safetensors").read_bytes()


@pytest.fixture(scope="module")
def dac(tmp_path_factory):
    """A real DAC in all but size and training."""
    folder = tmp_path_factory.mktemp("dac")
    sizes = {"encoder_hidden_size": 2, "decoder_hidden_size": 16, "downsampling_ratios": [4, 8, 5]}
    torch.manual_seed(0)
    model = DacModel(DacConfig(**sizes, n_codebooks=2, codebook_size=32, sampling_rate=8000))
    for layer in model.modules():
        if isinstance(layer, torch.nn.Conv1d | torch.nn.ConvTranspose1d):
            torch.nn.init.kaiming_normal_(layer.weight, nonlinearity="linear")
    model.save_pretrained(folder)
    return folder


def test_training_lists_broken_files_and_resumes(run, command, example, monkeypatch):
    folder = shutil.copytree(example / "songs", Path("in"))
    (folder / "song-000/vocals.wav").write_text("hello")
    arguments = ["train", folder, *TINY, "-o"]
    (skipped,) = run(*arguments, "whole")["skipped"]
    assert "vocals.wav" in skipped

    def save_and_stop(self, *parts, losses):
        if len(losses) == 3:
            save(self, *parts, losses=losses)
            raise KeyboardInterrupt

    save = CheckpointFile.save
    with monkeypatch.context() as patch:
        patch.setattr(training, "SECONDS_BETWEEN_CHECKPOINTS", 0)
        patch.setattr(CheckpointFile, "save", save_and_stop)
        assert command(app, *arguments, "broken")[0] != 0
    assert "differs in seed" in command(app, *arguments, "broken", "--seed", 1)[2]
    assert "resuming after step 3" in command(app, *arguments, "broken")[2]
    assert weights("broken") == weights("whole")
    assert not Path("broken.checkpoint").exists()


def test_two_processes_share_a_run(example, tmp_path):
    arguments = ["train", example / "songs", *TINY, "--set", "chunk=1", "-o", tmp_path / "two"]
    printed = on_two_processes(
        "samaudio", *arguments, "--device=cpu", "--json", launcher=accelerate
    )
    assert json.loads(printed)["steps"] == 6
    assert Separator.load(tmp_path / "two").network.exit.weight.any()


def test_going_on_from_a_model_can_add_the_visual_prompt(run, refusal, example):
    assert not run("train", example / "songs", *TINY, "-o", "blind")["visual"]
    arguments = "separate", example / "band.mp4", "--mask", example / "piano.png", "-o", "out", "-m"
    assert "without video" in refusal(*arguments, "blind")
    further = "train", example / "videos", "--from", "blind", *TINY, "--set", "rate=1e-9"
    assert "are those of blind" in refusal(*further, "--set", "design.sizes.depth=1", "-o", "new")
    assert run(*further, "-o", "seeing")["visual"]
    old, new = (Separator.load(name).network.exit.weight for name in ("blind", "seeing"))
    assert torch.allclose(old, new, atol=1e-6)
    run(*arguments, "seeing")


def test_the_neural_codecs_latents_decode_as_dac_does(dac):
    codec, sound = NeuralCodec(str(dac)), torch.randn(2, 3200)
    sound /= sound.square().mean(1, keepdim=True).sqrt()
    own = codec.network(codec.LEVEL * sound[:, None]).audio_values / codec.LEVEL
    ours = through_codec(codec, sound, sound)[:, : own.shape[1]]
    assert not torch.allclose(own[0], own[1], atol=1e-2)
    assert torch.allclose(ours, own, atol=1e-3)


def test_a_model_on_the_neural_codec_trains_separates_and_has_a_ceiling(run, dac, example):
    neural = settings(f"design.codec.name={dac} design.head=linear")
    run("train", example / "songs", *TINY, *neural, "-o", "model")
    soundfile.write("in.wav", np.random.default_rng(0).uniform(-1, 1, (30_011, 2)), 44_100)
    run("separate", "in.wav", "-m", "model", "--text", "bass", "-o", "out")
    assert soundfile.read("out/residual.wav")[0].shape == (30_011, 2)
    prompts = run("bench", example / "songs", "-m", "model", "--count", 2)["prompts"]
    assert prompts["codec's ceiling"]["mean_gain"] < 0 < prompts["ideal mask"]["mean_gain"]


def test_layouts_are_told_apart(tmp_path):
    names = {
        "musdb": ["test/A - B/mixture.wav", "test/A - B/Vocals.wav", "test/A - B/._bass.wav"],
        "stems": ["x/bass.flac", "x/keys.flac", "y/bass.flac", "y/keys.flac"],
        "labels": ["Dog_Bark/1.wav", "Dog_Bark/2.wav", "cat/1.wav", "cat/1.mask.mp4"],
    }
    for layout, files in names.items():
        for file in files:
            (tmp_path / layout / file).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / layout / file).touch()
    found = [{entry.label for entry in find_entries(tmp_path / layout)} for layout in names]
    assert found == [{"vocals"}, {"bass", "keys"}, {"dog bark", "cat"}]


def test_a_benchmark_built_from_clips_scores_the_same_when_read_back(run, saved, splits):
    for index, source in enumerate(splits["test"]):
        Path("clips", source.label).mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source.path, Path("clips", source.label, f"{index}.flac"))
    options = "-m", saved, "--seconds", 2, "--prompt", "span+text", "--prompt", "text"
    built = run("bench", "clips", *options, "--count", 12, "--save", "kept", "-o", "all.csv")
    read = run("bench", "kept", *options)
    assert list(built["prompts"]) == ["text+span", "text", "codec's ceiling", "ideal mask"]
    for name, row in built["prompts"].items():
        assert read["prompts"][name] == pytest.approx(row, abs=0.01)
    rows = csv.DictReader(Path("all.csv").read_text().splitlines())
    mean = np.mean([float(row["gain"]) for row in rows if row["prompt"] == "text"])
    assert 3 < mean == pytest.approx(built["prompts"]["text"]["mean_gain"])


def test_sam_audio_bench_is_scored_by_a_judge_that_says_what_taught_it(
    run, command, refusal, saved, example
):
    taught = run("train-judge", example / "songs", "-m", saved, "--preset", "quick", "-o", "proxy")
    assert taught["taught_by"] == "proxy"
    np.savez(mask := io.BytesIO(), video_masklet=np.tile(cartoons.corner_mask(0), (5, 1, 1)))
    row = {"video_id": "a", "source_dataset": "set", "start_offset": 1.0, "end_offset": 3.0}
    row |= {"description": "bass", "spans": [[0.5, 1.0]], "paper_eval_sets": ["one"]}
    rows = [row | {"mask_bytes": mask.getvalue()}, row | {"paper_eval_sets": ["two"]}]
    Path("bench/set").mkdir(parents=True)
    shutil.copyfile(example / "band.mp4", "bench/set/a.mp4")
    parquet.write_table(
        pyarrow.Table.from_pylist([*rows, row | {"video_id": "b"}]), "bench/t.parquet"
    )
    arguments = "bench", "bench", "-m", saved, "--judge", "proxy"
    prompts = run(*arguments)["prompts"]
    assert {name: row["items"] for name, row in prompts.items()} == {
        "text": 2,
        "span": 2,
        "visual": 1,
    }
    assert all(1 < row["judge"] < 5 and row["mean_gain"] is None for row in prompts.values())
    assert list(run(*arguments, "--subset", "two")["prompts"]) == ["text", "span"]
    said = command(app, *arguments)[2]
    assert "1 of 3 items have no video" in said
    assert "not from people" in said
    Path("bench/t.parquet").write_bytes(Path("bench/t.parquet").read_bytes()[:-40])
    assert "t.parquet: not a readable" in refusal(*arguments)


def test_a_judge_learns_from_a_table_of_ratings(run, refusal, example):
    """The made-up raters dislike hiss."""
    rows, rng = ["Mixture;Output;Prompt;Rating"], np.random.default_rng(0)
    for song, path in enumerate(sorted(example.glob("songs/*/mixture.flac"))):
        sound = soundfile.read(path, 16_000)[0]
        soundfile.write(f"{song}.wav", sound, 16_000)
        for rating, hiss in (("4,5", 0), ("3", 0.005), ("1,5", 0.05)):
            soundfile.write(f"{song}-{hiss}.wav", sound + rng.normal(0, hiss, 16_000), 16_000)
            rows += [f"{song}.wav;{song}-{hiss}.wav;music;{rating}"] * 2
    Path("ratings.csv").write_text("\r\n".join(rows), "utf-8-sig")
    assert len(read_ratings(Path("ratings.csv"))) == 42
    options = settings("steps=150 judge.text_encoder=miniature judge.seconds=1")
    taught = run("train-judge", "ratings.csv", "-o", "judge", *options)
    assert (taught["taught_by"], taught["held_out"]) == ("ratings", 6)
    assert taught["pearson"] > 0.8
    rated = run("judge", "0.wav", "0-0.wav", "0-0.05.wav", "--text", "music")["scores"]
    assert [each["overall"] for each in rated.values()] == pytest.approx([4.5, 1.5], abs=0.5)
    assert "lasts 5.12 s" in refusal("judge", "0.wav", path, "--text", "music")
    assert "not a separator" in refusal("labels", "-m", "judge")
    Path("ratings.csv").write_text("\n".join([*rows, "0.wav;0.wav;music;7"]))
    assert "7 is not from 1 to 5" in refusal("train-judge", "ratings.csv", "-o", "other")
