"""What every use of cocotbext-axi's models needs."""

import logging
import warnings
from typing import Any


def quieten(handle: Any) -> None:
    """Keep the models on an instance from logging each transfer."""
    logging.getLogger(f"cocotb.{handle._name}").setLevel(logging.ERROR)
    # cocotbext-axi still supports cocotb 1, through calls that cocotb 2 deprecates.
    warnings.filterwarnings("ignore", category=DeprecationWarning, module=r"cocotbext\.axi|cocotb_bus")
