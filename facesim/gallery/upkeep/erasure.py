"""Making removed data leave the files."""

import logging

from facesim.errors import GalleryError
from facesim.gallery.database import Database
from facesim.gallery.search import SearchIndex

logger = logging.getLogger(__name__)


def finish_erasure(database: Database, index: SearchIndex) -> None:
    """Scrub what earlier removals left behind. If a reader or a full disk is in the way, the erasure stays pending."""
    with database.reading() as transaction:
        if not transaction.erasure_pending:
            return
    removed_at = transaction.state.removed_at
    try:
        index.erase_removed()
        with database.connection() as connection:
            if not database.backend.scrub_deleted_rows(connection):
                logger.info("The erasure waits for a reader to let go of the files")
                return
        with database.writing() as transaction:
            transaction.state.erased_at = max(transaction.state.erased_at, removed_at)
    except (GalleryError, OSError) as error:
        logger.info("The erasure has to wait: %s", error)
    else:
        logger.info("Erased the removed data from the files")
