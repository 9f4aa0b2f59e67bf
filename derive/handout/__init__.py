"""Derivations inside a document: the directives, and `derive build`."""
