"""The tokenizer of both models: it checks, normalises and segments text for the backbone's own vocabulary."""

import json
import os
import re
import reprlib
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, ClassVar, Self

from transformers import BatchEncoding, PreTrainedTokenizerFast
from transformers.tokenization_utils_base import TruncationStrategy

from ..configuration.checkpoint_files import naming_damaged_json, without_idle_settings
from ..configuration.remote_code import write_modules
from ..configuration.saving import SafeSaveMixin
from .normalization import Normalizer, text_length, uncomposed_spans
from .segments import SegmentedText, pack_row
from .sentences import Span, sentence_spans, strip_spans
from .spelling import encode_losslessly, locate_tokens
from .summary import summarize

LONG_TEXT_MODES = ("all", "cut", "summary")
SIDES = ("text", "text_pair")
TOKENIZER_FILES = {"tokenizer_file": "tokenizer.json", "normalization_file": "normalization.json"}
_SETTINGS = ("by_sentence", "long_text", "segment_tokens", "sentence_characters", "unsplit_characters")
_PROMPT_SETTINGS = ("prompts", "default_prompt_name")
_LIMITS = ("max_tokens", "max_characters")
_UNSUPPORTED = ("stride", "is_split_into_words", "return_overflowing_tokens", "return_offsets_mapping")
_SURROGATE = re.compile("[\ud800-\udfff]")
_MAX_TOKENS_PER_CHARACTER = 5  # four bytes and a word-start token


class TextError(ValueError):
    """An input that cannot be read. Its `args` are the row, the side and the problem."""

    def __str__(self) -> str:
        return "Row {}, {}: {}".format(*self.args)


class ZhsimTokenizer(SafeSaveMixin, PreTrainedTokenizerFast):
    """Turns texts or pairs into the rows that `segments.py` describes. Nothing is cut unless `truncation` is given.

    Args:
        normalization_file: The table of the `Normalizer`, as JSON.
        by_sentence: Make a segment of each sentence, as HierBert needs. Otherwise a text is split only into windows.
        segment_tokens: The most tokens in a segment, special tokens included.
        sentence_characters: A longer sentence is cut at natural breaks.
        unsplit_characters: A text of up to this length is one segment, as a question reads better whole.
        long_text: What ERAMM reads of a text that is longer than a window: "all" of it, its opening ("cut"), or the
            sentences that TextRank puts first ("summary").
        max_tokens: A text with more tokens is refused.
        max_characters: A text with more characters is refused.
        prompts, default_prompt_name: As in sentence-transformers: texts to put before each segment, by name, and the
            one for when none is named. With no default, the sentences of a longer text get that for documents.
    """

    vocab_files_names = TOKENIZER_FILES
    model_input_names = ["input_ids", "token_type_ids", "attention_mask"]  # noqa: RUF012
    _auto_map: ClassVar[dict] = {"AutoTokenizer": [None, "tokenization_zhsim.ZhsimTokenizer"]}

    def __init__(
        self,
        normalization_file: str | None = None,
        by_sentence: bool = False,
        segment_tokens: int = 512,
        sentence_characters: int = 200,
        max_tokens: int | None = None,
        max_characters: int = 1_000_000,
        unsplit_characters: int = 0,
        long_text: str = "all",
        prompts: dict[str, str] | None = None,
        default_prompt_name: str | None = None,
        **kwargs: Any,
    ) -> None:
        if normalization_file is None:
            raise ValueError(  # transformers would replace an OSError with a vaguer one
                f"{kwargs.get('name_or_path')} has no zhsim tokenizer: {TOKENIZER_FILES['normalization_file']} is "
                "missing. Save the tokenizer beside the model with `tokenizer.save_pretrained(folder)`."
            )
        self.normalize = Normalizer(json.loads(Path(normalization_file).read_text(encoding="utf-8"))["characters"])
        self.by_sentence, self.long_text, self.segment_tokens = by_sentence, long_text, segment_tokens
        self.sentence_characters, self.unsplit_characters = sentence_characters, unsplit_characters
        self.max_tokens, self.max_characters = max_tokens, max_characters
        self.prompts, self.default_prompt_name = prompts or {}, default_prompt_name
        settings = {name: vars(self)[name] for name in _SETTINGS + _PROMPT_SETTINGS + _LIMITS}
        super().__init__(**settings, **without_idle_settings(kwargs))
        self.find_prompt(default_prompt_name)
        self.check_long_text(long_text)
        self._reserved_ids = frozenset(self.all_special_ids)
        probe = self.backend_tokenizer.encode("a")
        content = [index for index, sequence in enumerate(probe.sequence_ids) if sequence is not None]
        self.prefix_ids, self.suffix_ids = probe.ids[: content[0]], probe.ids[content[-1] + 1 :]
        self._room = segment_tokens - len(self.prefix_ids) - len(self.suffix_ids)

    def split_sentences(self, text: str) -> list[Span]:
        """The `(start, end)` of each sentence in `text` as given. Only white space falls between them."""
        starts = [start for start, _ in sentence_spans(self.normalize(text), self.sentence_characters)]
        return list(strip_spans(text, [0, *self.normalize.original_offsets(text, starts[1:]), len(text)]))

    def locate_tokens(self, text: str) -> list[tuple[int, Span]]:
        """Each token's id, and its span in `text` as given."""
        normalized = self.normalize(text)
        piece, lead = normalized.strip(), len(normalized) - len(normalized.lstrip())
        composed = unicodedata.normalize("NFC", piece)
        located = list(islice(locate_tokens(self.backend_tokenizer, composed, self._reserved_ids), self.max_tokens))
        spans = uncomposed_spans(piece, (span for _, span in located))
        firsts = self.normalize.original_offsets(text, (lead + start for start, _ in spans))
        lasts = self.normalize.original_offsets(text, (lead + end - 1 for _, end in spans))
        return [(token, (first, last + 1)) for (token, _), first, last in zip(located, firsts, lasts, strict=True)]

    def token_spans(self, text: str) -> list[Span]:
        """The span in `text` of each token of its windows, when all of it is read. A special token's is empty."""
        spans = [span for _, span in self.locate_tokens(text)]
        prefix, suffix = [(0, 0)] * len(self.prefix_ids), [(0, 0)] * len(self.suffix_ids)
        starts = range(0, len(spans) or 1, self._room)
        return [span for start in starts for span in (*prefix, *spans[start : start + self._room], *suffix)]

    def find_prompt(self, name: str | None, is_document: bool = False) -> str:
        """Any model can be asked for its "query" or "document" prompt, which may be empty."""
        if name is None:
            name = self.default_prompt_name or ("document" if is_document else None)
        if name == "document":
            return next(filter(None, map(self.prompts.get, ("document", "passage", "corpus"))), "")
        if name not in (None, "query", *self.prompts):
            raise ValueError(
                f"There is no prompt {name!r}. Choose from {sorted({'query', 'document', *self.prompts})}."
            )
        return self.prompts.get(name or "", "")

    def prompt_ids(self) -> list[list[int]]:
        """How a segment starts under each prompt."""
        return [[*self.prefix_ids, *ids] for ids in self._encode(filter(None, self.prompts.values()))]

    def check_long_text(self, long_text: str) -> None:
        if long_text not in LONG_TEXT_MODES:
            raise ValueError(f"long_text must be one of {', '.join(LONG_TEXT_MODES)}, not {long_text!r}.")
        if self.by_sentence and long_text != "all":
            raise ValueError("long_text is for ERAMM. HierBert reads all of a text.")

    def read(
        self, values: Iterable, row: int, truncation: bool = False, long_text: str | None = None
    ) -> tuple[str, ...]:
        """Normalise a row's one or two texts, or raise an error naming the row and side. `truncation` lifts limits."""
        return tuple(self.read_side(value, row, side, truncation, long_text) for side, value in enumerate(values))

    def read_side(self, text: object, row: int, side_number: int, truncation: bool, long_text: str | None) -> str:
        side, reads_all = SIDES[side_number], (long_text or self.long_text) == "all"
        if not isinstance(text, str):
            found = "missing (None)" if text is None else f"{reprlib.repr(text)} ({type(text).__name__})"
            raise TextError(row, side, f"expected text, but it is {found}.")
        if len(text) > self.max_characters and not truncation:
            raise TextError(row, side, self._over_limit(reads_all))
        text = text[: self.max_characters]
        if surrogate := _SURROGATE.search(text):
            problem = (
                f"character {surrogate.start()} is a lone surrogate: the text was decoded with the wrong encoding."
            )
            raise TextError(row, side, problem)
        normalized = self.normalize(text)
        if not normalized.strip():
            raise TextError(row, side, "the text is blank.")
        if reads_all and not truncation and self._exceeds_max_tokens(normalized):
            raise TextError(row, side, self._over_limit(reads_all))
        return normalized

    def segment(
        self,
        normalized: Sequence[str],
        max_length: int | None = None,
        add_special_tokens: bool = True,
        long_text: str | None = None,
        prompt_name: str | None = None,
    ) -> list[SegmentedText]:
        """The segments of texts that `read` returned, each text cut to `max_length` tokens when that is given."""
        prefix, suffix = (self.prefix_ids, self.suffix_ids) if add_special_tokens else ([], [])
        room = self.segment_tokens - len(prefix) - len(suffix)
        long_text = long_text or self.long_text
        if long_text != "all":
            max_length = max_length or self.segment_tokens
            if long_text == "summary":
                tokens = max_length - len(prefix) - len(suffix)
                normalized = [self._summarize(text, tokens) for text in normalized]
        pieces = [self._pieces(text) for text in normalized]
        prompts = (self.find_prompt(prompt_name, len(own) > 1) if add_special_tokens else "" for own in pieces)
        encoded = iter(self._encode(prompt + one for prompt, own in zip(prompts, pieces, strict=True) for one in own))
        texts = [
            [
                (*prefix, *ids[start : start + room], *suffix)
                for ids in (piece[: self.max_tokens] for piece in islice(encoded, len(text_pieces)))
                for start in range(0, len(ids) or 1, room)
            ]
            for text_pieces in pieces
        ]
        return texts if max_length is None else [self._cut(text, max_length, add_special_tokens) for text in texts]

    def tokenize(
        self, text: str, pair: str | None = None, add_special_tokens: bool = False, **kwargs: Any
    ) -> list[str]:
        return list(
            self.convert_ids_to_tokens(self.encode(text, pair, add_special_tokens=add_special_tokens, **kwargs))
        )

    def _pieces(self, text: str) -> list[str]:
        if not self.by_sentence or 0 < text_length(text) <= self.unsplit_characters:
            return [text.strip()]
        passages: list[Span] = []
        for start, end in sentence_spans(text, self.sentence_characters):
            joins = passages and end - passages[-1][0] <= self.init_kwargs.get("passage_characters", 0)  # retired
            passages.append((passages.pop()[0] if joins else start, end))
        return [text[start:end] for start, end in passages]

    def _summarize(self, text: str, tokens: int) -> str:
        sentences = [text[start:end] for start, end in sentence_spans(text, self.sentence_characters)]
        lengths = list(map(len, self._encode(sentences)))
        return text if sum(lengths) <= tokens else summarize(sentences, lengths, tokens)

    def _encode(self, pieces: Iterable[str]) -> list[list[int]]:
        composed = [unicodedata.normalize("NFC", piece) for piece in pieces]
        return encode_losslessly(self.backend_tokenizer, composed, self._reserved_ids)

    def _exceeds_max_tokens(self, normalized: str) -> bool:
        if self.max_tokens is None or len(normalized) * _MAX_TOKENS_PER_CHARACTER <= self.max_tokens:
            return False
        opening = normalized[: 4 * self.max_tokens]
        if len(opening) < len(normalized) and len(self._encode([opening])[0]) > 2 * self.max_tokens:
            return True  # without the seconds that a whole book takes
        return len(self._encode([normalized.strip()])[0]) > self.max_tokens

    def limit(self, reads_all: bool) -> str:
        """The longest text that is read, in words."""
        return f"{self.max_tokens:,} tokens" if self.max_tokens and reads_all else f"{self.max_characters:,} characters"

    def _over_limit(self, reads_all: bool) -> str:
        counts_tokens = self.max_tokens and reads_all
        alternative = "Use a HierBert model, which reads whole documents" if counts_tokens else "Compare it in parts"
        return (
            f"the text is over this model's limit of {self.limit(reads_all)}. {alternative}, or pass truncation=True "
            "in Python to read only its beginning."
        )

    def _cut(self, segments: SegmentedText, max_length: int, add_special_tokens: bool) -> SegmentedText:
        suffix = self.suffix_ids if add_special_tokens else []
        shortest = len(self.prefix_ids) + len(suffix) + 1 if add_special_tokens else 1
        if max_length < shortest:
            raise ValueError(f"max_length leaves a text {max_length} tokens, and each needs at least {shortest}.")
        kept = []
        for segment in segments:
            if len(segment) > max_length:
                if max_length >= shortest:
                    kept.append((*segment[: max_length - len(suffix)], *suffix))
                break
            kept.append(segment)
            max_length -= len(segment)
        return kept

    # What follows fits the above into the transformers tokenizer interface.

    def _get_padding_truncation_strategies(
        self, padding: Any = False, truncation: Any = None, *args: Any, **kwargs: Any
    ) -> Any:
        padding, strategy, *rest = super()._get_padding_truncation_strategies(padding, truncation, *args, **kwargs)
        # The limits are per text, so there is no model_max_length, and without one the base class drops the request.
        if truncation:
            strategy = TruncationStrategy("longest_first" if truncation is True else truncation)
        return padding, strategy, *rest

    def _encode_plus(self, text: Any, text_pair: Any = None, **options: Any) -> BatchEncoding:  # type: ignore[override]
        if unsupported := [name for name in _UNSUPPORTED if options.get(name)]:
            raise ValueError(f"This tokenizer does not support {unsupported[0]}. It splits long texts by itself.")
        strategy = options.get("truncation_strategy", TruncationStrategy.DO_NOT_TRUNCATE)
        truncation = strategy != TruncationStrategy.DO_NOT_TRUNCATE
        if truncation and self.truncation_side != "right":
            raise ValueError('This tokenizer cuts only the end of a text: truncation_side must be "right".')
        max_length, add_special_tokens = options.get("max_length"), options.get("add_special_tokens", True)

        is_batch = is_column(text)
        rows = _batch_rows(text, text_pair) if is_batch else [(text,) if text_pair is None else (text, text_pair)]
        normalized = [side for row, values in enumerate(rows) for side in self.read(values, row, truncation)]
        texts = iter(self.segment(normalized, add_special_tokens=add_special_tokens))
        columns: dict[str, list] = {"input_ids": [], "token_type_ids": []}
        for values in rows:
            sides = list(islice(texts, len(values)))
            if truncation and max_length is not None:
                shares = _share_length([sum(map(len, side)) for side in sides], max_length, strategy)
                sides = [self._cut(side, share, add_special_tokens) for side, share in zip(sides, shares, strict=True)]
            for column, row_values in zip(columns.values(), pack_row(sides), strict=True):
                column.append(row_values)

        if options.get("return_token_type_ids") is False:
            del columns["token_type_ids"]
        if options.get("return_special_tokens_mask"):
            columns["special_tokens_mask"] = [
                [int(i in self._reserved_ids) for i in row] for row in columns["input_ids"]
            ]
        if options.get("return_length"):
            columns["length"] = [len(row) for row in columns["input_ids"]]
        padding = options.get("padding_strategy", False)
        padded = self.pad(
            columns,
            padding=padding,
            max_length=max_length if padding == "max_length" else None,
            pad_to_multiple_of=options.get("pad_to_multiple_of"),
            padding_side=options.get("padding_side"),
            return_attention_mask=options.get("return_attention_mask"),
        )
        if is_batch or options.get("return_tensors"):
            return BatchEncoding(dict(padded), tensor_type=options.get("return_tensors"))
        return BatchEncoding({name: column[0] for name, column in padded.items()})

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: str | os.PathLike, *args: Any, **kwargs: Any) -> Self:
        with naming_damaged_json(pretrained_model_name_or_path, kwargs):
            return super().from_pretrained(pretrained_model_name_or_path, *args, **kwargs)

    @classmethod
    def convert_to_native_format(cls, trust_remote_code: bool = False, **kwargs: Any) -> dict[str, Any]:
        # The base class would rebuild the backend from its vocabulary alone, and lose the rest of tokenizer.json.
        return kwargs

    def save_pretrained(self, save_directory: str | os.PathLike, **kwargs: Any) -> tuple[str, ...]:  # type: ignore[override]
        """Save the tokenizer with its tables and its code."""
        return tuple(map(str, self._save(save_directory, self._write, **kwargs)))

    def _write(self, folder: str, **kwargs: Any) -> None:
        super().save_pretrained(folder, **kwargs)
        # The format has a table of words, whose work `shared_characters.py` does for every checkpoint.
        tables = json.dumps({"characters": self.normalize.characters, "words": {}}, ensure_ascii=False)
        Path(folder, TOKENIZER_FILES["normalization_file"]).write_text(tables, encoding="utf-8")
        write_modules(folder, ["tokenization_zhsim"])


def is_column(value: object) -> bool:
    """Whether `value` holds several inputs, as a list, a Dataset column or a pandas Series does."""
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | bytearray)


def _batch_rows(texts: Iterable, text_pairs: Iterable | None) -> list[tuple]:
    texts = list(texts)
    if text_pairs is None:
        return [tuple(text) if isinstance(text, list | tuple) and len(text) == 2 else (text,) for text in texts]
    if not is_column(text_pairs) or len(text_pairs := list(text_pairs)) != len(texts):
        raise ValueError(f"text has {len(texts)} rows, so text_pair must be a list of {len(texts)} texts.")
    return list(zip(texts, text_pairs, strict=True))


def _share_length(lengths: list[int], max_length: int, strategy: TruncationStrategy) -> list[int]:
    """How many of a row's `max_length` tokens each side may keep. "longest_first" treats both sides alike."""
    if len(lengths) == 1:
        return [max_length]
    first, second = lengths
    if strategy == TruncationStrategy.ONLY_FIRST:
        return [max_length - second, second]
    if strategy == TruncationStrategy.ONLY_SECOND:
        return [first, max_length - first]
    return [max(max_length // 2, max_length - second), max(max_length // 2, max_length - first)]
