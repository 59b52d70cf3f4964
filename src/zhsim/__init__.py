"""Chinese text similarity for short questions and long documents, as Hugging Face models.

After `import zhsim`, the Auto classes and `pipeline("text-similarity")` load its checkpoints without trust_remote_code.
"""

from importlib import import_module

import lazy_loader
from wrapt import register_post_import_hook

# The public names are those of __init__.pyi. They load on first use, so that reading a file does not import torch.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

register_post_import_hook(lambda _: import_module(".runtime.registration", __name__).register(), "transformers")
