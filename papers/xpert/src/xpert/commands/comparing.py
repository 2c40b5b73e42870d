"""`compare`."""

from collections.abc import Sequence
from pathlib import Path

from icml26 import log
from icml26.errors import UserError
from icml26.files import atomic_file, check_writable
from xpert.curves import draw_curves, tokens_to_reach
from xpert.record import Record


def compare(folders: Sequence[Path], out: Path | None, as_json: bool) -> None:
    if out:
        check_writable(out, (".png", ".svg", ".pdf"))
    records = {log.shown(folder): Record.of(folder) for folder in folders}
    baseline = next(iter(records.values()))
    for name, record in records.items():
        if not record.curve:
            raise UserError(f"{name}: has not been trained; `xpert train` records a curve")
        if record.validation != baseline.validation:
            raise UserError(f"{name}: has another validation text or tokenizer than {folders[0]}")
        if differing := [k for k, v in record.training.items() if baseline.training.get(k) != v]:
            log.warn(
                f"{name}: was trained with another {' and '.join(differing)} than {folders[0]}"
            )
    target = baseline.curve[-1][1]
    reached = {name: tokens_to_reach(record.curve, target) for name, record in records.items()}
    if out:
        from matplotlib.figure import Figure

        figure = Figure((9, 3.5), dpi=150, layout="constrained")
        draw_curves({name: each.curve for name, each in records.items()}, *figure.subplots(1, 2))
        with atomic_file(out) as scratch:
            figure.savefig(scratch, format=out.suffix[1:].lower())
    ends = [(name, *record.curve[-1], reached[name]) for name, record in records.items()]
    if as_json:
        keys = ("model", "tokens", "loss", "tokens_to_target")
        log.print_json([dict(zip(keys, end, strict=True)) for end in ends])
        return
    rows = [
        [name, f"{tokens:,}", f"{loss:.4f}", "never" if needed is None else f"{needed:,.0f}"]
        for name, tokens, loss, needed in ends
    ]
    log.print_table(["model", "tokens", "validation loss", f"tokens to {target:.4f}"], rows)
