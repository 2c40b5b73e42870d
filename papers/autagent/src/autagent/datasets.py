"""The data sets of the reproduction."""

from functools import partial

from autagent.sets.music import EXAMPLE_CLIPS, write_example, write_music
from icml26.data import Archive, Dataset, Generated, github_file

MUSIC_CLIPS, LABELLED_CLIPS = (60, 20, 60), 72
_RENDERED = partial(
    Dataset,
    files=r".+\.(jsonl|flac)",
    sha256=None,
    licence="MIT",
    credit="rendered by this package from the TimGM6mb soundfont; the wordings are model-written",
    origin="simulated",
)
_MMAU_AUDIO = "1fERNIyTa0HWry6iIG1X-1ACPlUlhlRWA"
_MMAR_AUDIO = "BoJack/MMAR/resolve/3bd051123480e80d273ae9e8e9f1653f49010ac7/mmar-audio.tar.gz"

MUSIC = _RENDERED(
    name="autagent-music",
    description="rendered tunes and notes, each with three questions whose answers are known",
    sources=(Generated(partial(write_music, clips=MUSIC_CLIPS, labelled=LABELLED_CLIPS)),),
    size=sum(MUSIC_CLIPS),
)
EXAMPLE = _RENDERED(
    name="autagent-example",
    description="a few of those tunes",
    sources=(Generated(write_example),),
    size=sum(EXAMPLE_CLIPS),
)
MMAU = Dataset(
    name="mmau-test-mini",
    description="MMAU test-mini (v05.15.25): 1,000 questions on sound, music and speech",
    sources=(
        github_file(
            "Sakshi113/MMAU", "110127f54c0dfba3faa5ec9feee4a7e4148679c5", "mmau-test-mini.json"
        ),
        Archive(
            f"https://drive.usercontent.google.com/download?id={_MMAU_AUDIO}&export=download&confirm=t"
        ),
    ),
    files=r"mmau-test-mini\.json|test-mini-audios/[^./][^/]*\.wav",
    sha256=None,  # we have not been able to download the audio
    size=1000,
    licence="Apache-2.0",
    credit="Sakshi et al. (2024), arXiv:2410.19168",
)
MMAR = Dataset(
    name="mmar-with-audio",
    description="MMAR: 1,000 questions that need reasoning about audio",
    sources=(
        github_file(
            "ddlBoJack/MMAR", "3bce090a967db576c8ad433b290a8da582d6d2a0", "MMAR-meta.jsonl"
        ),
        Archive(f"https://huggingface.co/datasets/{_MMAR_AUDIO}"),
    ),
    files=r"MMAR-meta\.jsonl|audio/[^./][^/]*\.wav",
    sha256=None,  # we have not been able to download the audio
    size=1000,
    licence="not stated; published as an evaluation benchmark",
    credit="Ma et al. (2025), arXiv:2505.13032",
)
