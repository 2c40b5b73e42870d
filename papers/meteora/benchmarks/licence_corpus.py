"""What both benchmarks index: the SPDX licence texts, cut at several offsets to reach any size."""

from importlib.resources import files
from itertools import count

from icml26.files import cache_dir
from meteora import Document, defaults
from meteora.chunks import chunk_spans

INDEX = cache_dir() / "benchmarks" / "meteora.index"
QUESTIONS = [
    "How long do I have to fix a breach?",
    "Which country's law applies?",
    "May I charge a fee for support?",
    "What happens to my rights if I sue over a patent?",
    "Must I publish the source of my changes?",
]


def documents(chunks):
    """Documents with exactly that many chunks in all."""
    paths = sorted((files("spdx") / "data").glob("*.txt"))
    texts = {path.stem: path.read_text("utf-8", "replace").split() for path in paths}
    for skipped in count(0, 17):
        for name, words in texts.items():
            if len(words) >= 500:
                text = " ".join(words[skipped:])
                spans = chunk_spans(text, defaults.CHUNK_WORDS)[:chunks]
                yield Document(f"{name}-{skipped}.txt", text[: spans[-1][1]])
                if not (chunks := chunks - len(spans)):
                    return
