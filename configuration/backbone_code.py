"""A backbone with code of its own. The checkpoint carries that code, and runs it only once the user has trusted it."""

import hashlib
import inspect
import os
from pathlib import Path

from transformers.dynamic_module_utils import get_relative_import_files

# By the digest of their code, and not by model type, as such a backbone may call itself "bert".
_TRUSTED: dict[str, tuple[dict[str, type], dict[str, bytes]]] = {}


def trust(**classes: type) -> dict[str, str]:
    """Let checkpoints use these imported "config" and "model" classes. Gives a config's `backbone_code`."""
    own = [inspect.getfile(cls) for cls in classes.values()]
    files = sorted({Path(file) for module in own for file in (module, *get_relative_import_files(module))})
    sources = {file.name: file.read_bytes() for file in files}
    digest = hashlib.sha256(b"".join(b"".join(source.split()) for source in sources.values())).hexdigest()
    _TRUSTED[digest] = classes, sources
    names = {role: f"{cls.__module__.rpartition('.')[2]}.{cls.__name__}" for role, cls in classes.items()}
    return names | {"digest": digest}


def backbone_classes(code: dict[str, str] | None) -> dict[str, type]:
    if code is not None and code["digest"] not in _TRUSTED:
        raise ValueError(
            f"This checkpoint's backbone runs code of its own ({code['model']}). If you trust that code, load it with "
            "zhsim.load(model, trust_remote_code=True), or set ZHSIM_TRUST_REMOTE_CODE=1."
        )
    return {} if code is None else _TRUSTED[code["digest"]][0]


def backbone_sources(code: dict[str, str]) -> dict[str, bytes]:
    return _TRUSTED[code["digest"]][1]


def write_backbone_code(folder: str | os.PathLike, code: dict[str, str] | None) -> list[str]:
    """Gives the lines with which the entry module trusts the code. Whoever runs that module has trusted the folder."""
    if code is None:
        return []
    for name, source in backbone_sources(code).items():
        Path(folder, name).write_bytes(source)
    roles = list(backbone_classes(code))
    imports = ["from .{} import {} as {}".format(*code[role].split("."), role) for role in roles]
    return [*imports, "from .backbone_code import trust", "", f"trust({', '.join(f'{r}={r}' for r in roles)})"]
