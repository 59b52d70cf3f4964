"""Reads a collection of documents as sentences, less the text of a template."""

import os
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import regex

from ..io.documents import DOCUMENT_SUFFIXES, read_document
from ..io.tables.sources import visible_files
from ..modeling.sentences import Span
from ..modeling.tokenization_zhsim import ZhsimTokenizer
from ..pipelines.sentence_alignment import Sentence

Paths = str | os.PathLike | Iterable[str | os.PathLike]

_WORD = regex.compile(r"(?V1)[[\p{L}\p{N}]--\p{Han}]+")
_NOT_A_LETTER = regex.compile(r"[^\p{L}\p{N}\U00040000-\U000fffff]+")
_QUOTATION = regex.compile("“[^“”]{1,600}”|「[^「」]{1,600}」")
# A reference, or a paper's note on its authors and its grant. Those of one journal are all alike.
_CREDIT = regex.compile(
    r"出版社.{0,4}\d{4}|\[[jmcd]\]|作者(?:简介|介绍|单位)|基金项目|基金.{0,30}资助|\d{4}年生|研究(?:领域|方向)[为:]"
    r"|通讯(?:联系人|作者)|收稿日期"
)
_UNASSIGNED = range(0x40000, 0xE0000)
_TEMPLATE_RUN = 5
_MIN_OWN_SHARE = 0.3  # a sentence with less of its own is the template's, filled in


class Unreadable(NamedTuple):
    file: str
    reason: str


@dataclass
class CountedSentence(Sentence):
    """Its `letters` have one character for each Latin word or number, as any two such texts share most letters."""

    @cached_property
    def letters(self) -> str:
        return _as_letters(self.normalized)


@dataclass(frozen=True, eq=False)
class SplitDocument:
    name: str
    path: Path
    text: str
    sentences: list[Sentence]
    ignored: list[Span]

    @cached_property
    def size(self) -> int:
        return sum(len(sentence.letters) for sentence in self.sentences)

    @cached_property
    def quoted(self) -> set[int]:
        """The sentences that lie mostly within quotation marks, and the references and authors' notes."""
        is_quoted = bytearray(len(self.text))
        for quotation in _QUOTATION.finditer(self.text):
            is_quoted[quotation.start() : quotation.end()] = b"\1" * len(quotation[0])
        spans = enumerate(sentence.span for sentence in self.sentences)
        credits = {i for i, sentence in enumerate(self.sentences) if _CREDIT.search(sentence.normalized)}
        return credits | {i for i, (start, end) in spans if 2 * is_quoted.count(1, start, end) >= end - start}


class Template:
    """Text that never counts, wherever a few of its characters stand together."""

    def __init__(self, texts: Iterable[str], tokenizer: ZhsimTokenizer) -> None:
        texts = list(texts)
        whole = [_as_letters(tokenizer.normalize(text)) for text in texts]
        self._runs = {text[start : start + _TEMPLATE_RUN] for text in whole for start in range(len(text))}
        spans = ((text, span) for text in texts for span in tokenizer.split_sentences(text))
        self._sentences = {_as_letters(tokenizer.normalize(text[start:end])) for text, (start, end) in spans}

    def own_letters(self, letters: str) -> str:
        if not self._runs:
            return letters
        if letters in self._sentences:
            return ""
        marked = list(letters)
        for start in range(len(letters) - _TEMPLATE_RUN + 1):
            if letters[start : start + _TEMPLATE_RUN] in self._runs:
                marked[start : start + _TEMPLATE_RUN] = [""] * _TEMPLATE_RUN
        own = "".join(marked)
        return own if len(own) >= _MIN_OWN_SHARE * len(letters) else ""


def list_files(paths: Paths) -> dict[Path, str]:
    """Each file once, with its name: its path below the folder that holds them all."""
    given = [Path(paths)] if isinstance(paths, str | os.PathLike) else list(map(Path, paths))
    if not given:
        raise ValueError("The list of documents is empty.")
    files: list[Path] = []
    for path in given:
        if not os.path.exists(path):  # noqa: PTH110  # a text given in a path's place may be too long for one
            raise FileNotFoundError(f"{str(path)[:200]}: no such file or folder.")
        if not (found := visible_files(path) if path.is_dir() else [path]):
            raise ValueError(f"{path} is an empty folder.")
        files += found
    folders = [(path if path.is_dir() else path.parent).absolute() for path in given]
    root = os.path.commonpath(folders) if len({folder.anchor for folder in folders}) == 1 else None
    return {
        file.resolve(): str(file) if root is None else Path(os.path.relpath(file, root)).as_posix() for file in files
    }


def is_document(file: Path) -> bool:
    return file.suffix.lower() in DOCUMENT_SUFFIXES


def read_files(files: dict[Path, str], unreadable: list[Unreadable]) -> dict[Path, str]:
    """The text of each file that has one. The others are added to `unreadable`."""
    texts = {}
    for file, name in files.items():
        try:
            if not is_document(file):
                raise ValueError(f"{name} is not one of these kinds: {', '.join(DOCUMENT_SUFFIXES)}.")
            if not any(map(str.isalnum, text := read_document(file))):
                raise ValueError(f"{name} has no text.")
            texts[file] = text
        except (ValueError, OSError) as error:
            unreadable.append(Unreadable(name, str(error).replace(str(file), name)))
    return texts


def split_document(name: str, path: Path, text: str, tokenizer: ZhsimTokenizer, template: Template) -> SplitDocument:
    sentences: list[Sentence] = []
    ignored = []
    for start, end in tokenizer.split_sentences(text):
        sentence = CountedSentence((start, end), tokenizer.normalize(text[start:end]))
        if own := template.own_letters(sentence.letters):
            sentence.letters = own
            sentences.append(sentence)
        elif sentence.letters:
            ignored.append(sentence.span)
    return SplitDocument(name, path, text, sentences, ignored)


def _as_letters(normalized: str) -> str:
    words = _WORD.sub(lambda word: chr(_UNASSIGNED[zlib.crc32(word[0].encode()) % len(_UNASSIGNED)]), normalized)
    return _NOT_A_LETTER.sub("", words)
