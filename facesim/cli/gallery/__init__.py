"""facesim gallery"""

import typer

from facesim.cli.gallery import archives, people, sync, upkeep

commands = typer.Typer(help="Look at and look after the enrolled people.", no_args_is_help=True)
commands.command("list")(people.list_people)
for command in (
    people.show,
    people.rename,
    people.edit,
    people.merge,
    people.remove,
    people.withdraw,
    sync.sync,
    upkeep.audit,
    upkeep.check,
    upkeep.improve,
    upkeep.settings,
):
    commands.command()(command)
commands.command("export")(archives.export_file)
commands.command("import")(archives.import_file)
