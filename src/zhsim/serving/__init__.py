"""`zhsim serve`."""
