"""A small model, trained from scratch to stand where the paper has a pretrained one.

It learns to reply both with and without reasoning, to questions of the orders and domains that
are trained on later. Of the other domain it is only asked where things really are.
"""

from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from pydantic import PositiveInt

from icml26.checkpoints import TuningCheckpoint
from icml26.fitting import Course, fit, own_device
from icml26.llm.tuning import fit_tokenizer, small_llama
from icml26.settings import Settings
from robusttom.items import Item
from robusttom.muon import Muon
from robusttom.policy import Policy, Sample
from robusttom.prompts import model_reply, prompt_for
from robusttom.stories.corpus import Part
from robusttom.stories.sampling import DOMAINS
from robusttom.vision import VisionPolicy

PIECE = (
    r"The rows[^\n]+|</think><answer>|</?\w+>|\.?\n(?!The rows)\w+"
    r"|(?: (?:to|in|the|it|is|that)\b)+| ?\w+(?: unnoticed| outside)?"
)
"""What may become one token: a word, a tag, a line's number, or words that always go together."""
IMAGE = "<image>"
FRAMES_FIRST = (
    "{% for part in messages[0]['content'] %}"
    "{{ loop.index ~ '<image>.\n' if part['type'] == 'image' else part['text'] }}{% endfor %}"
)
FRAME_SIDE = 32
REALITY_SHARE = 0.1
THINKING_SHARE = 0.6
ANSWER_WEIGHT = 4
"""Of a reply's last tokens. Else the traces, being long, leave bare answers almost untrained."""


class WarmStart(Settings):
    width: PositiveInt = 96
    layers: PositiveInt = 4
    stories: PositiveInt = 16_000
    course: Course = Course(steps=2600, rate=3e-3, batch=16, weight_decay=0.01)


def warm_start(
    settings: WarmStart,
    device: str,
    seed: int,
    frames: Path | None = None,
    checkpoint: TuningCheckpoint | None = None,
) -> tuple[Policy, list[float]]:
    """With `frames`, a folder to draw in, it is a vision-language model. Returns the losses too."""
    plain = max(len(DOMAINS), int(REALITY_SHARE * settings.stories))
    items = [
        *Part("train", (0,), tuple(DOMAINS)).items("reality", plain, seed, frames=frames),
        *Part("train").items("warm start", settings.stories, seed, frames=frames),
    ]
    torch.manual_seed(seed)
    policy = untrained(items[: plain + 500], settings).to(own_device(device))
    examples: dict[tuple[int, bool], Sample] = {}

    def loss(rng: np.random.Generator, rows: int) -> torch.Tensor:
        keys = [(int(rng.integers(len(items))), rng.random() < THINKING_SHARE) for _ in range(rows)]
        for at, thinking in set(keys) - examples.keys():
            examples[at, thinking] = policy.example(items[at], thinking)
        batch = [examples[key] for key in keys]
        log_probs = policy(batch)
        from_end = [len(reply) - at for _, reply in batch for at in range(len(reply))]
        weights = log_probs.new_tensor([ANSWER_WEIGHT if at <= 3 else 1 for at in from_end])
        return -(weights @ log_probs) / weights.sum()

    course, idle = settings.course, bool(frames)
    losses = fit(policy, loss, course, "warm start", [seed], checkpoint, Muon, idle_parameters=idle)
    return policy, losses


def untrained(items: list[Item], settings: WarmStart) -> Policy:
    """A Llama that knows the items' words; for items with images, a LLaVA."""
    texts = [
        make(item, thinking, terse=True)
        for item in items
        for thinking in (False, True)
        for make in (prompt_for, model_reply)
    ]
    tokenizer = fit_tokenizer(texts, 1000, PIECE, [IMAGE])
    config = small_llama(tokenizer, settings.width, settings.layers)
    # At the usual 0.02, attention in so narrow a model stays uniform for hundreds of steps.
    config.initializer_range = settings.width**-0.5
    if not items[0].images:
        return Policy(transformers.LlamaForCausalLM(config), tokenizer, terse=True)
    return VisionPolicy(*_llava(config, tokenizer), terse=True)


def _llava(text: Any, tokenizer: Any) -> tuple[Any, Any]:
    """A frame is one patch, and so one token."""
    library: Any = transformers
    vision = library.CLIPVisionConfig(
        image_size=FRAME_SIDE,
        patch_size=FRAME_SIDE,
        hidden_size=text.hidden_size,
        intermediate_size=text.intermediate_size,
        num_hidden_layers=1,
        num_attention_heads=1,
    )
    config = library.LlavaConfig(
        vision_config=vision,
        text_config=text,
        image_token_index=tokenizer.convert_tokens_to_ids(IMAGE),
        image_seq_length=1,
        vision_feature_layer=-1,
        tie_word_embeddings=True,
    )
    pictures = library.CLIPImageProcessorPil(
        size={"shortest_edge": FRAME_SIDE},
        crop_size={"height": FRAME_SIDE, "width": FRAME_SIDE},
        do_normalize=False,  # the background stays zero, and does not drown what is drawn on it
    )
    processor = library.LlavaProcessor(
        pictures,
        tokenizer,
        patch_size=FRAME_SIDE,
        vision_feature_select_strategy="default",
        chat_template=FRAMES_FIRST,
        num_additional_image_tokens=1,
    )
    return library.LlavaForConditionalGeneration(config), processor
