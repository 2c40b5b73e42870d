"""The policy for items with images: any of transformers' image-text-to-text models."""

import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import torch
from PIL import Image, ImageOps
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from icml26.errors import UserError, one_line
from icml26.llm import Sampling
from robusttom.items import Item
from robusttom.policy import Policy, Prompt, as_chat
from robusttom.prompts import prompt_for

PLACEHOLDERS = ("image_token_id", "video_token_id")


def open_image(path: Path) -> Image.Image:
    """Upright, and on white where it is transparent."""
    try:
        with Image.open(path) as stored:
            picture = ImageOps.exif_transpose(stored)
            if picture.has_transparency_data:
                white = Image.new("RGBA", picture.size, "white")
                picture = Image.alpha_composite(white, picture.convert("RGBA"))
            return picture.convert("RGB")
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise UserError(f"{path}: cannot be read as an image ({one_line(error)})") from error


class VisionPolicy(Policy):
    def __init__(self, model: Any, processor: Any, terse: bool, name: str = "the model") -> None:
        super().__init__(model, processor.tokenizer, terse, name)
        self.processor = processor

    def text_for(self, item: Item, thinking: bool) -> str:
        text = {"type": "text", "text": prompt_for(item, thinking, self.terse)}
        return as_chat(self.processor, [*({"type": "image"} for _ in item.images), text], thinking)

    def prompt(self, item: Item, thinking: bool) -> Prompt:
        if not item.images:
            return super().prompt(item, thinking)
        made = self.processor(
            text=[self.text_for(item, thinking)],
            images=[[open_image(path) for path in item.images]],
            add_special_tokens=False,
            return_tensors="pt",
        )
        tokens = made.pop("input_ids")[0].tolist()
        vision = {k: v for k, v in made.items() if k != "attention_mask" and torch.is_tensor(v)}
        return self._fitting(item, Prompt(tokens, vision))

    def batches(self, prompts: Sequence[Prompt], size: int) -> Iterator[range]:
        def shapes(at: int) -> list[torch.Size]:
            return [v.shape[1:] for k, v in prompts[at].vision.items() if not _by_token(k)]

        for _, run in itertools.groupby(range(len(prompts)), shapes):
            alike = list(run)
            for at in alike[::size]:
                yield range(at, min(at + size, alike[-1] + 1))

    def _seen(self, prompts: Sequence[Prompt], ids: Tensor) -> dict[str, Tensor]:
        seen = {}
        for name in prompts[0].vision:
            parts = [prompt.vision[name] for prompt in prompts]
            if _by_token(name):
                padded = pad_sequence([part[0] for part in parts], True)
                parts = [torch.nn.functional.pad(padded, (0, ids.shape[1] - padded.shape[1]))]
            joined = torch.cat(parts).to(ids.device)
            seen[name] = joined.to(self.model.dtype) if joined.is_floating_point() else joined
        return seen

    @torch.inference_mode()
    def _write(
        self, prompts: Sequence[Prompt], seeds: list[int], sampling: Sampling
    ) -> list[list[int]]:
        """By the library's loop, which knows how each model numbers the positions of an image."""
        rows, ends = [torch.tensor(prompt.tokens) for prompt in prompts], self._network.ends
        ids, mask = (
            pad_sequence(each, True, value, padding_side="left").to(self.model.device)
            for each, value in ((rows, self._network.pad), ([*map(torch.ones_like, rows)], 0))
        )
        seen = self._seen(prompts, ids)
        for name in filter(_by_token, seen):
            shifted = zip(seen[name], rows, strict=True)
            seen[name] = torch.stack([marks.roll(-len(row)) for marks, row in shifted])
        sampled = {"temperature": sampling.temperature, "top_p": sampling.top_p, "top_k": 0}
        placeholders = (getattr(self.model.config, name, None) for name in PLACEHOLDERS)
        torch.manual_seed(seeds[0])
        written = self.model.generate(
            input_ids=ids,
            attention_mask=mask,
            **seen,
            max_new_tokens=sampling.max_tokens,
            do_sample=sampling.temperature > 0,
            **(sampled if sampling.temperature else {}),
            repetition_penalty=1.0,
            # A reply that held an image's token could not be read back.
            suppress_tokens=[token for token in placeholders if token is not None] or None,
            eos_token_id=ends,
            pad_token_id=self._network.pad,
        )
        return [
            row[: next((at + 1 for at, token in enumerate(row) if token in ends), None)]
            for row in written[:, ids.shape[1] :].tolist()
        ]


def _by_token(name: str) -> bool:
    return name.endswith("token_type_ids")
