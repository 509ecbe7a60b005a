"""Work on a whole gallery: its settings, tidying, the audit, checks and repairs, and embedding its crops again."""

import os
from collections.abc import Mapping
from contextlib import ExitStack, nullcontext
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, BinaryIO

from facesim.access import history
from facesim.database.schema import past_hours
from facesim.disk import check_outputs, replacing
from facesim.errors import GalleryError, InvalidInputError
from facesim.frontdesk import kiosk, retention, visits
from facesim.gallery import people
from facesim.gallery.maintenance import audit
from facesim.gallery.records import Binding, Finding, Settings
from facesim.gallery.store import Store
from facesim.person import Who


class Upkeep:
    _store: Store

    @property
    def erasure_pending(self) -> bool:
        """Whether removed data is still in the files, because a reader held them. `tidy` finishes the job."""
        with self._store.reading() as transaction:
            return transaction.erasure_pending

    def tidy(self) -> None:
        """Finish a pending erasure, and drop the visits, queued events and history that are past their time."""
        with self._store.reading() as transaction:
            is_due = retention.is_due(transaction)
        if is_due:
            with self._store.writing() as transaction:
                retention.prune(transaction)
        self._store.finish_erasure()

    def prepare_search(self) -> None:
        """Build a large gallery's search index now, so that the first recognition does not wait for it."""
        self._store.searcher.prepare()

    @property
    def settings(self) -> Settings:
        with self._store.reading() as transaction:
            return transaction.settings

    def reword_kiosk(self, messages: Mapping[str, str]) -> Settings:
        """Replace these of the kiosk's messages, such as `es.welcome`. Empty text brings the usual one back."""
        with self._store.writing() as transaction:
            others = {key: text for key, text in transaction.settings.kiosk_messages.items() if key not in messages}
            transaction.settings = replace(transaction.settings, kiosk_messages=others | kiosk.checked(messages))
        return transaction.settings

    def dismiss(self, finding: Finding) -> None:
        with self._store.writing() as transaction:
            audit.dismiss(transaction, finding)

    def restore(self, finding: Finding) -> None:
        """Undo `dismiss`."""
        with self._store.writing() as transaction:
            audit.restore(transaction, finding)

    def left_out_unless_encrypted(self) -> list[str]:
        """What must be set again after a backup without a passphrase is restored."""
        from facesim.backup.location import left_out_unless_encrypted

        with self._store.reading() as transaction:
            return left_out_unless_encrypted(transaction)

    def export_file(
        self,
        target: str | os.PathLike[str] | BinaryIO,
        who: Who | list[Who] | None = None,
        *,
        passphrase: str | None = None,
    ) -> int:
        """Write an archive of everybody, of one person or of a list. Returns how many people it holds.

        With a `passphrase` it is encrypted, and only then holds the cameras' passwords and the keys.
        """
        from facesim.backup import encryption
        from facesim.backup.exporting import export, record_export

        self._store.caller.require("owner")
        if passphrase is not None:
            encryption.check_passphrase(passphrase)
        try:
            with ExitStack() as stack:
                if isinstance(target, str | os.PathLike):
                    path, folder = Path(target), self._store.database.backend.folder
                    check_outputs([path])
                    if folder and folder.resolve() == path.resolve().parent:
                        raise InvalidInputError(
                            "Keep an archive outside the gallery's folder: erasure cannot reach it."
                        )
                    target = stack.enter_context(replacing(path))
                writing = encryption.encrypting(target, passphrase) if passphrase else nullcontext(target)
                with writing as file, self._store.reading() as transaction:
                    chosen = who if isinstance(who, list | None) else [who]
                    only = None if chosen is None else {people.get(transaction, one).id for one in chosen}
                    exported = export(transaction, file, only, with_secrets=bool(passphrase))
                # The history must not record an export whose last bytes could not be written.
                target.flush()
        except OSError as error:
            raise GalleryError(f"Cannot write the archive: {error.strerror}.") from error
        record_export(self._store, only, exported, is_encrypted=bool(passphrase))
        return exported

    def back_up(self, folder: str | os.PathLike[str], keep: int, *, passphrase: str | None = None) -> Path:
        """Write a dated backup into `folder`, and then delete all but the newest `keep`. Returns the new file."""
        from facesim.backup import rotation

        self._store.caller.require("owner")
        rotation.check_keep(keep)
        path = rotation.new_path(Path(folder), is_encrypted=passphrase is not None)
        self.export_file(path, passphrase=passphrase)
        rotation.delete_older(path, keep)
        return path

    @property
    def last_backup(self) -> datetime | None:
        """When the whole gallery was last exported, as far back as the history goes."""
        with self._store.reading() as transaction:
            return history.last_backup(transaction)

    def _change_settings(self, changes: Mapping[str, Any], binding: Binding | None = None) -> Settings:
        """With a `binding`, the changes belong to that embedder."""
        with self._store.writing() as transaction:
            if binding:
                transaction.bind(binding)
            before = transaction.settings
            settings = transaction.settings = replace(before, **changes)
            visits.follow_settings(transaction)
            if settings.open != before.open:
                transaction.execute(past_hours.insert(), {"until": datetime.now(UTC), "hours": before.open})
            if settings.log_days < before.log_days:
                visits.shorten(transaction)
            if settings.history_days < before.history_days:
                history.prune(transaction, datetime.now(UTC))
        return settings
