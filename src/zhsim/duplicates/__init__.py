"""De-duplication of rows, and copies among documents."""
