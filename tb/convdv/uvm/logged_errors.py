"""In UVM a reported error fails the test. pyuvm would only print it."""

import logging
from typing import Any

_LOGGERS = ("uvm", "RegModel", "Factory")  # the loggers of pyuvm's components, its register model and its factory


def watch_for_errors() -> list[str]:
    """Return a list that gains each error which any pyuvm object logs from now on, in any phase."""
    errors: list[str] = []
    make_record = logging.getLogRecordFactory()

    # pyuvm's loggers do not propagate, so no handler would see them all.
    def watched(*arguments: Any, **keywords: Any) -> logging.LogRecord:
        record = make_record(*arguments, **keywords)
        if record.levelno >= logging.ERROR and str(record.name).partition(".")[0] in _LOGGERS:
            errors.append(f"a component logged an error: {record.getMessage()}")
        return record

    logging.setLogRecordFactory(watched)
    return errors
