"""The speech that the claims are tested on."""

from pathlib import Path

from cld.corpus import Clip, read_corpus
from cld.synthesiser import DIALECTS, LISTING, VOICES, write_speech
from icml26.data import Dataset, Generated
from icml26.data.common import COMMON_VOICE

ESPEAK = Dataset(
    name="espeak",
    description="Synthetic speech from eSpeak NG: 4 languages, 8 dialects, 20 voices",
    sources=(Generated(write_speech),),
    files=r".*\.(wav|csv)",
    sha256=None,
    size=len(VOICES) * sum(map(len, DIALECTS.values())),
    licence="made locally; eSpeak NG is GPL-3.0, and the phrases have the Unicode licence",
    credit="the eSpeak NG contributors; phrases from the Unicode CLDR, through Babel",
    origin="simulated",
)
# Its three sources need a sign-in or permission, so it can only come from a mirror.
FIVE_LANGUAGES = Dataset(
    name="cld-five-languages",
    description=f"The paper's en, zh, id, ms and hi clips, which you gather and list in {LISTING}",
    sources=(),
    files=r".*\.(wav|flac|mp3|ogg|csv)",
    sha256=None,
    size=16_000,
    licence="those of its sources",
    credit="Common Voice 23, Lahaja, and Singapore's National Speech Corpus",
)

DATASETS = {"espeak": ESPEAK, "common-voice": COMMON_VOICE, "five-languages": FIVE_LANGUAGES}


def read_clips(folder: Path) -> list[Clip]:
    return read_corpus(folder / LISTING if (folder / LISTING).is_file() else folder)
