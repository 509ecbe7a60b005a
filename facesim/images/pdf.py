"""Drawing one page of a PDF."""

import math
import threading
from contextlib import closing
from typing import BinaryIO

import numpy as np

from facesim.arrays import Pixels

# An A4 page gets about 300 dots an inch. A scanner may state any size of page, so the stated one is not used.
_PAGE_PIXELS = 8_700_000
_LONGEST_SIDE = 20_000
# PDFium must not be entered by two threads at once, not even for different documents.
_PDFIUM = threading.Lock()


def is_pdf(file: BinaryIO) -> bool:
    file.seek(0)
    return file.read(64).removeprefix(b"\xef\xbb\xbf").lstrip().startswith(b"%PDF-")


def render_page(file: BinaryIO, number: int, max_pixels: int) -> tuple[Pixels, int]:
    """The page with this number, counted from 1, and how many pages there are."""
    import pypdfium2

    file.seek(0)
    # Everything is closed under the lock, so that the garbage collector has nothing to close outside it.
    with _PDFIUM:
        try:
            with closing(pypdfium2.PdfDocument(file)) as document, closing(document[number - 1]) as page:
                width, height = page.get_size()
                pixels = min(_PAGE_PIXELS, max_pixels)
                scale = min(math.sqrt(pixels / (width * height)), _LONGEST_SIDE / max(width, height))
                with closing(page.render(scale, force_bitmap_format=pypdfium2.raw.FPDFBitmap_BGR)) as bitmap:
                    return np.array(bitmap.to_numpy(), order="C"), len(document)
        except pypdfium2.PdfiumError as error:
            is_locked = error.err_code == pypdfium2.raw.FPDF_ERR_PASSWORD
            raise ValueError("the PDF needs a password" if is_locked else "the PDF is cut off or damaged") from error
