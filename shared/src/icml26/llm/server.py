"""A model behind an OpenAI-compatible server: OpenAI, vLLM, Ollama or llama.cpp."""

import base64
import math
import os
import re
import string
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import replace
from typing import Any, TypeVar

import openai

from icml26 import log
from icml26.errors import UserError
from icml26.hub import ModelUnavailable
from icml26.llm.cache import ReplyCache
from icml26.llm.chat import Continued, Finish, Message, NoLogProbabilities, Reply, Request, Sampling
from icml26.llm.model import LanguageModel

Item = TypeVar("Item")
Result = TypeVar("Result")

RETRIES = 4  # all by the SDK, which honours Retry-After
TOP_LOGPROBS = 20
FINISHES: dict[str | None, Finish] = {
    "stop": "stop",
    "eos": "stop",
    None: "stop",
    "length": "length",
}
POLICY_CODES = ("content_policy_violation", "content_filter", "invalid_prompt")
DISPENSABLE = ("max_tokens", "temperature", "top_p", "stop", "seed")


class ServedModel(LanguageModel):
    def __init__(self, name: str, model: str, batch_size: int, cache: ReplyCache) -> None:
        super().__init__(name, batch_size, cache)
        key, address = os.environ.get("OPENAI_API_KEY"), os.environ.get("OPENAI_BASE_URL")
        if not (key or address):
            raise ModelUnavailable(f"{name}: set OPENAI_API_KEY, or OPENAI_BASE_URL for a server")
        if address and not address.startswith(("http://", "https://")):
            raise ModelUnavailable("OPENAI_BASE_URL must begin with http:// or https://")
        self._client = openai.OpenAI(
            api_key=key or "none", base_url=address or "https://api.openai.com/v1"
        ).with_options(max_retries=RETRIES)
        self._model = model
        self._refused: set[str] = set()

    def _version(self) -> str:
        address = self._client.base_url.copy_with(username=None, password=None, query=None)
        return f"{self._model} at {address}"

    def _generate(
        self, requests: Sequence[Request], sampling: Sampling
    ) -> Iterator[tuple[int, Reply]]:
        def ask(request: Request) -> Reply:
            stops = [stop for stop in sampling.stop if stop not in request.prefill][:4]
            choice = self._complete(
                request,
                # Only some servers continue an assistant's message, so the opening is asked for.
                request.prefill and f"Begin your reply with: {request.prefill}",
                max_tokens=sampling.max_tokens + len(request.prefill) // 2,
                temperature=sampling.temperature,
                top_p=sampling.top_p,
                seed=request.seed,
                **({"stop": stops} if stops else {}),
            )
            if choice is None:
                return Reply("", "refused")
            content, finish = choice.message.content, FINISHES.get(choice.finish_reason, "refused")
            if isinstance(content, list):
                content = "".join(part.get("text", "") for part in content)
            text, finish = (
                content or "",
                "refused" if (content, finish) == (None, "stop") else finish,
            )
            if request.prefill:
                echoed = text.lstrip().startswith(request.prefill.strip())
                text = text.lstrip().removeprefix(request.prefill.strip())
                text = text if echoed else f" {text}"
            return Reply(text, finish)

        return self._in_parallel(ask, requests)

    def _score(
        self, requests: Sequence[Request], options: Sequence[str]
    ) -> Iterator[tuple[int, list[float]]]:
        """A server shows only the likeliest first tokens, so like options are given letters."""
        if len(options) > TOP_LOGPROBS:
            raise UserError(f"{self.name}: a server can score at most {TOP_LOGPROBS} options")
        labels = [option.strip() for option in options]
        question = f"Reply with exactly one of: {', '.join(labels)}"
        if len({label[:1].casefold() for label in labels}) < len(labels):
            letters = list(string.ascii_uppercase[: len(labels)])
            listed = (f"{letter}. {label}" for letter, label in zip(letters, labels, strict=True))
            labels, question = letters, "\n".join([*listed, "Reply with one letter."])

        def ask(request: Request) -> list[float]:
            opening = request.prefill and f'What comes next after "{request.prefill}"?\n'
            choice = self._complete(
                request, opening + question, max_tokens=1, logprobs=True, top_logprobs=TOP_LOGPROBS
            )
            tokens = choice and choice.logprobs and choice.logprobs.content
            if not (tokens and tokens[0].top_logprobs):
                raise self._no_log_probabilities()
            return _label_scores(labels, tokens[0].top_logprobs)

        return self._in_parallel(ask, requests)

    def _likelihood(self, items: Sequence[Continued]) -> Iterator[tuple[int, list[float]]]:
        def mean_of(request: Request, reply: str) -> float:
            whole = Message("assistant", request.prefill + reply)
            echo = {"continue_final_message": True, "add_generation_prompt": False}
            try:
                completion = self._client.chat.completions.create(
                    model=self._model,
                    messages=[_as_json(message) for message in (*request.messages, whole)],
                    max_tokens=1,
                    extra_body={"prompt_logprobs": 0, **echo},
                )
            except (openai.BadRequestError, openai.UnprocessableEntityError) as error:
                raise self._no_log_probabilities() from error
            except (openai.APIError, ValueError) as error:
                raise self._explained(error) from error
            if not (tail := _tail_log_probs(getattr(completion, "prompt_logprobs", None), reply)):
                raise self._no_log_probabilities()
            return sum(tail) / len(tail)

        return self._in_parallel(lambda item: [mean_of(item[0], each) for each in item[1]], items)

    def _no_log_probabilities(self) -> NoLogProbabilities:
        return NoLogProbabilities(f"{self.name}: the server gives no log-probabilities for it")

    def _perplexity(self, texts: Sequence[str]) -> Iterator[tuple[int, float]]:
        raise UserError(f"{self.name}: perplexity needs a local causal model")

    def _in_parallel(
        self, ask: Callable[[Item], Result], requests: Sequence[Item]
    ) -> Iterator[tuple[int, Result]]:
        """After a failure or Ctrl-C no more is sent, but the paid replies on their way are kept."""
        failures: list[UserError] = []

        def attempt(request: Item) -> Result | None:
            try:
                return None if failures else ask(request)
            except UserError as error:
                failures.append(error)
                return None

        pool = ThreadPoolExecutor(self.batch_size)
        futures = {pool.submit(attempt, each): index for index, each in enumerate(requests)}

        def results() -> Iterator[tuple[int, Result]]:
            for future in as_completed(list(futures)):
                index = futures.pop(future)
                if (result := future.result()) is not None:
                    yield index, result

        try:
            yield from results()
        except KeyboardInterrupt:
            log.warn("waiting for the replies on their way; interrupt again to lose them")
            futures = {future: index for future, index in futures.items() if not future.cancel()}
            yield from results()
            raise
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
        if failures:
            raise failures[0]

    def _complete(self, request: Request, addition: str, **settings: Any) -> Any:
        """The first choice, or None if policy forbids it. `addition` ends the last message."""
        *earlier, last = request.messages
        last = replace(last, content="\n\n".join(filter(None, (last.content, addition))))
        messages = [_as_json(message) for message in (*earlier, last)]
        while True:
            sent = {key: value for key, value in settings.items() if key not in self._refused}
            if "max_tokens" not in sent:
                sent["max_completion_tokens"] = settings["max_tokens"]
            try:
                completion = self._client.chat.completions.create(
                    model=self._model, messages=messages, **sent
                )
            except openai.BadRequestError as error:
                if error.code in POLICY_CODES:
                    return None
                self._do_without(error, sent)
                continue
            except (openai.APIError, ValueError) as error:
                raise self._explained(error) from error
            choices = getattr(completion, "choices", None)
            if not choices or getattr(choices[0], "message", None) is None:
                raise ModelUnavailable(f"{self.version}: the reply is not a chat completion")
            return choices[0]

    def _do_without(self, error: openai.BadRequestError, sent: dict[str, Any]) -> None:
        """Reasoning models turn down some settings, and name the one at fault."""
        setting = error.param or ""
        if "logprobs" in sent and re.search("log.?prob", f"{setting} {error.message}", re.I):
            raise self._no_log_probabilities() from error
        if not (setting in DISPENSABLE and setting in sent and "unsupported" in str(error.code)):
            raise self._explained(error) from error
        if setting not in {*self._refused, "max_tokens"}:
            log.warn(f"{self.name} does not take {setting}; going on without it")
        self._refused.add(setting)

    def _explained(self, error: Exception) -> UserError:
        if isinstance(error, openai.APIConnectionError):
            return ModelUnavailable(f"{self.version}: no answer; check OPENAI_BASE_URL")
        if not isinstance(error, openai.APIStatusError):
            return ModelUnavailable(f"{self.version}: the reply is not a chat completion")
        if "insufficient_quota" in (error.type, error.code):
            return ModelUnavailable(f"{self.version}: the account's quota is spent")
        if error.status_code == 401:  # its message may quote the key
            return ModelUnavailable(f"{self.version}: the key was refused; check OPENAI_API_KEY")
        said = error.body.get("message") if isinstance(error.body, dict) else error.body
        kind = UserError if error.status_code == 400 else ModelUnavailable
        return kind(f"{self.version}: HTTP {error.status_code}: {str(said)[:300]}")


def _as_json(message: Message) -> Any:
    if message.audio is None:
        return {"role": message.role, "content": message.content}
    audio = {"data": base64.b64encode(message.audio).decode(), "format": "wav"}
    parts = [
        {"type": "input_audio", "input_audio": audio},
        {"type": "text", "text": message.content},
    ]
    return {"role": message.role, "content": parts}


def _tail_log_probs(positions: Any, reply: str) -> list[float]:
    """Of the tokens that spell the end of a prompt. vLLM lists each position's own token first."""
    found, unspelt = [], len("".join(reply.split()))
    try:
        for position in reversed(positions or ()):
            token = next(iter(position.values()))
            found.append(max(float(token["logprob"]), -100.0))
            unspelt -= len("".join(token["decoded_token"].lstrip("Ġ▁").split()))
            if unspelt <= 0:
                return found
    except (AttributeError, KeyError, StopIteration, TypeError):
        pass
    return []


def _label_scores(labels: Sequence[str], likeliest: Sequence[Any]) -> list[float]:
    """Sum the tokens that begin each label. One with none gets the least probability shown."""
    shown = [(each.token.strip().casefold(), max(each.logprob, -100.0)) for each in likeliest]
    least = min(log_prob for _, log_prob in shown)
    scores = []
    for label in labels:
        found = [p for token, p in shown if token and label.casefold().startswith(token)]
        scores.append(math.log(sum(map(math.exp, found or [least]))))
    return scores
