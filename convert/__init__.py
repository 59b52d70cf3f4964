"""From a backbone or foreign weights to a zhsim checkpoint, and from that to ONNX graphs."""

import transformers  # noqa: F401  # Registration runs on this import, so it must come before any module here.
