"""Holds what a device declares to be proved."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from convdv.core.errors import SetupError

_LISTS = ("sources", "cases", "asserts", "assumes", "skips", "covers", "black_boxes")


@dataclass(frozen=True)
class Proof:
    """Names a module to prove something about. An adapter lists `ArithmeticProof`s and `ProtocolProof`s in `proofs`.

    Args:
        name: Letters, digits and underscores. It names the proof in reports and in `--only`.
        top: The module.
        sources: HDL files and .f lists, which start where the device's `sources` do.
        parameters: Values for the module's parameters.
        quick: Whether `convdv prove --quick` runs it.
    """

    name: str
    top: str
    sources: Sequence[str | Path]
    parameters: Mapping[str, int] = field(default_factory=dict, kw_only=True)
    quick: bool = field(default=False, kw_only=True)


@dataclass(frozen=True, kw_only=True)
class ArithmeticProof(Proof):
    """Claims something about a module's ports, for all inputs. The terms are SMT-LIB, with each port as a bit vector.

    Args:
        claim: The term that must be true.
        given: The term that limits the inputs.
        spec: A file of definitions that the terms use.
        expected: A term whose value is shown with a counterexample.
        cases: Terms that split the inputs. They are solved one at a time, and then whatever they leave.
        covers: Terms by name. Some input must make each true.
        cycles: The depth of a pipeline, whose ports are then `name@0` to `name@cycles`.
        opaque_products: Whether multipliers are matched with the terms' `product<bits>`, and not expanded.
    """

    claim: str
    given: str = "true"
    spec: str | Path | None = None
    expected: str | None = None
    cases: Sequence[str] = ()
    covers: Mapping[str, str] = field(default_factory=dict)
    cycles: int = 0
    opaque_products: bool = False


@dataclass(frozen=True, kw_only=True)
class ProtocolProof(Proof):
    """Claims that a module's assertions hold in every cycle after a reset.

    A check goes by its label, after the names of the instances around it: `u_fifo.never_overflows`.

    Args:
        clock: The input of the clock.
        reset: The input of the reset.
        reset_level: The level at which the reset is active.
        asserts: Assertions that must be found. Any others are proved too.
        assumes: Assertions about the inputs, which are taken as given.
        skips: Assertions that are left to simulation.
        covers: Covers that must be reached.
        black_boxes: Modules whose outputs may be anything.
    """

    clock: str = "clk_i"
    reset: str = "rst_ni"
    reset_level: int = 0
    asserts: Sequence[str] = ()
    assumes: Sequence[str] = ()
    skips: Sequence[str] = ()
    covers: Sequence[str] = ()
    black_boxes: Sequence[str] = ()


def checked_proofs(declared: object) -> tuple[Proof, ...]:
    """Return an adapter's `proofs`, or raise SetupError for one that is declared wrongly."""
    kinds = (ArithmeticProof, ProtocolProof)
    if not (isinstance(declared, Sequence) and all(isinstance(proof, kinds) for proof in declared)):
        raise SetupError("the adapter's `proofs` must be a list of ArithmeticProof and ProtocolProof")
    names = [proof.name for proof in declared]
    for proof in declared:
        if not (isinstance(proof.name, str) and proof.name.isascii() and proof.name.isidentifier()):
            raise SetupError(f"the proof {proof.name!r} needs a name of letters, digits and underscores")
        if names.count(proof.name) > 1:
            raise SetupError(f"two proofs have the name {proof.name}")
        for key in _LISTS:
            if isinstance(getattr(proof, key, ()), str | Path):
                raise SetupError(f"the proof {proof.name}: `{key}` must be a list, not one text")
        if isinstance(proof, ArithmeticProof) and not isinstance(proof.covers, Mapping):
            raise SetupError(f"the proof {proof.name}: `covers` must be a dict of names and terms")
    return tuple(declared)
