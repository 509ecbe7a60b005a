"""The generated reference pages are up to date, show everything that is released, and show nothing internal."""

import re

import pytest

import facesim
from scripts import write_reference
from scripts.reference.public import CHAPTERS
from tests.released import surface
from tests.support import assets

CLASS_OF = {public.variable: public.name for chapter in CHAPTERS.values() for public in chapter}


def page(name):
    return (write_reference.FOLDER / name).read_text(encoding="utf-8")


def section(name, heading):
    """The text from a heading to the next one of any level."""
    found = re.search(rf"^##+ {re.escape(heading)}\n(.*?)(?=^##|\Z)", page(name), re.MULTILINE | re.DOTALL)
    assert found, f"{name} has no section {heading!r}. For the library, add it to scripts/reference/public.py."
    return found[1]


def lacking(words, text):
    return [word for word in words if not re.search(rf"(?<![\w-]){re.escape(word)}(?![\w-])", text)]


def attributes_of(class_name):
    return set(re.findall(r"^\| `(\w+)(?:\(\))?` \|", section("library.md", class_name), re.MULTILINE))


@pytest.mark.slow
def test_the_pages_are_up_to_date():
    stale = [name for name, text in write_reference.pages().items() if text != page(name)]
    assert not stale, f"Out of date in docs/reference: {', '.join(stale)}. Run `make reference`, and commit the result."


@pytest.mark.parametrize("command", surface.OPTIONS)
def test_a_released_command_is_shown_with_its_options(command):
    options = [option for option in surface.OPTIONS[command].split() if option != "-y"]
    assert lacking(options, section("commands.md", f"facesim {command}")) == []


@pytest.mark.parametrize("command_line", surface.JSON_KEYS)
def test_the_released_json_keys_of_a_command_are_shown(command_line):
    words = command_line.split()
    command = " ".join(words[:2]) if words[0] in ("camera", "gallery", "keys", "models") else words[0]
    rows = re.findall(rf"^\| [^|]*`{command}[` ].*", section("commands.md", "JSON output"), re.MULTILINE)
    if command == "identify":
        rows.append(section("commands.md", "The faces of identify"))
    keys = {key.rpartition(".")[2] for key in surface.JSON_KEYS[command_line].split()}
    assert keys - set(re.findall(r"`(\w+)`", "".join(rows))) == set()


def test_the_environment_variables_are_those_that_are_read():
    config = (assets.ROOT / "facesim" / "config.py").read_text(encoding="utf-8")
    shown = section("commands.md", "Environment variables")
    assert set(re.findall(r"FACESIM_\w+", shown)) == set(re.findall(r"FACESIM_\w+", config))


@pytest.mark.parametrize("name", [name for name in facesim.__all__ if not name.endswith("Error")])
def test_an_exported_name_has_a_section(name):
    assert section("library.md", name).strip()


@pytest.mark.parametrize("call", surface.CALLS)
def test_a_released_call_is_shown_with_its_arguments(call):
    heading = ".".join(call.split(".")[-2:])
    arguments = re.findall(r"\w+", surface.CALLS[call])
    assert lacking(arguments, section("library.md", heading)) == []


@pytest.mark.parametrize("record", surface.RECORDS)
def test_a_released_record_is_shown_with_its_fields(record):
    assert set(re.findall(r"\w+", surface.RECORDS[record])) - attributes_of(record) == set()


@pytest.mark.parametrize("variable", [variable for variable in surface.ATTRIBUTES if variable != "facesim"])
def test_the_released_attributes_are_shown(variable):
    released = {name for name in surface.ATTRIBUTES[variable].split() if not name.startswith("__")}
    assert released - attributes_of(CLASS_OF[variable]) == set()


@pytest.mark.parametrize("error", surface.ERRORS)
def test_a_released_error_is_shown_with_its_base_and_code(error):
    base, code = surface.ERRORS[error]
    assert re.search(rf"^\| `{error}` \| [^|]*`{base}`[^|]* \| `{code}` \|", page("library.md"), re.MULTILINE)


def test_methods_that_only_the_app_calls_are_not_shown():
    internal = [
        "recognizer.fit",
        "cameras.run",
        "keys.credentials",
        "models.pipeline",
        "subscribe_to_frames",
        "_config",
    ]
    assert lacking(internal, page("library.md")) == internal
