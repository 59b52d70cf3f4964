"""The Gradio page: compare two documents, search, and de-duplicate a sheet. It speaks the browser's language."""

import html
import json
import os
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import gradio as gr

from ..comparison.page import render_page
from ..duplicates.deduplication import DedupResult
from ..io.documents import DOCUMENT_SUFFIXES, load_document
from ..io.documents.blocks import Document
from ..io.language import LANGUAGES, as_language, in_language, inline_script, render
from ..io.language import gettext as _
from ..io.tables.grid import ReadOptions
from . import MAX_BODY_BYTES
from .batcher import Overloaded
from .service import Service

_UPLOAD_SECONDS = 600
_FORM_BYTES = 1024  # what an upload's request holds beside the file
_HITS, _NEAREST, _SHOWN_PAIRS = 10, 3, 500
_TABLE_SUFFIXES = [".csv", ".tsv", ".txt", ".xlsx", ".xls", ".ods", ".jsonl", ".json", ".parquet"]
_EVENT: dict[str, Any] = {"api_visibility": "undocumented", "concurrency_limit": 8}


def _labels() -> dict[str, str]:
    return {
        "compare": _("Compare"),
        "search": _("Search"),
        "dedup": _("De-duplicate"),
        "text_A": _("Earlier text (A)"),
        "text_B": _("Later text (B)"),
        "file": _("Or a file: txt, Markdown, docx or PDF"),
        "query": _("Query"),
        "sheet": _("A sheet with a column of questions: xlsx or CSV"),
        "column": _("The column with the questions, if it is not found"),
        "download": _("Every row, with its duplicates marked"),
        "sign_out": _("Sign out"),
        "too_large": _("{name} is over this server's limit of {limit} MB. Split it, or use the zhsim command."),
    }


def page_style(max_body_bytes: int = MAX_BODY_BYTES) -> dict[str, Any]:
    """For `launch` or `mount_gradio_app`. The stock theme would fetch its fonts from Google."""
    labels = {}
    for language in LANGUAGES:
        with in_language(language):
            labels[language] = {f"zhsim_{key}": label for key, label in _labels().items()}
    fonts: dict[str, Any] = {"font": ["system-ui", "sans-serif"], "font_mono": ["ui-monospace", "monospace"]}
    limit = {
        "bytes": max_body_bytes - _FORM_BYTES,
        "messages": {key: own["zhsim_too_large"] for key, own in labels.items()},
    }
    script = inline_script("serving/uploads.js")["script"]
    return {
        "theme": gr.themes.Default(primary_hue="blue", **fonts),
        "i18n": gr.I18n(**labels, **dict.fromkeys(("zh-CN", "zh-TW"), labels["zh"])),
        "head": f"<script>{{ const limit = {json.dumps(limit)};\n{script} }}</script>",
        "max_file_size": max_body_bytes,
        "footer_links": [],
        "ssr_mode": False,
    }


def make_page(service: Service, can_sign_out: bool = False) -> gr.Blocks:
    actions, cleaning = _Actions(service), (_UPLOAD_SECONDS, _UPLOAD_SECONDS)
    with gr.Blocks(analytics_enabled=False, title="zhsim", fill_width=True, delete_cache=cleaning) as page:
        with gr.Tab(_label("compare"), elem_id="compare-tab"):
            sides: list[Any] = []
            with gr.Row():
                for name in "AB":
                    with gr.Column():
                        sides.append(
                            gr.Textbox(label=_label(f"text_{name}"), lines=4, max_lines=4, elem_id=f"text-{name}")
                        )
                        with gr.Accordion(_label("file"), open=False, elem_id=f"file-{name}"):
                            sides.append(_upload(list(DOCUMENT_SUFFIXES), show_label=False))
            button = gr.Button(_label("compare"), variant="primary", elem_id="compare")
            button.click(actions.compare, sides, gr.HTML(elem_id="comparison"), **_EVENT)
        if service.index is not None:
            with gr.Tab(_label("search"), elem_id="search-tab"):
                query = gr.Textbox(label=_label("query"), submit_btn=True, elem_id="query", lines=1, max_lines=1)
                query.submit(actions.search, query, gr.HTML(elem_id="hits"), **_EVENT)
        with gr.Tab(_label("dedup"), elem_id="dedup-tab"):
            inputs = [
                _upload(_TABLE_SUFFIXES, label=_label("sheet"), elem_id="sheet"),
                gr.Textbox(label=_label("column"), max_lines=1, elem_id="column"),
            ]
            button = gr.Button(_label("dedup"), variant="primary", elem_id="dedup")
            outputs = [gr.File(label=_label("download"), visible=False, elem_id="download"), gr.HTML(elem_id="review")]
            button.click(actions.dedup, inputs, outputs, **_EVENT)
        if can_sign_out:
            leave = "async () => { await fetch('sign-out', {method: 'POST'}); location.reload(); }"
            gr.Button(_label("sign_out"), size="sm", elem_id="sign-out").click(None, js=leave)
        page.unload(actions.leave)
    return page.queue(max_size=64)


def _label(key: str) -> Any:
    return gr.I18n()(f"zhsim_{key}")


def _upload(suffixes: list[str], **options: Any) -> gr.State:
    """The path is kept apart from the component, which would fail on an expired file before it could be named."""
    file, path = gr.File(file_types=suffixes, height=140, **options), gr.State()
    file.change(lambda uploaded: uploaded and str(uploaded), file, path, show_progress="hidden", **_EVENT)
    return path


class _Actions:
    """Each gives HTML. An error takes the place of the last result."""

    def __init__(self, service: Service) -> None:
        self._service = service
        self._waiting: dict[Future, str | None] = {}  # each with its browser tab

    def compare(self, text: str, file: str | None, text_pair: str, pair_file: str | None, client: gr.Request) -> str:
        def show() -> str:
            names = (Path(file).name if file else "A", Path(pair_file).name if pair_file else "B")
            documents = [_read(*side) for side in ((text, file, names[0]), (text_pair, pair_file, names[1]))]
            page = html.escape(render_page(self._result(self._service.compare(documents, names), client), names))
            style = "width: 100%; height: 90vh; border: 0; background: white"
            sandbox = "allow-scripts allow-downloads allow-modals"  # for its buttons: stepping, saving and printing
            return f'<iframe title="{_("Compare")}" sandbox="{sandbox}" style="{style}" srcdoc="{page}"></iframe>'

        return _or_error(show, client)

    def search(self, query: str, client: gr.Request) -> str:
        def show() -> str:
            if not (query or "").strip():
                raise ValueError(_("Type a question first."))
            hits = self._result(self._service.search(query, _HITS, None), client)
            nearest = [] if hits else self._result(self._service.search(query, _NEAREST, 0), client)
            return render("serving/hits.html", hits=hits, nearest=nearest)

        return _or_error(show, client)

    def dedup(self, file: str | None, column: str, client: gr.Request) -> Iterator[tuple[object, str]]:
        def show() -> str:
            if not file:
                raise ValueError(_("Upload a sheet first."))
            reading: ReadOptions = {"text_column": column.strip()} if (column or "").strip() else {}
            with _naming(file, _("{name} cannot be de-duplicated. Correct it, or name its column of questions.")):
                found: DedupResult = self._result(self._service.dedup(Path(file), output, reading), client)
            pairs = found.review_pairs
            return render("serving/review.html", summary=found.summary, pairs=pairs[:_SHOWN_PAIRS], count=len(pairs))

        with tempfile.TemporaryDirectory(prefix="zhsim-") as folder:  # Gradio has its own copy once this goes on
            output = Path(folder, f"{Path(file or '').stem}-dedup.xlsx")
            shown = _or_error(show, client)
            yield gr.update(value=str(output) if output.exists() else None, visible=output.exists()), shown

    def leave(self, client: gr.Request) -> None:
        for work, tab in self._waiting.copy().items():
            if tab == client.session_hash:
                work.cancel()

    def _result(self, work: Future, client: gr.Request) -> Any:
        self._waiting[work] = client.session_hash
        try:
            return work.result()[0]
        finally:
            del self._waiting[work]


def _or_error(show: Callable[[], str], client: gr.Request) -> str:
    with in_language(as_language(client.headers.get("accept-language", ""))):
        try:
            return show()
        except ValueError as error:
            message = str(error)
        except Overloaded, CancelledError:
            message = _("The server is busy. Try again shortly.")
    return f'<p role="alert" style="color: #d93025; white-space: pre-wrap">{html.escape(message)}</p>'


def _read(text: str, file: str | None, name: str) -> Document:
    has_text = bool((text or "").strip())
    if file and has_text:
        raise ValueError(_("{name}: this side has both a text and a file. Clear one of them.").format(name=name))
    if not file:
        if not has_text:
            raise ValueError(_("{name} is blank. Type a text, or upload a file.").format(name=name))
        return Document.from_text(text)
    with _naming(file, _("{name} cannot be read. Save it again as docx, PDF or txt, and upload that.")):
        return load_document(file)


@contextmanager
def _naming(file: str, advice: str) -> Iterator[None]:
    """An upload's errors have its name, and not the server's own path."""
    path = Path(file)
    if not path.exists():
        raise ValueError(_("The upload of {name} has expired. Remove it, and upload it again.").format(name=path.name))
    try:
        yield
    except (ValueError, OSError) as error:
        cause = str(error).replace(f"{path.parent}{os.sep}", "")
        raise ValueError(f"{advice.format(name=path.name)}\n{cause}") from error
