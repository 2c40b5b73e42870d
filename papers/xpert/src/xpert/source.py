"""The mixture-of-experts model, run for its routing and its predictions. It is never trained."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

from icml26 import log, onednn
from icml26.errors import UserError
from icml26.hub import HubModel, ModelUnavailable
from xpert.products import FasterProducts

EXPERT_COUNTS = ("num_local_experts", "num_experts", "n_routed_experts")
TOKENS_AT_ONCE = 4096
LOGITS_AT_ONCE = 256
Windows = Sequence[Sequence[int]]
"""Runs of tokens, all of one length."""


def expert_count(name: str, config: Any) -> int:
    counts = [getattr(config.get_text_config(), key, None) for key in EXPERT_COUNTS]
    if (count := next(filter(None, counts), 0)) < 2:
        raise UserError(f"{name}: a dense model ({config.model_type}), with no experts to choose")
    if getattr(config, "quantization_config", None):
        raise UserError(f"{name}: a quantised model; name the original weights")
    return count


class Mixture:
    def __init__(self, name: str, device: str) -> None:
        self.source = HubModel.parse(name)
        self.experts = expert_count(name, self._config())
        self.tokenizer = self.source.load(AutoTokenizer, trust_remote_code=False)
        on_cpu = torch.device(device).type == "cpu"
        self._faster = on_cpu and onednn.is_faster()
        options = {"experts_implementation": "eager"} if on_cpu else {}
        model = self.source.load_weights(AutoModelForCausalLM, dtype="auto", **options)
        self.model = model.to(device).eval()
        self.blocks: dict[int, nn.Module] = {
            int(found[1]): module
            for path, module in model.named_modules()
            if (found := re.search(r"layers\.(\d+)\.\w+\.experts$", path))
            and not isinstance(module, nn.ModuleList)
        }
        """Each sparse layer's experts, which are called with (states, chosen, their weights)."""
        if not self.blocks:
            raise UserError(f"{name}: cannot find its experts; a newer transformers may show them")
        if on_cpu:
            _widen_on_use(model)

    def _config(self) -> Any:
        try:
            return self.source.load(AutoConfig, trust_remote_code=False)
        except ModelUnavailable as error:
            if "custom code" in str(error.__cause__):
                cause = "needs code of its own, which xpert does not run"
                raise UserError(f"{self.source.name}: {cause}") from error
            raise

    def routing(self, windows: Windows) -> NDArray[np.int64]:
        """How many tokens of each window go to each expert: (windows, layers, experts)."""
        counts: dict[int, list[Tensor]] = {layer: [] for layer in self.blocks}

        def record(layer: int, chosen: Tensor, weights: Tensor) -> Tensor:
            rows = chosen.reshape(-1, len(windows[0]) * chosen.shape[-1])
            total = rows.new_zeros(len(rows), self.experts)
            counts[layer].append(total.scatter_add_(1, rows, torch.ones_like(rows)).cpu())
            return weights

        with self._intercepting(record):
            for _ in self._states(windows, "routing"):
                pass
        return torch.stack([torch.cat(each) for each in counts.values()], dim=1).numpy()

    def losses(self, windows: Windows, masks: NDArray[np.bool_]) -> NDArray[np.float64]:
        """Each window's mean −log P(token), while its masked experts' outputs are dropped.

        `masks` is (windows, layers, experts). Tokens are not sent to other experts instead.
        """
        places, losses = {layer: at for at, layer in enumerate(self.blocks)}, list[float]()

        def drop(layer: int, chosen: Tensor, weights: Tensor) -> Tensor:
            rows = chosen.reshape(-1, len(windows[0]) * chosen.shape[-1])
            mask = torch.from_numpy(masks[len(losses) : len(losses) + len(rows), places[layer]])
            return weights.masked_fill(mask.to(rows.device).gather(1, rows).view_as(weights), 0)

        with self._intercepting(drop):
            for ids, states in self._states(windows, "masking"):
                for row, each in zip(ids, states, strict=True):
                    loss = nn.functional.cross_entropy(self._logits(each[:-1]), row[1:])
                    losses.append(loss.item())
        return np.array(losses)

    def likeliest(self, windows: Windows, count: int) -> tuple[Tensor, Tensor]:
        """The likeliest next tokens' probabilities and ids, both (windows, length, count)."""
        found = [
            self._logits(part).softmax(dim=1).topk(count)
            for _, states in self._states(windows, "teacher")
            for part in states.flatten(0, 1).split(LOGITS_AT_ONCE)
        ]
        probabilities, tokens = (torch.cat(each).cpu() for each in zip(*found, strict=True))
        return probabilities.view(len(windows), -1, count), tokens.view(len(windows), -1, count)

    def _states(self, windows: Windows, task: str) -> Iterator[tuple[Tensor, Tensor]]:
        ids = torch.tensor(windows, device=self.model.device)
        for batch in log.track(ids.split(max(1, TOKENS_AT_ONCE // ids.shape[1])), task):
            with self._inference():
                states = self.model.base_model(input_ids=batch, use_cache=False).last_hidden_state
            yield batch, states

    def _logits(self, states: Tensor) -> Tensor:
        with self._inference():
            logits = self.model.get_output_embeddings()(states).float()
            return logits / getattr(self.model.config, "logits_scaling", 1)

    @contextmanager
    def _inference(self) -> Iterator[None]:
        with torch.no_grad(), FasterProducts() if self._faster else nullcontext():
            yield

    @contextmanager
    def _intercepting(self, change: Callable[[int, Tensor, Tensor], Tensor]) -> Iterator[None]:
        """What the experts are given is the routing that counts, whatever the router's own rule."""

        def hook(layer: int, _: nn.Module, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
            if len(args) + len(kwargs) != 3:
                raise UserError(f"{self.source.name}: its experts are called in an unknown way")
            states, chosen, weights = [*args, *kwargs.values()]
            return (states, chosen, change(layer, chosen, weights)), {}

        with ExitStack() as hooks:
            for layer, block in self.blocks.items():
                handle = block.register_forward_pre_hook(partial(hook, layer), with_kwargs=True)
                hooks.enter_context(handle)
            yield


def _widen_on_use(model: Any) -> None:
    """Half precision is slow on a CPU, and float32 twice as large. So one layer at a time is."""
    stored: dict[Tensor, Tensor] = {}

    def widen(layer: nn.Module, *_: Any) -> None:
        for weight in layer.parameters():
            stored[weight], weight.data = weight.data, weight.data.float()

    def restore(*_: Any) -> None:
        while stored:
            weight, narrow = stored.popitem()
            weight.data = narrow

    layers = model.base_model.layers
    for layer in layers:
        layer.register_forward_pre_hook(widen)
        layer.register_forward_hook(restore, always_call=True)
    for weight in set(model.parameters()) - set(layers.parameters()):
        weight.data = weight.data.float()
