"""The gallery's one row of state, and the transaction that carries it."""

from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any, Literal

import sqlalchemy as sa

from facesim.database.schema import ALL_TABLES, gallery, history
from facesim.errors import WrongEmbedderError
from facesim.roles import Caller
from facesim.settings import Binding, Settings

Action = Literal[
    "enrolled",
    "changed",
    "merged",
    "erased",
    "erased_photo",
    "erased_visit",
    "moved_photo",
    "exported",
    "imported",
    "configured",
    "checked_in",
    "corrected_visit",
    "withdrawn",
]
_DESK_ACTIONS = ("enrolled", "changed", "checked_in", "corrected_visit")
_STATE = gallery.select()
_LOCKED_STATE = _STATE.with_for_update()


@dataclass
class GalleryState:
    """The one row of the `gallery` table."""

    pack: str | None
    embedder: str | None
    dimension: int | None
    settings: dict[str, Any]
    revision: int
    """Every write raises it by one."""
    removed_at: int
    """The revision of the last removal."""
    erased_at: int
    """Whatever was removed up to this revision has been scrubbed from the files."""
    last_person_id: int
    last_sample_id: int
    index_token: str | None
    """The token that identifies the one index file that belongs to this database."""
    clock_read: datetime
    """The last recorded reading of the system clock."""
    clock_trusted: datetime
    """The latest time that is known to have come. `frontdesk/retention.py` updates this and `clock_read`."""
    learned_at: int | None
    """The revision of the last learned photo."""
    edited_before_learning: int | None
    """The revision of the last other change to a person before `learned_at`."""
    screened_up_to: int
    """The stored pictures of the samples up to this id have been searched for other people's faces."""

    @classmethod
    def read(cls, connection: sa.Connection) -> "GalleryState":
        return cls(**connection.execute(_STATE).one()._asdict())

    @classmethod
    def for_a_write(cls, connection: sa.Connection) -> "GalleryState":
        """Lock the row, and return the state with the revision that the write will have."""
        state = cls(**connection.execute(_LOCKED_STATE).one()._asdict())
        state.revision += 1
        return state


@dataclass
class Transaction:
    """A read or write transaction, with the gallery's state and the caller on whose behalf it runs."""

    connection: sa.Connection
    state: GalleryState
    """What a writer changes here is saved with the commit."""
    caller: Caller
    generation: int
    """A counter that rises when the gallery's files are replaced. Revisions of two generations cannot be compared."""
    has_changed_rows: bool = False
    """Whether a statement has added, updated or deleted any row so far."""
    tables_to_scrub: set[str] = field(default_factory=set)
    """The names of the tables from which this write has removed something that must not stay in the files."""
    _recorded: dict[int | Action, dict[str, Any]] = field(default_factory=dict)

    def record(
        self, action: Action, person_id: int | None = None, detail: str | None = None, what: str | None = None
    ) -> None:
        """Record an action for the history, or refuse it if the caller's role does not allow it.

        `what` describes the action in words, where `action` and `detail` are not enough. A write has one row for each
        person, whose action is the first that was recorded for them.
        """
        self.caller.require("desk" if action in _DESK_ACTIONS else "owner")
        empty = {"action": action, "person_id": person_id, "detail": None, "what": None}
        row = self._recorded.setdefault(person_id or action, empty)
        row["detail"] = _appended(row["detail"], detail)
        if action == row["action"]:
            if action == "configured" and not what:
                what = detail
            row["what"] = _appended(row["what"], what)

    @property
    def is_a_change(self) -> bool:
        """Whether a caller changed something. What cameras and indexes write by themselves does not count."""
        return bool(self._recorded)

    def save(self) -> None:
        self.connection.execute(gallery.update(), vars(self.state))
        if self._recorded:
            stamp = {"time": datetime.now(UTC), "key": self.caller.name}
            self.connection.execute(history.insert(), [row | stamp for row in self._recorded.values()])

    def execute(self, statement: sa.Executable, parameters: Any = None) -> sa.CursorResult[*tuple[Any, ...]]:
        result = self.connection.execute(statement, parameters)
        if statement.is_dml and result.rowcount != 0:
            self.has_changed_rows = True
        return result

    def stream(self, query: sa.Executable, rows_at_once: int = 500) -> sa.CursorResult[*tuple[Any, ...]]:
        return self.connection.execute(query, execution_options={"yield_per": rows_at_once})

    @property
    def dimension(self) -> int:
        """The length of the gallery's vectors; 0 until the first face is stored."""
        return self.state.dimension or 0

    @property
    def revision(self) -> int:
        return self.state.revision

    @property
    def version(self) -> tuple[int, int]:
        """A value that is equal for two transactions only if they see the same data."""
        return self.generation, self.revision

    @property
    def trusted_time(self) -> datetime:
        """The time to use as the present wherever a wrong clock would lose data."""
        return min(self.state.clock_trusted, datetime.now(UTC))

    @property
    def settings(self) -> Settings:
        return Settings.from_json(self.state.settings)

    @settings.setter
    def settings(self, settings: Settings) -> None:
        changed = [name for name, value in vars(settings).items() if value != getattr(self.settings, name)]
        if changed:
            words = dict.fromkeys(settings.in_words(name) for name in changed)
            self.record("configured", detail=", ".join(changed), what="; ".join(words))
        self.state.settings = settings.as_json()

    @property
    def binding(self) -> Binding | None:
        """The embedder that the gallery belongs to. It is None until the first face is stored."""
        state = self.state
        if not state.pack or not state.embedder:
            return None
        return Binding(state.pack, state.embedder, self.dimension)

    @binding.setter
    def binding(self, binding: Binding) -> None:
        self.state = replace(self.state, pack=binding.pack, embedder=binding.embedder, dimension=binding.dimension)

    def bind(self, binding: Binding) -> None:
        """Bind a new gallery to this embedder, or check that the gallery already belongs to it."""
        if self.binding is None:
            self.binding = binding
        self.check_embedder(binding.pack, binding.embedder)
        if binding.dimension != self.dimension:
            raise WrongEmbedderError(f"This gallery's vectors have {self.dimension} numbers, not {binding.dimension}.")

    def check_embedder(self, pack: str, embedder: str) -> None:
        binding = self.binding
        if binding is None or binding.embedder == embedder:
            return
        if binding.pack == pack:
            cause = "another embedder file than the one that is now in"
        else:
            cause = f"{binding.pack}, not with"
        raise WrongEmbedderError(
            f"This gallery was made with {cause} {pack}, and vectors of two embedders cannot be compared. "
            f"Use its own pack, choose another gallery, or convert it with `facesim models use {pack}`."
        )

    def next_person_id(self) -> int:
        """Allocate an id. Ids are never reused, so an id that a client kept cannot come to mean somebody else."""
        self.state.last_person_id += 1
        return self.state.last_person_id

    def next_sample_id(self) -> int:
        self.state.last_sample_id += 1
        return self.state.last_sample_id

    @property
    def erasure_pending(self) -> bool:
        return self.state.removed_at > self.state.erased_at

    def note_removal(self) -> None:
        """Record, in the removal's own commit, that the files must be scrubbed, so that a crash cannot skip it."""
        self.state.removed_at = self.revision
        self.state.index_token = None
        self.tables_to_scrub |= ALL_TABLES

    def note_overwritten_text(self, table: sa.Table) -> None:
        """Record that this table must be scrubbed. The search index holds no text, so it stays."""
        self.state.removed_at = self.revision
        self.tables_to_scrub.add(table.name)


def _appended(text: str | None, addition: str | None) -> str | None:
    """Join two optional texts with a semicolon. Return None if both are empty."""
    if text and addition:
        return f"{text}; {addition}"
    return text or addition or None
