"""Bringing a database to the current format. Imported only when one is new or out of date."""

import threading
from pathlib import Path

import sqlalchemy as sa
from alembic import command
from alembic.config import Config

# Alembic keeps the running migration in module globals.
_migration_lock = threading.Lock()


def upgrade(connection: sa.Connection) -> None:
    """Run the missing migrations inside the caller's transaction, so that they happen together or not at all."""
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    with _migration_lock:
        command.upgrade(config, "head")
