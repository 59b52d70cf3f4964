"""The text of a document: plain, Markdown, docx or PDF."""

import logging
import threading
import zipfile
from contextlib import closing
from html.parser import HTMLParser
from pathlib import Path
from typing import Any

from .text_files import read_text

logger = logging.getLogger(__name__)

DOCUMENT_SUFFIXES = (".txt", ".md", ".markdown", ".docx", ".pdf")
_MAX_CHARACTERS = 1_000_000
_MAX_XML_BYTES = 128 * 2**20  # far more than the longest text that a model reads takes, even heavily formatted
_PDFIUM = threading.Lock()  # it is not thread-safe, even for different documents
_BLOCKS = {"p", "li", "td", "th", "pre", *(f"h{level}" for level in range(1, 7))}


def read_document(path: str | Path) -> str:
    """A file's text, without its markup. Paragraphs and table cells end in an empty line."""
    path = Path(path)
    with path.open("rb") as file:
        signature = file.read(5)
    if signature == b"%PDF-":
        return _read_pdf(path)
    if signature.startswith(b"PK\x03\x04"):
        return _read_docx(path)
    if signature.startswith(b"\xd0\xcf\x11\xe0"):
        raise ValueError(f"{path} is an old or password-protected Office file. Save it as docx, with no password.")
    text = read_text(path)
    if path.suffix.lower() not in (".md", ".markdown"):
        return text
    from markdown_it import MarkdownIt

    _check_length(path, len(text))
    # With HTML off, a tag in the text stays text.
    return _html_text(MarkdownIt("js-default", {"html": False}).render(text))


def _read_docx(path: Path) -> str:
    """With its tables and footnotes, and with tracked changes accepted."""
    import mammoth

    try:
        with zipfile.ZipFile(path) as archive:
            xml_bytes = sum(entry.file_size for entry in archive.infolist() if entry.filename.endswith(".xml"))
        if xml_bytes <= _MAX_XML_BYTES:
            with path.open("rb") as file:
                return _html_text(mammoth.convert_to_html(file, convert_image=lambda _: []).value)
    except Exception as error:  # of the zip, the XML or its content: mammoth has no error class of its own
        raise ValueError(f"{path} is not a docx that can be read ({error}). Save it again as docx.") from error
    raise _too_long(path)


def _read_pdf(path: Path) -> str:
    import pypdfium2

    pages: list[str] = []
    pictures, length = [], 0
    try:
        # All is closed under the lock, or another thread's garbage collection would do it.
        with _PDFIUM, closing(pypdfium2.PdfDocument(path)) as document:
            for number, page in enumerate(document, 1):
                with closing(page), closing(page.get_textpage()) as text:
                    # PDFium marks a word's hyphen at the end of a line with this non-character.
                    pages.append(text.get_text_range().replace("\r\n", "\n").replace("\ufffe", ""))
                    if not pages[-1].strip() and any(page.get_objects([pypdfium2.raw.FPDF_PAGEOBJ_IMAGE])):
                        pictures.append(number)
                _check_length(path, length := length + len(pages[-1]))
    except pypdfium2.PdfiumError as error:
        raise ValueError(f"{path} is a damaged or password-protected PDF ({error}).") from error
    if pictures and not any(map(str.strip, pages)):
        raise ValueError(f"{path} has pictures and no text, as a scan does. Run OCR on it first.")
    if pictures:
        logger.warning("Warning: %s has pages that are pictures with no text: %s.", path, ", ".join(map(str, pictures)))
    return "\n".join(pages)


def _check_length(path: Path, characters: int) -> None:
    if characters > _MAX_CHARACTERS:
        raise _too_long(path)


def _too_long(path: Path) -> ValueError:
    return ValueError(f"{path} is over the limit of {_MAX_CHARACTERS:,} characters. Compare it in parts.")


def _html_text(html: str) -> str:
    parser = _TextParser()
    parser.feed(html)
    parser.close()
    blocks = ("".join(parts).strip() for parts in parser.blocks)
    return "\n\n".join(filter(None, blocks))


class _TextParser(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.blocks: list[list[str]] = [[]]
        self._in_back_link = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, Any]]) -> None:
        # The arrow that mammoth puts after a footnote.
        self._in_back_link = tag == "a" and "note-ref-" in (dict(attrs).get("href") or "")
        if tag in _BLOCKS:
            self.blocks.append([])
        elif tag == "br":
            self.blocks[-1].append("\n")

    def handle_data(self, data: str) -> None:
        if not self._in_back_link:
            self.blocks[-1].append(data)
        self._in_back_link = False
