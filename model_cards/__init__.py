"""A checkpoint's model card: written at conversion or training, and kept true as its metrics change."""

import transformers  # noqa: F401  # Registration runs on this import, so it must come before any module here.
