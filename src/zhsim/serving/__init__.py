"""The server and its page. The defaults are here so that `zhsim --help` can show them without importing torch."""

HOST, PORT = "127.0.0.1", 8000
MAX_BODY_BYTES = 8_000_000
MAX_QUEUE = 256
