"""What travels between the environment's components."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field

from pyuvm import uvm_sequence_item

from ..core.cases import Arrays, Case
from ..core.results import Failure


class CaseItem(uvm_sequence_item):
    def __init__(self, case: Case) -> None:
        super().__init__("case")
        self.case = case


@dataclass(frozen=True)
class Observation:
    """What a monitor saw of one job. Results go by the keys of `job.results`."""

    outputs: Arrays = field(default_factory=dict)
    metrics: Mapping[str, float] = field(default_factory=dict)
    failure: Failure | None = None  # found before any comparison
    unwritten: Arrays = field(default_factory=dict)  # true where an element was never written
    locate: Callable[[str, tuple[int, ...]], tuple[int, int]] | None = None  # an element's address and write cycle
    seconds: float = 0  # that the device took
    events: Collection[str] = ()  # that a scenario brought about
