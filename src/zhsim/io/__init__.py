"""Reads and checks tables and documents, and writes outputs atomically. Nothing here imports torch."""
