"""Densities as functions with definitions, which the checker and the code generator take like any other."""

from dataclasses import dataclass, replace

from derive.core.distributions import DISTRIBUTIONS
from derive.core.functions import FOREIGN, POSITIVE, Op, exp
from derive.core.tree import Name, Node, entries, name_of


@dataclass(frozen=True)
class _Density:
    """The formula of the density with this name. Unlike a lambda, it can be pickled."""

    name: str

    def __call__(self, *args: Node) -> Node:
        return DISTRIBUTIONS[self.name].density(*args)


# The density of one number as a function like any other, of the outcome and the parameters
DENSITIES = {
    record.name: Op(f"{record.name} density", arity=1 + record.arity, definition=_Density(record.name))
    for record in DISTRIBUTIONS.values()
    if not (record.is_vector or record.takes_vector)
}


@dataclass(frozen=True)
class _Exponential:
    """exp, as a function that is written as `density`. It is its own slope."""

    density: Node

    def __call__(self, logarithm: Node) -> Node:
        return Op("exp", title="the density", definition=exp, slope=self, bounds=POSITIVE)(logarithm)

    def at(self, logarithm: Node) -> Node:
        """The density, at the indices that its names have in `logarithm`."""
        found = {_letter(name): name for name in map(name_of, entries(logarithm))}

        def moved(name: Name) -> Name:
            there = found.get(_letter(name), name)
            return replace(name, below=there.below[: len(name.below)], above=there.above, spelling="")

        names = (name for name in self.density.find("name") if not logarithm.has(name))
        return self.density.replace({name: Node("name", value=moved(name.value)) for name in names})


def _letter(name: Name) -> tuple[str, str]:
    return name.stem, name.accent


def by_its_logarithm(density: Node, logarithm: Node) -> Node:
    """The density of a vector, as the exponential of a number. It keeps its name if its letters are all different."""
    names = [name.value for name in density.find("name")]
    return _Exponential(density)(logarithm) if len(set(map(_letter, names))) == len(names) else exp(logarithm)


def as_density(node: Node) -> Node | None:
    """The "density" node for a call of one of `DENSITIES`, or for what `by_its_logarithm` gives."""
    if node.op == FOREIGN and isinstance(node.value.slope, _Exponential):
        return node.value.slope.at(node.args[0])
    if node.op == FOREIGN and isinstance(formula := node.value.definition, _Density):
        return Node("density", (DISTRIBUTIONS[formula.name](*node.args[1:]), node.args[0]))
    return None
