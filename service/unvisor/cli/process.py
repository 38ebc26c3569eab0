"""Keeps a command that works through frames out of the kernel. A server sets up its own workers."""

import ctypes
import os
import platform

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4  # from <malloc.h>


def tune_process() -> None:
    """Call it before NumPy is imported."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the matrices are small, and its other threads only spin
    if platform.libc_ver()[0] == "glibc":
        # Left alone, it hands each step's arrays back to the kernel, and faults them in again for the next.
        glibc = ctypes.CDLL(None)
        glibc.mallopt(_M_MMAP_MAX, 0)
        glibc.mallopt(_M_TRIM_THRESHOLD, 1 << 30)
