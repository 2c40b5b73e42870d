"""`meshflow simulate`."""

from pathlib import Path

from icml26 import UserError, log
from icml26.files import atomic_folder, check_unused
from meshflow.simulation.campaign import Campaign


def simulate(campaign: Campaign, out: Path, as_json: bool) -> None:
    check_unused(out)
    if not any(campaign.counts.values()):
        raise UserError("--train, --validation and --test are all 0")
    with atomic_folder(out) as scratch:
        campaign.write(scratch)
    if as_json:
        log.print_json({"folder": str(out), **campaign.model_dump()})
    else:
        counts = ", ".join(f"{count} {split}" for split, count in campaign.counts.items())
        print(f"wrote {campaign.problem} runs of {campaign.frames} frames to {out}: {counts}")
