"""The commands that make feature tables."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

from icml26 import log
from icml26.errors import UserError
from icml26.examples import give_example
from icml26.launching import processes_on
from icml26.settings import from_options
from maltree.commands.files import Source, check_table_output
from maltree.readers import read_samples
from maltree.writers import write_samples


def features(
    programs: list[Path],
    reports: list[Path],
    views: list[str],
    labels: list[Path],
    by_name: bool,
    text_model: str,
    image_model: str,
    device: str,
    out: Path,
    as_json: bool,
) -> None:
    from maltree.features.extraction import extract

    check_table_output(out, *labels, *programs, *reports)
    tables = [read_samples(path, features=False) for path in labels]
    found = extract(programs, reports, views, text_model, image_model, device)
    samples = found.fused(views)
    hashes, files = samples.ids, [found.names[sample] for sample in samples.ids]
    tables = [
        replace(
            table, ids=[found.aliases.get(i) or found.aliases.get(i.lower(), i) for i in table.ids]
        )
        for table in tables
    ]
    try:
        samples = samples.labelled_by(*tables)
    except UserError as error:  # the features took long, and labels can be added later
        log.warn(f"{error}; writing the table without labels")
    uses = Counter(files)
    names = [
        file if uses[file] == 1 else f"{file} {sample[:12]}"
        for sample, file in zip(hashes, files, strict=True)
    ]
    write_samples(replace(samples, ids=names if by_name else hashes), out)
    counts = {view: len(found.views[view]) for view in views}
    if min(counts.values()) < len(samples):
        have = ", ".join(f"{count:,} {view}" for view, count in counts.items())
        log.warn(f"some samples lack a view ({have}), and will group by that; see --views")
    result = {
        "table": str(out),
        "samples": len(samples),
        "features": len(samples.vectors.columns),
        "views": counts,
        "skipped": [{"file": str(path), "cause": cause} for path, cause in found.skipped],
    }
    sentence = f"{out}: {len(samples):,} samples, {result['features']:,} features"
    log.finish(as_json, result, f"{sentence}, {len(found.skipped):,} files skipped")


def train(
    table: Path,
    labels: list[Path],
    options: dict[str, Any],
    seed: int,
    device: str,
    out: Path,
    as_json: bool,
) -> None:
    from icml26.devices import torch_device
    from maltree.reduction import STORE, Reducer, Training

    training = from_options(Training, **options)
    leads = processes_on(torch_device(device)).is_main_process
    if leads:
        STORE.check_writable(out)
    else:
        log.silence()
    reducer = Reducer.fit(Source(table, labels=labels).read(), training, seed, device)
    if leads:
        reducer.save(out)
        accuracy = reducer.validation_accuracy
        result = {"model": str(out), "validation_accuracy": accuracy}
        log.finish(as_json, result, f"{out}: {accuracy:.1%} family accuracy on validation samples")


def reduce(model: Path, table: Path, out: Path, as_json: bool) -> None:
    from maltree.reduction import Reducer

    check_table_output(out, table, model)
    samples = Reducer.load(model).reduce(read_samples(table))
    write_samples(samples, out)
    width = len(samples.vectors.columns)
    result = {"table": str(out), "samples": len(samples), "features": width}
    log.finish(as_json, result, f"{out}: {len(samples):,} samples, {width:,} features")


def example(folder: Path, families: int, per_family: int, seed: int, as_json: bool) -> None:
    from maltree.simulation.evolution import write_history

    give_example(
        folder,
        lambda scratch: write_history(scratch, families, per_family, seed),
        f"{families * per_family:,} simulated programs",
        as_json,
    )
