"""`mecat score`, `compare` and `train`."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest

from mecat_bench import FluencyDetector
from mecat_bench.example import write_captions, write_fluency
from mecat_bench.fluency_training import Examples
from mecat_bench.references import read_references
from mecat_bench.writers import write_rows

SOUNDS = ["a dog barks", "violins play", "heavy rain falls", "an engine idles", "a baby cries"]


def write(name, pairs):
    write_rows(Path(name), [{"key": key, "caption": text} for key, text in pairs])


@pytest.fixture
def plain(mecat):
    write("references.csv", enumerate(SOUNDS))
    write("all.csv", enumerate(SOUNDS))
    write("gaps.csv", [(0, SOUNDS[0]), (0, SOUNDS[0]), (1, SOUNDS[1]), (2, ""), (9, "odd")])


def test_the_caption_total_is_the_papers_formula_over_the_per_clip_scores(mecat, entries):
    write_captions(Path(), entries)
    arguments = ("score", "detailed.csv", "references.jsonl", "--per-clip", "clips.csv", "--json")
    status, result, error = mecat(*arguments)
    rows = list(csv.DictReader(Path("clips.csv").read_text().splitlines()))

    def mean(group):
        return np.mean([float(row["date"]) for row in rows if row["group"] == group])

    speech, music, sound = (
        (mean(f"{each} pure") + mean(f"{each} mixed")) / 2 for each in ("speech", "music", "sound")
    )
    expected = 0.4 * (0.8 * mean("long") + 0.2 * mean("short")) + 0.2 * mean("environment")
    expected += 0.4 * (0.6 * speech + 0.3 * music + 0.1 * sound)
    assert (status, result["not_scored"], result["fluency"]) == (0, [], None)
    assert result["date"]["low"] < expected < result["date"]["high"]
    assert result["date"]["mean"] == pytest.approx(expected, abs=1e-3)
    assert "fluency penalty is off" in error


def test_one_domain_gives_a_total_that_says_it_is_partial(mecat, entries):
    write_captions(Path(), entries)
    _, printed, error = mecat("score", "vague.csv", "references.jsonl", "--domain", "00A")
    assert "partial caption total" in printed
    assert "left out of the total: speech pure" in printed
    assert "unknown" not in error


def test_the_qa_total_is_the_mean_of_the_six_categories(mecat):
    asked = read_references("mecat-qa").within(["0MA"]).entries[:80]
    write("answers.jsonl", [(entry.key, entry.question) for entry in asked])
    _, result, _ = mecat("score", "answers.jsonl", "mecat-qa", "--missing", "skip", "--json")
    means = [group["date"]["mean"] for group in result["groups"].values()]
    assert (result["task"], len(means), len(result["keys"]["missing"])) == ("qa", 6, 100_180)
    assert result["date"]["mean"] == pytest.approx(np.mean(means))


@pytest.mark.usefixtures("plain")
def test_no_key_is_dropped_in_silence(mecat, refused):
    assert "no prediction for 3 of 5 keys (2, 3, 4)" in refused(
        "score", "gaps.csv", "references.csv"
    )
    _, zero, error = mecat("score", "gaps.csv", "references.csv", "--missing", "zero", "--json")
    _, skip, _ = mecat("score", "gaps.csv", "references.csv", "--missing", "skip", "--json")
    assert zero["keys"] == {"missing": ["2", "3", "4"], "unknown": ["9"], "duplicate": ["0"]}
    assert all(word in error for word in ("they score 0", "1 unknown", "1 duplicate"))
    assert zero["discriminability"]["mean"] == pytest.approx(100 * 2 * (1 - 1 / 5) / 5)
    assert skip["discriminability"]["mean"] == pytest.approx(100 * (1 - 1 / 2))


@pytest.mark.usefixtures("plain")
def test_mistakes_are_refused_and_no_input_is_replaced(refused):
    before = Path("all.csv").read_bytes()
    assert "is an input" in refused("score", "all.csv", "references.csv", "--per-clip", "all.csv")
    assert "for any key" in refused("score", "all.csv", "mecat-captions")
    assert "absent: no such model" in refused("score", "all.csv", "all.csv", "--fluency", "absent")
    assert "./none: neither" in refused("score", "all.csv", "all.csv", "--encoder", "./none")
    assert Path("all.csv").read_bytes() == before


def test_a_comparison_ranks_tests_and_shows_text_as_text(mecat, entries):
    odd = "=1+1 <script>alert(1)</script>"
    good = [(entry.key, entry.texts["short"][0]) for entry in entries]
    write("references.csv", [(entry.key, entry.texts["short"][1]) for entry in entries])
    write("good.jsonl", good)
    write("nearly.jsonl", [(good[0][0], odd), *good[1:]])
    write("vague.jsonl", [(key, "A sound.") for key, _ in good])
    systems = ["good.jsonl", "nearly.jsonl", "vague.jsonl"]
    _, result, _ = mecat("compare", *systems[::-1], "-r", "references.csv", "--top", 32, "--json")
    assert [system["name"] for system in result["systems"]] == systems
    assert [pair["p"] < 0.01 for pair in result["pairs"]] == [False, True, True]
    assert np.ptp(list(result["pairs"][0]["difference"].values())) < 8  # paired, so narrow
    spreads = [c["systems"][0]["date"] - c["systems"][-1]["date"] for c in result["differences"]]
    assert spreads == sorted(spreads, reverse=True)
    page = Path("comparison.html").read_text()
    assert "&lt;script&gt;" in page
    assert "<script" not in page
    mecat("score", "nearly.jsonl", "references.csv", "--per-clip", "clips.csv")
    assert f",'{odd}" in Path("clips.csv").read_text()


@pytest.mark.usefixtures("plain")
def test_a_trained_detector_finds_errors_and_becomes_the_default(mecat, refused, monkeypatch):
    captions = [e.texts["short"][0] for e in read_references("mecat-captions").entries[:300]]
    monkeypatch.setenv("ICML26_CACHE", str(Path("cache").resolve()))
    write_fluency(Path("fluency.csv"), captions[:250])
    _, record, _ = mecat("train", "fluency.csv", "--epochs", 4, "--learning-rate", 4e-4, "--json")
    detector = FluencyDetector.load()
    assert detector(captions[250:]).mean() < 0.2
    assert detector([f"{caption} with a" for caption in captions[250:]]).mean() > 0.8
    assert (
        detector(["Heavy rain, falling."]) == detector(["heavy rain falling"]) > detector(["None"])
    )

    write("spoilt.csv", enumerate([f"{SOUNDS[0]} with a", *SOUNDS[1:]]))
    rows = []
    for options in ((), ("--fluency", "off")):
        mecat("score", "spoilt.csv", "references.csv", "--per-clip", "clips.jsonl", *options)
        rows.append(json.loads(Path("clips.jsonl").read_text().splitlines()[0]))
    assert rows[0]["similarity"] == pytest.approx(0.1 * rows[1]["similarity"], abs=1e-3)

    config = Path(record["out"], "config.json")
    config.write_text(config.read_text().replace('"format": 1', '"format": 2'))
    assert "model format 2" in refused("score", "all.csv", "references.csv")


def test_bad_training_data_is_refused(refused):
    Path("odd.csv").write_text("caption,error\nrain,0\nhail and,maybe\n")
    Path("clean.csv").write_text("caption,error\n" + "rain,0\n" * 30)
    assert "odd.csv, line 3: error is 'maybe'" in refused("train", "odd.csv")
    assert "some with errors" in refused("train", "clean.csv")


def test_corruptions_of_a_tested_caption_stay_out_of_training():
    captions = ["A dog barks twice. and a dog barks", "a dog barks twice", "A cat purrs softly."]
    kept = Examples(captions, np.zeros((3, 1))).without(["A dog barks twice!"])
    assert kept.captions == captions[2:]
