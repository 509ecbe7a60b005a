"""The generated parts of the command reference, read from the commands' help."""

from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

import typer

from facesim.cli import commands
from scripts.reference import markdown

# These are described once. A command that gives one of them another help text lists it among its own options.
SHARED_OPTIONS = {
    "General options": "--gallery --json --yes --verbose --by-external-id",
    "Threshold options": "--fmr --threshold",
    "Model options": "--pack --models --precision --device --workers",
    "Options for a person's details": "--external-id --note --consent --expiry --group --namesake",
    "Options for reading a table": "--root --sheet --encoding --date-order --name-column --id-column --photo-column "
    "--expiry-column --consent-column --note-column --groups-column --status-column --leaving-column "
    "--active-status --left-status",
}
_HEADINGS = ("Option", "Description", "Default")


class Row(NamedTuple):
    """One argument or option, as its table shows it."""

    usage: str
    description: str
    default: str


def parts() -> dict[str, str]:
    """Return the text for each placeholder of the template."""
    by_name = dict(every_command(typer.main.get_command(commands)))
    shared = _shared_rows(list(by_name.values()))
    contents = [
        (markdown.link(f"`{name}`", name), markdown.first_sentence(command.help)) for name, command in by_name.items()
    ]
    shared_tables = []
    for title, flags in SHARED_OPTIONS.items():
        shared_tables += [f"### {title}", markdown.table(_HEADINGS, [shared[flag] for flag in flags.split()])]
    return {
        "contents": markdown.table(("Command", "What it does"), contents),
        "commands": markdown.join(_section(name, command, shared) for name, command in by_name.items()),
        "shared_options": markdown.join(shared_tables),
    }


def every_command(command: Any, name: str = "facesim") -> Iterator[tuple[str, Any]]:
    """Yield each command that can be run, with its full name."""
    if not hasattr(command, "commands"):
        yield name, command
        return
    for word, subcommand in command.commands.items():
        if not subcommand.hidden:
            yield from every_command(subcommand, f"{name} {word}")


def _shared_rows(all_commands: list[Any]) -> dict[str, Row]:
    """Find the most common description of each shared option."""
    counts: dict[str, Counter[Row]] = {flag: Counter() for flag in " ".join(SHARED_OPTIONS.values()).split()}
    for command in all_commands:
        for parameter in command.params:
            if parameter.opts[0] in counts:
                counts[parameter.opts[0]][_row(command, parameter)] += 1
    return {flag: rows.most_common(1)[0][0] for flag, rows in counts.items()}


def _section(name: str, command: Any, shared: dict[str, Row]) -> str:
    arguments = []
    own_rows = []
    shared_flags = []
    for parameter in command.params:
        if parameter.hidden:
            continue
        row = _row(command, parameter)
        if _is_argument(parameter):
            arguments.append(_argument_usage(parameter))
        if row == shared.get(parameter.opts[0]):
            shared_flags.append(f"`{parameter.opts[0]}`")
        elif row.description:
            own_rows.append(row)
        elif not _is_argument(parameter):
            raise ValueError(f"The option {parameter.opts[0]} of `{name}` needs a help text.")

    description, _, example = command.help.partition("Example:")
    blocks = [f"### {name}"]
    blocks += [markdown.paragraph(text) for text in description.split("\n\n")]
    blocks.append(markdown.code_block("text", " ".join([name, *arguments, "[OPTIONS]"])))
    if any(row.default for row in own_rows):
        blocks.append(markdown.table(_HEADINGS, own_rows))
    else:
        blocks.append(markdown.table(_HEADINGS[:2], [row[:2] for row in own_rows]))
    if shared_flags:
        blocks.append(markdown.paragraph(f"[Shared options](#shared-options): {', '.join(shared_flags)}."))
    if example:
        blocks += ["Example:", markdown.code_block("sh", markdown.one_line(example))]
    return markdown.join(blocks)


def _is_argument(parameter: Any) -> bool:
    return not parameter.opts[0].startswith("-")


def _argument_usage(argument: Any) -> str:
    name = argument.metavar or argument.name.upper()
    if argument.nargs == -1 and not name.endswith("..."):
        name += "..."
    if argument.required or name.startswith("["):
        return name
    return f"[{name}]"


def _option_usage(command: Any, option: Any) -> str:
    flags = ", ".join([*option.opts, *option.secondary_opts])
    if option.is_flag:
        return flags
    # The help's own line for an option ends with its value, such as `FILE` or `<in|out|none>`.
    help_line, _ = option.get_help_record(typer.Context(command))
    value = option.metavar or help_line.split()[-1].strip("<>")
    return f"{flags} {value}"


def _row(command: Any, parameter: Any) -> Row:
    usage = _argument_usage(parameter) if _is_argument(parameter) else _option_usage(command, parameter)
    # A default that is resolved when the command runs is written at the end of the help text.
    description, _, default = (parameter.help or "").partition("[default: ")
    default = default.removesuffix("]")
    if not default and parameter.default not in (None, "") and parameter.default is not False:
        default = f"`{parameter.default}`"
    if parameter.required and not _is_argument(parameter):
        description += " Required."
    return Row(f"`{usage}`", description.strip(), default)
