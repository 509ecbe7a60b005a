"""Writing figures into the manual, between `<!--name-->` and `<!--end-->`."""

import math
import os
import re
from pathlib import Path

import numpy as np

from tests.support import assets

PAGES = assets.ROOT / "README.md", assets.ROOT / "docs" / "performance.md"
_AMD_FAMILIES = {"23": "Zen 1 or 2", "25": "Zen 3 or 4", "26": "Zen 5"}
# These blocks hold times, so each names the machine that it was measured on.
TIMED_BLOCKS = {
    "api",
    "attendance",
    "cameras",
    "clustering-cost",
    "heavy-model",
    "live",
    "other-peers",
    "peers",
    "postgres",
    "recording",
    "scale",
    "single-calls",
}


def processor() -> str:
    listing = Path("/proc/cpuinfo").read_text()
    facts = dict(re.findall(r"^(model name|cpu family|flags)\s*: (.*)", listing, re.MULTILINE))
    name = facts.get("model name", "this machine")
    # A rented machine's name often hides the generation, which decides the speed.
    generation = _AMD_FAMILIES.get(facts.get("cpu family", "")) if "AMD" in name else None
    parts = [f"{len(os.sched_getaffinity(0))} cores of {name}"]
    if generation:
        parts.append(generation)
    if "flags" in facts:
        parts.append("with VNNI" if "vnni" in facts["flags"] else "without VNNI")
    return ", ".join(parts)


def rounded(text: str) -> str:
    """Round each percentage to what a few hundred people can show: 7 %, 1.6 %, 0.3 %, 0.05 %, and so 99.6 %."""

    def shorter(found: re.Match[str]) -> str:
        share = float(found[1])
        from_the_end = min(share, abs(100 - share))
        decimals = 0
        if 0 < from_the_end < 3:
            decimals = max(-math.floor(math.log10(from_the_end)), 1)
        return f"{np.format_float_positional(round(share, decimals), trim='-')} %"

    return re.sub(r"(\d+\.\d+) %", shorter, text)


def write_block(name: str, text: str, pages: tuple[Path, ...] = PAGES) -> None:
    text = rounded(text)
    if name in TIMED_BLOCKS:
        text += f"\n\nTimed on {processor()}."
    block, found = re.compile(rf"(<!--{name}-->\n).*?(<!--end-->)", re.DOTALL), 0
    for page in pages:
        written, count = block.subn(lambda old: f"{old[1]}{text}\n\n{old[2]}", page.read_text(encoding="utf-8"))
        page.write_text(written, encoding="utf-8")
        found += count
    assert found, f"No page has a block named {name}."


def publish(name: str, *sentences: str) -> None:
    print(text := "\n".join(sentences), end="\n\n", flush=True)
    write_block(name, text)
