"""Shows the result of `explain=True`, as a page and in a terminal."""
