"""Holds and-inverter graphs, as ABC reads them. A literal is twice a node's number, plus 1 if it is inverted.

The loops over all nodes spell out `node_of` and `inverse`, since they run millions of times.
"""

import math
import random
from collections.abc import Callable, Iterable, Mapping, Sequence

FALSE = 0
TRUE = 1
_CONSTANT_NODE = 0
_PATTERNS = 256  # random values that are tried side by side, as the bits of one integer


def node_of(literal: int) -> int:
    """Return the node that a literal stands for, inverted or not."""
    return literal >> 1


def literal_of(node: int) -> int:
    """Return the literal of a node that is not inverted."""
    return 2 * node


def inverse(literal: int) -> int:
    """Return the negation of a literal."""
    return literal ^ 1


class Aig:
    """Holds a graph in which a node comes after those that it reads, and equal nodes are one.

    The methods that add logic take literals, and return one.
    """

    def __init__(self) -> None:
        self.nodes: list[tuple[int, int] | None] = [None]  # an AND's two literals; None is a variable, or the constant
        self._known: dict[tuple[int, int], int] = {}

    def variable(self) -> int:
        """Add a variable."""
        self.nodes.append(None)
        return literal_of(len(self.nodes) - 1)

    def both(self, a: int, b: int) -> int:
        """Add an AND."""
        if a < b:
            a, b = b, a
        if b == FALSE or a == b ^ 1:
            return FALSE
        if b in (TRUE, a):
            return a
        pair = (a, b)
        literal = self._known.get(pair)
        if literal is None:
            literal = self._known[pair] = 2 * len(self.nodes)
            self.nodes.append(pair)
        return literal

    def either(self, a: int, b: int) -> int:
        """Add an OR."""
        return inverse(self.both(inverse(a), inverse(b)))

    def differ(self, a: int, b: int) -> int:
        """Add an XOR."""
        return self.either(self.both(a, inverse(b)), self.both(inverse(a), b))

    def choose(self, condition: int, then: int, otherwise: int) -> int:
        """Add a multiplexer."""
        if then == otherwise:
            return then
        return self.either(self.both(condition, then), self.both(inverse(condition), otherwise))

    def any(self, literals: Iterable[int]) -> int:
        """Add an OR of many."""
        found = FALSE
        for literal in literals:
            found = self.either(found, literal)
        return found

    def cone(self, literals: Iterable[int], most: float = math.inf) -> list[int]:
        """Return the nodes that the literals depend on, in order, or the first `most` that were found."""
        seen = {_CONSTANT_NODE}
        stack = list(map(node_of, literals))
        while stack and len(seen) <= most:
            node = stack.pop()
            if node not in seen:
                seen.add(node)
                if pair := self.nodes[node]:
                    stack += (pair[0] >> 1, pair[1] >> 1)
        return sorted(seen - {_CONSTANT_NODE})

    def copier(
        self, source: "Aig", variable: Callable[[int], int], known: Mapping[int, int] = {}
    ) -> Callable[[int], int]:
        """Return a function that copies a literal of another graph into this one.

        Args:
            source: The other graph.
            variable: Gives the literal that takes the place of each of its variables' nodes.
            known: The copies of some of its nodes.
        """
        copies = {_CONSTANT_NODE: FALSE, **known}

        def copy(literal: int) -> int:
            stack = [node_of(literal)]
            while stack:
                node = stack[-1]
                pair = source.nodes[node]
                if node in copies:
                    stack.pop()
                elif not pair:
                    copies[node] = variable(node)
                elif (a := copies.get(pair[0] >> 1)) is None:
                    stack.append(pair[0] >> 1)
                elif (b := copies.get(pair[1] >> 1)) is None:
                    stack.append(pair[1] >> 1)
                else:
                    copies[node] = self.both(a ^ (pair[0] & 1), b ^ (pair[1] & 1))
            return copies[node_of(literal)] ^ (literal & 1)

        return copy

    def seen_true(self, literals: Sequence[int]) -> list[bool]:
        """Return, for each literal, whether any of a few random values of the variables makes it true."""
        rng = random.Random(len(self.nodes))
        ones = (1 << _PATTERNS) - 1
        values = {_CONSTANT_NODE: 0}

        def value(literal: int) -> int:
            return values[literal >> 1] ^ ones if literal & 1 else values[literal >> 1]

        for node in self.cone(literals):
            pair = self.nodes[node]
            values[node] = value(pair[0]) & value(pair[1]) if pair else rng.getrandbits(_PATTERNS)
        return [value(literal) != 0 for literal in literals]

    def aiger(self, outputs: Sequence[int], latches: Mapping[int, int] = {}) -> bytes:
        """Return the binary AIGER file. `latches` gives the next value of each variable that holds state, from 0."""
        cone = self.cone([*outputs, *latches.values()])
        inputs = [node for node in cone if not self.nodes[node] and literal_of(node) not in latches]
        gates = {node: pair for node in cone if (pair := self.nodes[node])}
        in_file_order = [_CONSTANT_NODE, *inputs, *map(node_of, latches), *gates]
        new_literals = {node: literal_of(index) for index, node in enumerate(in_file_order)}

        def renumbered(literal: int) -> int:
            return new_literals[literal >> 1] | (literal & 1)

        lines = [f"aig {len(new_literals) - 1} {len(inputs)} {len(latches)} {len(outputs)} {len(gates)}"]
        lines += [str(renumbered(literal)) for literal in (*latches.values(), *outputs)]
        data = bytearray("".join(f"{line}\n" for line in lines).encode())
        for node, pair in gates.items():
            low, high = sorted(map(renumbered, pair))
            _append_number(data, new_literals[node] - high)
            _append_number(data, high - low)
        return bytes(data)


def _append_number(data: bytearray, number: int) -> None:
    """Append seven bits a byte, the lowest first. A byte's top bit says that more follow."""
    while number > 0x7F:
        data.append((number & 0x7F) | 0x80)
        number >>= 7
    data.append(number)
