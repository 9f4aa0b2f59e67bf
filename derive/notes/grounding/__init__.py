"""A reading made concrete: all that it leaves open gets a small instance, and what is left can be evaluated.

Each class extends the one before: names, matrices, calculus, binders, chance.
"""
