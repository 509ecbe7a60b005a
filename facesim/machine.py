"""What this process may use of the machine."""

import os
from typing import Literal

Device = Literal["cpu", "cuda"]
Precision = Literal["auto", "exact", "int8"]


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
