"""Stop-gradient: sg(u) has the value of u, and the derivative 0.

So it is not equal to u under a derivative. A proof takes it for a constant of its own, and only code takes it for u.
"""

from derive.core.tree import PI, Node

STOP = "sg"


def moves_with(node: Node, part: Node) -> bool:
    """Whether `node` has `part` anywhere but under a stop."""
    return part in node.walk(closed=(STOP,))


def frozen(node: Node) -> Node:
    """With a constant in the place of each stop."""
    stops = node.find(STOP)
    return node.replace(dict.fromkeys(stops, PI)) if stops else node


def without_stops(node: Node) -> Node:
    """Of the same value, for what takes no derivative."""
    while stops := node.find(STOP):
        node = node.replace({stop: stop.args[0] for stop in stops})
    return node
