"""The data that the commands can fetch for themselves."""

from icml26.data import Dataset, PackageFile, github_file
from mecat_bench.tasks import DOMAINS

MECAT_CREDIT = "Niu et al., MECAT (arXiv:2507.23511), Xiaomi; clips from ACAV100M"
FENSE_LICENCE = "research only: FENSE declares MIT, and AudioCaps is for academic use"


def _references(task: str) -> tuple[PackageFile, ...]:
    return tuple(PackageFile("mecat", f"reference/{task}/test/{d}.jsonl.gz") for d in DOMAINS)


CAPTIONS = Dataset(
    name="mecat-captions",
    description="MECAT's test references: 18 model-written captions for each of 20,052 clips",
    sources=_references("caption"),
    files=r"\w{3}\.jsonl\.gz",
    sha256="edac4221f26b1156a779d9edd9b24b59e6d8cf75af8364931cca01abb5ea4005",
    size=20_052,
    licence="CC BY 3.0",
    credit=MECAT_CREDIT,
    origin="generated",
)
QUESTIONS = Dataset(
    name="mecat-qa",
    description="MECAT's test questions, with model-written answers: five for each clip",
    sources=_references("qa"),
    files=r"\w{3}\.jsonl\.gz",
    sha256="977428da36cec57ad1698c1a7ec29d278fda23c27977255cc664852eff07f688",
    size=100_260,
    licence="CC BY 3.0",
    credit=MECAT_CREDIT,
    origin="generated",
)
FLUENCY_EXAMPLES, FLUENCY_LABELS = "synthetic_val.csv", "fluency_annotations_723.csv"
FENSE = Dataset(
    name="fense-eval",
    description="FENSE's human judgements of caption pairs and fluency, and corrupted captions",
    sources=tuple(
        github_file("blmoistawinde/fense", "2712460c70eed97d3ea13a795a49a4ccaf1e081c", path)
        for path in (
            "dataset/audiocaps_eval.json",
            "dataset/clotho_eval.json",
            f"dataset/{FLUENCY_LABELS}",
            f"bert_for_fluency/dataset/{FLUENCY_EXAMPLES}",
        )
    ),
    files=r"\w+_eval\.json|\w+\.csv",
    sha256="b84222892e6025e77ba5ae7869072391037185fb59b5532bb3a7df8bc5c6a1fe",
    size=644,
    licence=FENSE_LICENCE,
    credit="Zhou et al., FENSE (arXiv:2110.04684); captions from AudioCaps and Clotho",
)
