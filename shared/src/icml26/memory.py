"""A setting for the processes that we own: the commands and the reproduction."""

import ctypes
import platform

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3
LARGEST_FROM_HEAP = 32 << 20  # the most that glibc allows


def keep_freed_memory() -> None:
    """Stop glibc from handing each step's activations back to the system.

    The next step would fault every page of them in again.
    """
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(M_MMAP_THRESHOLD, LARGEST_FROM_HEAP)
        mallopt(M_TRIM_THRESHOLD, 1 << 30)
