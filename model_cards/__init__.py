"""A checkpoint's model card: written at conversion or training, and kept true as its metrics change."""

from .card import copy_card, hub_name, record_results, write_card, write_hub_card

__all__ = ["copy_card", "hub_name", "record_results", "write_card", "write_hub_card"]
