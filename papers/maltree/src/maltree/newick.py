"""Newick files that other programs can open, whatever the names hold."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import unquote

from icml26.errors import UserError
from icml26.files import write_atomically
from icml26.tables import read_text
from maltree.tree import Tree

ENCODED_MARK = "[maltree format 1: names are percent-encoded]"
BARE_NAME = re.compile(r"[A-Za-z0-9.\-]+")
# Even in quotes, Biopython misreads backslashes, line breaks and a leading quote, and DendroPy a
# name that is one punctuation mark.
MISREAD = re.compile(r"[\\\x00-\x1f\x7f-\x9f\u2028\u2029]|^'|^[(),:;]$")
TOKEN = re.compile(r"\s+|\[[^\]]*\]|('(?:[^']|'')*'|[(),:;]|[^\s(),:;\[\]']+)|(.)", re.DOTALL)


def to_newick(tree: Tree) -> str:
    names = _portable(tree.names)
    labels = [
        name if BARE_NAME.fullmatch(name) else "'" + name.replace("'", "''") + "'" for name in names
    ]
    parts = [] if names == list(tree.names) else [ENCODED_MARK]
    if len(tree) == 1:
        return "".join([*parts, f"({labels[0]}:0);\n"])
    lengths = tree.length.tolist()
    pending: list[int | str] = [tree.root]
    while pending:
        node = pending.pop()
        if isinstance(node, str):
            parts.append(node)
        elif node < len(tree):
            parts.append(f"{labels[node]}:{lengths[node]:.12g}")
        else:
            parts.append("(")
            pending.append(");\n" if node == tree.root else f"):{lengths[node]:.12g}")
            for child in reversed(tree.children[node]):
                pending += [child, ","]
            pending.pop()
    return "".join(parts)


def _portable(names: Sequence[str]) -> list[str]:
    """The names as they are or, if a reader would stumble on any, percent-encoded where needed."""
    spellings = Counter(name.lower() for name in names)  # DendroPy ignores case
    if len(spellings) == len(names) and not any(MISREAD.search(name) for name in names):
        return list(names)

    def encode(match: re.Match[str]) -> str:
        return "".join(f"%{byte:02X}" for byte in match[0].encode())

    special = re.compile(f"%|{MISREAD.pattern}")
    return [
        re.sub(r"(?s).", encode, name)
        if spellings[name.lower()] > 1 and name != name.lower()
        else special.sub(encode, name)
        for name in names
    ]


def from_newick(text: str) -> Tree:
    """Labels of inner nodes and comments are dropped. Raises `ValueError` on anything malformed."""
    parent, length = [-1], [math.nan]
    names: dict[int, str] = {}
    node, previous = 0, "("
    for match in TOKEN.finditer(text):
        token, stray = match.groups()
        if token is None and stray is None:
            continue
        if previous == ";":
            raise ValueError("holds more than one tree")
        bare_leaf = previous in "(,"
        if previous == ":":
            try:
                length[node], token = float(token or stray), "length"
            except ValueError:
                raise ValueError(f"the branch length {match[0][:40]!r} is no number") from None
        elif token == "(" and bare_leaf:
            parent.append(node)
            length.append(math.nan)
            node = len(parent) - 1
        elif token in (",", ")", ":", ";") and bare_leaf:
            raise ValueError(f"a leaf has no name, at character {match.start() + 1}")
        elif token == "," and node != 0:
            parent.append(parent[node])
            length.append(math.nan)
            node = len(parent) - 1
        elif token == ")" and node != 0:
            node = parent[node]
        elif (token == ";" and node == 0) or (token == ":" and previous != "length"):
            pass
        elif token and token not in "(),:;" and previous in "(,)":
            if bare_leaf:
                names[node] = token[1:-1].replace("''", "'") if token[0] == "'" else token
            token = "label"
        else:
            raise ValueError(f"unexpected {match[0][:40]!r} at character {match.start() + 1}")
        previous = token
    if previous != ";":
        raise ValueError("ends before its closing semicolon")
    if not all(map(math.isfinite, length[1:])):
        raise ValueError("a branch has no length")
    leaves = list(names.values())
    if text.lstrip().startswith(ENCODED_MARK):
        leaves = [unquote(name) for name in leaves]
    if repeated := [name for name, count in Counter(leaves).items() if count > 1]:
        raise ValueError(f"the leaf {repeated[0]!r} is there twice")
    order = [*names, *(inner for inner in range(len(parent)) if inner not in names)]
    number = {old: new for new, old in enumerate(order)} | {-1: -1}
    return Tree.from_parents(
        leaves, [number[parent[old]] for old in order], [length[old] for old in order]
    )


def read_newick(path: str | Path) -> Tree:
    try:
        return from_newick(read_text(Path(path)))
    except ValueError as error:
        raise UserError(f"{path}: not a usable Newick tree: {error}") from error


def write_newick(tree: Tree, path: str | Path) -> None:
    write_atomically(Path(path), to_newick(tree))
