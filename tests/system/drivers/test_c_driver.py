"""Drivers in C and C++: what they may do, and how their faults are told."""

import platform
import re

import pytest

from commands import convdv, entries
from first_failure import first_failure
from system.drivers.engine import EXAMPLE, small_copy
from system.ports.designs import edit

WAIT = "while (!(convdv_read_register(ENGINE_DONE) & bit)) convdv_wait_for_interrupt();"
LAST = "slots_in_use &= ~bit;"

on_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="mapped registers need x86-64")


def edited_driver(folder, edits, jobs_in_flight=1):
    adapter = small_copy(folder, jobs_in_flight)
    for old, new in edits.items():
        edit(folder / "driver.c", old, new)
    return adapter


def line_of(text, file):
    return next(number for number, line in enumerate(file.read_text().splitlines(), start=1) if text in line)


@pytest.mark.slow
def test_the_example_is_short_and_passes_its_regression(tmp_path):
    assert len((EXAMPLE / "device.py").read_text().splitlines()) < 40
    outcome = convdv("regress", "--device", EXAMPLE / "device.py", "--out=out", "--no-debug", cwd=tmp_path)
    assert outcome.status == 0, outcome
    assert all(name in (tmp_path / "out/results.xml").read_text() for name in ("overlap", "register_bits", "matmul"))
    assert "not exercised" not in outcome.out


@pytest.mark.parametrize(
    ("fault", "says"),
    [
        ("*(volatile int *)0 = 1;", "crashed with SIGSEGV on a null pointer"),
        ("volatile unsigned none = 0; m = m / none;", "crashed with SIGFPE"),
        ("assert(m > 99);", "failed the assertion `m > 99`"),
        ("void exit(int); exit(3);", r"called exit\(3\)"),
        ("ring[SLOTS].x = 0;", r"wrote 1 byte past the end of buffer 1 \(from driver.c:\d+\)"),
        ("head += x[-1];", "read 1 byte before the start of x"),
        ("void *memset(void *, int, size_t); memset(y, 0, 4 * m * n + 1);", "wrote 1 byte past the end of y"),
        ("*(int8_t *)x = 0;", "wrote byte 0 of x, which is an input of the job .*input_writes"),
        ("int8_t *byte = (int8_t *)w; *byte += 1;", "wrote byte 0 of w, which is an input"),
        ("*(volatile int *)0x4000001c = 1;", "SIGSEGV at 0x4000001c, which is outside the registers"),
        ("convdv_free(ring); ring->x = 0;", "wrote byte 0 of buffer 1 .*, which has been freed"),
        ("convdv_address(&head);", "asked for the address of a pointer that leads to no device memory"),
        ("convdv_write_register(0x4000, 0);", "the address 0x4000 is beyond the 5 bits"),
        ("for (;;) head++;", "^hang.*the driver is"),
        ("while (slots_in_use) {}", "^hang.*the driver is"),
        ("convdv_wait_for_interrupt(); /* again */", "^hang.*waits for irq; the driver is"),
    ],
)
def test_a_fault_in_the_driver_fails_the_job_with_its_line(tmp_path, fault, says):
    adapter = edited_driver(tmp_path, {LAST: f"{fault}\n{LAST}"})
    summary = first_failure(adapter, "matmul", tmp_path, count=1)
    assert re.search(says, summary), summary
    assert f"in engine_matmul at {tmp_path}/driver.c:{line_of(fault, tmp_path / 'driver.c')}" in summary


def test_a_stack_overflow_names_the_function(tmp_path):
    deep = "static int deep(int n) { char frame[65536]; return deep(frame[0] = n + 1) + 1; }\nvoid engine_init"
    adapter = edited_driver(tmp_path, {"void engine_init": deep, LAST: "deep(0);"})
    assert re.search("crashed with SIGSEGV.* deep at", first_failure(adapter, "matmul", tmp_path, count=1))


def test_a_crash_replays_and_an_edit_to_a_header_mends_it(tmp_path):
    adapter = edited_driver(tmp_path, {"#define SLOTS 4": '#include "slots.h"', "SLOTS * sizeof": "ROOM * sizeof"})
    (tmp_path / "slots.h").write_text("#define SLOTS 4\n#define ROOM 3\n")
    failed = convdv("sim", "matmul", "--device", adapter, "--count=4", "--seed=1", "--no-debug", cwd=tmp_path)
    assert (failed.status, "FAIL matmul job 4" in failed.out) == (1, True), failed
    assert failed.line("needs").startswith("job-1, job-2, job-3 to run first")
    replay = [argument for argument in failed.replay_arguments if argument != "--waves"]
    again = convdv(*replay, "--out=again", "--no-debug", cwd=tmp_path)
    assert (again.status, "past the end of buffer 1" in again.out) == (1, True), again
    edit(tmp_path / "slots.h", "ROOM 3", "ROOM 4")
    assert convdv(*replay, "--out=again", cwd=tmp_path).status == 0


def test_polling_a_register_lets_the_other_job_go_on(tmp_path):
    adapter = edited_driver(tmp_path, {" convdv_wait_for_interrupt();": " {}"}, jobs_in_flight=6)
    assert first_failure(adapter, "overlap", tmp_path, count=8) == ""


def test_a_driver_may_poll_memory_and_write_the_result_itself(tmp_path):
    edits = {
        "  ring[slot] =": """
            int32_t *result = y;
            volatile int32_t *sums = y = convdv_allocate(4 * m * n, CONVDV_DEVICE_READS_AND_WRITES);
            sums[m * n - 1] = INT32_MIN;
            ring[slot] =""",
        WAIT: f"""
            while (sums[m * n - 1] == INT32_MIN) {{}}
            {WAIT}
            for (unsigned i = SKIPPED; i < m * n; i++) result[i] = sums[i];
            convdv_free(sums);""",
    }
    adapter = edited_driver(tmp_path, edits)
    edit(adapter, '"driver.c"', '"driver.c", flags=["-DSKIPPED=0"]')
    outcome = convdv("sim", "matmul", "--device", adapter, "--count=5", "--out=out", "--no-debug", cwd=tmp_path)
    assert outcome.status == 0, outcome
    assert re.search(r"NOTE the host wrote results itself \(\d+ bytes in 5 of 5 jobs\)", outcome.out)
    assert all(entry["host_bytes"] for entry in entries(tmp_path / "out"))

    edit(adapter, "SKIPPED=0", "SKIPPED=1")
    adapter = adapter.rename(tmp_path / "other.py")
    assert "never written" in first_failure(adapter, "matmul", tmp_path, count=1)


def test_a_store_that_follows_a_load_of_the_same_place_counts_as_written(tmp_path):
    edits = {
        "  ring[slot] =": """
            int32_t *result = y, *sums = y = convdv_allocate(4 * m * n, CONVDV_DEVICE_READS_AND_WRITES);
            ring[slot] =""",
        LAST: f"""
            for (int32_t *sum = sums; sum < sums + m * n; sum++, result++) *result += *sum - *result;
            {LAST}""",
    }
    assert first_failure(edited_driver(tmp_path, edits), "matmul", tmp_path, count=2) == ""


def test_a_write_to_an_input_can_be_waived(tmp_path):
    adapter = edited_driver(tmp_path, {LAST: f"*(int8_t *)x = 0; {LAST}"})
    edit(adapter, "    rst =", '    skip_checks = {"input_writes": "x is its scratch"}\n    rst =')
    assert first_failure(adapter, "matmul", tmp_path, count=1) == ""


def mapped_driver(folder, edits, jobs_in_flight=1):
    """Return an adapter whose driver reaches every register through a pointer. Its flags say where."""
    macros = """
        #define REGISTER(address) (*(volatile uint32_t *)(BASE + (address)))
        #define convdv_read_register(address) REGISTER(address)
        #define convdv_write_register(address, value) (REGISTER(address) = (value))
        #define SLOTS 4"""
    adapter = edited_driver(folder, {"#define SLOTS 4": macros, **edits}, jobs_in_flight)
    options = 'flags=lambda device: [f"-DBASE={device.base}L"], mapped=range(base, base + 32), base=-base'
    edit(adapter, 'driver = CDriver("driver.c")', f'base = 0x4000_0000\n    driver = CDriver("driver.c", {options})')
    return adapter


@on_x86
@pytest.mark.parametrize("test", ["overlap", "reset_mid_job"])
def test_several_jobs_may_wait_for_mapped_registers(tmp_path, test):
    adapter = mapped_driver(tmp_path, {" convdv_wait_for_interrupt();": " {}"}, jobs_in_flight=3)
    assert first_failure(adapter, test, tmp_path, count=4) == ""


@on_x86
def test_mapped_registers_take_integers_of_each_size(tmp_path):
    accesses = """
        volatile uint32_t *word = &REGISTER(ENGINE_RING);
        *word = 0x12345640;
        *word |= 0x80808080;
        assert(*word == 0x92b4d6c0);
        assert(((volatile uint8_t *)word)[1] == 0xd6 && ((volatile int8_t *)word)[3] == -0x6e);
        assert(((volatile uint16_t *)word)[1] == 0x92b4 && *(volatile int16_t *)word == -0x2940);
        assert((int64_t)*(volatile int32_t *)word == -0x6d4b2940);
        assert(*(volatile uint64_t *)word == (*word | (uint64_t)word[1] << 32));
        *(volatile uint64_t *)word = 0x7fffff80;
        assert(*word == 0x7fffff80);
        convdv_write_register(ENGINE_RING"""
    adapter = mapped_driver(tmp_path, {"convdv_write_register(ENGINE_RING": accesses})
    assert first_failure(adapter, "matmul", tmp_path, count=1) == ""


@on_x86
def test_any_other_use_of_a_mapped_register_fails_with_its_line(tmp_path):
    adapter = mapped_driver(tmp_path, {LAST: "__atomic_fetch_add(&REGISTER(4), 1, __ATOMIC_RELAXED);"})
    summary = first_failure(adapter, "matmul", tmp_path, count=1)
    assert re.search("the register at 0x40000004 other than by a load or a store.*in engine_matmul", summary), summary


def test_a_reset_restarts_the_driver_too(tmp_path):
    assert first_failure(small_copy(tmp_path), "reset_mid_job", tmp_path, count=6) == ""


def test_cpp_gets_numbers_of_each_kind_and_arrays(tmp_path):
    adapter = small_copy(tmp_path)
    (tmp_path / "more.cpp").write_text(
        """#include <stdexcept>
        #include <vector>
        static std::vector<int> made_at_start{7};
        extern "C" int mix(float f, long a, double d, const char *text, int *out) {
          *out = made_at_start[0] + text[1];
          try { throw std::runtime_error("caught"); } catch (const std::exception &) {}
          return a * f * d;
        }
        extern "C" int lookup(int index) { return made_at_start.at(index); }
        """
    )
    edit(adapter, '"driver.c"', '"driver.c", "more.cpp"')
    adapter.write_text(
        adapter.read_text()
        + """
        import numpy as np
        out = np.zeros(1, np.int32)
        assert await self.driver.call("mix", np.float32(0.5), -12, 3.0, b"ab", out) == -18
        assert out[0] == 7 + ord("b")
        await self.driver.call("lookup", 1)
"""
    )
    assert re.search(r"crashed with SIGABRT, in lookup at \S+more.cpp:9", first_failure(adapter, "matmul", tmp_path, 1))


@pytest.mark.parametrize(
    ("text", "says"),
    [("head = nothing;", r"driver\.c:\d+:\d+: error: .nothing. undeclared"), ("void f(void); f();", "reference to .f")],
)
def test_a_driver_that_does_not_compile_is_a_set_up_error(tmp_path, text, says):
    outcome = convdv("sim", "matmul", "--device", edited_driver(tmp_path, {LAST: text}), "--count=1", cwd=tmp_path)
    assert (outcome.status, bool(re.search(says, outcome.err))) == (2, True), outcome
