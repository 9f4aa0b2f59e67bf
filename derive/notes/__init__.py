"""A linter for the maths in people's notes. Its modules, in the order in which a note passes through them:

text to trees    files, includes, formats (with rest), macros, spans, chains, terms (with grammar)
what was said    checker walks the chains; learning and declarations add what they say to the environment
one link         search tries each reading, from link, customs, alternatives and matrices, with the ranks of shapes
one reading      grounding turns it into scalars at small sizes, and a trial gives those to the checker
a passed link    approval holds it to what the note allows
a failed link    evidence, with assertion and mends, tells a slip from what was never meant as an identity
the result       wording, findings, page
"""
