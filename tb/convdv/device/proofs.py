"""What a device declares to be proved. docs/proofs.md is the manual of these classes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from convdv.core.errors import SetupError


@dataclass(frozen=True)
class Proof:
    name: str
    top: str
    sources: Sequence[str | Path]  # HDL files and .f lists, which start where the device's `sources` do
    parameters: Mapping[str, int] = field(default_factory=dict, kw_only=True)
    quick: bool = field(default=False, kw_only=True)


@dataclass(frozen=True, kw_only=True)
class ArithmeticProof(Proof):
    """A claim about a module's ports, for all inputs. The terms are SMT-LIB, in which each port is a bit vector."""

    claim: str
    given: str = "true"
    spec: str | Path | None = None  # a file of definitions that the terms use
    expected: str | None = None  # shown with a counterexample
    cases: Sequence[str] = ()  # solved one at a time, and then whatever they leave
    covers: Mapping[str, str] = field(default_factory=dict)  # some input must make each true
    cycles: int = 0  # of a pipeline, whose ports are then `name@0` to `name@cycles`
    opaque_products: bool = False  # multipliers are matched with the terms' `product<bits>`, and not expanded


@dataclass(frozen=True, kw_only=True)
class ProtocolProof(Proof):
    """A module's assertions, in every cycle after a reset. They go by their labels, after the instances' names."""

    clock: str = "clk_i"
    reset: str = "rst_ni"
    reset_level: int = 0
    asserts: Sequence[str] = ()  # these must be found; any others are proved too
    assumes: Sequence[str] = ()  # assertions about the inputs, which are taken as given
    skips: Sequence[str] = ()  # assertions that are left to simulation
    covers: Sequence[str] = ()  # these must be reached
    black_boxes: Sequence[str] = ()  # modules whose outputs may be anything


def checked_proofs(declared: object) -> tuple[Proof, ...]:
    if not (isinstance(declared, Sequence) and all(isinstance(it, ArithmeticProof | ProtocolProof) for it in declared)):
        raise SetupError("the adapter's `proofs` must be a list of ArithmeticProof and ProtocolProof")
    names = [proof.name for proof in declared]
    for proof in declared:
        if not (isinstance(proof.name, str) and proof.name.isascii() and proof.name.isidentifier()):
            raise SetupError(f"the proof {proof.name!r} needs a name of letters, digits and underscores")
        if names.count(proof.name) > 1:
            raise SetupError(f"two proofs have the name {proof.name}")
        for key in ("sources", "cases", "asserts", "assumes", "skips", "covers", "black_boxes"):
            if isinstance(getattr(proof, key, ()), str | Path):
                raise SetupError(f"the proof {proof.name}: `{key}` must be a list, not one text")
        if isinstance(proof, ArithmeticProof) and not isinstance(proof.covers, Mapping):
            raise SetupError(f"the proof {proof.name}: `covers` must be a dict of names and terms")
    return tuple(declared)
