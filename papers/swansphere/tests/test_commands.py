import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import av
import numpy as np
import pytest
import soundfile
import torch
from mirror import mirrored
from PIL import Image

from icml26 import fitting, llm
from icml26.harness import NotRun
from icml26.tables import read_table
from swansphere import Model, read_frames, track
from swansphere.ambisonics import angle_between, direction, encode
from swansphere.clips import read_recording
from swansphere.commands.simulating import simulate
from swansphere.limiter import Limiter
from swansphere.media import write_video
from swansphere.reproduce.worlds import World, recordings_of
from swansphere.wave import WaveWriter

SAVED = Path(__file__).with_name("saved_models")
QUICK = ("--preset", "quick", "--set", "design.text_encoder=miniature")
FOA = encode(np.random.default_rng(0).normal(0, 0.1, 48_000), direction(135, 40)).astype(np.float32)


@pytest.fixture(scope="module")
def scenes(phrases, tmp_path_factory):
    folder = tmp_path_factory.mktemp("scenes") / "scenes"
    simulate(folder, str(phrases), None, 10, 2, 1, 0, True)
    return folder


@pytest.fixture
def video(scenes):
    return scenes / "clips" / "scene_00000.mp4"


def test_a_simulated_clip_has_the_directions_of_its_table(video, design):
    table = read_table(video.with_suffix(".csv"), dict.fromkeys(("azimuth", "elevation"), ()))
    true = direction(table.numbers("azimuth"), table.numbers("elevation"))
    recording = read_recording(video, design)
    heard = track([recording.foa], 16_000)
    assert np.median(angle_between(heard.directions, true)[heard.active]) < 5
    assert recording.frames.shape == (8, 16, 32, 3)
    assert recording.caption == video.with_suffix(".txt").read_text().strip()


def test_simulate_takes_a_photograph_and_refuses_bad_input(run, refusal, phrases):
    Image.new("RGB", (400, 200), (0, 0, 200)).save("sky.png")
    options = ("--sounds", phrases, "--count", 2, "--seconds", 1, "--sources", 2)
    assert run("simulate", "out", *options, "--panorama", "sky.png")["test"] == 1
    red, _, blue = np.median(next(read_frames(Path("out/clips/scene_00001.mp4"), 4, 16)), (0, 1))
    assert red < 20 < 100 < blue
    Path("text.png").write_text("text")
    assert "text.png: not a readable" in refusal(
        "simulate", "new", *options, "--panorama", "text.png"
    )
    assert "out: exists" in refusal("simulate", "out", *options)
    assert "holds no sounds" in refusal("simulate", "new", "--sounds", "out/split")


def test_streaming_writes_the_same_file_and_headphones_get_stereo(run, video, saved):
    options = ("generate", "--video", video, "--text", "Piano.", "-m", saved, "-o")
    assert run(*options, "whole.wav")["seconds"] == 2
    run(*options, "streamed.wav", "--stream")
    assert Path("whole.wav").read_bytes() == Path("streamed.wav").read_bytes()
    assert soundfile.read("whole.wav")[0].shape == (32_000, 4)
    run(*options, "ears.wav", "--binaural", "--seconds", 1)
    assert soundfile.read("ears.wav")[0].shape == (16_000, 2)
    assert run("generate", "--text", "Piano.", "-m", saved, "-o", "told.wav")["seconds"] == 4


def test_a_growing_file_is_whole_after_every_chunk(tmp_path):
    with WaveWriter(tmp_path / "a.wav", 48_000, 4) as file:
        for count in (100, 200):
            file.write(FOA[:, count - 100 : count])
            np.testing.assert_array_equal(soundfile.read(tmp_path / "a.wav")[0].T, FOA[:, :count])


def write_clip(path, seconds, channels=4, start=0):
    """As Sphere360 has them: WebM, with four channels of Opus at 48 kHz."""
    with av.open(str(path), "w") as file:
        picture = file.add_stream("libvpx", 30, width=64, height=32)
        sound = file.add_stream("libopus", 48_000, layout="quad" if channels == 4 else "stereo")
        for index in range(30 * seconds):
            frame = np.full((32, 64, 3), index, np.uint8)
            file.mux(picture.encode(av.VideoFrame.from_ndarray(frame, "rgb24")))
        samples = np.tile(FOA[:channels], seconds).T.reshape(1, -1).copy()
        block = av.AudioFrame.from_ndarray(samples, "flt", sound.layout)
        block.sample_rate, block.pts = 48_000, start
        for packets in (sound.encode(block), sound.encode(), picture.encode()):
            file.mux(packets)


def test_a_webm_gives_its_frames_and_its_direction(tmp_path, design):
    write_clip(tmp_path / "a_10.webm", 2)
    recording = read_recording(tmp_path / "a_10.webm", design)
    assert recording.caption == "Sound, staying high back left."
    assert recording.frames.mean((1, 2, 3)) == pytest.approx(7.5 * np.arange(8) + 3.5, abs=2.5)


def test_the_paper_profile_reads_sphere360_by_its_lists(tmp_path, design):
    (lists := tmp_path / "lists").mkdir()
    (lists / "train.txt").write_text("a_0\r\nb_b_0\r\nb_b_10\r\ngone_0\r\n", "utf-8-sig")
    (lists / "test.txt").write_text("c_0\n")
    for name in ("a_0", "b_b_0", "b_b_10", "c_0"):
        write_clip(tmp_path / f"{name}.webm", 1)
    world, data = World(sounds="sphere360", scenes=9, clips=str(tmp_path)), {"sphere360": lists}
    splits = ("train", "validation", "test")
    names = [[each.name for each in recordings_of(world, design, data, s, 9)] for s in splits]
    assert names == [["b_b", "b_b"], ["a"], ["c"]]
    with pytest.raises(NotRun, match=r"world\.clips"):
        next(recordings_of(World(sounds="sphere360", scenes=9), design, data, "test", 1))


def test_a_bad_video_is_refused(refusal, video, saved, tmp_path):
    write_video(tmp_path / "square.mp4", np.zeros((9, 32, 32, 3), np.uint8), 4)
    write_clip(tmp_path / "whole.webm", 4)
    whole = Path("whole.webm").read_bytes()
    contents = {
        "empty.mp4": b"",
        "list.mp4": b"#EXTM3U\nother.mp4\n",
        "cut.webm": whole[: len(whole) // 2],
    }
    for name, content in (contents | {"cut.mp4": video.read_bytes()[:9000]}).items():
        Path(name).write_bytes(content)
    for name in (*contents, "cut.mp4", "square.mp4", "gone.mp4"):
        assert f"{name}: " in refusal("generate", "--video", name, "-m", saved, "-o", "out.wav")
    assert "--video, --text or both" in refusal("generate", "-m", saved, "-o", "out.wav")
    assert "must end in .wav" in refusal("generate", "--text", "a", "-m", saved, "-o", "out.mp3")
    assert "256 tokens" in refusal("generate", "--text", "a " * 300, "-m", saved, "-o", "out.wav")


def test_every_format_gives_the_same_caption(run):
    w, y, z, x = FOA
    soundfile.write("ambix.flac", FOA.T, 48_000)
    soundfile.write("fuma.amb", np.stack([w / 2**0.5, x, y, z], 1), 44_100, format="WAVEX")
    soundfile.write("third order.wav", np.stack([w, *(3**0.5 * FOA[1:]), *[w] * 12], 1), 48_000)
    for arguments in (["ambix.flac"], ["fuma.amb"], ["third order.wav", "--format", "n3d"]):
        result = run("caption", *arguments, "--label", "$wind^^$")
        (point,) = result["waypoints"]
        assert result["caption"] == "$wind^^$, staying high back left."
        found = point["azimuth"], point["elevation"], result["directness"]
        assert found == pytest.approx((135, 40, 1), abs=0.01)
        assert Image.open(result["plot"]).width > 500


def test_the_real_recordings_are_read_in_their_own_channel_order(run):
    files = list(mirrored("ambisonic-recordings/*.ogg").parent.glob("*.ogg"))
    for path in files:
        w, y, z, x = soundfile.read(path)[0].T[:4]
        points = run("caption", path, "--format", "n3d")["waypoints"]
        said = direction(*np.array([(each["azimuth"], each["elevation"]) for each in points]).T)
        assert angle_between(said, np.array([w @ x, w @ y, w @ z])).min() < 45


def test_a_writers_caption_must_keep_the_directions(run, refusal, monkeypatch):
    soundfile.write("a.wav", FOA.T, 48_000)
    replies = ["Wind blows high at the back-left.", "Wind blows on the right."]

    def generate(prompts, sampling):
        assert "high back left" in prompts[0]
        return [SimpleNamespace(text=replies.pop(0), finish="stop")]

    monkeypatch.setattr(llm, "load_model", lambda name: SimpleNamespace(generate=generate))
    assert run("caption", "a.wav", "--writer", "any")["caption"].startswith("Wind blows high")
    assert "loses a direction" in refusal("caption", "a.wav", "--writer", "any")


def test_bad_ambisonics_is_refused(refusal):
    soundfile.write("stereo.wav", FOA[:2].T, 48_000)
    soundfile.write("silent.wav", 0 * FOA.T, 48_000)
    Path("cut.wav").write_bytes(Path("silent.wav").read_bytes()[:9000])
    write_clip(Path("stereo.webm"), 1, 2)
    causes = {"stereo.wav": "needs 4", "stereo.webm": "needs 4", "silent.wav": "is silent"}
    for name, cause in (causes | {"cut.wav": "truncated"}).items():
        assert refusal("caption", name).startswith(f"error: {name}")
        assert refusal("caption", name).endswith(cause)


def test_evaluate_scores_the_test_list_and_skips_a_bad_clip(run, scenes, saved):
    shutil.copytree(scenes, "scenes")
    Path("scenes/clips/scene_00000.flac").write_bytes(b"")
    assert run("evaluate", "scenes", "-m", saved)["clips"] == 2
    result = run("evaluate", "scenes", "-m", saved, "--split", "train")
    assert (result["clips"], len(result["skipped"])) == (7, 1)
    assert (
        result["from"]["codec ceiling"]["tracking"] < 5 < 45 < result["from"]["video"]["tracking"]
    )


@pytest.mark.parametrize("stop", [5, 17, 31])
def test_training_resumes_to_the_same_weights_from_any_stage(run, scenes, monkeypatch, stop):
    options, step, taken = ("train", scenes, *QUICK, "-o"), fitting.take_step, []
    assert run(*options, "whole")["clips"] == 8

    def failing(*arguments):
        taken.append(step(*arguments))
        if len(taken) > stop:
            raise RuntimeError("killed")

    with monkeypatch.context() as patch:
        patch.setattr(fitting, "CHECKPOINT_SECONDS", 0)
        patch.setattr(fitting, "take_step", failing)
        with pytest.raises(RuntimeError, match="killed"):
            run(*options, "resumed")
    run(*options, "resumed")
    torch.testing.assert_close(*(Model.load(name).state_dict() for name in ("whole", "resumed")))
    assert sorted(path.name for path in Path().iterdir()) == ["resumed", "whole"]


def test_a_model_of_format_1_still_opens():
    frames = (np.arange(2 * 16 * 32 * 3) % 251).astype(np.uint8).reshape(2, 16, 32, 3)
    sound = np.hstack(list(Model.load(SAVED / "format-1").stream(frames)))
    expected = json.loads((SAVED / "format-1.json").read_text())
    assert sound[:, 5000].tolist() == pytest.approx(expected, rel=1e-2)


def test_the_limiter_holds_the_peak_and_keeps_direction_and_quiet_sound():
    limiter = Limiter()
    np.testing.assert_array_equal(limiter(FOA), FOA)
    loud = limiter(100 * FOA)
    assert 0.9 < np.abs(loud).max() < 1
    np.testing.assert_allclose(loud, encode(loud[0], direction(135, 40)), atol=1e-6)


def test_a_sound_track_that_starts_late_stays_in_step(tmp_path, design):
    write_clip(tmp_path / "late.webm", 2, start=48_000)
    levels = read_recording(tmp_path / "late.webm", design).foa[0].reshape(8, -1).std(1)
    assert levels[:3].max() == 0 < levels[4:].min()


def test_doubtful_lists_are_refused_and_a_long_caption_is_skipped(run, refusal, scenes, saved):
    shutil.copytree(scenes, "scenes")
    assert "no list tset.txt" in refusal("evaluate", "scenes", "-m", saved, "--split", "tset")
    Path("scenes/clips/scene_00009.txt").write_text("a " * 300)
    (fault,) = run("evaluate", "scenes", "-m", saved)["skipped"]
    assert "scene_00009.txt" in fault
    shutil.copy("scenes/clips/scene_00009.mp4", "scenes")
    assert "more than one video" in refusal("evaluate", "scenes", "-m", saved)
