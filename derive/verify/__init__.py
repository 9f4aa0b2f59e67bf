"""Whether one line follows from another. Nothing here knows the rules that made the lines."""
