"""The cores and memory that this process may use."""

import os
import platform
import re
from contextlib import suppress
from pathlib import Path

from tempocf.support.errors import InputError

GIB = 2**30


def thread_count(wanted: int | None) -> int:
    """By default, the cores that this process may use."""
    if wanted is not None:
        if wanted < 1:
            raise InputError("threads must be 1 or more")
        return wanted
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def usable_memory() -> int:
    """The least of the machine's memory, a container's limit and `ulimit -v`, in bytes."""
    if os.name != "posix":
        return 64 * GIB
    import resource

    limits = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"), resource.getrlimit(resource.RLIMIT_AS)[0]]
    with suppress(OSError, ValueError):
        limits.append(int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return min(limit for limit in limits if limit > 0)


def require_memory(needed: float, what: str, remedy: str) -> None:
    usable = usable_memory()
    if needed > usable:
        raise InputError(
            f"{what} would need about {needed / GIB:,.1f} GB of memory, and {usable / GIB:,.1f} GB is usable; {remedy}"
        )


def cpu_name() -> str:
    with suppress(OSError):
        if found := re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()):
            return found[1]
    return platform.processor() or platform.machine()
