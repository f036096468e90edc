"""And-inverter graphs, as ABC reads them. A literal is twice a node's number, plus 1 if it is inverted."""

import math
import random
from collections.abc import Callable, Iterable, Mapping, Sequence

FALSE, TRUE = 0, 1
_PATTERNS = 256


class Aig:
    """A node comes after those that it reads, and equal nodes are one."""

    def __init__(self) -> None:
        self.nodes: list[tuple[int, int] | None] = [None]  # None is a variable, or the constant
        self._known: dict[tuple[int, int], int] = {}

    def variable(self) -> int:
        self.nodes.append(None)
        return 2 * len(self.nodes) - 2

    def both(self, a: int, b: int) -> int:
        if a < b:
            a, b = b, a
        if b == FALSE or a == b ^ 1:
            return FALSE
        if b in (TRUE, a):
            return a
        if (literal := self._known.get(pair := (a, b))) is None:
            literal = self._known[pair] = 2 * len(self.nodes)
            self.nodes.append(pair)
        return literal

    def either(self, a: int, b: int) -> int:
        return self.both(a ^ 1, b ^ 1) ^ 1

    def differ(self, a: int, b: int) -> int:
        return self.either(self.both(a, b ^ 1), self.both(a ^ 1, b))

    def choose(self, condition: int, then: int, otherwise: int) -> int:
        if then == otherwise:
            return then
        return self.either(self.both(condition, then), self.both(condition ^ 1, otherwise))

    def any(self, literals: Iterable[int]) -> int:
        found = FALSE
        for literal in literals:
            found = self.either(found, literal)
        return found

    def cone(self, literals: Iterable[int], most: float = math.inf) -> list[int]:
        """The nodes that they depend on, in order, or the first `most` that were found."""
        seen, stack = {0}, [literal >> 1 for literal in literals]
        while stack and len(seen) <= most:
            if (node := stack.pop()) not in seen:
                seen.add(node)
                if pair := self.nodes[node]:
                    stack += (pair[0] >> 1, pair[1] >> 1)
        return sorted(seen - {0})

    def copier(
        self, source: "Aig", variable: Callable[[int], int], known: Mapping[int, int] = {}
    ) -> Callable[[int], int]:
        """Copies a literal of `source` here, with `variable(node)` in place of each of its variables.

        `known` has the copies of some nodes already.
        """
        copies, nodes, both = {0: FALSE, **known}, source.nodes, self.both

        def copy(literal: int) -> int:
            stack = [literal >> 1]
            while stack:
                if (node := stack[-1]) in copies:
                    stack.pop()
                elif not (pair := nodes[node]):
                    copies[node] = variable(node)
                elif (a := copies.get(pair[0] >> 1)) is None:
                    stack.append(pair[0] >> 1)
                elif (b := copies.get(pair[1] >> 1)) is None:
                    stack.append(pair[1] >> 1)
                else:
                    copies[node] = both(a ^ pair[0] & 1, b ^ pair[1] & 1)
            return copies[literal >> 1] ^ literal & 1

        return copy

    def seen_true(self, literals: Sequence[int]) -> list[bool]:
        """Whether some of a few random values of the variables make each true."""
        rng, ones, values = random.Random(len(self.nodes)), (1 << _PATTERNS) - 1, {0: 0}
        for node in self.cone(literals):
            if pair := self.nodes[node]:
                a, b = pair
                values[node] = (values[a >> 1] ^ ones * (a & 1)) & (values[b >> 1] ^ ones * (b & 1))
            else:
                values[node] = rng.getrandbits(_PATTERNS)
        return [values[literal >> 1] != ones * (literal & 1) for literal in literals]

    def aiger(self, outputs: Sequence[int], latches: Mapping[int, int] = {}) -> bytes:
        """The binary format. `latches` gives the next value of those variables that start at 0 and hold state."""
        cone, held = self.cone([*outputs, *latches.values()]), [literal >> 1 for literal in latches]
        inputs = [node for node in cone if not self.nodes[node] and 2 * node not in latches]
        gates = [(node, pair) for node in cone if (pair := self.nodes[node])]
        new = {node: 2 * index for index, node in enumerate([0, *inputs, *held, *(node for node, _ in gates)])}
        lines = [f"aig {len(new) - 1} {len(inputs)} {len(held)} {len(outputs)} {len(gates)}"]
        lines += [str(new[literal >> 1] | literal & 1) for literal in (*latches.values(), *outputs)]
        data = bytearray("".join(f"{line}\n" for line in lines).encode())
        for node, pair in gates:
            low, high = sorted(new[literal >> 1] | literal & 1 for literal in pair)
            for step in (new[node] - high, high - low):
                while step > 0x7F:
                    data.append(step & 0x7F | 0x80)
                    step >>= 7
                data.append(step)
        return bytes(data)
