"""Work on a bank of texts: search, de-duplication and mining."""
