"""A LlamaIndex node postprocessor."""

from llama_index.core.postprocessor.types import BaseNodePostprocessor
from llama_index.core.schema import NodeWithScore, QueryBundle
from pydantic import Field, InstanceOf

from meteora.integrations.retrieved import METADATA_KEY, Retrieved, select_retrieved
from meteora.pipeline import Meteora


class MeteoraPostprocessor(BaseNodePostprocessor):
    """Keeps the nodes that METEORA selects, with the reason in `metadata["meteora"]`.

    The reason is hidden from the language model, which could take a rationale for evidence.
    """

    system: InstanceOf[Meteora] = Field(default_factory=Meteora.load, exclude=True)
    keep_flagged: bool = False

    @classmethod
    def class_name(cls) -> str:
        return cls.__name__

    def _postprocess_nodes(
        self, nodes: list[NodeWithScore], query_bundle: QueryBundle | None = None
    ) -> list[NodeWithScore]:
        if query_bundle is None:
            raise ValueError("METEORA needs the query: pass query_str or query_bundle")
        passages = list(map(_retrieved, nodes))
        selected = []
        for at, why in select_retrieved(
            self.system, query_bundle.query_str, passages, self.keep_flagged
        ):
            node = nodes[at].node.model_copy(deep=True)
            node.metadata[METADATA_KEY] = why
            node.excluded_llm_metadata_keys.append(METADATA_KEY)
            node.excluded_embed_metadata_keys.append(METADATA_KEY)
            selected.append(NodeWithScore(node=node, score=why["similarity"]))
        return selected


def _retrieved(scored: NodeWithScore) -> Retrieved:
    source = scored.node.ref_doc_id
    start = getattr(scored.node, "start_char_idx", None) if source else None
    return Retrieved(scored.node.get_content(), source or "", start)
