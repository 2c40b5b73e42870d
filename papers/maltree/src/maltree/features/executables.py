"""What a PE or ELF file is made of. The file is read and never run.

As a script this serves `parser_process`: a path comes in on each line, and JSON goes out.
"""

import faulthandler
import itertools
import json
import re
import sys
import zlib
from pathlib import Path
from typing import Any

import capstone
import lief
import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import convolve1d
from scipy.special import entr

from maltree.features.facts import thinned

SECONDS_A_FILE = 120
BINS = 256
STEP_BYTES, WINDOW_STEPS, CHUNK_BYTES = 64, 32, 2**22
CODE_BYTES = 65_536
STRINGS = re.compile(rb"[ -~]{6,}|(?:[ -~]\x00){6,}")
INSTRUCTION_SETS = {
    "I386": (capstone.CS_ARCH_X86, capstone.CS_MODE_32),
    "AMD64": (capstone.CS_ARCH_X86, capstone.CS_MODE_64),
    "X86_64": (capstone.CS_ARCH_X86, capstone.CS_MODE_64),
    "ARM": (capstone.CS_ARCH_ARM, capstone.CS_MODE_ARM),
    "ARMNT": (capstone.CS_ARCH_ARM, capstone.CS_MODE_THUMB),
    "ARM64": (capstone.CS_ARCH_ARM64, capstone.CS_MODE_ARM),
    "AARCH64": (capstone.CS_ARCH_ARM64, capstone.CS_MODE_ARM),
    "MIPS": (capstone.CS_ARCH_MIPS, capstone.CS_MODE_MIPS32),
    "PPC": (capstone.CS_ARCH_PPC, capstone.CS_MODE_32),
    "PPC64": (capstone.CS_ARCH_PPC, capstone.CS_MODE_64),
    "SPARC": (capstone.CS_ARCH_SPARC, 0),
}


def describe(content: bytes) -> dict[str, Any]:
    """`facts` holds lines of text by topic, and `histograms` three rows of 256 counts.

    Raises `ValueError` for anything that is not a readable PE or ELF file.
    """
    lief.logging.disable()
    if content.startswith(b"MZ") and (pe := lief.PE.parse(content)):
        facts, machine, code = _describe_pe(pe)
        big_endian = False
        end = max((part.offset + part.size for part in pe.sections if part.size), default=0)
    elif (
        content.startswith(b"\x7fELF") and (elf := lief.ELF.parse(content)) and elf.header.identity
    ):
        facts, machine, code = _describe_elf(elf)
        big_endian = content[5:6] == b"\x02"
        end = max((part.file_offset + part.physical_size for part in elf.segments), default=0)
    elif content.startswith((b"MZ", b"\x7fELF")):
        raise ValueError("its headers are damaged")
    else:
        raise ValueError("neither a PE nor an ELF file")
    if not facts["sections"]:
        raise ValueError("it has no sections or segments; is it cut short?")
    facts["strings"] = [text.replace(b"\0", b"").decode() for text in STRINGS.findall(content)]
    data = np.frombuffer(content, np.uint8)
    histograms = [*byte_histograms(data), _opcode_pairs(machine, big_endian, code)]
    return {
        "facts": thinned(facts),
        "histograms": [counts.tolist() for counts in histograms],
        "cut_short": end > len(content),
    }


def _name(value: Any) -> str:
    """LIEF gives an enum, a number if it knows no name for it, or bytes that are not UTF-8."""
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return str(getattr(value, "name", value))


def _region(name: Any, size: int, entropy: float, executable: bool) -> str:
    kind = "code" if executable else "data"
    return f"{kind} section {_name(name)}, size 2^{size.bit_length()}, entropy {entropy:.0f}"


def _describe_pe(binary: Any) -> tuple[dict[str, list[str]], str, bytes]:
    header, optional = binary.header, binary.optional_header
    machine, executable = _name(header.machine), 0x20000000
    facts = {
        "header": [
            f"Windows executable for {machine}",
            f"subsystem {_name(optional.subsystem)}",
            f"linker version {optional.major_linker_version}.{optional.minor_linker_version}",
            *(f"flag {_name(flag)}" for flag in header.characteristics_list),
            *(f"flag {_name(flag)}" for flag in optional.dll_characteristics_lists),
        ],
        "sections": [
            _region(part.name, part.size, abs(part.entropy), part.characteristics & executable)
            for part in binary.sections
        ],
        "imports": [
            f"{_name(library.name).lower()} {_name(entry.name or entry.ordinal)}"
            for library in binary.imports
            for entry in library.entries
        ],
        "exports": [_name(function.name) for function in binary.exported_functions],
    }
    code = [part.content for part in binary.sections if part.characteristics & executable]
    return facts, machine, b"".join(bytes(part[:CODE_BYTES]) for part in code)


def _describe_elf(binary: Any) -> tuple[dict[str, list[str]], str, bytes]:
    machine = _name(binary.header.machine_type)
    regions = [(part.name, part.content, part.flags & 4) for part in binary.sections if part.size]
    if not regions:  # packers drop the section table
        regions = [(part.type, part.content, part.raw_flags & 1) for part in binary.segments]
    facts = {
        "header": [
            f"ELF {_name(binary.header.file_type)} for {machine}",
            f"interpreter {_name(binary.interpreter)}" if binary.has_interpreter else "static",
            *(f"needs {_name(library)}" for library in binary.libraries),
        ],
        "sections": [
            _region(name, len(content), _entropy(np.frombuffer(content, np.uint8)), executable)
            for name, content, executable in regions
            if len(content)
        ],
        "imports": [_name(function.name) for function in binary.imported_functions],
        "exports": [_name(function.name) for function in binary.exported_functions],
    }
    code = [content for _, content, executable in regions if executable]
    return facts, machine, b"".join(bytes(part[:CODE_BYTES]) for part in code)


def _entropy(data: NDArray[np.uint8]) -> float:
    """Bits a byte."""
    shares = np.bincount(data[:1_000_000]) / len(data[:1_000_000])
    return float(abs(shares @ np.log2(np.maximum(shares, 1e-300))))


def byte_histograms(data: NDArray[np.uint8]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Counts of each byte, and of (the entropy around it, its upper half) after Saxe and Berlin.

    Windows overlap, and each is shared between its two nearest entropy levels, so that shifting
    the content changes little. The entropy is that of the upper halves: 0 to 4 bits.
    """
    plain, joint = np.zeros(BINS, np.intp), np.zeros((16, 16))
    for start in range(0, len(data), CHUNK_BYTES):
        chunk = data[start : start + CHUNK_BYTES]
        plain += np.bincount(chunk, minlength=BINS)
        cells = np.arange(len(chunk)) // STEP_BYTES * 16 + (chunk >> 4)
        steps = np.bincount(cells, minlength=-(-len(chunk) // STEP_BYTES) * 16).reshape(-1, 16)
        windows = convolve1d(steps, np.ones(WINDOW_STEPS), axis=0, mode="constant")
        level = 15 / 4 * entr(windows / windows.sum(axis=1, keepdims=True)).sum(axis=1) / np.log(2)
        joint += np.maximum(0, 1 - abs(np.arange(16)[:, None] - level)) @ steps
    return plain, joint.ravel()


def _opcode_pairs(machine: str, big_endian: bool, code: bytes) -> NDArray[np.intp]:
    """Hashed counts of successive mnemonics; zeros for an instruction set that we cannot read."""
    if machine not in INSTRUCTION_SETS or not code:
        return np.zeros(BINS, np.intp)
    architecture, mode = INSTRUCTION_SETS[machine]
    reader = capstone.Cs(architecture, mode | capstone.CS_MODE_BIG_ENDIAN * big_endian)
    reader.skipdata = True
    mnemonics = (entry[2] for entry in reader.disasm_lite(code[:CODE_BYTES], 0))
    bins = [zlib.crc32(" ".join(pair).encode()) % BINS for pair in itertools.pairwise(mnemonics)]
    return np.bincount(np.array(bins, np.intp), minlength=BINS)


def _serve() -> None:
    print("ready", flush=True)
    for line in sys.stdin:
        faulthandler.dump_traceback_later(SECONDS_A_FILE, exit=True)
        try:
            answer = describe(Path(json.loads(line)).read_bytes())
        except Exception as error:  # LIEF's bindings raise all kinds on a malformed file
            answer = {"error": str(error) or type(error).__name__}
        faulthandler.cancel_dump_traceback_later()
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    _serve()
