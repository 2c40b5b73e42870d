"""The data sets of the reproduction."""

import re

from icml26.data import Archive, Dataset, Generated, github_archive, github_file
from meteora.licences import write_licences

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
WHOLE_FOLDER = r"benchmarks/\w+\.json|corpus/.+\.txt"

LICENCES = Dataset(
    name="software-licences",
    description="15 software, font and data licences, with 59 model-labelled questions",
    sources=(Generated(write_licences),),
    files=WHOLE_FOLDER,
    sha256=None,
    size=15,
    licence="each text's own terms; the collection is CC0-1.0, and the questions MIT",
    credit="the SPDX License List, from the spdx package; the questions are model-labelled",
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
WHOLE_LEGALBENCH = Dataset(
    name="legalbench-rag-whole",
    description="all of LegalBench-RAG, CUAD included",
    sources=(
        Archive(
            "https://www.dropbox.com/scl/fo/r7xfa5i3hdsbxex1w6amw/AID389Olvtm-ZLTKAPrw6k4"
            "?rlkey=5n8zrbk4c08lbit3iiexofmwg&dl=1"
        ),
    ),
    files=WHOLE_FOLDER,
    sha256=None,
    size=714,
    licence=LEGAL_LICENCE,
    credit=LEGAL_CREDIT,
)
QASPER = Dataset(
    name="qasper",
    description="the training papers of QASPER, with their questions",
    sources=(
        Archive("https://qasper-dataset.s3.us-west-2.amazonaws.com/qasper-train-dev-v0.3.tgz"),
    ),
    files=r"qasper-train-v0\.3\.json",
    sha256=None,
    size=888,
    licence="CC BY 4.0",
    credit="Dasigi et al. (2021)",
)
FINQA = Dataset(
    name="finqa",
    description="the training questions of FinQA, with their report pages",
    sources=(github_file("czyssrs/FinQA", "HEAD", "dataset/train.json"),),
    files=r"train\.json",
    sha256=None,
    size=6251,
    licence="see github.com/czyssrs/FinQA",
    credit="Chen et al. (2021)",
)
DATASETS = {
    dataset.name: dataset for dataset in (LICENCES, LEGALBENCH, WHOLE_LEGALBENCH, QASPER, FINQA)
}
