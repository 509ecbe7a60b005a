"""facesim gallery"""

import typer

from facesim.cli.gallery import archives, maintenance, people, sync

commands = typer.Typer(help="View and manage the enrolled people.", no_args_is_help=True)
commands.command("list")(people.list_people)
for command in (
    people.show,
    people.rename,
    people.edit,
    people.merge,
    people.remove,
    people.withdraw,
    sync.sync,
    maintenance.audit,
    maintenance.check,
    maintenance.improve,
    maintenance.settings,
):
    commands.command()(command)
commands.command("export")(archives.export_file)
commands.command("import")(archives.import_file)
