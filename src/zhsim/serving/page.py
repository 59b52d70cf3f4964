"""The Gradio page: compare two texts or files, and search."""

import html
from collections.abc import Iterator
from concurrent.futures import CancelledError, Future
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path
from typing import Any

import gradio as gr
from jinja2 import Environment

from ..comparison.page import render_page
from ..io.documents import DOCUMENT_SUFFIXES, load_document
from ..io.documents.blocks import Document
from ..modeling.tokenization_zhsim import SIDES, TextError
from .batcher import Overloaded
from .service import Service

_UPLOAD_SECONDS = 600
_HITS = 10


def page_style() -> dict[str, Any]:
    """For `launch` or `mount_gradio_app`. The stock theme would fetch its fonts from Google."""
    fonts: dict[str, Any] = {"font": ["system-ui", "sans-serif"], "font_mono": ["ui-monospace", "monospace"]}
    return {"theme": gr.themes.Default(primary_hue="blue", **fonts), "footer_links": [], "ssr_mode": False}


def make_page(service: Service) -> gr.Blocks:
    hits_template = Environment(autoescape=True).from_string((files(__package__) / "hits.html").read_text("utf-8"))

    waiting: dict[Future, str | None] = {}  # each with its browser tab

    def result(work: Future, client: gr.Request) -> Any:
        waiting[work] = client.session_hash
        try:
            return work.result()[0]
        except CancelledError:
            raise gr.Error("The page was closed.", print_exception=False) from None
        finally:
            del waiting[work]

    def leave(client: gr.Request) -> None:
        for work, tab in waiting.copy().items():
            if tab == client.session_hash:
                work.cancel()

    def compare(text: str, file: str | None, text_pair: str, pair_file: str | None, client: gr.Request) -> str:
        names = (Path(file).name if file else "A", Path(pair_file).name if pair_file else "B")
        with _showing_errors(names):
            documents = [_read(*side) for side in ((text, file, names[0]), (text_pair, pair_file, names[1]))]
            page = render_page(result(service.compare(documents, names), client), names)
        style = "width: 100%; height: 90vh; border: 0; background: white"
        sandbox = "allow-scripts allow-downloads allow-modals"  # for its buttons: stepping, saving and printing
        return f'<iframe title="Comparison" sandbox="{sandbox}" style="{style}" srcdoc="{html.escape(page)}"></iframe>'

    def search(query: str, client: gr.Request) -> str:
        with _showing_errors(("Query", "Query")):
            return hits_template.render(hits=result(service.search(query, _HITS, None), client))

    private: dict[str, Any] = {"api_visibility": "undocumented", "concurrency_limit": 8}
    cleaning = (_UPLOAD_SECONDS, _UPLOAD_SECONDS)
    with gr.Blocks(analytics_enabled=False, title="zhsim", fill_width=True, delete_cache=cleaning) as page:
        with gr.Tab("Compare"):
            sides: list[Any] = []
            with gr.Row():
                for name in "AB":
                    with gr.Column():
                        sides.append(gr.Textbox(label=f"Text {name}", lines=4, max_lines=4, elem_id=f"text-{name}"))
                        with gr.Accordion("Or a file: txt, Markdown, docx or PDF", open=False, elem_id=f"file-{name}"):
                            sides.append(gr.File(file_types=list(DOCUMENT_SUFFIXES), show_label=False, height=120))
            button = gr.Button("Compare", variant="primary", elem_id="compare")
            button.click(compare, sides, gr.HTML(elem_id="comparison"), **private)
        if service.index is not None:
            with gr.Tab("Search"):
                query = gr.Textbox(label="Query", submit_btn="Search", elem_id="query", lines=1, max_lines=1)
                query.submit(search, query, gr.HTML(elem_id="hits"), **private)
        page.unload(leave)
    return page.queue(max_size=64)


def _read(text: str, file: str | None, name: str) -> Document:
    if file and (text or "").strip():
        raise ValueError(f"{name}: this side has both a text and a file. Clear one of them.")
    try:
        return load_document(file) if file else Document.from_text(text or "")
    except (ValueError, OSError) as error:
        raise ValueError(str(error).replace(str(file), name)) from error  # not the server's own path


@contextmanager
def _showing_errors(names: tuple[str, str]) -> Iterator[None]:
    try:
        yield
    except (ValueError, Overloaded) as error:
        is_text = isinstance(error, TextError)
        message = f"{names[SIDES.index(error.args[1])]}: {error.args[2]}" if is_text else str(error)
        raise gr.Error(html.escape(message), print_exception=False) from error
