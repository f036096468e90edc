"""Copies of the small designs that the tests of ports edit."""

import shutil

from commands import CHECKOUT

CONV_POOL = CHECKOUT / "examples/conv_pool"
HAND_WRAPPED = CHECKOUT / "tests/hand_wrapped"
POINTWISE = CHECKOUT / "examples/pointwise"


def copy_of(design, folder):
    """Copy a design into the folder, and return its adapter."""
    if design == HAND_WRAPPED:
        shutil.copytree(CONV_POOL, folder, dirs_exist_ok=True)
    shutil.copytree(design, folder, dirs_exist_ok=True)
    return folder / "device.py"


def edit(file, old, new):
    text = file.read_text()
    assert text.count(old) == 1, old
    file.write_text(text.replace(old, new))


def edited(folder, name, old, new, design=CONV_POOL):
    """Copy a design into the folder with one edit of the named file, and return its adapter."""
    adapter = copy_of(design, folder)
    edit(folder / name, old, new)
    return adapter


def under_icarus_alone(adapter):
    """Spare a test the build with Verilator that a run under Icarus also makes."""
    edit(adapter, "    top =", '    skip_checks = {"verilator_too": "a test"}\n    top =')
    return adapter
