"""Rewriting a SQLite database, or only some of its tables, so that no deleted row stays in its file.

When SQLite rebalances a page, old copies of its rows can stay in the page's unused space. Every connection sets
secure_delete, which misses those copies, but wipes each page that a table gives up. So the copies are always in the
pages of the row's own table and its indexes.
"""

import sqlalchemy as sa

from facesim.database.schema import samples

# Rewriting one row with its indexes takes about as long as VACUUM takes for this many bytes.
_ROW_COST_IN_BYTES = 2000


def rewrite(connection: sa.Connection, tables: frozenset[str]) -> None:
    """Rewrite these tables or, if that is quicker, the whole file. The connection must not be in a transaction."""
    if _is_quicker_by_table(connection, tables):
        _rewrite_tables(connection, tables)
    else:
        connection.exec_driver_sql("VACUUM")


def _is_quicker_by_table(connection: sa.Connection, tables: frozenset[str]) -> bool:
    if samples.name in tables:
        # Its crops are most of the file.
        return False
    rows = sum(connection.exec_driver_sql(f"SELECT count(*) FROM {table}").scalar_one() for table in tables)
    size_query = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
    file_bytes = connection.exec_driver_sql(size_query).scalar_one()
    return bool(rows * _ROW_COST_IN_BYTES < file_bytes)


def _rewrite_tables(connection: sa.Connection, tables: frozenset[str]) -> None:
    """Empty the tables and fill them again, in one transaction. secure_delete overwrites each of their pages."""
    try:
        # With foreign keys, emptying a table would delete every row that refers to it.
        connection.exec_driver_sql("PRAGMA foreign_keys = OFF")
        if connection.exec_driver_sql("PRAGMA foreign_keys").scalar_one():
            raise RuntimeError("Foreign keys cannot be turned off inside a transaction.")
        # An empty name gives a temporary file, such as VACUUM uses too.
        connection.exec_driver_sql("ATTACH '' AS scratch")
        connection.exec_driver_sql("BEGIN IMMEDIATE")
        for table in tables:
            connection.exec_driver_sql(f"CREATE TABLE scratch.{table} AS SELECT * FROM main.{table}")
            connection.exec_driver_sql(f"DELETE FROM main.{table}")
            connection.exec_driver_sql(f"INSERT INTO main.{table} SELECT * FROM scratch.{table}")
        connection.commit()
        connection.exec_driver_sql("DETACH scratch")
        connection.exec_driver_sql("PRAGMA foreign_keys = ON")
    except BaseException:
        # A connection without foreign keys must never be used again.
        connection.invalidate()
        raise
