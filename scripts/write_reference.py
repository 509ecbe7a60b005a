"""Write docs/reference/commands.md and docs/reference/library.md from the code. `make reference` runs this."""

from pathlib import Path

from scripts.reference import commands, library
from scripts.reference.markdown import fill_template

FOLDER = Path(__file__).resolve().parents[1] / "docs" / "reference"


def pages() -> dict[str, str]:
    """Return the text of each page, by its file name."""
    return {
        "commands.md": fill_template("commands.md", "the commands' help texts", commands.parts()),
        "library.md": fill_template("library.md", "the docstrings", library.parts()),
    }


def main() -> None:
    for name, text in pages().items():
        (FOLDER / name).write_text(text, encoding="utf-8", newline="\n")
        print(f"Wrote docs/reference/{name}")


if __name__ == "__main__":
    main()
