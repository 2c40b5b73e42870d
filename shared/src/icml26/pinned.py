"""The pretrained models that several papers use, each at the revision that was tested."""

DISTILGPT2 = "distilbert/distilgpt2@2290a62682d06624634c1f46a6ad5be0f47f38aa"
FLAN_BASE = "google/flan-t5-base@7bcac572ce56db69c1ea7c8af255c5d7c9672fc2"
FLAN_LARGE = "google/flan-t5-large@0613663d0d48ea86ba8cb3d7a44f0f65dc596a2a"
FLAN_SMALL = "google/flan-t5-small@0fc9ddf78a1e988dac52e2dac162b0ede4fd74ab"
MINILM = "sentence-transformers/all-MiniLM-L6-v2@1110a243fdf4706b3f48f1d95db1a4f5529b4d41"
NLI_DEBERTA = "cross-encoder/nli-deberta-v3-xsmall@a150876415327c80daeff35ca6f68f5ed8cf5c24"
SMOLLM_135M = "HuggingFaceTB/SmolLM2-135M-Instruct@12fd25f77366fa6b3b4b768ec3050bf629380bac"
SMOLLM_360M = "HuggingFaceTB/SmolLM2-360M-Instruct@a10cc1512eabd3dde888204e902eca88bddb4951"
WHISPER_TINY = "openai/whisper-tiny@169d4a4341b33bc18d8881c4b69c2e104e1cc0af"

MINIATURE = "miniature"
"""In place of a model's name: a tiny one with random weights, which needs no download."""
