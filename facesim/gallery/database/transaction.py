"""The gallery's one row of state, and the transaction that carries it."""

from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from facesim.errors import WrongEmbedderError
from facesim.gallery.database.schema import gallery
from facesim.gallery.records import Binding, Settings

_STATE = gallery.select()
_LOCKED_STATE = _STATE.with_for_update()


@dataclass
class Transaction:
    connection: sa.Connection
    state: dict[str, Any]
    """The row of the `gallery` table. What a writer changes here is saved with the commit."""

    @classmethod
    def begin(cls, connection: sa.Connection, *, write: bool) -> "Transaction":
        transaction = cls(connection, connection.execute(_LOCKED_STATE if write else _STATE).one()._asdict())
        transaction.state["revision"] += write
        return transaction

    def save(self) -> None:
        self.connection.execute(gallery.update(), self.state)

    def execute(self, statement: sa.Executable, parameters: Any = None) -> sa.CursorResult[*tuple[Any, ...]]:
        return self.connection.execute(statement, parameters)

    def stream(self, query: sa.Executable, rows_at_once: int = 500) -> sa.CursorResult[*tuple[Any, ...]]:
        return self.connection.execute(query, execution_options={"yield_per": rows_at_once})

    @property
    def in_postgres(self) -> bool:
        return self.connection.dialect.name == "postgresql"

    @property
    def revision(self) -> int:
        return int(self.state["revision"])

    @property
    def settings(self) -> Settings:
        return Settings.from_json(self.state["settings"])

    @settings.setter
    def settings(self, settings: Settings) -> None:
        self.state["settings"] = settings.as_json()

    @property
    def binding(self) -> Binding | None:
        """None until the first face is stored."""
        state = self.state
        return Binding(state["pack"], state["embedder"], state["dimension"]) if state["embedder"] else None

    def bind(self, binding: Binding) -> None:
        """Make sure that vectors of this embedder belong here."""
        if self.binding is None:
            self.state.update(vars(binding))
        self.check_embedder(binding.pack, binding.embedder)

    def check_embedder(self, pack: str, embedder: str) -> None:
        own = self.binding
        if own is None or own.embedder == embedder:
            return
        cause = "another embedder file than the one that is now in" if own.pack == pack else f"{own.pack}, not with"
        raise WrongEmbedderError(
            f"This gallery was made with {cause} {pack}, and vectors of two embedders cannot be compared. "
            f"Use its own pack, choose another gallery, or convert it with `facesim models use {pack}`."
        )

    def next_id(self, counter: str) -> int:
        """Ids are never used twice, so one that a client kept cannot come to mean somebody else."""
        self.state[counter] += 1
        return int(self.state[counter])

    @property
    def erasure_pending(self) -> bool:
        return bool(self.state["removed_at"] > self.state["erased_at"])

    def note_removal(self) -> None:
        """Record, in the removal's own commit, that the files must be scrubbed, so that a crash cannot skip it."""
        self.state.update(removed_at=self.revision, index_token=None)
