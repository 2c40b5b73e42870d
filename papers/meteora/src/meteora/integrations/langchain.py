"""A LangChain document compressor."""

from collections.abc import Sequence

from langchain_core.callbacks import Callbacks
from langchain_core.documents import BaseDocumentCompressor, Document
from pydantic import Field, InstanceOf

from meteora.integrations.retrieved import METADATA_KEY, Retrieved, select_retrieved
from meteora.pipeline import Meteora


class MeteoraCompressor(BaseDocumentCompressor):
    """Keeps the documents that METEORA selects, with the reason in `metadata["meteora"]`.

    Expansion finds neighbours by `source`, `page` and `start_index` in the metadata, which a
    splitter sets when given `add_start_index=True`.
    """

    system: InstanceOf[Meteora] = Field(default_factory=Meteora.load, exclude=True)
    keep_flagged: bool = False

    def compress_documents(
        self, documents: Sequence[Document], query: str, callbacks: Callbacks | None = None
    ) -> Sequence[Document]:
        passages = list(map(_retrieved, documents))
        return [
            documents[at].model_copy(
                update={"metadata": {**documents[at].metadata, METADATA_KEY: why}}
            )
            for at, why in select_retrieved(self.system, query, passages, self.keep_flagged)
        ]


def _retrieved(document: Document) -> Retrieved:
    facts = document.metadata
    start = facts.get("start_index") if "source" in facts else None
    return Retrieved(document.page_content, f"{facts.get('source')} {facts.get('page')}", start)
