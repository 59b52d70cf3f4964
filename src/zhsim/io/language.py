"""The language of pages, reports and summaries. The code has the English, and messages.zh.po the Chinese."""

import base64
import hashlib
import locale
import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from gettext import GNUTranslations, NullTranslations
from importlib.resources import files
from io import BytesIO

from babel.messages.mofile import write_mo
from babel.messages.pofile import read_po
from jinja2 import Environment, FunctionLoader, StrictUndefined

LANGUAGES = ("en", "zh")

_chosen: ContextVar[str | None] = ContextVar("language", default=None)


def as_language(tag: str) -> str:
    """Of zh_CN.UTF-8, zh-TW or Windows' Chinese (Simplified)_China. Any other tag gives English."""
    return "zh" if tag.strip().lower().startswith(("zh", "chinese")) else "en"


def current_language() -> str:
    named = filter(None, map(os.environ.get, ("LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG")))
    return _chosen.get() or as_language(next(named, None) or locale.getlocale()[0] or "")


def check_language(language: str | None) -> None:
    if language is not None and not language.lower().startswith(LANGUAGES):
        raise ValueError(f"`language` must be {' or '.join(LANGUAGES)}, not {language!r}.")


@contextmanager
def in_language(language: str | None) -> Iterator[None]:
    """None keeps the current one, which at first is the locale's."""
    check_language(language)
    with _chosen.set(as_language(language) if language else _chosen.get()):
        yield


def gettext(message: str) -> str:
    return _translations(current_language()).gettext(message)


def N_(message: str) -> str:
    """Marks a message that is translated where it is shown."""
    return message


def ngettext(singular: str, plural: str, count: int) -> str:
    return _translations(current_language()).ngettext(singular, plural, count)


def render(template: str, **values: object) -> str:
    """A template by its path in the package, such as "quality/report.html". Users' text is escaped."""
    return _templates().get_template(template).render(language=current_language(), **values)


def inline_script(path: str) -> dict[str, str]:
    """A template's `script`, and the `script_hash` by which its security policy lets that alone run."""
    script = _resource(path)
    return {"script": script, "script_hash": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}


def _resource(path: str) -> str:
    return files("zhsim").joinpath(path).read_text("utf-8")


@cache
def _translations(language: str) -> NullTranslations:
    if language == "en":
        return NullTranslations()
    with files(__package__).joinpath(f"messages.{language}.po").open("rb") as source:
        write_mo(compiled := BytesIO(), read_po(source))
    return GNUTranslations(BytesIO(compiled.getvalue()))


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=FunctionLoader(_resource),
        autoescape=True,
        undefined=StrictUndefined,
        extensions=["jinja2.ext.i18n"],
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.install_gettext_callables(gettext, ngettext, newstyle=True)  # type: ignore[attr-defined]
    environment.policies["ext.i18n.trimmed"] = True
    return environment
