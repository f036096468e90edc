"""Lists what `convdv prove` proves of conv_accel. The manual says what each proof means."""

from collections.abc import Sequence

from convdv import ArithmeticProof, ProtocolProof

from .arithmetic import ARITHMETIC
from .protocols import PROTOCOLS

PROOFS: Sequence[ArithmeticProof | ProtocolProof] = (*ARITHMETIC, *PROTOCOLS)
