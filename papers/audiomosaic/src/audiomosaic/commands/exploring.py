"""`embed`, `search` and `map`."""

import io
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from audiomosaic.commands.common import open_model
from audiomosaic.embedding import each_readable, embed_file, file_blocks, timed_embeddings
from audiomosaic.index import embed_folder, similarities
from audiomosaic.recordings import find_audio
from icml26 import UserError, log
from icml26.files import check_writable, write_atomically
from icml26.log import finish, shown
from icml26.tables import write_csv


def embed(
    reference: str, audio: Sequence[Path], out: Path, timestamps: bool, device: str, as_json: bool
) -> None:
    check_writable(out, (".npz", ".csv"))
    model, skipped = open_model(reference, device), list[str]()

    def rows_of(path: Path) -> Tensor:
        """The time, and then the embedding."""
        if not timestamps:
            return torch.cat([torch.zeros(1), embed_file(model, path)])[None]
        embeddings, seconds = timed_embeddings(model, file_blocks(path))
        return torch.column_stack([seconds.float(), embeddings.cpu()])

    found = each_readable(find_audio(audio), rows_of, skipped)
    files = [shown(path) for path, rows in found.items() for _ in rows]
    table = torch.cat(list(found.values())).numpy()
    if out.suffix.lower() == ".csv":
        header = ["seconds", *(f"e{index}" for index in range(model.scene_embedding_size))]
        first = 0 if timestamps else 1
        rows = ([file, *row[first:]] for file, row in zip(files, table, strict=True))
        write_csv(out, ["file", *header[first:]], rows)
    else:
        arrays = {"format": np.array(1), "files": np.array(files), "embeddings": table[:, 1:]}
        arrays |= {"seconds": table[:, 0]} if timestamps else {}
        np.savez(stream := io.BytesIO(), allow_pickle=False, **arrays)
        write_atomically(out, stream.getvalue())
    finish(
        as_json,
        {"out": str(out), "files": len(found), "rows": len(files), "skipped": skipped},
        f"wrote {len(files):,} embeddings of {len(found):,} file(s) to {out}",
    )


def search(reference: str, query: Path, folder: Path, top: int, device: str, as_json: bool) -> None:
    model, skipped = open_model(reference, device), list[str]()
    wanted = embed_file(model, query)
    found = embed_folder(model, folder, find_audio([folder]), skipped)
    scores = similarities(wanted, torch.stack(list(found.values()))).tolist()
    ranked = sorted(zip(found, scores, strict=True), key=lambda match: -match[1])
    best = [(path, score) for path, score in ranked[: top + 1] if not path.samefile(query)][:top]
    if as_json:
        matches = [{"file": shown(path), "similarity": score} for path, score in best]
        log.print_json({"matches": matches, "skipped": skipped})
    else:
        log.print_table(("similarity", "file"), [(f"{s:.3f}", shown(path)) for path, s in best])


def draw_map(
    reference: str, folder: Path, out: Path, most: int, device: str, as_json: bool
) -> None:
    from audiomosaic.sound_map import map_page

    check_writable(out, (".html",))
    model, files, skipped = open_model(reference, device), find_audio([folder]), list[str]()
    if len(files) > most:
        log.info(f"showing {most:,} of {len(files):,} files; --most changes that")
        files = [files[i] for i in sorted(np.random.default_rng(0).choice(len(files), most, False))]
    found = embed_folder(model, folder, files, skipped)
    if len(found) < 3:
        raise UserError(f"{folder}: a map needs at least three sounds")
    names = [shown(path.relative_to(folder)) for path in found]
    write_atomically(out, map_page(shown(Path(folder.resolve().name)), names, found))
    finish(
        as_json,
        {"out": str(out), "files": len(found), "skipped": skipped},
        f"wrote {out}, with {len(found):,} sounds",
    )
