"""From a backbone or foreign weights to a zhsim checkpoint."""

from .checkpoint import from_backbone, from_state_dict

__all__ = ["from_backbone", "from_state_dict"]
