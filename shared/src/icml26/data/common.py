"""Data sets that several papers use."""

from icml26.data.declare import Archive, Dataset, github_archive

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
ESC10 = Dataset(
    name="esc10",
    description="ESC-10: 40 five-second clips of each of ten kinds of sound",
    sources=(github_archive("karolpiczak/ESC-10", "553c8f1743b9dba6b282e1323c3ca8fa76923448"),),
    files=r"\d{3} - [^/]+/[^/]+\.ogg",
    sha256="98dcfc5c90c324e1413fa1975dced99302ebae952bbdfa05a0381f4d07300269",
    size=400,
    licence="CC BY 3.0",
    credit="Piczak, ESC (ACM Multimedia 2015); Freesound contributors",
)
FSDD = Dataset(
    name="fsdd",
    description="Free Spoken Digit Dataset: 20 takes of 10 digits by 6 speakers",
    sources=(
        github_archive(
            "Jakobovski/free-spoken-digit-dataset",
            "26eb9aaf76e81b692f806f9140c2d2777410d7a1",
            "recordings",
        ),
    ),
    files=r"\d_[a-z]+_1?\d\.wav",
    sha256="fe49fadbc3defd3b752289fb4909e763f82ee5a3550865682c8b2b0b178ce017",
    size=1200,
    licence="CC BY-SA 4.0",
    credit="Zohar Jackson and the FSDD contributors",
)
MUSDB = Dataset(
    name="musdb18-hq",
    description="MUSDB18-HQ: 150 songs as vocals, drums, bass and other",
    sources=(Archive("https://zenodo.org/records/3338373/files/musdb18hq.zip"),),
    files=r"(train|test)/[^/]+/[^/]+\.wav",
    sha256=None,  # we have not been able to download it
    size=150,
    licence="for education only; see the record's page",
    credit="Rafii, Liutkus, Stöter, Mimilakis and Bittner (2019)",
)
