"""The tagger's training, the writer, the filters, and `mecat annotate` from end to end."""

import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import soundfile
import transformers
from chat_server import chat_server, completion, failure

from icml26.audio import Sound
from icml26.llm import Reply
from icml26.pinned import MINILM, WHISPER_TINY
from mecat_bench.annotation.evidence import Clip, Finding
from mecat_bench.annotation.filters import clap_matcher, load_filters
from mecat_bench.annotation.mentions import Mentions
from mecat_bench.annotation.replies import caption_in, question_in
from mecat_bench.annotation.settings import Thresholds
from mecat_bench.annotation.tagger import Tagger
from mecat_bench.annotation.tagger_training import held_out, labelled_folders, train_tagger
from mecat_bench.annotation.writing import THINK, Brief, Draft
from mecat_bench.clips import RATE, read_clip
from mecat_bench.defaults import NLI
from mecat_bench.example import write_sounds
from mecat_bench.recipes import TaggerRecipe
from mecat_bench.references import read_references

NOISE = Sound(np.random.default_rng(0).normal(0, 0.1, 10 * RATE).astype(np.float32), RATE)
DOG = Brief(
    Clip("dog", NOISE, "00A", 0.9, []),
    {"sound": [Finding("A dog barks throughout.")], "environment": [Finding("It is loud.")]},
)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """A folder with `sounds` and the `tagger` trained on them; the files numbered 4 are unseen."""
    folder = tmp_path_factory.mktemp("trained")
    write_sounds(folder / "sounds", 5)
    recipe = TaggerRecipe(encoder=WHISPER_TINY, mixtures=120)
    train_tagger(*held_out(labelled_folders(folder / "sounds")), folder / "tagger", recipe)
    return folder


def test_the_tagger_learns_sounds_alone_and_together(trained):
    tagger = Tagger(str(trained / "tagger"))
    music, siren = (read_clip(path) for path in sorted(trained.glob("sounds/*/*-4.wav")))
    both = Sound(music.samples + siren.samples / 2, RATE)
    assert [tagger("clip", each).domain for each in (music, siren, both)] == ["0M0", "00A", "0MA"]


@pytest.mark.parametrize(
    ("text", "finish", "expected"),
    [
        ('Here is a caption:\n\n"A dog barks."\nIt is short.', "stop", "A dog barks."),
        ("<think>Hm. A cat?</think>\n**Caption:** A dog barks", "stop", "A dog barks"),
        (
            '1. A man says "Stop. Now!" at 1.5 s. Then',
            "length",
            'A man says "Stop. Now!" at 1.5 s.',
        ),
        ("Sure! Someone speaks quietly. Rain falls.", "stop", "Someone speaks quietly."),
        ("### Caption\nA U.S. Army band plays.", "stop", "A U.S. Army band plays."),
        ("Great.", "stop", ""),
        ("A dog barks while", "length", ""),
        ("<think>It may be a dog. Or", "length", ""),
        ("I cannot help.", "refused", ""),
    ],
)
def test_only_whole_sentences_become_captions(text, finish, expected):
    assert caption_in(Reply(text, finish), 1) == expected


@pytest.mark.parametrize(
    "question", ["Which is louder: rain or wind?", 'When he says "hello. Go", what else is heard?']
)
def test_a_question_is_kept_whole(question):
    assert question_in(Reply(f"Okay! I will ask. {question} Rain.", "stop")) == question


def test_each_filter_turns_down_its_own_kind_of_fault():
    filters = load_filters(NLI, None, Thresholds(), "cpu")
    drafts = {
        "": Draft("short", "A dog is barking loudly."),
        "unfinished": Draft("short", ""),
        "domain": Draft("short", "A dog barks while a band plays music."),
        "hallucination": Draft("sound", "A cat purrs quietly and no dog is there."),
        "match": Draft("long", "Something takes place."),
    }
    assert [each.rejected for each in filters(DOG, list(drafts.values()))] == list(drafts)
    unsure = replace(DOG, clip=replace(DOG.clip, confidence=0.05))
    assert filters(unsure, [drafts[""]])[0].rejected == "confidence"


def test_mentions_of_absent_content_are_found_in_unseen_captions():
    entries = read_references("mecat-captions").entries
    mentions = Mentions(entries[::2])

    def flagged(true_domain, claimed_domain):
        texts = [e.texts["short"][1] for e in entries[1::2] if e.domain == true_domain]
        return np.mean(mentions.of_absent_content(claimed_domain, texts) > 0.5)

    assert max(flagged(domain, domain) for domain in ("S00", "0M0", "00A")) < 0.1
    assert min(flagged("SM0", "S00"), flagged("SM0", "0M0")) > 0.75  # not all name both
    assert mentions.of_absent_content("00A", ["A dog barks, with no speech or music."]) < 0.5


def test_clap_gives_the_cosines_behind_its_own_logits(tmp_path):
    name, _, revision = MINILM.partition("@")
    text = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "pad_token_id": 0}
    audio = {"hidden_size": 64, "patch_embeds_hidden_size": 8, "depths": [1] * 4}
    audio["num_attention_heads"] = [1] * 4
    config = transformers.ClapConfig(text_config=text, audio_config=audio, projection_dim=8)
    model = transformers.ClapModel(config).eval()
    processor = transformers.ClapProcessor(
        transformers.ClapFeatureExtractor(truncation="rand_trunc"),
        transformers.AutoTokenizer.from_pretrained(
            name, revision=revision, model_input_names=["input_ids", "attention_mask"]
        ),
    )
    model.save_pretrained(tmp_path)
    processor.save_pretrained(tmp_path)
    texts, samples = ["a dog", "heavy rain falls"], NOISE.resampled(48_000).samples
    inputs = {
        **processor.tokenizer(texts, padding=True, return_tensors="pt"),
        **processor.feature_extractor(samples, sampling_rate=48_000, return_tensors="pt"),
    }
    expected = model(**inputs).logits_per_audio[0] / model.logit_scale_a.exp()
    np.testing.assert_allclose(
        clap_matcher(str(tmp_path))(DOG, texts), expected.detach(), atol=1e-5
    )


def faithful(body):
    """A writer that repeats the first fact, and insists on being shown its own reasoning."""
    first, request = body["messages"][1]["content"], body["messages"][-1]["content"]
    fact = re.search(r"- (.*)\.", first)[1]
    if request.endswith(THINK):
        return completion("So it lasts.")
    assert body["messages"][2] == {"role": "assistant", "content": "So it lasts."}
    return completion(f"What of {request[-25:-1]}?" if request.startswith("Ask") else f"{fact}.")


def test_annotate_writes_a_benchmark_with_its_evidence(mecat, refused, trained, monkeypatch):
    siren = read_clip(trained / "sounds/Siren/siren-4.wav").samples
    soundfile.write("long.wav", np.tile(siren, 4), RATE)
    Path("mine.py").write_text(
        "def size(clip):\n    return [f'It lasts {clip.sound.samples.size}.']"
    )
    options = [
        "long.wav",
        trained / "sounds/Music/music-4.wav",
        "-o",
        "made",
        "--model",
        "openai:pen",
    ]
    options += ["--tagger", trained / "tagger", "--whisper", WHISPER_TINY]
    options += ["--expert", "music=mine.py:size", "--json"]
    script = [lambda body: failure(403, "over budget")]
    with chat_server(monkeypatch, lambda body: script[-1](body)):
        assert "over budget" in refused("annotate", *options)
        assert {path.name for path in Path().iterdir()} <= {"long.wav", "mine.py", "__pycache__"}
        script.append(faithful)
        status, tally, error = mecat("annotate", *options)
    assert (status, tally["domains"]) == (0, {"00A": 2, "0M0": 1}), error

    captions = {entry.key: entry for entry in read_references("made/caption.jsonl").entries}
    assert list(captions) == ["long_0_8", "long_8_16", "music-4"]
    assert sorted(path.stem for path in Path("made/audio").iterdir()) == list(captions)
    assert captions["long_0_8"].texts["sound"] == ["Siren is heard throughout."] * 3
    assert captions["long_0_8"].texts["speech"] == ["None"]
    questions = read_references("made/qa.jsonl").entries
    assert len({(entry.clip, entry.category) for entry in questions}) == 15

    *sirens, music = map(json.loads, Path("made/evidence.jsonl").read_text().splitlines())
    assert music["findings"]["music"][-1]["statement"] == "It lasts 64000."
    assert "music" not in sirens[0]["findings"]
    assert (music["format"], music["reasoning"], len(music["drafts"])) == (1, "So it lasts.", 17)
    assert "not an empty folder" in refused("annotate", *options)


def test_reasoning_can_be_left_out(mecat, trained, monkeypatch):
    options = ["-o", "made", "--model", "openai:pen", "--no-reasoning", "--questions", 0]
    options += ["--tagger", trained / "tagger", "--whisper", WHISPER_TINY]
    with chat_server(monkeypatch, lambda body: completion("A siren wails.")) as received:
        assert mecat("annotate", trained / "sounds/Siren/siren-4.wav", *options)[0] == 0
    assert [len(body["messages"]) for body in received] == [2] * 12


def test_bad_folders_and_models_of_the_wrong_kind_are_refused(refused, trained):
    Path("one/Dog").mkdir(parents=True)
    assert "Dog: holds no sound file" in refused("train-tagger", "one", "-o", "out")
    sounds = trained / "sounds"
    assert "not a Whisper" in refused("train-tagger", sounds, "-o", "out", "--encoder", MINILM)
    Path("a.csv").write_text("a,rain\nb,hail\n")
    line = refused("score", "a.csv", "a.csv", "--fluency", trained / "tagger")
    assert "a tagger, not a fluency detector" in line
    assert not Path("out").exists()
