"""The data sets of the reproduction."""

from bespoke.example import write_example
from icml26.data import Dataset, Download, Generated, github_file

_IKAT_FILES = (
    "2023/data/2023_train_topics.json",
    "2023/data/2023_test_topics.json",
    "2024/data/2024_test_topics.json",
    "2023/evaluation/ptkb_rel_nist",
)
_PREFEVAL_FOLDERS = {"persona": "implicit_preference/persona-driven", "mcq": "mcq_options"}
_PREFEVAL_TOPICS = ("education_learning_styles", "education_resources", "lifestyle_dietary")
_BESPOKE_TABLES = (
    "queries/query_table",
    "gold_information/gold_information",
    "personalized_rubric/personalized_rubric",
    "evaluation_shot/evaluation_shot",
    "meta_test/meta_test_set",
    "chat_history/chat_history",
    "search_history/search_history",
)

EXAMPLE = Dataset(
    name="bespoke-example",
    description="twenty invented users, each with a query; model-written and model-labelled",
    sources=(Generated(write_example),),
    files=r".+\.(json|jsonl|txt)",
    sha256=None,
    size=20,
    licence="MIT",
    credit="written by a language model for this package",
    origin="generated",
)
IKAT = Dataset(
    name="ikat",
    description="TREC iKAT's conversations, with people's labels of relevant persona statements",
    sources=tuple(
        github_file("irlabamsterdam/iKAT", "05399308a3cf4eb56b35bed8bee0771e4f8f1404", path)
        for path in _IKAT_FILES
    ),
    files=r"202[34]_t\w+\.json|ptkb_rel_nist",
    sha256="2606f8e78d227d4eecf6b611c5f6e946fee028bfeab73f05065c62a4d6260bab",
    size=53,
    licence="MIT",
    credit="the TREC iKAT organisers (Aliannejadi et al., 2024) and NIST's assessors",
)
PREFEVAL = Dataset(
    name="prefeval",
    description="three topics of PrefEval: model-written chats that imply a preference",
    sources=tuple(
        github_file(
            "amazon-science/PrefEval",
            "50795054b5ff5f418d2b768a331d71e480f93331",
            f"benchmark_dataset/{folder}/{topic}.json",
            f"{kind}/{topic}.json",
        )
        for kind, folder in _PREFEVAL_FOLDERS.items()
        for topic in _PREFEVAL_TOPICS
    ),
    files=r"(persona|mcq)/\w+\.json",
    sha256="17e0a9a7fa864c84fcba171ac3fd351c8026259d78320f93f9b6f6222bafafdb",
    size=142,
    licence="CC BY-NC 4.0",
    credit="Zhao et al. (2025), Amazon Science",
    origin="generated",
)
BESPOKE = Dataset(
    name="bespoke",
    description="BESPOKE: 30 people's histories, 150 queries, and their verdicts on responses",
    sources=tuple(
        Download(
            f"https://huggingface.co/datasets/yonsei-dli/BESPOKE/resolve/main/{table}.parquet",
            f"{table}.parquet",
        )
        for table in _BESPOKE_TABLES
    ),
    files=r"\w+/\w+\.parquet",
    sha256=None,  # we have not been able to download it
    size=150,
    licence="MIT",
    credit="BESPOKE's authors and its 30 annotators (arXiv:2509.21106)",
)
