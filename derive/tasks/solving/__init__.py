"""Equations and optima. `strategy` is the way in."""
