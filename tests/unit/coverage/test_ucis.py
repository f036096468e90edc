from xml.etree import ElementTree

import pytest

from convdv.coverage.ucis_export import write_ucis


@pytest.mark.parametrize(("passed", "status"), [(True, "true"), (False, "false")])
def test_the_export_has_the_regressions_verdict(passed, status, tmp_path):
    write_ucis(tmp_path / "functional.xml", {"op/add": 1}, "top", passed)
    nodes = ElementTree.parse(tmp_path / "functional.xml").iter()
    assert [node.get("testStatus") for node in nodes if "testStatus" in node.attrib] == [status]
