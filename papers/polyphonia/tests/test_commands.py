import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile
import torch

from icml26 import fitting
from icml26.harness import Context
from polyphonia import BuiltIn, Editor, Method, Model, Request, edit_file
from polyphonia.reproduce import recordings
from polyphonia.reproduce.datasets import MUSDB, PROMPTS
from polyphonia.reproduce.profiles import Benchmark

QUICK = ("--set", "steps=2")
SWAP = ("--stem", "guitar", "--to", "violin")
SAVED = Path(__file__).with_name("saved_models")


@pytest.fixture
def trio(example):
    return example / "songs" / "trio" / "mixture.flac"


def test_an_edit_keeps_the_format_and_comes_with_its_page(run, example, saved):
    song = example / "songs" / "falcon-69"
    swap = ("--stem", "vocals", "--to", "<b>violin</b>", "--stems", song)
    result = run("edit", song / "mixture.flac", *swap, "-m", saved, "-o", "out", *QUICK)
    (old, rate), (new, new_rate) = map(soundfile.read, (song / "mixture.flac", result["sound"]))
    assert (new.shape, new_rate) == (old.shape, rate)
    assert np.abs(new - old).max() > 0.01
    np.testing.assert_allclose(soundfile.read("out/before.wav")[0], old, atol=1e-6)
    assert result["prompt"] == "A recording of <b>violin</b>, bass and drums."
    page = Path(result["page"]).read_text()
    assert "&lt;b&gt;violin" in page
    assert "<b>" not in page


def test_a_long_file_streams_to_what_one_pass_gives(model, tmp_path, monkeypatch):
    stem, rest = np.random.default_rng(0).uniform(-0.3, 0.3, (2, 150_000)).astype(np.float32)
    for name, sound in {"guitar": stem, "mix": stem + rest}.items():
        soundfile.write(tmp_path / f"{name}.wav", sound, 22_050, "FLOAT")
    editor = Editor(model, model.defaults(Method.polyphonia).changed(steps=2))
    request = Request.of("guitar", "violin")
    tracks = torch.from_numpy(np.stack([stem + rest, stem, rest]))[:, None, None]
    whole = editor.edit(*tracks, 22_050, [request]).sound[0, 0]
    monkeypatch.setattr(Model, "batch", 2)
    written = edit_file(
        editor, tmp_path / "mix.wav", tmp_path / "o", request, tmp_path / "guitar.wav"
    )
    np.testing.assert_allclose(soundfile.read(written.sound)[0], whole, atol=1e-3)
    assert written.stem_share == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize("sound", [np.zeros(9000), np.full(1, 0.5), np.ones((900, 6)) / 2])
def test_silence_a_click_and_surround_come_through(model, tmp_path, sound):
    soundfile.write(tmp_path / "mix.wav", sound, 48_000)
    editor = Editor(model, model.defaults(Method.polyphonia).changed(steps=2))
    request = Request.of("guitar", "violin")
    written = edit_file(editor, tmp_path / "mix.wav", tmp_path / "out", request, BuiltIn(model))
    edited = soundfile.read(written.sound)[0]
    assert (edited.shape, edited.any()) == (sound.shape, sound.any())


def test_audioldm2_edits_with_demucs(run, trio, audioldm2, demucs):
    result = run("edit", trio, *SWAP, "-m", audioldm2, "-o", "out", *QUICK)
    assert soundfile.info(result["sound"]).frames == soundfile.info(trio).frames
    assert "<td>Demucs</td>" in Path(result["page"]).read_text()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (("--to", "theremin"), "has not learnt 'theremin'; it knows bass, clarinet"),
        (("--stem", "sitar"), "has not learnt 'sitar'"),
        (("--to", " "), "need the name of an instrument"),
        (("--prior", "stems"), "go together"),
        (("--stems", "."), "no stem is named 'guitar' or 'other'"),
        (("--stems", "gone.wav"), "gone.wav: no such file"),
        (("--set", "synthesis=vocoder"), "has no vocoder"),
        (("--set", "method=sdedit"), "use --method"),
        (("-o", "."), "is the current folder"),
        (("--set", "steps=0"), "--set steps"),
        (("-m", "nothing"), "`polyphonia train-backbone` makes one"),
    ],
)
def test_a_bad_request_is_refused(refusal, trio, saved, change, cause):
    assert cause in refusal("edit", trio, *SWAP, "-m", saved, "-o", "out", *QUICK, *change)


def test_a_bad_mix_is_refused(refusal, trio, saved, tmp_path):
    soundfile.write(tmp_path / "many.wav", np.zeros((9, 9)), 16_000)
    soundfile.write(tmp_path / "whole.wav", np.zeros(90_000), 16_000)
    contents = {"empty.wav": b"", "text.wav": b"text", "cut.flac": trio.read_bytes()[:60_000]}
    for name, content in (contents | {"cut.wav": Path("whole.wav").read_bytes()[:9000]}).items():
        Path(name).write_bytes(content)
    for name in (*contents, "cut.wav", "many.wav"):
        assert f"{name}: " in refusal("edit", name, *SWAP, "-m", saved, "-o", "out", *QUICK)


def test_only_an_earlier_edit_is_replaced(run, refusal, trio, saved):
    options = (*SWAP, "-m", saved, *QUICK, "-o")
    assert run("edit", trio, *options, "out") == run("edit", trio, *options, "out")
    assert "holds the input" in refusal("edit", "out/edited.wav", *options, "out")
    Path("out/notes.txt").write_text("mine")
    for out in ("out", "out/notes.txt"):
        assert "not an earlier edit" in refusal("edit", trio, *options, out)


def test_evaluate_scores_resumes_and_names_its_encoder(run, refusal, example, saved, clap):
    songs = example / "songs"
    assert {task["stem"] for task in run("evaluate", songs)} == {"vocals", "other"}
    options = ("evaluate", songs, "--audio", songs, "-m", saved, "--seconds", 2, *QUICK)
    options += ("--method", "polyphonia", "--method", "sdedit")
    first = run(*options)
    assert first == json.loads(Path("scores/scores.json").read_text())
    assert (first["encoder"], first["tasks"]) == (f"listener of {saved}", 4)
    assert all(None not in row.values() for row in first["methods"].values())
    # An edit that is the source itself has known scores, and shows that saved edits are reused.
    source, rate = soundfile.read(songs / "trio" / "mixture.flac", 32_000)
    soundfile.write("scores/edits/sdedit/trio/guitar2violin.wav", source, rate, "FLOAT")
    second = run(*options, "--encoder", clap)
    assert (second["encoder"], second["alignment"]) == (str(clap), "CLAP")
    (same,) = [row for row in second["scores"] if row["lpaps"] < 1e-9]
    assert (same["task"], same["method"]) == ("guitar2violin", "sdedit")
    assert same["cqt1_pcc"] == pytest.approx(1)
    assert "another seed" in refusal(*options, "--seed", 1)
    assert "another polyphonia" in refusal(*options, "--set", "guidance=9")


def test_evaluate_counts_what_it_skips(run, example, saved):
    shutil.copytree(example / "songs", "songs")
    Path("songs/falcon-69/vocals.flac").unlink()
    options = ("--audio", "songs", "-m", saved, "--seconds", 1, "--prior", "stems", *QUICK)
    result = run("evaluate", "songs", *options, "--method", "ddim")
    assert (result["tasks"], result["skipped"]) == (2, {"no stem beside the mix": 2})
    assert "oracle" in result["prior"]


def test_claps_score_is_the_cosine_that_transformers_gives(clap):
    from polyphonia.encoders import Clap

    ears, sound, request = Clap.load(str(clap)), torch.randn(48_000), Request.of("bass", "violin")
    inputs = ears.processor(
        text=request.prompt, audio=sound.numpy(), sampling_rate=48_000, return_tensors="pt"
    )
    theirs = ears.network(**inputs).logits_per_audio / ears.network.logit_scale_a.exp()
    assert ears.hear(sound, 48_000, request).alignment == pytest.approx(theirs.item(), abs=1e-5)


def test_the_paper_profiles_benchmark_runs(example, audioldm2, clap, demucs, tmp_path, monkeypatch):
    from polyphonia import AudioLDM2, Editing

    monkeypatch.setattr(AudioLDM2, "defaults", lambda self, method: Editing(steps=1))
    chosen = Benchmark(backbone=str(audioldm2), encoder=str(clap), start=1, seconds=2)
    data = {MUSDB.name: example / "songs" / "trio", PROMPTS.name: example / "songs"}
    trial = recordings.Benching(benchmark=chosen, method=Method.polyphonia)
    outcome = recordings.benchmark(trial, Context(0, "cpu", data, [], tmp_path))
    assert outcome.details["pieces"] == ["trio", "trio"]
    assert outcome.metrics["lpaps"] > 0


def test_training_on_scores_and_stems_resumes_to_the_same_weights(run, example, monkeypatch):
    options = ("train-backbone", example / "scores", example / "songs", "--preset", "quick", "-o")
    assert "other" in run(*options, "whole")["instruments"]
    step = fitting.take_step

    def failing(optimiser, loss, index, course):
        if index == 7:
            raise RuntimeError("killed")
        step(optimiser, loss, index, course)

    with monkeypatch.context() as patch:
        patch.setattr(fitting, "CHECKPOINT_SECONDS", 0)
        patch.setattr(fitting, "take_step", failing)
        with pytest.raises(RuntimeError, match="killed"):
            run(*options, "resumed")
    assert Path("resumed.denoiser.checkpoint").exists()
    run(*options, "resumed")
    torch.testing.assert_close(*(Model.load(name).state_dict() for name in ("whole", "resumed")))
    assert sorted(path.name for path in Path().iterdir()) == ["resumed", "whole"]
    assert "violin" in run("instruments", "-m", "whole")


def test_a_model_of_format_1_still_opens():
    model, expected = (
        Model.load(SAVED / "format-1"),
        json.loads((SAVED / "format-1.json").read_text()),
    )
    sound = torch.sin(torch.arange(model.samples).square()[None] / 9e4)
    with torch.no_grad():
        z = model.encode(model.log_mel(sound))
        outputs = model.noise(z, 500, model.condition(["flute"], [""]))[0, 3, :4]
        outputs = (
            outputs,
            model.estimator(sound, torch.tensor([1]))[0, 3, :4],
            model.listener(sound)[0],
        )
    assert torch.cat(outputs).tolist() == pytest.approx(expected, abs=1e-3)


def test_a_bass_guitar_is_a_bass_and_an_adjective_is_no_edit(model):
    assert model.config.labels[model.label_of("a warm bass guitar")] == "bass"
    assert model.tells_apart("guitar and drums", "a smooth violin and drums")
    assert not model.tells_apart("punchy drums", "crisp electronic drums")


def test_an_evaluation_that_made_no_edit_can_be_corrected(run, command, app, example, saved):
    options = ("evaluate", example / "songs", "--audio", example / "songs", "-m", saved, *QUICK)
    options += ("--method", "sdedit", "--seconds", 1, "--start")
    assert "holds no sound" in command(app, *options, 100)[2]
    assert run(*options, 1)["tasks"] == 4
