"""Text data sets that several papers use."""

import re

from icml26.data.declare import Dataset, github_archive, github_file

MAUD_CONTRACTS = (
    "Altabancorp_Glacier Bancorp, Inc.",
    "Century Bancorp, Inc._Eastern Bankshares, Inc.",
    "Dicerna_Pharmaceuticals_Inc_Novo_Nordisk_A_S",
    "Foundation Building Materials, Inc._American Securities LLC",
    "Pacific Mercantile Bancorp_Banc of California, Inc.",
    "Premier Financial Bancorp, Inc._Peoples Bancorp Inc.",
    "Tribune Publishing Company_Alden Global Capital LLC",
)
LEGAL_LICENCE = "MIT; ContractNLI CC BY 4.0, PrivacyQA MIT, and the Atticus Project's own terms"
LEGAL_CREDIT = (
    "Pipitone and Houir Alami (2024), from ContractNLI (Koreeda and Manning, 2021), PrivacyQA "
    "(Ravichander et al., 2019) and the Atticus Project"
)
LEGALBENCH = Dataset(
    name="legalbench-rag",
    description="LegalBench-RAG's ContractNLI and PrivacyQA, and 7 of its 150 MAUD contracts",
    sources=(
        github_archive(
            "02noDarling/MyLegalBenchRag", "ffe332e6473bf5ee344e62e10a4b8b1ed4c54a31", "src/data"
        ),
    ),
    files=r"benchmarks/(contractnli|privacy_qa|maud)\.json|corpus/(contractnli|privacy_qa)/.+\.txt"
    rf"|corpus/maud/({'|'.join(map(re.escape, MAUD_CONTRACTS))})\.txt",
    sha256="368982fcddde760b25db0db8aa88296ec46ee6a4f115d0100dbe1628b579a253",
    size=109,
    licence=LEGAL_LICENCE,
    credit=LEGAL_CREDIT,
)
MTRAG = Dataset(
    name="mtrag-un",
    description="MTRAG-UN: 507 conversations, each with the passages of its last turn",
    sources=(
        github_file(
            "IBM/mt-rag-benchmark",
            "cc5b1d481b391181b89f7ced860308482e785463",
            "mtragun-human/generation_tasks/reference.jsonl",
        ),
    ),
    files=r"reference\.jsonl",
    sha256="7b0d35e0236a73e9e75bd36aa7e286fb89c6ccfeb35f14d12e3325bce1699808",
    size=507,
    licence="Apache-2.0",
    credit="IBM Research (Katsis et al., 2025)",
)
WIKITEXT = Dataset(
    name="wikitext-2",
    description="WikiText-2's validation articles",
    sources=(
        github_file(
            "pytorch/examples",
            "77f55b912142e11fcfdf5b530231fb9c52f181e8",
            "word_language_model/data/wikitext-2/valid.txt",
        ),
    ),
    files=r"valid\.txt",
    sha256="e41e5b5fb1c35dada3b6f8448e6849c172bb043167a69a410861ed2756d95ddf",
    size=60,
    licence="CC BY-SA",
    credit="Merity et al. (2016); Wikipedia contributors",
)
ESCONV = Dataset(
    name="esconv",
    description="ESConv: emotional-support dialogues between people, 910 to train and 195 to test",
    sources=tuple(
        github_file(
            "Xmuffins/UKA",
            "732530d9529ea98d9f058abb85142665c00e69db",
            f"code/profile/ESConv/{split}.jsonl",
        )
        for split in ("train", "test")
    ),
    files=r"(train|test)\.jsonl",
    sha256="528261d3ca895797c1dcd41d1f8c3d221ab7f449f947ea8fe9f06ac3b5a8c94d",
    size=1105,
    licence="CC BY-NC 4.0; for academic research only",
    credit="Liu et al. (2021), CoAI Group, Tsinghua University",
)
