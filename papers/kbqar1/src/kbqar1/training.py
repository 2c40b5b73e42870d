"""The whole training: a starting policy, rejection sampling, SFT, then GRPO."""

import hashlib
import shutil
from collections.abc import Sequence
from pathlib import Path

from pydantic import NonNegativeInt, PositiveInt

from icml26 import log
from icml26.checkpoints import TuningCheckpoint
from icml26.devices import torch_device
from icml26.errors import UserError
from icml26.files import unfinished
from icml26.hub import HubModel
from icml26.launching import start_accelerator
from icml26.models import CONFIG_FILE
from icml26.settings import Settings
from kbqar1.agents import GOLD, STORE, Agent, Saved, load_policy, save_policy
from kbqar1.drills import make_drills
from kbqar1.episodes import Episode, Rules, Task, make_tasks
from kbqar1.gate import Gate
from kbqar1.graph.knowledge import KnowledgeBase
from kbqar1.grpo import GrpoSettings, reinforce
from kbqar1.policy import Policy
from kbqar1.primer import PrimerSettings, train_primer
from kbqar1.questions import Question
from kbqar1.rejection import is_accepted, read_episodes, sample_episodes, write_episodes
from kbqar1.sft import SftSettings, supervise


class Recipe(Settings):
    """The defaults suit a small policy that is trained from scratch."""

    rules: Rules = Rules(terse=True, turn_tokens=48)
    primer: PrimerSettings = PrimerSettings()
    samples: PositiveInt = 1
    """The teacher's episodes of each question."""
    lora_rank: NonNegativeInt = 0
    """0 trains every weight."""
    sft: SftSettings = SftSettings()
    grpo: GrpoSettings = GrpoSettings()


PRETRAINED = Recipe(
    rules=Rules(),
    lora_rank=16,
    sft=SftSettings(epochs=2, rate=2e-4, batch=8),
    grpo=GrpoSettings(questions=8, at_once=4, rate=2e-5),
)


def drill_tasks(drills: Sequence[Question], kb: KnowledgeBase, rules: Rules) -> list[Task]:
    """A drill's entities are known, and its words are often too bare to link."""
    return make_tasks(drills, kb, rules.model_copy(update={"gold_entities": True}))


def imitate(
    policy: Policy,
    episodes: Sequence[Episode],
    recipe: Recipe,
    seed: int,
    checkpoint: TuningCheckpoint | None = None,
) -> list[float]:
    """SFT on the episodes, without their hints."""
    policy.unfreeze(recipe.lora_rank, seed)
    transcripts = [policy.transcribe(each) for each in episodes]
    return supervise(policy, transcripts, recipe.sft, seed, checkpoint)


def _teach(teacher: Agent, tasks: Sequence[Task], samples: int, seed: int, out: Path) -> None:
    played = sample_episodes(teacher, tasks, samples=samples, seed=seed)
    if not (kept := list(filter(is_accepted, played))):
        raise UserError(
            "the teacher reached no answer; give logical forms, or a stronger --teacher"
        )
    log.info(f"the teacher reached the answer in {len(kept):,} of {len(played):,} episodes")
    write_episodes(out, kept)


def train(
    kb: KnowledgeBase,
    questions: Sequence[Question],
    out: str | Path,
    recipe: Recipe | None = None,
    *,
    base: str | None = None,
    teacher: str | None = None,
    episodes: Path | None = None,
    device: str = "auto",
    seed: int = 0,
) -> Saved:
    """Write a policy to the folder `out`. The same call resumes an interrupted run.

    It starts from the pretrained `base`, or else from a primer. SFT is on saved `episodes`, or on
    those of a `teacher`: by default the primer itself, and for a pretrained model the gold actions.
    """
    out, recipe = Path(out), recipe or (PRETRAINED if base else Recipe())
    if base and not questions:
        raise UserError("a pretrained model needs questions; `kbqar1 synthesize` can make some")
    accelerator = start_accelerator(torch_device(device))
    device, rules, leading = str(accelerator.device), recipe.rules, accelerator.is_main_process
    if leading:
        STORE.check_writable(out)
    tasks, gate = make_tasks(questions, kb, rules), Gate(rules.gate)
    given = read_episodes(episodes, kb, rules, gate) if episodes else None
    coach = Agent.load(teacher, accelerator.device.type) if teacher else None
    asked = [(q.text, [sorted(each) for each in q.answers], q.form) for q in questions]
    inputs = [base and HubModel.parse(base).version(), teacher, episodes and episodes.read_bytes()]
    run = hashlib.sha256(repr([asked, kb.manifest, recipe, inputs, seed]).encode()).hexdigest()[:16]
    stages = unfinished(out, run)
    saved = Saved(rules=rules, relations=() if base else kb.manifest.relations)

    def checkpoint(stage: str) -> TuningCheckpoint:
        return TuningCheckpoint("kbqar1", stages / f"{stage}.safetensors", {"run": run})

    def keep(policy: Policy, folder: Path, config: Saved) -> None:
        if leading:
            save_policy(policy, folder, config)
        accelerator.wait_for_everyone()

    if not base and not (stages / "primer" / CONFIG_FILE).is_file():
        log.info(f"priming a policy on {recipe.primer.drills:,} drills")
        drills = drill_tasks(make_drills(kb, recipe.primer.drills, seed), kb, rules)
        primer, _ = train_primer(
            drills, tasks, rules, recipe.primer, device, seed, checkpoint("primer")
        )
        keep(primer, stages / "primer" if tasks else out, saved)
    if tasks and not (stages / "sft" / CONFIG_FILE).is_file():
        policy = Policy.load(base, device) if base else load_policy(stages / "primer", device)[0]
        if given is None:
            taught = stages / "episodes.jsonl"
            if leading and not taught.is_file():  # once, so that all processes get the same
                coach = coach or (Agent.load(GOLD) if base else Agent(policy, rules))
                _teach(coach, tasks, recipe.samples, seed, taught)
            accelerator.wait_for_everyone()
            given = read_episodes(taught, kb, rules, gate)
        imitate(policy, given, recipe, seed, checkpoint("sft"))
        keep(policy, stages / "sft", saved)
    if tasks:
        policy, _ = load_policy(stages / "sft", device)
        policy.unfreeze(recipe.lora_rank, seed)
        history = reinforce(
            policy, tasks, rules, recipe.grpo, accelerator, seed, checkpoint("grpo")
        )
        keep(policy, out, saved := saved.model_copy(update={"history": tuple(history)}))
    if leading:
        shutil.rmtree(stages, ignore_errors=True)
    return saved
