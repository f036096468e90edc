"""A driver in Python that owns memory, and reaches its registers by name."""

import re

import pytest

from first_failure import first_failure
from system.drivers.engine import small_copy, with_methods
from system.ports.designs import edit

# Both operands are in one blob, and the device writes into a buffer from which the driver takes the result.
DRIVER = """
    def stored(self, job):
        return {"out": job.results["out"]}

    async def reset(self):
        self.ring = self.memory.allocate(bytes(128), name="ring")
        self.head = 0
        await self.registers.write("ring", address=self.ring.address >> 6)
        await self.registers.write("interrupts", slots=15)

    async def launch(self, job, addresses):
        import numpy as np

        inputs = self.inputs_of(job)
        blob = self.memory.allocate(inputs["x"].tobytes() + inputs["w"].swapaxes(1, 2).tobytes(), name="blob")
        sums = self.memory.allocate(4 * job.m * job.n, name="sums")
        slot = self.head % 4
        self.head += 1
        words = [blob.address, blob.address + job.m * job.k, sums.address, job.m, job.n, job.k]
        self.ring.write(np.array(words, np.uint32), 32 * slot)
        await self.registers.write("head", count=self.head % 8)
        # started
        while not (await self.registers.read("done"))["slots"] >> slot & 1:
            await self.irq.wait()
        await self.registers.write("done", slots=1 << slot)
        self.memory.write(addresses["out"], sums.read())
        blob.free()
"""
WINDOWS = """
    from convdv import Window
    address_windows = {"ring": Window(0x1000, 256), "*": Window(0x8000, 2048)}
"""


@pytest.mark.parametrize("more", ["", WINDOWS])
@pytest.mark.parametrize("test", ["matmul", "reset_mid_job"])
def test_it_passes(tmp_path, test, more):
    assert first_failure(with_methods(tmp_path, DRIVER + more, jobs_in_flight=2), test, tmp_path, count=8) == ""


@pytest.mark.parametrize(
    ("old", "new", "says"),
    [
        (
            "# started",
            "blob.free()",
            r"stray read .*byte 0 of blob 1 \(from device.py:\d+\), which the driver has freed",
        ),
        ('name="sums"', 'name="sums", writable=False', r"stray write .*byte 0 of sums 1"),
        ("# started", "sums.read()", r"read byte 0 of sums 1 .*, which was never written, at \S+device.py:\d+"),
        ("sums.read())", "sums.read()[:-4])", "never written"),
        ("sums.read())", "sums.read() + b'!')", r"the driver wrote 0x\w+ \(1 byte past the end of y\), at"),
        ("32 * slot", "128", "wrote 24 bytes at offset 128 of ring 1 .*, which has 128"),
        ("blob.free()", "blob.free(); blob.free()", "freed blob 1 .*, which had been freed"),
        ("sums = self.memory", "sums = self.sums = getattr(self, 'sums', 0) or self.memory", "was freed when its job"),
    ],
)
def test_the_checks_follow_what_it_allocates_and_frees(tmp_path, old, new, says):
    adapter = with_methods(tmp_path, DRIVER)
    edit(adapter, old, new)
    summary = first_failure(adapter, "matmul", tmp_path, count=2)
    assert re.search(says, summary), summary


def test_it_may_not_write_an_input(tmp_path):
    adapter = small_copy(tmp_path)
    adapter.write_text(adapter.read_text() + '        self.memory.write(addresses["w"] + 2, b"!")\n')
    assert "wrote byte 2 of w, which is an input" in first_failure(adapter, "matmul", tmp_path, count=1)
