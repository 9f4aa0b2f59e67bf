"""A Python function as a tree. Its source is read, and it is never called."""
