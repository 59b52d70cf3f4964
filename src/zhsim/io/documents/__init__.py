"""Reads a document, whether plain, Markdown, docx or PDF, as blocks and as text."""

import logging
from pathlib import Path

from ..text_files import read_text
from .blocks import Document, check_length
from .docx import read_docx
from .markup import read_markdown

logger = logging.getLogger(__name__)

DOCUMENT_SUFFIXES = (".txt", ".md", ".markdown", ".docx", ".pdf")
_PDF_SIGNATURE_BYTES = 1024  # how far into a file PDF viewers look for it


def read_document(path: str | Path) -> str:
    """A file's text, without its markup. Paragraphs and table cells end in an empty line.

    Footnotes follow the body. Then come page headers, footers and watermarks, once each.
    """
    document = load_document(path)
    if pages := [str(block.page) for block in document.blocks if block.reason == "page"]:
        logger.warning("Warning: %s has pages that are pictures with no text: %s.", path, ", ".join(pages))
    return document.text


def load_document(path: str | Path) -> Document:
    path = Path(path)
    with path.open("rb") as file:
        opening = file.read(_PDF_SIGNATURE_BYTES + 16)
    if opening.startswith(b"PK\x03\x04"):
        return Document.from_blocks(read_docx(path))
    if opening.startswith(b"\xd0\xcf\x11\xe0"):
        raise ValueError(f"{path} is an old or password-protected Office file. Save it as docx, with no password.")
    # A text may mention the signature, but does not also end as a PDF does.
    if opening.startswith(b"%PDF-") or (b"%PDF-" in opening and _ends_as_pdf(path)):
        from .pdf import read_pdf  # PDFium loads only for a PDF

        return Document.from_blocks(read_pdf(path))
    text = read_text(path)
    if path.suffix.lower() not in (".md", ".markdown"):
        return Document.from_text(text)
    check_length(path, len(text))
    return Document.from_blocks(read_markdown(text))


def _ends_as_pdf(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - _PDF_SIGNATURE_BYTES))
        return path.suffix.lower() == ".pdf" or b"startxref" in file.read()
