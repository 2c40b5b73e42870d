"""The data sets of the reproduction."""

from icml26.data import Archive, Dataset, Generated, github_file
from icml26.data.texts import LEGAL_CREDIT, LEGAL_LICENCE, LEGALBENCH
from meteora.licences import write_licences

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
