"""Configs, and how a checkpoint is written."""

import transformers  # noqa: F401  # Registration runs on this import, so it must come before any module here.
