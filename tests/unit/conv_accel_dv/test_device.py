"""The adapter refuses RTL whose registers are of another revision."""

import re

import pytest

from commands import CHECKOUT
from conv_accel_dv.device import ConvAccel
from convdv import SetupError


@pytest.mark.parametrize(("stated", "words"), [("", "no Revision"), ("Revision = 3", "Revision = 3")])
def test_another_revision_is_refused(tmp_path, stated, words):
    package = tmp_path / "common/conv_pkg.sv"
    package.parent.mkdir()
    package.write_text(re.sub(r"Revision = \d+", stated, (CHECKOUT / "rtl/common/conv_pkg.sv").read_text()))
    with pytest.raises(SetupError, match=f"states {words}, and this testbench drives only revision 2"):
        ConvAccel("tiny", tmp_path)
