"""Reads a plain text file."""

from pathlib import Path

from charset_normalizer import from_bytes

# With Big5 as a candidate, short GBK files are misread as it.
_ENCODINGS = ["utf_8", "utf_16", "gb18030"]
_DOCUMENT_SIGNATURES = (b"%PDF-", b"{\\rtf", b"PK\x03\x04")  # these can decode, but not to their text
_MAX_BYTES = 8 * 2**20  # twice what the longest text that a model reads can take


def read_text(path: Path) -> str:
    with path.open("rb") as file:
        content = file.read(_MAX_BYTES + 1)
    if len(content) > _MAX_BYTES:
        raise ValueError(f"{path} is over the limit of 1,000,000 characters. Compare it in parts.")
    # A lower threshold rejects real papers, whose formulas and tables look like mojibake.
    decoded = from_bytes(content, cp_isolation=_ENCODINGS, threshold=1.0).best()
    if decoded is None or content.startswith(_DOCUMENT_SIGNATURES):
        raise ValueError(f"{path} is not plain text in UTF-8, UTF-16 or GB18030 (GBK). Save it as UTF-8 text.")
    return str(decoded)
