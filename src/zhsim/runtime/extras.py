"""The packages that only some commands need."""

from importlib.util import find_spec

_MODULES = {
    "index": ("usearch",),
    "lora": ("peft",),
    "onnx": ("onnxruntime", "onnxscript"),
    "pretrain": ("jieba",),
    "ray": ("ray",),
    "serve": ("fastapi", "fastapi_offline", "uvicorn", "gradio"),
}


def require_extra(extra: str, purpose: str) -> None:
    if missing := next((module for module in _MODULES[extra] if find_spec(module) is None), None):
        raise ValueError(
            f'{purpose} needs the {missing} package. In the zhsim clone, run: pip install ".[{extra}]", '
            f"or for scripts/zhsim: scripts/setup {extra}"
        )
