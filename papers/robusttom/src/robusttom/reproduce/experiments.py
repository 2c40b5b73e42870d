"""What the units do."""

import random
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from icml26.harness import Context, Outcome
from icml26.llm import load_model
from icml26.optimisation import loss_curve
from icml26.settings import Settings
from robusttom.audit.findings import audit_items
from robusttom.audit.library import FIRST_TO_LEAVE, OUTERMOST_LEAVES
from robusttom.audit.probes import Probes
from robusttom.audit.proposals import propose
from robusttom.cues import ground
from robusttom.defaults import Method, reply_tokens
from robusttom.evaluation import Prediction, predict, summarise, twin_pairs
from robusttom.items import Item
from robusttom.policy import Policy
from robusttom.readers import read_items
from robusttom.storage import Saved, Source, save_policy
from robusttom.training import Recipe, fine_tune
from robusttom.warm_start import WarmStart, warm_start

MODEL_FOLDER = "model"
CUED_ITEMS = 300
INTENTIONS = ("intention", "desire", "goal", "social goal", "action")
"""The types that ask what someone wants or is about to do."""


class Auditing(Settings):
    data: str
    proposer: str | None
    shown: int
    max_tokens: int


class Starting(Settings):
    start: str | WarmStart
    frames: bool


class Tuning(Settings):
    variant: str
    method: Method
    recipe: Recipe


class Testing(Settings):
    tests: tuple[str, ...]
    thinking: bool
    cues: bool


def _items(name: str, context: Context) -> list[Item]:
    if name in context.data:
        return read_items(context.data[name])
    (stories,) = (folder for key, folder in context.data.items() if key.startswith("tom-stories"))
    return read_items(stories / f"{name}.jsonl")


def audit_set(job: Auditing, context: Context) -> Outcome:
    items, rules, unusable = [i for i in _items(job.data, context) if i.order != 0], [], 0
    if job.proposer:
        model = load_model(job.proposer, context.device, cache=False)
        proposals = propose(model, items, job.shown, max_tokens=job.max_tokens, seed=context.seed)
        items, rules, unusable = proposals.probe_set, proposals.rules, proposals.unusable
    found = audit_items(items, rules)
    probes, whole = found.probes, found.findings[0]
    flagged = {probe.rule for each in found.findings for probe in each.shortcuts}
    named = {
        r.name: probes.credit[:, probes.rules.index(r)] for r in (OUTERMOST_LEAVES, FIRST_TO_LEAVE)
    }
    types = [item.type.partition(",")[0] for item in items]
    sorts = {
        "all": np.ones(len(items), bool),
        "belief": np.isin(types, ["belief"]),
        "intention": np.isin(types, INTENTIONS),
    }
    metrics = {
        "excess": whole.probes[0].excess,
        "lexical": whole.lexical,
        "proposed": len(rules),
        "proposed shortcuts": len(flagged & set(rules)),
        "unusable replies": unusable,
    }
    details = {
        "audit": found.to_json(),
        "groups": probes.groups.tolist(),
        "orders": [item.order for item in items],
        "credit": {name: column.tolist() for name, column in named.items()},
        "gains": {
            sort: _held_out_gains(probes, rows) for sort, rows in sorts.items() if rows.any()
        },
    }
    return Outcome(metrics, details)


def _held_out_gains(probes: Probes, among: Any) -> list[tuple[int, float]]:
    """(story, credit − baseline) of each item, for the rule that is best on the other half."""
    halves = np.array([random.Random(group).random() < 0.5 for group in probes.groups.tolist()])
    gains = []
    for half in (halves, ~halves):
        chosen_on, scored_on = np.flatnonzero(among & ~half), np.flatnonzero(among & half)
        if len(chosen_on) and len(scored_on):
            best = np.subtract(*probes.accuracies(chosen_on)).argmax()
            gained = probes.credit[scored_on, best] - probes.accuracies(scored_on)[1][best]
            gains += [*zip(probes.groups[scored_on].tolist(), gained.tolist(), strict=True)]
    return gains


def make_start(job: Starting, context: Context) -> Outcome:
    if isinstance(job.start, str):
        return Outcome({}, {"pretrained": job.start})
    with TemporaryDirectory() as scratch:
        album = Path(scratch) if job.frames else None
        policy, losses = warm_start(job.start, context.device, context.seed, album)
    save_policy(policy, context.folder / MODEL_FOLDER, Saved(terse=True))
    size = sum(weight.numel() for weight in policy.parameters())
    return Outcome({"loss": loss_curve(losses)[-1], "parameters": size})


def _needed_policy(context: Context) -> Policy:
    (run,) = context.needs
    name = run.details.get("pretrained") or run.folder / MODEL_FOLDER
    return Source.find(name).load(context.device)


def _predict(policy: Policy, items: list[Item], thinking: bool) -> list[Prediction]:
    return predict(policy, items, thinking, reply_tokens(thinking, policy.terse))


def tune(job: Tuning, context: Context) -> Outcome:
    policy, thinking = _needed_policy(context), job.method.thinks
    train, validation = (_items(f"{job.variant}/{p}", context) for p in ("train", "validation"))
    history = fine_tune(policy, train, job.method, job.recipe, context.seed)
    accuracy = summarise(_predict(policy, validation, thinking))["accuracy"]
    save_policy(policy, context.folder / MODEL_FOLDER, Saved(terse=policy.terse, thinking=thinking))
    return Outcome({"validation": 100 * accuracy}, {"history": history})


def put_to_test(job: Testing, context: Context) -> Outcome:
    policy, metrics, details = _needed_policy(context), {}, {}
    for name in job.tests:
        predictions = _predict(policy, _items(name, context), job.thinking)
        pairs, summary = twin_pairs(predictions), summarise(predictions)
        # The paper's measure of a counterfactual, the drop, is 0 where twins are equally hard.
        scored = [(a.item, a.right and b.right) for a, b in pairs] or [
            (each.item, each.right) for each in predictions
        ]
        metrics[name] = 100 * float(np.mean([right for _, right in scored]))
        details[name] = {
            "right": [100 * right for _, right in scored],
            "groups": [item.group for item, _ in scored],
            "chance": 100 * np.mean([len(i.choices) ** -(2 if pairs else 1) for i, _ in scored]),
            "summary": summary,
        }
        if "/" in name:  # other people's questions are not ours to copy
            first = predictions[min(1, len(predictions) - 1)]
            item = first.item
            details[name]["sample"] = [f"{item.story}\n{item.question}", first.reply, item.solution]
    if job.cues:
        items = [item for item in _items("clean/test", context) if item.cues][:CUED_ITEMS]
        most = reply_tokens(job.thinking, policy.terse)
        grounding = ground(policy, items, job.thinking, most, context.seed)
        details["cues"] = {name: (100 * each).tolist() for name, each in vars(grounding).items()}
        details["cues"]["groups"] = [item.group for item in items]
    return Outcome(metrics, details)
