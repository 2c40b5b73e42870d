"""Data sets that several papers use."""

from icml26.data.declare import Dataset, github_archive

COMMON_VOICE = Dataset(
    name="common_voice_6_1",
    description="Common Voice 6.1: 100 clips each of en, hi, id, zh-CN, zh-HK and zh-TW",
    sources=(
        github_archive(
            "omnilingo/rsample-100-cv-corpus-6.1-2020-12-11",
            "6785f863fec9770151abfe50a5e3e3787fd20ba2",
        ),
    ),
    files=r"(en|hi|id|zh-(CN|HK|TW))/(validated\.tsv|clips/[^/]+\.mp3)",
    sha256="fdb0cadb0cadbe0d9b10f8a64910432903a15f9d6b706c26965feaada9040c8d",
    size=600,
    licence="CC0-1.0; do not try to identify speakers",
    credit="Mozilla Common Voice contributors (Ardila et al., 2020); sample by OmniLingo",
)
