"""The data sets of the reproduction."""

from icml26.data import Dataset, Download, Generated, github_file
from xpert.carried import write_carried

CARRIED = Dataset(
    name="carried-text",
    description="real text that Python and its packages carry: code, manual, maths and licences",
    sources=(Generated(write_carried),),
    files=r"\w+\.jsonl",
    sha256=None,  # it depends on the versions installed
    size=4,
    licence="PSF-2.0, BSD-3-Clause, and the licence texts' own terms",
    credit="the Python Software Foundation; the developers of SciPy and the installed packages",
)
GSM8K = Dataset(
    name="gsm8k",
    description="GSM8K's test problems, with their worked answers",
    sources=(
        github_file(
            "openai/grade-school-math",
            "3101c7d5072418e28b9008a6636bde82a006892c",
            "grade_school_math/data/test.jsonl",
        ),
    ),
    files=r"test\.jsonl",
    sha256="f7e57181491e388d33a894e44c63ad22648dfb8a146ab879b51e79a93b8faf29",
    size=1319,
    licence="MIT",
    credit="Cobbe et al. (2021), OpenAI",
)
SELF_INSTRUCT = Dataset(
    name="self-instruct",
    description="Self-Instruct's seed and evaluation tasks, written by people",
    sources=tuple(
        github_file("yizhongw/self-instruct", "0b26ccaa415992100fa32df62d41b994cf928e23", path)
        for path in ("data/seed_tasks.jsonl", "human_eval/user_oriented_instructions.jsonl")
    ),
    files=r"\w+\.jsonl",
    sha256="2f41c6bead7b963f871335a13b07301de74f6a2950cfee8fbdde38393d98a30f",
    size=427,
    licence="Apache-2.0",
    credit="Wang et al. (2023)",
)
C4 = Dataset(
    name="c4-part",
    description="the first 32 of the 1,024 files of English C4",
    sources=tuple(
        Download(f"https://huggingface.co/datasets/allenai/c4/resolve/main/en/{name}", name)
        for name in (f"c4-train.{number:05}-of-01024.json.gz" for number in range(32))
    ),
    files=r"c4-train\..+\.json\.gz",
    sha256=None,  # we have not been able to download it
    size=11_400_000,
    licence="ODC-BY",
    credit="Raffel et al. (2020); Allen Institute for AI",
)
