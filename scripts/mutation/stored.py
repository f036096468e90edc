"""A case on disk. Each simulator imports this, so it imports little."""

import pickle
from pathlib import Path
from typing import NamedTuple

from convdv.core.cases import Case
from convdv.core.device import Device


class StoredCase(NamedTuple):
    name: str
    path: Path

    @property
    def key(self) -> str:
        """A digest of the case, which a change to its test changes too."""
        return self.path.stem

    def load(self, device: Device) -> Case:
        case: Case = pickle.loads(self.path.read_bytes())
        return case
