"""Whether a function computes a formula. It is called, and held against true values."""
