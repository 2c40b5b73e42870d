"""The frozen model that answers: y = R(audio, question, evidence)."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

from autagent.clip import RATE
from autagent.defaults import Hearing
from autagent.tools.toolbox import Toolbox
from icml26.audio import encoded
from icml26.devices import torch_device
from icml26.errors import UserError
from icml26.hub import HubModel, loading
from icml26.llm import SERVER_PREFIX, Message, Reply, Sampling, load_model

MAX_TOKENS, SERVED_MAX_TOKENS = 64, 2000  # a served model may think before it answers


@dataclass(frozen=True)
class Case:
    audio: Path
    question: str
    choices: tuple[str, ...] = ()
    evidence: tuple[str, ...] = ()
    blank: str = ""
    """The question with its subject left out, if the choices are a menu that is always the same."""

    def instruction(self) -> str:
        """For a model that follows one."""
        lines = ["Audio tools, which can be wrong, report:"] * bool(self.evidence)
        lines += [*self.evidence, f"Question: {self.question}"]
        if not self.choices:
            return "\n".join([*lines, "Answer briefly."])
        listed = (f"- {choice}" for choice in self.choices)
        return "\n".join([*lines, "Choices:", *listed, "Reply with the text of one choice only."])


class Reasoner(Protocol):
    @property
    def version(self) -> str:
        """Answers are reused only under the same version."""

    def answer(self, cases: Sequence[Case]) -> list[str]:
        """An empty answer is a refusal, or one that was cut off."""


def _whole(reply: Reply) -> str:
    return reply.answer if reply.finish == "stop" else ""


class ServedListener:
    """An audio model behind an OpenAI-compatible server."""

    def __init__(self, name: str, toolbox: Toolbox) -> None:
        self._model, self._toolbox = load_model(name), toolbox

    @property
    def version(self) -> str:
        return self._model.version

    def answer(self, cases: Sequence[Case]) -> list[str]:
        paths = {case.audio for case in cases}
        sounds = {path: encoded(self._toolbox.clip(path).sound) for path in paths}
        prompts = [[Message("user", case.instruction(), sounds[case.audio])] for case in cases]
        return [*map(_whole, self._model.generate(prompts, Sampling(SERVED_MAX_TOKENS)))]


class LocalListener:
    """An audio-language model of transformers, such as Qwen2-Audio."""

    def __init__(self, name: str, toolbox: Toolbox, device: str) -> None:
        self._source, self._toolbox, self._device = HubModel.parse(name), toolbox, device

    @cached_property
    def version(self) -> str:
        return self._source.version()

    @cached_property
    def _parts(self) -> tuple[Any, Any]:
        from transformers import AutoModelForMultimodalLM, AutoProcessor

        device = torch_device(self._device)
        dtype = "float32" if device == "cpu" else "auto"
        model = self._source.load_weights(AutoModelForMultimodalLM, dtype=dtype)
        return self._source.load(AutoProcessor), model.to(device).eval()

    def answer(self, cases: Sequence[Case]) -> list[str]:
        return [*map(self._answer, cases)]

    def _answer(self, case: Case) -> str:
        processor, model = self._parts
        parts = [{"type": "audio", "audio": ""}, {"type": "text", "text": case.instruction()}]
        samples = self._toolbox.clip(case.audio).samples
        with loading(self._source.name):
            text = processor.apply_chat_template(
                [{"role": "user", "content": parts}], add_generation_prompt=True, tokenize=False
            )
            inputs = processor(text=text, audio=[samples], sampling_rate=RATE, return_tensors="pt")
            (tokens,) = model.generate(
                **inputs.to(model.device, model.dtype), max_new_tokens=MAX_TOKENS, do_sample=False
            )
        written = tokens[inputs["input_ids"].shape[1] :]
        whole = len(written) < MAX_TOKENS
        return processor.tokenizer.decode(written, skip_special_tokens=True).strip() * whole


class DescribedListener:
    """A language model that hears through a fixed front end, which says what the clip sounds like.

    A local one gives the choice that it finds likeliest, as small models follow formats badly.
    """

    def __init__(self, name: str, toolbox: Toolbox, device: str) -> None:
        self._served = name.startswith(SERVER_PREFIX)
        self._model, self._toolbox = load_model(name, device, 32, self._served), toolbox
        self._leanings: dict[Case, Any] = {}

    @cached_property
    def version(self) -> str:
        return self._model.version + self._toolbox.front_end.version()

    def answer(self, cases: Sequence[Case]) -> list[str]:
        heard = [self._toolbox.needed(self._toolbox.front_end, case.audio).text for case in cases]
        pairs = list(zip(heard, cases, strict=True))
        if self._served:
            prompts = [f"{sound}\n{case.instruction()}" for sound, case in pairs]
            return [*map(_whole, self._model.generate(prompts, Sampling(SERVED_MAX_TOKENS)))]
        prompts = [plain_prompt(sound, case) for sound, case in pairs]
        closed = [at for at, case in enumerate(cases) if case.choices]
        scores = self._model.likelihood(
            [prompts[at] for at in closed], [cases[at].choices for at in closed]
        )
        scores = [own - self._leaning(cases[at]) for at, own in zip(closed, scores, strict=True)]
        found = {
            at: cases[at].choices[own.argmax()] for at, own in zip(closed, scores, strict=True)
        }
        rest = [at for at in range(len(cases)) if at not in found]
        replies = self._model.generate([prompts[at] for at in rest], Sampling(MAX_TOKENS))
        found.update(zip(rest, map(_whole, replies), strict=True))
        return [found[at] for at in range(len(cases))]

    def _leaning(self, case: Case) -> Any:
        """What the model makes of a menu whatever is asked; it would else pick one item always."""
        if not case.blank:
            return 0
        bare = Case(Path(), case.blank, case.choices, case.evidence, case.blank)
        if bare not in self._leanings:
            (self._leanings[bare],) = self._model.likelihood(
                [plain_prompt("", bare)], [bare.choices]
            )
        return self._leanings[bare]


def plain_prompt(sound: str, case: Case) -> str:
    """Only a menu is listed: other choices drew a small model away from the evidence."""
    menu = "".join(f"\n- {choice}" for choice in case.choices if case.blank)
    return f"{' '.join([sound, *case.evidence])}\n\n{case.question}{menu}"


def load_reasoner(
    name: str, toolbox: Toolbox, hearing: Hearing = Hearing.auto, device: str = "auto"
) -> Reasoner:
    """With `auto`, a server is sent the audio, and a local model is if it can take it."""
    if hearing == Hearing.described:
        return DescribedListener(name, toolbox, device)
    if name.startswith(SERVER_PREFIX):
        return ServedListener(name, toolbox)
    from transformers import AutoConfig

    config = HubModel.parse(name).load(AutoConfig)
    if hasattr(getattr(config, "thinker_config", config), "audio_config"):
        return LocalListener(name, toolbox, device)
    if hearing == Hearing.direct:
        raise UserError(f"{name}: takes no audio; use --hearing described")
    return DescribedListener(name, toolbox, device)
