"""The text-similarity pipeline."""

import transformers  # noqa: F401  # Registration runs on this import, so it must come before any module here.
