"""What `make prove` proves of conv_accel. docs/proofs.md says what each proof means."""

from collections.abc import Sequence

from convdv import ArithmeticProof, ProtocolProof

from .arithmetic import ARITHMETIC
from .protocols import PROTOCOLS

PROOFS: Sequence[ArithmeticProof | ProtocolProof] = (*ARITHMETIC, *PROTOCOLS)
