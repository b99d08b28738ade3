#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""Counts what a Python expression costs, through ctypes."""

import ctypes
import sys

lib = ctypes.CDLL("libhwtell.so.0")
lib.hwtell_pmu_strerror.restype = ctypes.c_char_p


def check(status: int) -> None:
    if status < 0:
        sys.exit(lib.hwtell_pmu_strerror(status).decode())


def read(pmu: ctypes.c_void_p) -> list[int]:
    counts = (ctypes.c_uint64 * 2)()
    check(lib.hwtell_pmu_read_ordered(pmu, counts, len(counts)))
    return list(counts)


def main() -> None:
    pmu = ctypes.c_void_p()
    check(lib.hwtell_pmu_open(ctypes.byref(pmu), b"cycles,instructions", 0))
    for size in (10_000, 100_000):
        before = read(pmu)
        sum(range(size))
        after = read(pmu)
        print(f"{size} numbers: {after[0] - before[0]} cycles, {after[1] - before[1]} instructions")
    check(lib.hwtell_pmu_close(pmu))


if __name__ == "__main__":
    main()
