"""Rows with their encodings, in an Arrow file that never changes. A large one has an HNSW graph beside it."""

import json
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import torch
from scipy import sparse

from ..runtime.extras import require_extra
from .checked_file import CheckedFile
from .matcher import Encoded, Matcher
from .vectors import Vectors

# Comparing every row with every other needs a graph long before one query at a time does.
MAX_EXACT_ROWS, MAX_EXACT_INDEX_ROWS = 20_000, 200_000
GRAPH_SUFFIX = ".usearch"

_GRAPH = {"connectivity": 16, "expansion_add": 96, "expansion_search": 96}
_OVERSAMPLING = 3  # the graph holds sketches, so it is asked for more, and the true cosines choose
_CELLS_PER_BATCH = 2**24


def check_can_hold(rows: int, max_exact_rows: int) -> None:
    if rows > max_exact_rows:
        require_extra("index", f"A bank of more than {max_exact_rows:,} texts")


def as_batch(part: Encoded, columns: dict[str, pa.Array | np.ndarray]) -> pa.RecordBatch:
    dense, terms = part.vectors.dense, part.vectors.terms
    columns = columns | {
        "dense": pa.FixedSizeListArray.from_arrays(dense.ravel(), dense.shape[1]),
        "term_columns": pa.ListArray.from_arrays(terms.indptr, terms.indices.astype(np.int32)),
        "term_values": pa.ListArray.from_arrays(terms.indptr, terms.data),
    }
    metadata = {"lexical_size": terms.shape[1]}
    if part.states is not None:
        columns["states"] = pa.array([s.half().cpu().numpy().tobytes() for s in part.states], pa.large_binary())
        metadata["state_size"] = part.states[0].shape[1]
    return pa.record_batch(columns, metadata={"sizes": json.dumps(metadata)})


class Shard:
    """It is memory-mapped."""

    def __init__(self, rows: CheckedFile, graph: CheckedFile | None = None) -> None:
        self.files = [rows] if graph is None else [rows, graph]
        self._table = table = pa.ipc.open_file(rows.content).read_all()
        # The token states are most of the file, and a search reads few of them.
        states = table["states"].chunks if "states" in table.column_names else []
        rows.check_all(but=(chunk.buffers()[-1] for chunk in states))
        self._sizes = json.loads(table.schema.metadata[b"sizes"])
        self._graph: Any = None if graph is None else _open_graph(graph)

    @classmethod
    def write(cls, file: Path, batches: Iterable[pa.RecordBatch], max_exact_rows: int) -> Shard:
        batches = iter(batches)
        first = next(batches)
        with pa.ipc.new_file(str(file), first.schema) as writer:
            for batch in chain([first], batches):
                writer.write_batch(batch)
        shard = cls(CheckedFile(file))
        if len(shard) > max_exact_rows:
            shard._add_graph(file.with_suffix(GRAPH_SUFFIX))
        return shard

    @cached_property
    def vectors(self) -> Vectors:
        dense, _ = self.lists("dense")
        (columns, ends), (values, _) = self.lists("term_columns"), self.lists("term_values")
        terms = sparse.csr_array((values, columns, ends), (len(self), self._sizes["lexical_size"]))
        return Vectors(dense.reshape(len(self), -1), terms)

    @property
    def has_graph(self) -> bool:
        return self._graph is not None

    def column(self, name: str) -> np.ndarray:
        return self._table[name].to_numpy()

    def lists(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        """A column's values end to end, and the offset of each row's."""
        chunks = self._table[name].chunks
        lengths = np.concatenate([[0], *(chunk.value_lengths() for chunk in chunks)])
        return np.concatenate([chunk.flatten() for chunk in chunks]), lengths.cumsum()

    def cell(self, name: str, position: int) -> str:
        return self._table[name][position].as_py()

    def __len__(self) -> int:
        return len(self._table)

    def batches(self, is_kept: np.ndarray) -> Iterator[pa.RecordBatch]:
        self.files[0].check_all()  # or the copy's checksums would vouch for damage
        start = 0
        for batch in self._table.to_batches():
            if (kept := is_kept[start : start + len(batch)]).any():
                yield batch.filter(kept)
            start += len(batch)

    def fields(self, position: int) -> dict[str, Any]:
        return json.loads(self.cell("fields", position))

    def field_names(self) -> list[str]:
        """The rows of a batch come from one table."""
        firsts = (first.as_py() for chunk in self._table["fields"].chunks for first in chunk.drop_null()[:1])
        return list(dict.fromkeys(name for fields in firsts for name in json.loads(fields)))

    def states(self, position: int) -> torch.Tensor:
        row = self._table["states"].slice(position, 1).chunk(0)  # a scalar would be a copy, with no place in the file
        _, offsets, content = row.buffers()
        start, end = np.frombuffer(offsets, np.int64, 2, 8 * row.offset)
        stored = content[start:end]
        self.files[0].check(stored)
        return torch.frombuffer(bytearray(stored), dtype=torch.float16).view(-1, self._sizes["state_size"])

    def nearest(
        self, queries: Vectors, count: int, is_live: np.ndarray | None = None, exact: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        """The `[queries, count]` cosines, best first, and their positions. Fewer columns if there are fewer rows."""
        is_live = np.ones(len(self), dtype=bool) if is_live is None else is_live
        count = min(count, int(is_live.sum()))
        exact = exact or self._graph is None
        search = self._search_exactly if exact else self._search_graph
        step = max(1, _CELLS_PER_BATCH // (len(self) if exact else _OVERSAMPLING * count * queries.dense.shape[1] + 1))
        parts = [search(queries[start : start + step], count, is_live) for start in range(0, len(queries), step)]
        cosines, positions = (torch.cat(side).numpy() for side in zip(*parts, strict=True))
        return cosines, positions

    def _search_exactly(self, queries: Vectors, count: int, is_live: np.ndarray) -> tuple[torch.Tensor, torch.Tensor]:
        return queries.all_cosines(self.vectors).masked_fill_(torch.from_numpy(~is_live), -torch.inf).topk(count)

    def _search_graph(self, queries: Vectors, count: int, is_live: np.ndarray) -> tuple[torch.Tensor, torch.Tensor]:
        asked = max(_OVERSAMPLING * count, _GRAPH["expansion_search"])
        found = self._graph.search(queries.sketch(), asked, threads=torch.get_num_threads())
        keys = np.atleast_2d(found.keys).astype(np.int64)
        is_found = np.arange(keys.shape[1]) < (found.counts[:, None] if len(queries) > 1 else keys.shape[1])
        keys = np.where(is_found, keys, 0)
        is_usable = is_found & is_live[keys]
        if keys.shape[1] < count:
            return self._search_exactly(queries, count, is_live)
        cosines, best = (
            queries.cosines_with(self.vectors, keys).masked_fill_(~torch.from_numpy(is_usable), -2).topk(count)
        )
        positions = torch.from_numpy(keys).gather(1, best)
        for row in np.flatnonzero(is_usable.sum(1) < count):  # its neighbours were removed
            cosines[row], positions[row] = (
                part[0] for part in self._search_exactly(queries[row : row + 1], count, is_live)
            )
        return cosines, positions

    def _add_graph(self, file: Path) -> None:
        from usearch.index import Index

        sketch = self.vectors.sketch()
        self._graph = Index(ndim=sketch.shape[1], metric="ip", dtype="f16", **_GRAPH)  # type: ignore[arg-type]
        self._graph.add(np.arange(len(self)), sketch, threads=torch.get_num_threads())
        file.write_bytes(self._graph.save())
        self.files.append(CheckedFile(file))


def _open_graph(file: CheckedFile) -> Any:
    """From memory, as it is saved through memory: on Windows, USearch cannot open a path with Chinese in it."""
    require_extra("index", "This index")
    from usearch.index import Index

    file.check_all()
    graph: Any = Index.restore(memoryview(file.content), view=True)
    if graph is None:
        raise OSError(f"{file.path.name} is no USearch graph.")
    graph.expansion_search = _GRAPH["expansion_search"]
    return graph


@contextmanager
def scratch_shard(matcher: Matcher, texts: list[str], ray: str | None = None) -> Iterator[Shard]:
    """`texts`, encoded into a temporary file."""
    check_can_hold(len(texts), MAX_EXACT_ROWS)
    with tempfile.TemporaryDirectory(prefix="zhsim-", ignore_cleanup_errors=True) as folder:
        batches = (as_batch(part, {}) for part in matcher.encode(texts, ray))
        yield Shard.write(Path(folder, "texts.arrow"), batches, MAX_EXACT_ROWS)
