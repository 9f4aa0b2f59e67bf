"""The verbs beyond the derivative. Each is a strategy over the same rules, and the same checker."""
