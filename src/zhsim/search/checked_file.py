"""A memory-mapped file with a checksum for each block, so that only what is read has to be checked."""

from collections.abc import Iterable
from pathlib import Path

import pyarrow as pa
from xxhash import xxh3_64_hexdigest

BLOCK_BYTES = 4 * 2**20  # part of the index format


class CheckedFile:
    """With no `checksums`, as when it has just been written, the file is taken as it is."""

    def __init__(self, path: Path, checksums: list[str] | None = None) -> None:
        self.path = path
        with pa.memory_map(str(path)) as mapped:
            self.content = mapped.read_buffer()
        self._blocks = range(0, self.content.size, BLOCK_BYTES)
        self._checksums = checksums
        self._unchecked = set() if checksums is None else set(range(len(self._blocks)))

    def checksums(self) -> list[str]:
        if self._checksums is None:
            self._checksums = list(map(self._checksum, range(len(self._blocks))))
        return self._checksums

    def check(self, part: pa.Buffer) -> None:
        """Raise if `part`, a slice of the content, is damaged."""
        start = part.address - self.content.address
        self._check(range(start // BLOCK_BYTES, (start + part.size) // BLOCK_BYTES + 1))

    def check_all(self, but: Iterable[pa.Buffer] = ()) -> None:
        """`but` are slices that will be checked when they are read."""
        blocks = set(self._unchecked)
        for part in but:
            start = part.address - self.content.address
            blocks -= set(range(start // BLOCK_BYTES + 1, (start + part.size) // BLOCK_BYTES))
        self._check(blocks)

    def _check(self, blocks: Iterable[int]) -> None:
        for block in self._unchecked.intersection(blocks):
            if self._checksum(block) != self.checksums()[block]:
                raise OSError(f"{self.path} is damaged: its checksum is wrong. Copy or build the index again.")
            self._unchecked.discard(block)

    def _checksum(self, block: int) -> str:
        start = self._blocks[block]
        return xxh3_64_hexdigest(self.content[start : start + BLOCK_BYTES])
