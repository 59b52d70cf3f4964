"""What the wording of two normalised texts says about them, with no model and no torch."""
