"""`meshflow train`."""

from dataclasses import asdict
from pathlib import Path

from icml26 import log
from icml26.launching import processes_on
from meshflow import training
from meshflow.architecture import Architecture
from meshflow.checkpoints import Checkpoint
from meshflow.commands.inspecting import remark_on
from meshflow.commands.scoring import print_errors, score
from meshflow.devices import choose_device
from meshflow.recipe import Recipe
from meshflow.schema import Schema, check_case
from meshflow.splits import training_cases
from meshflow.surrogate import MODELS


def train(
    data: Path,
    out: Path,
    architecture: Architecture,
    recipe: Recipe,
    fields: list[str] | None,
    given: list[str] | None,
    seed: int,
    device: str,
    as_json: bool,
) -> None:
    device = choose_device(device)
    processes = processes_on(device)
    is_main, world_size = processes.is_main_process, processes.num_processes
    if is_main:
        MODELS.check_writable(out)
    else:
        log.silence()
    cases, validation = training_cases(data)
    schema = Schema.of(cases, fields, given)
    for case in validation:
        check_case(case, schema.dimensions, schema.fields | schema.given)
    log.info(
        f"{data}: {len(cases)} training and {len(validation)} validation cases; "
        f"predicting {', '.join(schema.fields)}"
        + (f", given {', '.join(schema.given)}" if schema.given else "")
        + ("; the inflow varies, so every node reads its next change" if schema.inflow else "")
    )
    if is_main:
        remark_on(cases, schema)
    checkpoint = Checkpoint(out)
    surrogate, losses = training.train(
        cases, architecture, recipe, schema, seed, device, checkpoint
    )
    processes.destroy_process_group()
    if not is_main:
        return
    surrogate.save(out)
    checkpoint.discard()
    log.info(f"saved {out}")
    evaluation = score(surrogate, validation, None) if validation else None
    if as_json:
        log.print_json(
            {
                "model": str(out),
                "fields": schema.fields,
                "given": schema.given,
                "processes": world_size,
                "losses": losses,
                "validation": asdict(evaluation) if evaluation else None,
            }
        )
    elif evaluation:
        print_errors(evaluation)
    else:
        print(f"last loss {losses[-1]:.3g}; too few geometries to hold one out for validation")
