"""The training loop: refine the responses, infer references, score the candidates, SFT, DPO."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import fmean
from typing import TypeVar

import torch
from accelerate import Accelerator
from accelerate.utils import gather_object
from pydantic import PositiveFloat, PositiveInt

from dualreform import defaults
from dualreform.candidates import CandidateSettings
from dualreform.index import Index
from dualreform.objectives import Pass, dpo, sft
from dualreform.policy import Lora, Policy
from dualreform.preferences import CandidateScorer, PreferenceSettings, prefer
from dualreform.prompts import rewriting_prompt
from dualreform.references import infer_references
from dualreform.rewriter import ADAPTER_FOLDER, STORE, Rewriter, Saved, Style
from dualreform.turns import Qrels, Turn, fingerprint
from icml26.errors import UserError
from icml26.settings import Settings

Result = TypeVar("Result")


class Recipe(Settings):
    style: Style = Style()
    lora: Lora = Lora()
    warm_up: Pass = Pass(rate=2e-3, epochs=3)
    candidates: CandidateSettings = CandidateSettings()
    rounds: PositiveInt = defaults.ROUNDS
    references: PositiveInt = defaults.REFERENCES
    preferences: PreferenceSettings = PreferenceSettings()
    sft: Pass = Pass(rate=5e-4)
    dpo: Pass | None = Pass(rate=1e-4)
    beta: PositiveFloat = 0.5


@dataclass(frozen=True)
class Trainer:
    """Makes each stage's rewriter from the one before. None stands for the base model."""

    base: str
    recipe: Recipe
    accelerator: Accelerator
    seed: int = 0

    @property
    def device(self) -> str:
        return self.accelerator.device.type

    def open(self, folder: Path | None, cache: bool = False) -> Rewriter:
        if folder is None:
            return Rewriter.prompted(self.base, self.recipe.style, self.device, cache)
        return Rewriter.load(folder, self.device, cache)

    def spread(
        self, work: Callable[[Sequence[Turn]], list[Result]], turns: Sequence[Turn]
    ) -> list[Result]:
        """Each process does a share of the turns, and gets the results of all."""
        with self.accelerator.split_between_processes(list(turns)) as own:
            return gather_object(work(own) if own else [])

    def warm_up(self, turns: Sequence[Turn], rewrites: Mapping[str, str], out: Path) -> None:
        """Teach a model that is too small to follow a prompt what a rewrite is."""
        policy = self._policy(None)
        examples = [
            policy.example(self._prompt(t), [rewrites[t.id]]) for t in turns if t.id in rewrites
        ]
        sft(policy, examples, self.recipe.warm_up, self.accelerator, self.seed)
        self._save(policy, out, Saved(base=self.base, style=self.recipe.style))

    def references(self, turns: Sequence[Turn], index: Index, refiner: Rewriter | None) -> Qrels:
        refined = self.spread(refiner.refine, turns) if refiner else None
        return infer_references(turns, index, refined, self.recipe.references)

    def train_round(
        self, pool: "Pool", references: Qrels, start: Path | None, out: Path
    ) -> dict[str, float]:
        """SFT on each turn's best candidate, then DPO on its pairs. Returns what it measured."""
        recipe, earlier = self.recipe, STORE.read_settings(start, Saved).history if start else ()
        scores = pool.scorer.score(
            [references.get(t.id, {}) for t in pool.turns], recipe.preferences
        )
        lessons = [
            (self._prompt(turn), preference)
            for turn, texts, scored in zip(pool.turns, pool.candidates, scores, strict=True)
            if (preference := prefer(texts, scored, recipe.preferences))
        ]
        if not lessons:
            raise UserError(
                "no candidate retrieves a reference; do the logs belong to this corpus?"
            )
        policy, seed = self._policy(start), 1000 * self.seed + len(earlier)
        best = [policy.example(prompt, [each.best]) for prompt, each in lessons]
        pairs = [
            policy.example(prompt, [text for pair in each.pairs for text in pair])
            for prompt, each in lessons
            if each.pairs
        ]
        measured = {
            "turns": len(lessons),
            "pairs": sum(len(each.pairs) for _, each in lessons),
            "best_score": fmean(scored.max() for scored in scores),
            "sft_loss": sft(policy, best, recipe.sft, self.accelerator, seed),
        }
        if pairs and recipe.dpo:
            measured["dpo_loss"] = dpo(
                policy, pairs, recipe.dpo, recipe.beta, self.accelerator, seed
            )
        seen = tuple(sorted({fingerprint(turn) for turn in pool.turns}))
        history = (*earlier, measured)
        saved = Saved(base=self.base, style=recipe.style, trained_on=seen, history=history)
        self._save(policy, out, saved)
        return measured

    def _prompt(self, turn: Turn) -> str:
        return rewriting_prompt(turn.history, turn.query, self.recipe.style.context)

    def _policy(self, start: Path | None) -> Policy:
        torch.manual_seed(self.seed)
        adapter = start / ADAPTER_FOLDER if start else None
        return Policy(self.base, adapter, self.recipe.lora, self.accelerator.device)

    def _save(self, policy: Policy, out: Path, saved: Saved) -> None:
        if self.accelerator.is_main_process:
            with STORE.saving(out, saved.model_dump()) as folder:
                policy.save(folder / ADAPTER_FOLDER)
        self.accelerator.wait_for_everyone()


@dataclass(frozen=True)
class Pool:
    """The training turns with their candidates, which are made once for all the rounds."""

    turns: Sequence[Turn]
    candidates: Sequence[Sequence[str]]
    index: Index

    @cached_property
    def scorer(self) -> CandidateScorer:
        return CandidateScorer(self.candidates, self.index)
