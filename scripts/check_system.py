"""Say in one line, before pip begins, if facesim's libraries have no wheels for this Python and this system.

It runs before anything is installed, and on any Python 3.
"""

import platform
import sys
import sysconfig

OLDEST_PYTHON, OLDEST_MACOS = (3, 11), 14
# For each system and processor: the latest Python, and the name by which the tests resolve the pins for it.
SYSTEMS = {
    ("Linux", "x86_64"): ((3, 14), "x86_64-manylinux_2_28"),
    ("Linux", "aarch64"): ((3, 14), "aarch64-manylinux_2_28"),
    ("Windows", "amd64"): ((3, 14), "x86_64-pc-windows-msvc"),
    ("Darwin", "arm64"): ((3, 14), "aarch64-apple-darwin"),
    ("Darwin", "x86_64"): ((3, 13), "x86_64-apple-darwin"),
}


def obstacle(system: str, processor: str, python: "tuple[int, int]", macos: int = OLDEST_MACOS) -> "str | None":
    if (system, processor) not in SYSTEMS:
        return f"facesim's libraries have no wheels for {system} on {processor}. The README lists the systems."
    if system == "Darwin" and macos < OLDEST_MACOS:
        return f"facesim needs macOS {OLDEST_MACOS} or later, and this is {macos}."
    latest = SYSTEMS[system, processor][0]
    if OLDEST_PYTHON <= python <= latest:
        return None
    oldest, newest, own = (f"{major}.{minor}" for major, minor in (OLDEST_PYTHON, latest, python))
    how = f"py -{newest}" if system == "Windows" else f"make PYTHON=python{newest}"
    return f"facesim needs Python {oldest} to {newest} here, and this is {own}. Install one, and use `{how}`."


if __name__ == "__main__":
    # On Windows it is the Python that counts, because one for x64 also runs on ARM.
    processor = sysconfig.get_platform().split("-")[-1] if sys.platform == "win32" else platform.machine()
    macos = int(platform.mac_ver()[0].split(".")[0] or OLDEST_MACOS)
    sys.exit(obstacle(platform.system(), processor, sys.version_info[:2], macos))
