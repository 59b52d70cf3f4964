"""`zhsim train`, on the transformers Trainer."""
