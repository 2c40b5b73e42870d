"""Just enough x86-64 machine code and ELF layout to write a small working program."""

import struct
from collections.abc import Iterable
from random import Random

QUERIES = {
    "sched_yield": 24,
    "getpid": 39,
    "getuid": 102,
    "getgid": 104,
    "geteuid": 107,
    "getegid": 108,
    "getppid": 110,
    "getpgrp": 111,
    "gettid": 186,
}
"""Linux system calls that take no argument and change nothing."""
WRITE, ACCESS, EXIT = 1, 21, 60
EAX, ECX, EDX, EBX, ESI, EDI = REGISTERS = (0, 1, 2, 3, 6, 7)
# Opcodes of `op register, register`, and of `op register, byte` with their ModRM digit.
TWO_REGISTERS = "01 09 11 19 21 29 31 39 85 87 89 0faf 0fa3 0fbc 0f44 0f4c"
WITH_CONSTANT = [(0x83, digit) for digit in range(8)] + [(0xC1, digit) for digit in (0, 1, 4, 5, 7)]
BASE_ADDRESS, HEADER_BYTES = 0x400000, 64 + 56
SECTION_NAMES = b"\0.rodata\0.text\0.shstrtab\0"


def random_arithmetic(random: Random, count: int) -> tuple[bytes, ...]:
    """Instructions that touch only scratch registers. Like real code, a run favours a few."""
    operations: list[str | tuple[int, int]] = [*TWO_REGISTERS.split(), *WITH_CONSTANT]
    favoured = random.sample(operations, 4)
    code = []
    for operation in random.choices(favoured, k=count):
        target, source = random.choices(REGISTERS, k=2)
        if isinstance(operation, str):
            code.append(bytes.fromhex(operation) + bytes([0xC0 | source << 3 | target]))
        else:
            opcode, digit = operation
            code.append(bytes([opcode, 0xC0 | digit << 3 | target, random.randrange(32)]))
    return tuple(code)


def _system_call(number: int, *arguments: int) -> bytes:
    loads = zip((EAX, EDI, ESI, EDX), (number, *arguments), strict=False)
    return b"".join(struct.pack("<BI", 0xB8 + to, value) for to, value in loads) + b"\x0f\x05"


def executable(routines: Iterable[tuple[str, str, bytes]]) -> bytes:
    """A static ELF file that does each (action, subject, arithmetic) in turn and exits."""
    data, code = bytearray(), bytearray()
    for action, subject, arithmetic in routines:
        address = BASE_ADDRESS + HEADER_BYTES + len(data)
        code += arithmetic
        if action == "print":
            data += f"{subject}\n".encode()
            code += _system_call(WRITE, 1, address, len(subject) + 1)
        elif action == "look":
            data += f"{subject}\0".encode()
            code += _system_call(ACCESS, address, 0)
        else:
            code += _system_call(QUERIES[subject])
    code += _system_call(EXIT, 0)
    code_at = HEADER_BYTES + len(data)
    names_at = code_at + len(code)
    sections = [
        (0, 0, 0, 0, 0, 0),
        (
            SECTION_NAMES.index(b".rodata"),
            1,
            2,
            BASE_ADDRESS + HEADER_BYTES,
            HEADER_BYTES,
            len(data),
        ),
        (SECTION_NAMES.index(b".text"), 1, 6, BASE_ADDRESS + code_at, code_at, len(code)),
        (SECTION_NAMES.index(b".shstrtab"), 3, 0, 0, names_at, len(SECTION_NAMES)),
    ]
    entry, table_at = BASE_ADDRESS + code_at, names_at + len(SECTION_NAMES)
    header = struct.pack("<16sHHI", b"\x7fELF\x02\x01\x01", 2, 62, 1)
    header += struct.pack("<3QI6H", entry, 64, table_at, 0, 64, 56, 1, 64, len(sections), 3)
    segment = struct.pack("<II6Q", 1, 5, 0, BASE_ADDRESS, BASE_ADDRESS, names_at, names_at, 0x1000)
    table = b"".join(struct.pack("<II4QIIQQ", *section, 0, 0, 1, 0) for section in sections)
    return header + segment + data + code + SECTION_NAMES + table
