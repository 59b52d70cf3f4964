"""Keeps a CPU run's memory near what it uses. Each batch has new shapes, which scatter the heap over gigabytes."""

import ctypes
import os
import sys

_KERNEL_CACHES, _KERNELS_KEPT = ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"), 32
_TRIM = getattr(ctypes.CDLL(None), "malloc_trim", None) if sys.platform == "linux" else None


def limit_kernel_caches() -> None:
    """oneDNN keeps a kernel for each shape, up to 1,024. It reads these when the process first uses it."""
    for name in _KERNEL_CACHES:
        os.environ.setdefault(name, str(_KERNELS_KEPT))


def release_free_memory() -> None:
    """glibc keeps the gaps between live blocks, unless it is asked to give them back."""
    if _TRIM is not None:
        _TRIM(0)
