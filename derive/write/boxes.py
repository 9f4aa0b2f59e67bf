"""Pieces of LaTeX that know their size, and the breaking of a formula into rows."""

from __future__ import annotations

import math
import re
from collections.abc import Container, Iterator
from dataclasses import dataclass
from functools import reduce
from itertools import count
from typing import NamedTuple

SCRIPT = 0.82  # the width of a script against the same text at full size
INDENT = 20.0  # of a row that goes on from the one above
FLAT, NESTED, TALL, TALLER = range(4)  # it holds no brackets; brackets; a fraction; a sum's limits, or more
_WIDTHS = {"ilt,. ": 3.6, "bcejoqrs": 4.8, "fhknuxI": 5.9, "JLS": 6.8, "mHKNX": 9.1, "w": 7.5, "MW": 10.8}
_WIDTH = {letter: width for letters, width in _WIDTHS.items() for letter in letters}

# What a way of breaking a formula costs. Of two ways with as many rows, the one that breaks at looser joints wins.
_ROW, _STUB, _OVERFULL = 6.0, 12.0, 1000.0
_IN_BRACKETS, _IN_A_PRODUCT, _AT_NO_JOINT = 2.0, 3.0, 40.0
_IN_SHORT_BRACKETS, _IN_A_SHORT_TERM = 20.0, 10.0  # which would fit on a row


@dataclass(frozen=True)
class Box:
    """`parts` spell the same thing in a way that can be broken. A row that starts with this box opens with `lead`."""

    tex: str
    width: float
    height: int = FLAT
    parts: tuple[Box, ...] = ()
    lead: str | None = None
    is_whole: bool = False  # its parts are another notation, as a/b is for a fraction, and so a last resort
    opens: int = 0  # 1 for an opening bracket, and -1 for a closing one


def join(left: str, right: str) -> str:
    """Keep a command apart from what follows it, and three letters from looking like a word."""
    if not right[:1].isalnum():
        return left + right
    ending = r"\\[a-zA-Z]+$|[a-zA-Z]{2}$" if right[0].isalpha() else r"\\[a-zA-Z]+$"
    crowded = re.search(ending, left[-24:]) or (left[-1:].isalpha() and re.match("[a-zA-Z]{2}", right))
    return f"{left} {right}" if crowded else left + right


def row(*parts: Box, lead: str | None = None) -> Box:
    tex = reduce(join, (part.tex for part in parts), "")
    return Box(tex, sum(part.width for part in parts), max((part.height for part in parts), default=FLAT), parts, lead)


def width_of(text: str) -> float:
    """An estimate for maths, in Computer Modern at 10 pt."""
    return sum(_WIDTH.get(c) or (10 if c > "\u2000" else 8.2 if c.isupper() else 5.3 if c < "~" else 6.4) for c in text)


class _Atom(NamedTuple):
    box: Box
    lead: str | None  # of the widest box that starts here
    depth: float  # what the brackets and terms around it add to the cost of a break before it


def rows(box: Box, limit: float) -> list[Box]:
    """`box` in rows that are no wider than `limit`, with the indent of all but the first."""
    if box.width <= limit:
        return [box]
    # A fraction that only just fits a row leaves its log or its sum alone on the row above. Then a/b reads better.
    for room in limit, 0.75 * limit:
        atoms = list(_atoms(box, room, None, 0))
        starts = _breaks(atoms, limit)
        if all(atoms[start].lead is not None for start in starts):
            break
    found: list[list[Box]] = [[]]
    for place, piece in _pieces(box, room, set(starts), count()):
        if place in starts:
            found.append([Box(rf"\qquad {atoms[place].lead or ''} ".replace("  ", " "), _lead_width(atoms[place]))])
        found[-1].append(piece)
    return [row(*pieces) for pieces in found]


def _comes_apart(box: Box, limit: float) -> bool:
    return bool(box.parts) and not (box.is_whole and box.width <= limit - INDENT - 8)


def _atoms(box: Box, limit: float, lead: str | None, depth: float) -> Iterator[_Atom]:
    lead = box.lead if lead is None else lead
    if not _comes_apart(box, limit):
        yield _Atom(box, lead, depth)
        return
    yield from _atoms(box.parts[0], limit, lead, depth)
    if box.parts[0].opens > 0:
        depth += _IN_BRACKETS + _IN_SHORT_BRACKETS * max(1 - box.width / limit, 0)
    elif box.lead == "{}" and box.width <= limit - INDENT:
        depth += _IN_A_SHORT_TERM
    for part in box.parts[1:]:
        yield from _atoms(part, limit, None, depth)


def _lead_width(atom: _Atom) -> float:
    return INDENT + (7.3 if "cdot" in (atom.lead or "") else 0)


def _breaks(atoms: list[_Atom], limit: float) -> list[int]:
    """The atoms that start rows, at the least cost in all, as Knuth and Plass break a paragraph."""
    best = [(0.0, 0), *[(math.inf, 0)] * len(atoms)]  # for each end of a row: the cost so far, and that row's start
    for start, atom in enumerate(atoms):
        joint = _joint(atoms[start - 1].box, atom) + atom.depth if start else 0
        if (spent := best[start][0] + joint + _ROW) == math.inf:
            continue
        width = _lead_width(atom) if start else 0
        for end in range(start + 1, len(atoms) + 1):
            width += atoms[end - 1].box.width
            slack = 1 - width / limit
            cost = _OVERFULL * (1 - slack) if slack < 0 else _STUB * slack**3 * (0.25 if end == len(atoms) else 1)
            best[end] = min(best[end], (spent + cost, start))
            if slack < 0 and (end == len(atoms) or _joint(atoms[end - 1].box, atoms[end]) < math.inf):
                break
    starts = [best[-1][1]]
    while starts[-1]:
        starts.append(best[starts[-1]][1])
    return starts[-2::-1]


def _joint(before: Box, atom: _Atom) -> float:
    if atom.lead is not None:
        return _IN_A_PRODUCT if "cdot" in atom.lead + atom.box.tex else 1.0 if atom.lead == "" else 0.0
    is_attached = atom.box.tex.startswith(("^", "_", "'")) or atom.box.opens < 0 or before.opens > 0
    return math.inf if is_attached or not atom.box.tex else _AT_NO_JOINT


def _pieces(box: Box, limit: float, starts: Container[int], places: Iterator[int]) -> list[tuple[int, Box]]:
    """The widest boxes that no row starts inside, each with the place of its first atom."""
    if not _comes_apart(box, limit):
        return [(next(places), box)]
    pieces = [piece for part in box.parts for piece in _pieces(part, limit, starts, places)]
    is_broken = box.is_whole or any(place in starts for place, _ in pieces[1:])
    return pieces if is_broken else [(pieces[0][0], box)]
