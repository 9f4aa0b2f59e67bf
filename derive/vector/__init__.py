"""Derivations in vectors and matrices, whose every line is proved in indices."""
