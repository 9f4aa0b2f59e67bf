"""Proofs: a search from both sides of a claim, whose every line the checker proves."""
