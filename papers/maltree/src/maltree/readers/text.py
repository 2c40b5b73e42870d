"""Text that may be compressed, or too large to hold at once."""

import gzip
import io
import zlib
from collections.abc import Iterator
from pathlib import Path

from icml26.errors import UserError
from icml26.files import require_file
from icml26.tables import read_text

MAX_BYTES = 100_000_000_000
STREAM_FROM_BYTES = 50_000_000
GZIP_MAGIC = b"\x1f\x8b"


def first_bytes(path: Path) -> bytes:
    require_file(path, MAX_BYTES)
    with path.open("rb") as stream:
        return stream.read(256)


def is_small_text(path: Path) -> bool:
    """Small files may be in any encoding and layout; the others must be plain UTF-8."""
    return not first_bytes(path).startswith(GZIP_MAGIC) and path.stat().st_size < STREAM_FROM_BYTES


def numbered_lines(path: Path) -> Iterator[tuple[int, str]]:
    if is_small_text(path):
        yield from enumerate(io.StringIO(read_text(path), newline=None), 1)
        return
    opener = gzip.open if first_bytes(path).startswith(GZIP_MAGIC) else open
    try:
        with opener(path, "rt", encoding="utf-8-sig") as stream:
            yield from enumerate(stream, 1)
    except UnicodeDecodeError as error:
        raise UserError(f"{path}: not UTF-8 text") from error
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise UserError(f"{path}: the gzip data is damaged ({error})") from error
