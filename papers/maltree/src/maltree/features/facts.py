"""A sample in words: short lines of text, grouped by topic."""

import heapq
import zlib
from collections.abc import Iterable, Mapping

Facts = dict[str, list[str]]

LINES_A_TOPIC = 200
LINE_LENGTH = 160


def thinned(facts: Mapping[str, Iterable[str]]) -> Facts:
    """Distinct lines, at most 200 a topic. The lowest hashes stay, so relatives keep alike ones."""
    kept = {}
    for topic, lines in facts.items():
        distinct = {
            " ".join(line.encode(errors="replace").decode().split())[:LINE_LENGTH] for line in lines
        } - {""}
        if distinct:
            kept[topic] = heapq.nsmallest(
                LINES_A_TOPIC, distinct, key=lambda line: (zlib.crc32(line.encode()), line)
            )
    return kept
