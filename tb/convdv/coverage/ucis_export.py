"""Functional coverage as UCIS XML: one covergroup, with a coverpoint for each cross."""

from collections.abc import Mapping
from datetime import datetime
from pathlib import Path

import ucis
from ucis.mem.mem_factory import MemFactory
from ucis.source_info import SourceInfo
from ucis.test_data import TestData
from ucis.xml.xml_factory import XmlFactory


def write_ucis(path: Path, counts: Mapping[str, int], top: str, passed: bool) -> None:
    """Write a regression's coverage and whether it passed. `counts` has every bin, the empty ones too."""
    database = MemFactory.create()
    run = database.createHistoryNode(None, "regression", path.name, ucis.UCIS_HISTORYNODE_TEST)
    date = datetime.now().strftime("%Y%m%d%H%M%S")
    # The XML has only true and false, and pyucis writes each of its own statuses, even FATAL, as true.
    run.setTestData(TestData(teststatus=passed, toolcategory="convdv", date=date))
    source = SourceInfo(database.createFileHandle("functional.py", str(Path(__file__).parent)), 1, 1)
    unit = database.createScope(top, source, 1, ucis.UCIS_OTHER, ucis.UCIS_DU_MODULE, ucis.UCIS_SCOPE_UNDER_DU)
    instance = database.createInstance(top, None, 1, ucis.UCIS_OTHER, ucis.UCIS_INSTANCE, unit, ucis.UCIS_INST_ONCE)
    group = instance.createCovergroup("jobs", source, 1, ucis.UCIS_OTHER)
    points = {}
    for name, count in counts.items():
        point, _, values = name.partition("/")
        if point not in points:
            points[point] = group.createCoverpoint(point, source, 1, ucis.UCIS_OTHER)
        points[point].createBin(values, source, 1, count, values)
    XmlFactory.write(database, str(path))
