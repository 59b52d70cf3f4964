"""Writes docs/api.md from the package's signatures and docstrings: .venv/bin/python scripts/api_reference.py"""

import inspect
from annotationlib import Format
from pathlib import Path

import zhsim
from zhsim.io.tables.grid import ReadOptions
from zhsim.training.data import DataOptions
from zhsim.training.finetuning import ModelOptions
from zhsim.training.recipe import RecipeOptions

PAGE = Path(__file__).parent.parent / "docs/api.md"
INTRODUCTION = """# Python API

Every public name of `zhsim`. `scripts/api_reference.py` writes this page.

A `Source` is [anything that holds a table](files.md#sources). A `ModelSource` is a checkpoint's or an export's folder,
a Hub repository, a pipeline, or None for the default model. `Metrics` is a dict with
[these keys](evaluation.md#metrics).
"""
# transformers calls these.
HOOKS = {"preprocess", "postprocess", "from_dict", "to_dict", "convert_to_native_format", "tokenizer_settings"}


def signature(name: str, function: object) -> str:
    found = inspect.signature(function, annotation_format=Format.STRING)
    found = found.replace(parameters=[parameter for key, parameter in found.parameters.items() if key != "self"])
    return name + found.format(max_width=116 - len(name), quote_annotation_strings=False).replace("runtime.", "")


def entry(heading: str, declaration: str, value: object) -> str:
    return f"{heading}\n\n```text\n" + "\n\n".join(filter(None, [declaration, inspect.getdoc(value)])) + "\n```\n"


def class_entries(name: str, cls: type) -> list[str]:
    """A class that is made from settings shows those, and any other its arguments."""
    fields = {key: kind for key, kind in inspect.get_annotations(cls, format=Format.STRING).items() if key[0] != "_"}
    is_record = hasattr(cls, "__dataclass_fields__") or issubclass(cls, dict)
    lines = [
        f"{key}: {kind}" + (f" = {getattr(cls, key)!r}" if hasattr(cls, key) else "")
        for key, kind in fields.items()
        if "ClassVar" not in kind
    ]
    entries = [entry(f"## `{name}`", "\n".join(lines) if is_record else signature(name, cls.__init__), cls)]
    for key, member in vars(cls).items():
        if key[0] != "_" and key not in HOOKS and inspect.isfunction(member) and member.__doc__ and not is_record:
            entries.append(entry(f"### `{name}.{key}`", signature(key, member), member))
    return entries


def render() -> str:
    values = {f"zhsim.{name}": getattr(zhsim, name) for name in sorted(dir(zhsim), key=str.lower)}
    values |= {group.__name__: group for group in (ReadOptions, DataOptions, ModelOptions, RecipeOptions)}
    entries = [INTRODUCTION]
    for name, value in values.items():
        is_class = isinstance(value, type)
        entries += class_entries(name, value) if is_class else [entry(f"## `{name}`", signature(name, value), value)]
    return "\n".join(entries)


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
