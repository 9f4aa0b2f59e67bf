"""An entry keeps how it was written, and that plays no part in what it is."""

import derive
from derive.core.tree import Node, as_entry, entries, entry, index, indices_of, name_of, reindex, symbol, tensor_of

i, j = index("i", symbol("m")), index("j", symbol("n"))


def text(node):
    return derive.Formula(node).spelled(node)["latex"]


def test_a_raised_index_comes_first_and_does_not_affect_equality():
    raised, lowered = as_entry(symbol("x", j, above=i).value), entry(symbol("x"), (i, j))
    assert raised == lowered
    assert indices_of(raised) == (i, j)
    assert (text(raised), text(lowered)) == ("x^{(i)}_j", "x_{i,j}")


def test_labels_stay_with_the_tensor_and_keep_their_places():
    written = symbol("W", i, symbol("q"), above=2)
    element = entry(as_entry(written.value), [j])
    assert tensor_of(element) == symbol("W", symbol("q"), above=2)
    assert Node("name", value=name_of(element)) == symbol("W", i, symbol("q"), j, above=2)
    assert text(reindex(element, {i: j, j: i})) == "W^{(2)}_{j,q,i}"


def test_the_tensor_of_an_entry_is_not_listed_beside_it():
    element = entry(symbol("x"), [i])
    assert entries(symbol("c") * element + j) == [symbol("c"), element]
